//! The latch between interrupt handlers and the main loop.

use core::cell::Cell;

use critical_section::Mutex;
use mad_osal::Wake;

/// A latched wake-up. Keep one in a `static` for each port.
#[derive(Debug)]
pub struct Event(Mutex<Cell<bool>>);

impl Event {
    /// An event that is not raised.
    pub const fn new() -> Self {
        Self(Mutex::new(Cell::new(false)))
    }

    /// Ends the current wait, or else the next. Any handler that the critical section masks may
    /// call it.
    pub fn raise(&self) {
        critical_section::with(|section| self.0.borrow(section).set(true));
    }

    /// Runs `halt` with interrupts masked, unless the event is raised.
    ///
    /// No handler can run between the test and the halt, so no wake-up is slept through. An
    /// interrupt that arrives then stays pending, and a pending interrupt ends the halt.
    pub fn unless_raised<T>(&self, halt: impl FnOnce() -> T) -> Option<T> {
        critical_section::with(|section| (!self.0.borrow(section).get()).then(halt))
    }

    pub(crate) fn take(&self) -> bool {
        critical_section::with(|section| self.0.borrow(section).replace(false))
    }
}

impl Default for Event {
    fn default() -> Self {
        Self::new()
    }
}

impl Wake for &Event {
    fn wake(&self) {
        self.raise();
    }
}
