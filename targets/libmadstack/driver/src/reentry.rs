//! Refuses libibumad calls from a driver's callback. The engine makes callbacks under its lock, so
//! such a call would wait for itself.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::os::fd::BorrowedFd;
use std::thread;

use mad_umad_engine::{Error, Header, Look, PortFile, Registration};

thread_local! {
    static IS_IN_DRIVER: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which may call the driver.
pub(crate) fn in_driver<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_IN_DRIVER.replace(true);
    let result = work();
    IS_IN_DRIVER.set(before);
    result
}

/// Fails if this thread is in a callback.
pub(crate) fn refuse() -> Result<(), Error> {
    if IS_IN_DRIVER.get() {
        Err(Error::new(
            libc::EDEADLK,
            "a driver's callback must not call libibumad",
        ))
    } else {
        Ok(())
    }
}

/// A file that no callback can use.
pub(crate) struct Guarded(ManuallyDrop<Box<dyn PortFile>>);

impl Guarded {
    pub(crate) fn new(file: Box<dyn PortFile>) -> Self {
        Self(ManuallyDrop::new(file))
    }

    fn file(&self) -> Result<&dyn PortFile, Error> {
        refuse().map(|()| &**self.0)
    }
}

impl PortFile for Guarded {
    fn register(&self, registration: &Registration) -> Result<u32, Error> {
        self.file()?.register(registration)
    }

    fn unregister(&self, agent: u32) -> Result<(), Error> {
        self.file()?.unregister(agent)
    }

    fn send(&self, header: &Header, message: &[u8]) -> Result<(), Error> {
        self.file()?.send(header, message)
    }

    fn receive(&self, look: Look<'_>) -> Result<bool, Error> {
        self.file()?.receive(look)
    }

    fn spin_wait(&self) -> bool {
        self.file().is_ok_and(PortFile::spin_wait)
    }

    fn clear_ready(&self) -> Result<bool, Error> {
        self.file()?.clear_ready()
    }

    fn notifier(&self) -> BorrowedFd<'_> {
        self.0.notifier()
    }
}

/// Closing cannot be refused, so a callback leaves it to another thread.
impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: the field is never used again.
        let file = ManuallyDrop::new(unsafe { ManuallyDrop::take(&mut self.0) });
        let close = move || drop(ManuallyDrop::into_inner(file));
        if IS_IN_DRIVER.get() {
            // If no thread can start, the file stays open.
            let _ = madstack_umad::with_signals_blocked(|| thread::Builder::new().spawn(close));
        } else {
            close();
        }
    }
}
