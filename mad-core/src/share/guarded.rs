//! Data behind a critical section.

use core::cell::RefCell;
use core::fmt;

use critical_section::Mutex;
use mad_osal::Wake;

pub(super) struct Guarded<T>(Mutex<RefCell<T>>);

impl<T> Guarded<T> {
    pub(super) const fn new(value: T) -> Self {
        Self(Mutex::new(RefCell::new(value)))
    }

    /// Runs `action` in a critical section. Only an action that re-entered would be refused.
    pub(super) fn with<R>(&self, action: impl FnOnce(&mut T) -> Option<R>) -> Option<R> {
        critical_section::with(|section| {
            action(&mut *self.0.borrow(section).try_borrow_mut().ok()?)
        })
    }
}

impl<T> fmt::Debug for Guarded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// The way to wake the stack's owner. Until it has one, the owner has yet to take its first look.
#[derive(Debug)]
pub(super) struct Notifier<W>(Guarded<Option<W>>);

impl<W: Wake> Notifier<W> {
    pub(super) const fn new() -> Self {
        Self(Guarded::new(None))
    }

    pub(super) fn connect(&self, waker: W) {
        drop(self.0.with(|current| current.replace(waker)));
    }

    pub(super) fn notify(&self) {
        if let Some(waker) = self.0.with(|waker| waker.clone()) {
            waker.wake();
        }
    }
}
