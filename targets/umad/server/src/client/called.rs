//! The client's end of a file whose every message crosses in a call.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Mutex;

use mad_umad_engine::{Error, Header, Look, Notifier, PortFile, Registration, lock};

use super::connection::{Connection, server_gone};
use crate::protocol::Call;

pub(super) struct CalledFile {
    connection: Mutex<Connection>,
    notifier: Notifier,
    /// A header and a message that have been fetched and not read, or else nothing.
    fetched: Mutex<Vec<u8>>,
}

impl CalledFile {
    pub(super) fn new(connection: Connection, notifier: Notifier) -> Self {
        Self {
            connection: Mutex::new(connection),
            notifier,
            fetched: Mutex::default(),
        }
    }
}

impl PortFile for CalledFile {
    fn register(&self, registration: &Registration) -> Result<u32, Error> {
        lock(&self.connection).call(&Call::Register(*registration))
    }

    fn unregister(&self, agent: u32) -> Result<(), Error> {
        lock(&self.connection).call(&Call::Unregister(agent))
    }

    fn send(&self, header: &Header, message: &[u8]) -> Result<(), Error> {
        let body = [bytemuck::bytes_of(header), message];
        lock(&self.connection)
            .exchange::<()>(&Call::Send, &body)
            .map(drop)
    }

    fn receive(&self, look: Look<'_>) -> Result<bool, Error> {
        let mut fetched = lock(&self.fetched);
        if fetched.is_empty() {
            *fetched = lock(&self.connection)
                .exchange::<()>(&Call::Receive, &[])?
                .body;
        }
        let Some((header, message)) = fetched.split_at_checked(Header::LEN) else {
            return Ok(false);
        };
        if look(&bytemuck::pod_read_unaligned(header), message) {
            fetched.clear();
        }
        Ok(true)
    }

    fn spin_wait(&self) -> bool {
        false
    }

    fn clear_ready(&self) -> Result<bool, Error> {
        let fetched = lock(&self.fetched);
        if !fetched.is_empty() {
            return Ok(false);
        }
        self.notifier.clear().map_err(|_| server_gone())?;
        Ok(!lock(&self.connection).call::<bool>(&Call::Watch)?)
    }

    fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }

    fn works_in_a_child(&self) -> bool {
        true
    }
}
