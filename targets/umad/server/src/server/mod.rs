//! The event loop.

mod listener;
mod open_file;
mod session;

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use mad_osal::{ClockFault, Osal};
use mad_umad_engine::Error;
use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use slab::Slab;

pub use self::listener::Listener;
use self::open_file::OpenFile;
use self::session::Session;
use crate::NetworkHost;
use crate::spin::Spin;

/// Owns a network and serves it to every client of a socket, on one thread.
///
/// Nothing that a client does or fails to do can block it, and each client's memory is bounded.
#[derive(Debug)]
pub struct Server<O> {
    host: NetworkHost<O>,
    listener: Listener,
    sessions: Slab<Session>,
    /// Every descriptor, gathered into one that the OS backend can watch.
    sources: OwnedFd,
    watches_issm: bool,
    spin: Spin,
}

/// Whose descriptor is ready.
#[derive(Clone, Copy)]
enum Source {
    Socket(usize),
    Notifier(usize),
    Listener,
    Stop,
    /// Polling the host sees to it.
    Host,
}

impl Source {
    const KINDS: usize = 8;

    fn data(self) -> EventData {
        EventData::new_u64(match self {
            Self::Socket(key) => key * Self::KINDS,
            Self::Notifier(key) => key * Self::KINDS + 1,
            Self::Listener => 2,
            Self::Stop => 3,
            Self::Host => 4,
        } as u64)
    }

    fn from_data(data: EventData) -> Self {
        let number = data.u64() as usize;
        match number % Self::KINDS {
            0 => Self::Socket(number / Self::KINDS),
            1 => Self::Notifier(number / Self::KINDS),
            2 => Self::Listener,
            3 => Self::Stop,
            _ => Self::Host,
        }
    }
}

impl<O: Osal> Server<O> {
    /// `watch` must have the OS end its waits while a descriptor is readable.
    pub fn new(
        listener: Listener,
        mut host: NetworkHost<O>,
        watch: impl FnOnce(&mut O, BorrowedFd<'_>) -> io::Result<()>,
    ) -> io::Result<Self> {
        let sources = epoll::create(CreateFlags::CLOEXEC)?;
        watch(host.wait_loop.os.inner_mut(), sources.as_fd())?;
        // Edges only: a connection that finds no descriptor free must not keep the loop awake.
        let edges = EventFlags::IN | EventFlags::ET;
        epoll::add(&sources, &listener, Source::Listener.data(), edges)?;
        if let Some(links) = host.engine.beneath().source() {
            epoll::add(&sources, links, Source::Host.data(), EventFlags::IN)?;
        }
        Ok(Self {
            host,
            listener,
            sessions: Slab::new(),
            sources,
            watches_issm: false,
            spin: Spin::default(),
        })
    }

    /// Serves until `stop` is readable. It can be called again, and clients notice nothing.
    pub fn run(
        &mut self,
        stop: BorrowedFd<'_>,
        mut warn: impl FnMut(ClockFault),
    ) -> io::Result<()> {
        epoll::add(&self.sources, stop, Source::Stop.data(), EventFlags::IN)?;
        let mut was_busy = false;
        loop {
            let took = self.for_each_file(|file, host| file.take_sends(&mut host.engine));
            let now = self.host.poll();
            let gave = self.for_each_file(|file, host| file.give_messages(&mut host.engine));
            self.host.wait_loop.faults.take_new_kind().map(&mut warn);
            was_busy |= took || gave;

            let deadline = self.host.deadline();
            match self.serve_sources()? {
                Served::Stop => return Ok(epoll::delete(&self.sources, stop)?),
                Served::Something => continue,
                Served::Nothing if deadline.is_some_and(|at| now.has_reached(at)) => continue,
                Served::Nothing => {}
            }
            // A client that has just been served usually has its next request on the way.
            if std::mem::take(&mut was_busy) && self.spin.until(|| self.has_work()) {
                continue;
            }
            self.files()
                .for_each(|file| file.ask_for_notice(&self.host.engine));
            if !self.has_work() {
                let wait = self.host.wait_loop.plan(deadline);
                self.host.wait_loop.sleep(wait);
            }
        }
    }

    /// Ends the capture, and fails if that is not whole.
    pub fn finish_capture(&mut self) -> io::Result<()> {
        self.host.engine.beneath().finish_capture()
    }

    /// The processes that have files open, once for each file. Those outside this process's PID
    /// namespace have no id here, and are left out.
    pub fn clients(&self) -> impl Iterator<Item = u32> {
        let sessions = self.sessions.iter().map(|(_, session)| session);
        sessions
            .filter(|session| session.file.is_some())
            .filter_map(Session::process)
    }

    fn files(&self) -> impl Iterator<Item = &OpenFile> {
        self.sessions
            .iter()
            .filter_map(|(_, session)| session.file.as_ref())
    }

    fn has_work(&self) -> bool {
        self.files().any(|file| file.has_work(&self.host.engine))
    }

    /// Says whether `work` did anything for any file. A client for which it fails is dropped.
    fn for_each_file(
        &mut self,
        work: impl Fn(&mut OpenFile, &mut NetworkHost<O>) -> Result<bool, Error>,
    ) -> bool {
        let (mut did_any, mut failed) = (false, Vec::new());
        for (key, session) in &mut self.sessions {
            match session.file.as_mut().map(|file| work(file, &mut self.host)) {
                Some(Ok(did)) => did_any |= did,
                Some(Err(_)) => failed.push(key),
                None => {}
            }
        }
        failed.into_iter().for_each(|key| self.drop_session(key));
        did_any
    }

    fn serve_sources(&mut self) -> io::Result<Served> {
        let mut events = [MaybeUninit::uninit(); 64];
        let (events, _) = epoll::wait(&self.sources, &mut events, Some(&Timespec::default()))?;
        let mut served = if events.is_empty() {
            Served::Nothing
        } else {
            Served::Something
        };
        // An event may be of a session that has just gone. Whoever has its key finds nothing to do.
        for event in events {
            match Source::from_data(event.data) {
                Source::Socket(key) if self.serve_socket(key).is_err() => self.drop_session(key),
                Source::Notifier(key) if self.clear_notifier(key).is_err() => {
                    self.drop_session(key)
                }
                Source::Listener => self.accept(),
                Source::Stop => served = Served::Stop,
                Source::Socket(_) | Source::Notifier(_) | Source::Host => {}
            }
        }
        if !self.watches_issm
            && let Some(event) = self.host.issm_event()
        {
            epoll::add(&self.sources, event, Source::Host.data(), EventFlags::IN)?;
            self.watches_issm = true;
        }
        Ok(served)
    }

    fn accept(&mut self) {
        while let Some(socket) = self.listener.accept() {
            let source = Source::Socket(self.sessions.vacant_key());
            if epoll::add(&self.sources, &socket, source.data(), EventFlags::IN).is_ok() {
                self.sessions.insert(Session::new(socket));
            }
        }
    }

    fn serve_socket(&mut self, key: usize) -> Result<(), Error> {
        let Some(session) = self.sessions.get_mut(key) else {
            return Ok(());
        };
        let (had_file, was_writing) = (session.file.is_some(), session.is_writing());
        session.serve(&mut self.host)?;
        if let Some(file) = session.file.as_ref().filter(|_| !had_file) {
            epoll::add(
                &self.sources,
                &file.notifier,
                Source::Notifier(key).data(),
                EventFlags::IN,
            )?;
        }
        if session.is_writing() != was_writing {
            let wanted = if was_writing {
                EventFlags::IN
            } else {
                EventFlags::OUT
            };
            epoll::modify(
                &self.sources,
                &session.socket,
                Source::Socket(key).data(),
                wanted,
            )?;
        }
        Ok(())
    }

    fn clear_notifier(&self, key: usize) -> io::Result<bool> {
        let file = self
            .sessions
            .get(key)
            .and_then(|session| session.file.as_ref());
        file.map_or(Ok(false), |file| file.notifier.clear())
    }

    fn drop_session(&mut self, key: usize) {
        if let Some(session) = self.sessions.try_remove(key) {
            // A child that is between fork and exec has copies, so closing is not enough.
            let _ = epoll::delete(&self.sources, &session.socket);
            if let Some(mut file) = session.file {
                let _ = epoll::delete(&self.sources, &file.notifier);
                // What a program sent just before it left still goes out.
                let _ = file.take_sends(&mut self.host.engine);
                self.host.close(file.id);
            }
        }
        self.accept();
    }
}

enum Served {
    Nothing,
    Something,
    Stop,
}
