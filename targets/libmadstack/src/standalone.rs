//! What a Rust program would supply: the panic handler, and the critical section.

// SAFETY: this is C's `abort`.
unsafe extern "C" {
    safe fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    abort()
}

struct Section;

critical_section::set_impl!(Section);

/// Signals are blocked first, so a handler that delivers never finds its own thread inside. A
/// mutex, unlike a spin lock, cannot starve a holder of lower priority.
#[cfg(unix)]
mod section {
    use core::mem::MaybeUninit;
    use core::ptr::null_mut;

    static mut LOCK: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;
    /// The signal mask of the lock's holder.
    static mut MASK: MaybeUninit<libc::sigset_t> = MaybeUninit::uninit();

    pub(super) unsafe fn enter() {
        let (mut all, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
        // SAFETY: the pointers are to whole values, and `MASK` is written under the lock.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
            libc::pthread_mutex_lock(&raw mut LOCK);
            MASK = before;
        }
    }

    pub(super) unsafe fn leave() {
        // SAFETY: this thread has entered, so it holds the lock and has written `MASK`.
        unsafe {
            let before = MASK;
            libc::pthread_mutex_unlock(&raw mut LOCK);
            libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        }
    }
}

/// Only the program knows which interrupts deliver, and how to hold them off.
#[cfg(not(unix))]
mod section {
    use crate::interrupt::{madstack_critical_enter, madstack_critical_leave};

    static mut STATE: usize = 0;

    pub(super) unsafe fn enter() {
        // SAFETY: `STATE` is written inside the section.
        unsafe { STATE = madstack_critical_enter() };
    }

    pub(super) unsafe fn leave() {
        // SAFETY: `STATE` is read inside the section.
        unsafe { madstack_critical_leave(STATE) };
    }
}

// SAFETY: a section excludes every other context that may call the library. One saved state is
// enough, because this archive has no Rust but madstack's, which never nests sections.
unsafe impl critical_section::Impl for Section {
    unsafe fn acquire() {
        // SAFETY: the caller pairs this with `release`.
        unsafe { section::enter() }
    }

    unsafe fn release((): ()) {
        // SAFETY: the caller has acquired the section.
        unsafe { section::leave() }
    }
}
