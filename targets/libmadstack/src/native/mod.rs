//! The built-in OS port, as a `madstack_os`.

use core::ffi::c_void;

use crate::os::madstack_os;
use crate::status::{madstack_status, status_of};

cfg_if::cfg_if! {
    if #[cfg(any(target_os = "linux", target_os = "nto", target_os = "qnx", feature = "freertos", feature = "posix"))] {
        pub mod backend;
        mod resident;
        use resident::{close, open};
    } else {
        mod absent;
        use absent::{close, open};
    }
}

/// The words of `uint64_t` that the built-in OS port needs.
#[allow(dead_code, reason = "the header has it even if the target has no port")]
pub const MADSTACK_OS_WORDS: usize = 64;

/// Opens the OS port that the library was built with (Linux, QNX, POSIX or FreeRTOS) in `memory`,
/// which needs `MADSTACK_OS_WORDS`, and fills in `os`, whose `size` must be set. It serves one stack. A
/// build with none gives `MADSTACK_E_UNSUPPORTED`.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_os_open(
    memory: *mut c_void,
    bytes: usize,
    os: *mut madstack_os,
) -> madstack_status {
    // SAFETY: `memory` is null or has `bytes` bytes, and `os` is null or has `size` bytes.
    status_of(|| unsafe { open(memory, bytes, os) })
}

/// Releases what `madstack_os_open` took for `memory`. Close the stack that uses it first.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_os_close(memory: *mut c_void) -> madstack_status {
    // SAFETY: `memory` is null, or what was given to `madstack_os_open`.
    status_of(|| unsafe { close(memory) })
}
