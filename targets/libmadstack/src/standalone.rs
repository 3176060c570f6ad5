//! What a Rust program would supply: the panic handler, and the critical section.

// SAFETY: this is C's `abort`.
unsafe extern "C" {
    safe fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    abort()
}

/// The toolchain's `core` can unwind, and only link-time optimisation removes its mention of this.
/// cbindgen:ignore
// SAFETY: nothing unwinds, and only `std`, which this archive lacks, has a symbol of this name.
#[cfg(debug_assertions)]
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() -> ! {
    abort()
}

struct Section;

critical_section::set_impl!(Section);

/// Signals are blocked first, so a handler that delivers never finds its own thread inside. A
/// mutex, unlike a spin lock, cannot starve a holder of lower priority.
#[cfg(all(
    unix,
    not(any(target_os = "nuttx", target_os = "rtems", target_os = "vxworks"))
))]
mod section {
    use core::mem::MaybeUninit;
    use core::ptr::{null, null_mut};
    use core::sync::atomic::AtomicU8;
    use core::sync::atomic::Ordering::{Acquire, Release};

    const UNMADE: u8 = 0;
    const BEING_MADE: u8 = 1;
    const MADE: u8 = 2;

    /// It is made at run time, because the `libc` crate's static initialiser is wrong for QNX.
    static mut LOCK: MaybeUninit<libc::pthread_mutex_t> = MaybeUninit::zeroed();
    static STAGE: AtomicU8 = AtomicU8::new(UNMADE);
    /// The signal mask of the lock's holder.
    static mut MASK: MaybeUninit<libc::sigset_t> = MaybeUninit::uninit();

    /// Only damaged memory makes these calls fail, and going on with no lock would spread the damage.
    fn require(result: core::ffi::c_int) {
        if result != 0 {
            super::abort();
        }
    }

    fn mutex() -> *mut libc::pthread_mutex_t {
        let mutex = (&raw mut LOCK).cast();
        while STAGE.load(Acquire) != MADE {
            if STAGE
                .compare_exchange(UNMADE, BEING_MADE, Acquire, Acquire)
                .is_ok()
            {
                // SAFETY: only this thread has got here, and no other uses the mutex yet.
                require(unsafe { libc::pthread_mutex_init(mutex, null()) });
                STAGE.store(MADE, Release);
            } else {
                // SAFETY: with no descriptors this only sleeps, which lets a maker of any priority run.
                unsafe { libc::poll(null_mut(), 0, 1) };
            }
        }
        mutex
    }

    pub(super) unsafe fn enter() {
        let (mut all, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
        // SAFETY: the pointers are to whole values, and `MASK` is written under the lock.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
            require(libc::pthread_mutex_lock(mutex()));
            MASK = before;
        }
    }

    pub(super) unsafe fn leave() {
        // SAFETY: this thread has entered, so it holds the lock and has written `MASK`.
        unsafe {
            let before = MASK;
            require(libc::pthread_mutex_unlock(mutex()));
            libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        }
    }
}

/// Only the program knows which interrupts deliver, and how to hold them off.
#[cfg(any(
    not(unix),
    target_os = "nuttx",
    target_os = "rtems",
    target_os = "vxworks"
))]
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
