//! What `fork` does to the library.
//!
//! A child gets a transport of its own at its first call. Of the processes that have inherited an
//! open port, the first to use it keeps it, and each of the others opens it again.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, MutexGuard};

use mad_umad_engine::lock;

use crate::ports::{OPEN, Ports};
use crate::transport::{CHOICE, Choice};

thread_local! {
    /// Held across the fork, so that no other thread has them then.
    static LOCKS: RefCell<Option<(MutexGuard<'static, Choice>, MutexGuard<'static, Ports>)>> =
        const { RefCell::new(None) };
}

/// Call it before anything is opened.
pub(crate) fn watch() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, Relaxed) {
        // SAFETY: the handlers are functions of this library, which is never unloaded.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
}

extern "C" fn before() {
    let locks = (lock(&CHOICE), lock(&OPEN));
    for (_, port) in locks.1.iter() {
        port.before_fork(Arc::strong_count(port) > 1);
    }
    // A thread that is ending has no storage left, and then the locks are not held.
    let _ = LOCKS.try_with(|held| held.replace(Some(locks)));
}

extern "C" fn in_parent() {
    let _ = LOCKS.try_with(RefCell::take);
}

extern "C" fn in_child() {
    if let Ok(Some((mut choice, ports))) = LOCKS.try_with(RefCell::take) {
        choice.forget();
        ports.iter().for_each(|(_, port)| port.in_child());
    }
}
