//! What the library writes to stderr.

use std::ffi::c_int;
use std::fmt::Arguments;
use std::io::{self, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use mad_core::attr::drives_terminals;
use mad_umad_engine::Error;

static LEVEL: AtomicI32 = AtomicI32::new(0);
static HAS_WARNED: AtomicBool = AtomicBool::new(false);

pub(crate) fn say(message: Arguments<'_>) {
    let text = message.to_string().replace(drives_terminals, " ");
    // There is nowhere left to report a broken stderr.
    let _ = io::stderr().write_all(format!("libibumad (madstack): {text}\n").as_bytes());
}

/// Gives the cause of an error, if debugging is on.
pub(crate) fn explain(error: &Error) {
    if LEVEL.load(Relaxed) > 0 {
        say(format_args!("{error}"));
    }
}

/// Says once why the fabric cannot be reached. Programs report only that they found no device.
pub(crate) fn warn(error: &Error) {
    if !HAS_WARNED.swap(true, Relaxed) {
        say(format_args!("{error}"));
    }
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_debug(level: c_int) -> c_int {
    if level >= 0 {
        LEVEL.store(level, Relaxed);
    }
    LEVEL.load(Relaxed)
}
