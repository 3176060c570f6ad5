//! Lets one call at a time into a stack, and turns others away.

use core::sync::atomic::{AtomicBool, Ordering};

#[derive(Debug)]
pub(crate) struct Gate(AtomicBool);

/// The right to be inside.
pub(crate) struct Pass<'a>(&'a Gate);

impl Gate {
    pub(crate) const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    /// It never waits: the holder may be the very code that this call interrupted.
    pub(crate) fn enter(&self) -> Option<Pass<'_>> {
        (!swap(&self.0, true)).then(|| Pass(self))
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.0.0.store(false, Ordering::Release);
    }
}

#[cfg(target_has_atomic = "8")]
pub(crate) fn swap(flag: &AtomicBool, value: bool) -> bool {
    flag.swap(value, Ordering::AcqRel)
}

#[cfg(not(target_has_atomic = "8"))]
pub(crate) fn swap(flag: &AtomicBool, value: bool) -> bool {
    critical_section::with(|_| {
        let old = flag.load(Ordering::Acquire);
        flag.store(value, Ordering::Release);
        old
    })
}
