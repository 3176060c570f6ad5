//! What libibumad needs from beneath, whether the engine is in its process or in a server.

use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Device, Error, Header, Registration};

/// One device, as a process sees it. Port 0 stands for its usual port.
pub trait Transport: Send + Sync {
    /// The present state of the device and its ports.
    fn device(&self) -> Result<Device, Error>;

    /// A file that sets a port's IsSM for as long as it is open.
    fn issm_path(&self, port: u8) -> Result<PathBuf, Error>;

    /// Opens a file on a port. Dropping it closes it.
    fn open(&self, port: u8) -> Result<Box<dyn PortFile>, Error>;
}

/// Is shown a message, and says whether to remove it from its queue.
pub type Look<'a> = &'a mut dyn FnMut(&Header, &[u8]) -> bool;

/// An open file, which many threads may use at once.
///
/// No method waits for a message. The caller does, on the [`notifier`](Self::notifier), so that a thread
/// that is cancelled while it waits holds no lock and is in no Rust function.
pub trait PortFile: Send + Sync {
    /// Adds an agent, and gives its id.
    fn register(&self, registration: &Registration) -> Result<u32, Error>;

    /// Removes an agent.
    fn unregister(&self, agent: u32) -> Result<(), Error>;

    /// Accepts a message for sending. If it fails later, it comes back with a status.
    fn send(&self, header: &Header, message: &[u8]) -> Result<(), Error>;

    /// Shows the oldest unread message to `look`, and says whether there was one.
    fn receive(&self, look: Look<'_>) -> Result<bool, Error>;

    /// Stays awake for some microseconds, if a message is likely to come sooner than a thread can
    /// sleep and wake. Says whether one came.
    fn spin_wait(&self) -> bool;

    /// Clears the notifier, unless there is a message. Says whether it did.
    fn clear_ready(&self) -> Result<bool, Error>;

    /// Readable when there is a message or the file has failed, and from then until it is cleared.
    fn notifier(&self) -> BorrowedFd<'_>;

    /// Whether a child that inherits it can use it in place of its parent.
    fn works_in_a_child(&self) -> bool {
        false
    }
}

/// Locks `mutex` even if a thread panicked in it: a C caller can do nothing with that news.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
