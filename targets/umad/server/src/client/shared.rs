//! The client's end of a file that has shared memory.

use std::collections::HashSet;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use mad_core::wire::{Mad, RMPP_HEADER_END};
use mad_umad_engine::{
    Error, Header, Look, MAX_AGENTS, Notifier, PortFile, Record, Registration, RequestKey, lock,
};

use super::connection::{Connection, server_gone};
use crate::protocol::Call;
use crate::ring::{Reader, Rings, Towards, Writer};
use crate::spin::Spin;

/// A send that the server is sure to accept goes into the ring, and the caller does not wait. Any
/// other is a call, so that the server alone decides what to refuse.
pub(super) struct SharedFile {
    connection: Mutex<Connection>,
    notifier: Notifier,
    sending: Mutex<Sending>,
    receiving: Mutex<Receiving>,
    spin: Spin,
    /// A server that dies awake leaves a ring that still takes records.
    is_gone: AtomicBool,
}

struct Sending {
    ring: Writer,
    is_registered: [bool; MAX_AGENTS],
    /// Requests whose outcomes have not been read. Another with the same key may be a duplicate.
    unfinished: HashSet<RequestKey>,
}

struct Receiving {
    ring: Reader,
    /// The whole of the ring's first message, if that is long and has been fetched.
    fetched: Option<Vec<u8>>,
}

impl SharedFile {
    pub(super) fn new(connection: Connection, descriptors: Vec<OwnedFd>) -> Result<Self, Error> {
        let [memory, notifier] = descriptors
            .try_into()
            .map_err(|_| Error::new(libc::EMFILE, "the process has no descriptors left"))?;
        let rings = Rings::map(memory)?;
        Ok(Self {
            connection: Mutex::new(connection),
            notifier: notifier.into(),
            sending: Mutex::new(Sending {
                ring: Writer::new(Arc::clone(&rings), Towards::Server),
                is_registered: [false; MAX_AGENTS],
                unfinished: HashSet::new(),
            }),
            receiving: Mutex::new(Receiving {
                ring: Reader::new(rings, Towards::Client),
                fetched: None,
            }),
            spin: Spin::default(),
            is_gone: AtomicBool::new(false),
        })
    }

    fn wake_server(&self) -> Result<(), Error> {
        self.notifier.notify().map_err(|_| self.gone())
    }

    fn gone(&self) -> Error {
        self.is_gone.store(true, Relaxed);
        server_gone()
    }
}

impl Sending {
    fn set_registered(&mut self, agent: u32, is_registered: bool) {
        if let Some(flag) = self.is_registered.get_mut(agent as usize) {
            *flag = is_registered;
        }
        self.unfinished.retain(|key| key.agent() != agent);
    }
}

/// Whether `message` is one whole packet that only a request with the same key could clash with.
fn is_plain(header: &Header, message: &[u8]) -> bool {
    Mad::from_slice(message).is_ok_and(|mad| {
        message.len() >= mad.class().header_len().max(RMPP_HEADER_END)
            && !mad.is_rmpp()
            && !(mad.is_response() && header.timeout_ms != 0)
    })
}

impl PortFile for SharedFile {
    fn register(&self, registration: &Registration) -> Result<u32, Error> {
        let mut sending = lock(&self.sending);
        let agent = lock(&self.connection).call(&Call::Register(*registration))?;
        sending.set_registered(agent, true);
        Ok(agent)
    }

    fn unregister(&self, agent: u32) -> Result<(), Error> {
        let mut sending = lock(&self.sending);
        sending.set_registered(agent, false);
        lock(&self.connection).call(&Call::Unregister(agent))
    }

    fn send(&self, header: &Header, message: &[u8]) -> Result<(), Error> {
        let mut sending = lock(&self.sending);
        let key = RequestKey::new(header, message);
        if sending.is_registered.get(header.agent as usize) == Some(&true)
            && is_plain(header, message)
            && key.is_some_and(|key| !sending.unfinished.contains(&key))
            && sending.ring.has_room()
            && !self.is_gone.load(Relaxed)
        {
            sending.ring.push(&Record::new(header, message));
            if sending.ring.must_notify() {
                self.wake_server()?;
            }
        } else {
            lock(&self.connection)
                .exchange::<()>(&Call::Send, &[bytemuck::bytes_of(header), message])?;
        }
        sending
            .unfinished
            .extend(RequestKey::of_request(header, message));
        Ok(())
    }

    fn receive(&self, look: Look<'_>) -> Result<bool, Error> {
        let receiving = &mut *lock(&self.receiving);
        let Some(record) = receiving.ring.peek()? else {
            return Ok(false);
        };
        let message = match (record.message(), &mut receiving.fetched) {
            (Some(message), _) => message,
            (None, Some(fetched)) => fetched,
            (None, none) => none.insert(
                lock(&self.connection)
                    .exchange::<()>(&Call::Fetch, &[])?
                    .body,
            ),
        };
        if !look(&record.header, message) {
            return Ok(true);
        }
        if let Some(key) = RequestKey::of_outcome(&record.header, message) {
            lock(&self.sending).unfinished.remove(&key);
        }
        receiving.fetched = None;
        if receiving.ring.pop() {
            // The caller has its message. The next call will find a server that has gone.
            let _ = self.wake_server();
        }
        Ok(true)
    }

    fn spin_wait(&self) -> bool {
        self.spin.until(|| !lock(&self.receiving).ring.is_empty())
    }

    fn clear_ready(&self) -> Result<bool, Error> {
        let receiving = lock(&self.receiving);
        if !receiving.ring.is_empty() {
            return Ok(false);
        }
        self.notifier.clear().map_err(|_| self.gone())?;
        receiving.ring.wait_for_records();
        if receiving.ring.is_empty() {
            return Ok(true);
        }
        // The notice that was just cleared may have been for this message. Have it repeated, for
        // the sake of other threads that wait.
        let _ = self.wake_server();
        Ok(false)
    }

    fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }

    fn works_in_a_child(&self) -> bool {
        true
    }
}
