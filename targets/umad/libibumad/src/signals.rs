//! Keeps the library's own threads out of the program's signal handling.

use std::mem::MaybeUninit;
use std::ptr;

/// Runs `start` with every signal blocked. A thread that it starts inherits that, and so never
/// takes a signal that the program has blocked in order to wait for it.
pub fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    // SAFETY: both point to whole sets.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
    }
    let started = start();
    // SAFETY: `before` was filled in above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    started
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::{fs, thread};

    fn blocks_sigterm() -> bool {
        let status = fs::read_to_string("/proc/thread-self/status").unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:"));
        u64::from_str_radix(mask.unwrap().trim(), 16).unwrap() & 1 << (libc::SIGTERM - 1) != 0
    }

    #[test]
    fn only_the_new_thread_blocks_signals() {
        let started = super::with_signals_blocked(|| thread::spawn(blocks_sigterm));
        assert!(started.join().unwrap() && !blocks_sigterm());
    }
}
