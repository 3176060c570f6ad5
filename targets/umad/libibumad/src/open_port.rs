//! One open port, and which process has it after a `fork`.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, TryLockError};
use std::time::Instant;
use std::{io, ptr};

use mad_umad_engine::{Error, MAX_AGENTS, PortFile, Registration, lock};

use crate::last_request::LastRequest;
use crate::transport;

pub(crate) struct OpenPort {
    pub(crate) file: Box<dyn PortFile>,
    number: u8,
    agents: Mutex<[Option<Registration>; MAX_AGENTS]>,
    pub(crate) opened: Instant,
    pub(crate) last_request: LastRequest,
    /// The program has asked for the descriptor, so that has to stay up to date.
    pub(crate) is_watched: AtomicBool,
    pub(crate) has_failed: AtomicBool,
    /// How many threads are asleep on it.
    pub(crate) sleepers: AtomicU32,
    /// Requests whose outcomes went to the process that kept the port.
    pub(crate) lost_requests: AtomicU32,
    /// Why this process cannot use it, although it has opened it again.
    pub(crate) refusal: Option<Error>,
    /// In a port that was opened again, this keeps the old id as a descriptor.
    id: Option<OwnedFd>,
    owner: Owner,
}

/// Decides which process keeps the file.
struct Owner {
    /// Counts the times that a process has claimed it.
    claims: SharedWord,
    /// The count when this process, or its parent, last did.
    known_claims: AtomicU32,
    is_in_doubt: AtomicBool,
    is_lost: AtomicBool,
    /// Another thread was using it at the last fork, so the parent has claimed it.
    was_busy: AtomicBool,
    is_being_reopened: AtomicBool,
}

impl OpenPort {
    pub(crate) fn open(number: u8) -> Result<Self, Error> {
        Ok(Self {
            file: transport::get()?.open(number)?,
            number,
            agents: Mutex::new([None; MAX_AGENTS]),
            opened: Instant::now(),
            last_request: LastRequest::default(),
            is_watched: false.into(),
            has_failed: false.into(),
            sleepers: 0.into(),
            lost_requests: 0.into(),
            refusal: None,
            id: None,
            owner: Owner {
                claims: SharedWord::new()?,
                known_claims: 0.into(),
                is_in_doubt: false.into(),
                is_lost: false.into(),
                was_busy: false.into(),
                is_being_reopened: false.into(),
            },
        })
    }

    pub(crate) fn register(&self, registration: &Registration) -> Result<u32, Error> {
        let agent = self.file.register(registration)?;
        self.note_agent(agent, Some(*registration));
        Ok(agent)
    }

    pub(crate) fn unregister(&self, agent: u32) -> Result<(), Error> {
        self.last_request.unregistered(agent);
        self.note_agent(agent, None);
        self.file.unregister(agent)
    }

    fn note_agent(&self, agent: u32, registration: Option<Registration>) {
        if let Some(place) = lock(&self.agents).get_mut(agent as usize) {
            *place = registration;
        }
    }

    /// Whether this process has the file. After a fork, asking claims it if no other process has.
    #[inline]
    pub(crate) fn is_ours(&self) -> bool {
        let owner = &self.owner;
        if owner.is_in_doubt.load(Relaxed) && !owner.is_lost.load(Relaxed) {
            let known = owner.known_claims.fetch_add(1, Relaxed);
            let claims = owner.claims.get();
            let claimed = claims.compare_exchange(known, known.wrapping_add(1), SeqCst, SeqCst);
            owner.is_lost.store(claimed.is_err(), Relaxed);
            owner.is_in_doubt.store(false, Relaxed);
        }
        !owner.is_lost.load(Relaxed)
    }

    /// In a child, the file of an engine in the parent's process must be left as it is.
    pub(crate) fn can_be_dropped(&self) -> bool {
        self.file.works_in_a_child() || !self.owner.is_lost.load(Relaxed)
    }

    pub(crate) fn before_fork(&self, is_in_a_call: bool) {
        let is_busy = is_in_a_call || self.sleepers.load(Relaxed) > 0;
        self.owner.was_busy.store(is_busy, Relaxed);
        if is_busy {
            self.is_ours();
        } else {
            self.owner.is_in_doubt.store(true, Relaxed);
        }
    }

    pub(crate) fn in_child(&self) {
        if self.owner.was_busy.load(Relaxed) || !self.file.works_in_a_child() {
            self.owner.is_lost.store(true, Relaxed);
        }
        self.owner.is_being_reopened.store(false, Relaxed);
    }

    /// Another process has the file, so this opens one in its place, with the same id and agents.
    pub(crate) fn reopen(&self, id: c_int) -> Result<Self, Error> {
        if self.owner.is_being_reopened.swap(true, SeqCst) {
            return Err(Error::new(
                libc::EBUSY,
                "the port is being opened again after a fork",
            ));
        }
        let mut port = Self::open(self.number)
            .inspect_err(|_| self.owner.is_being_reopened.store(false, SeqCst))?;
        // SAFETY: `id` is a descriptor of the old file's, which is never dropped or used again.
        port.id = unsafe {
            if libc::dup2(port.file.notifier().as_raw_fd(), id) < 0 {
                return Err(io::Error::last_os_error().into());
            }
            libc::fcntl(id, libc::F_SETFD, libc::FD_CLOEXEC);
            Some(OwnedFd::from_raw_fd(id))
        };
        port.is_watched = self.is_watched.load(Relaxed).into();
        port.lost_requests = self.last_request.unfinished().into();
        port.refusal = port.copy_agents(self).err().map(|error| {
            Error::new(
                libc::EIO,
                format!("another process has kept this port since a fork: {error}"),
            )
        });
        Ok(port)
    }

    /// An agent gets the lowest free id, so gaps are filled for a while.
    fn copy_agents(&self, old: &Self) -> Result<(), Error> {
        let agents = match old.agents.try_lock() {
            Ok(agents) => *agents,
            Err(TryLockError::Poisoned(agents)) => *agents.into_inner(),
            Err(TryLockError::WouldBlock) => {
                return Err(Error::invalid("its agents were changing"));
            }
        };
        let agents = &agents[..agents
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1)];
        for registration in agents {
            self.register(&registration.unwrap_or_default())?;
        }
        let gaps = (0..).zip(agents).filter(|(_, agent)| agent.is_none());
        gaps.into_iter()
            .try_for_each(|(agent, _)| self.unregister(agent))
    }
}

/// A number that a process shares with its descendants.
struct SharedWord(*mut AtomicU32);

// SAFETY: it points to an atomic, and only dropping it unmaps that.
unsafe impl Send for SharedWord {}
// SAFETY: as above.
unsafe impl Sync for SharedWord {}

impl SharedWord {
    fn new() -> io::Result<Self> {
        let (access, kind) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED | libc::MAP_ANON,
        );
        // SAFETY: this asks for new memory, at any address.
        match unsafe { libc::mmap(ptr::null_mut(), size_of::<AtomicU32>(), access, kind, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            word => Ok(Self(word.cast())),
        }
    }

    fn get(&self) -> &AtomicU32 {
        // SAFETY: the mapping is aligned, starts as zeros, and lasts as long as `self`.
        unsafe { &*self.0 }
    }
}

impl Drop for SharedWord {
    fn drop(&mut self) {
        // SAFETY: `new` mapped it, and no reference outlives `self`.
        unsafe { libc::munmap(self.0.cast(), size_of::<AtomicU32>()) };
    }
}
