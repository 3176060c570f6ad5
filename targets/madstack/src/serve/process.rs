//! What Linux knows of processes, asked in ways that hold in a container.
//!
//! There the id of a process outside reads as 0, which rustix's `Pid` cannot hold. `/proc` may be
//! missing, or may count in another namespace's ids.

use std::ffi::{CStr, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, fs, io, iter, process, ptr};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// An id that is reused during a walk could make a loop of it.
const MAX_GENERATIONS: usize = 1024;

#[expect(unsafe_code, reason = "the C library")]
pub(super) fn leads_session() -> bool {
    // SAFETY: it touches no memory.
    unsafe { libc::getsid(0) }.cast_unsigned() == process::id()
}

/// Whether we were started to ignore hang-ups, as `nohup` does.
#[expect(unsafe_code, reason = "the C library")]
pub(super) fn ignores_hangups() -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action it only fills in the old one, for which zeros are valid too.
    unsafe {
        libc::sigaction(libc::SIGHUP, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// Lets `signal` through, in case our parent left it blocked.
#[expect(unsafe_code, reason = "the C library")]
pub(super) fn unblock(signal: i32) {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` fills in the set before the other two read it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, set.as_ptr(), ptr::null_mut());
    }
}

/// The file of this program.
#[expect(unsafe_code, reason = "the C library")]
pub(super) fn executable() -> io::Result<PathBuf> {
    env::current_exe().or_else(|error| {
        // SAFETY: the entry is zero, or else a string that lasts as long as the process.
        let started_as = match unsafe { libc::getauxval(libc::AT_EXECFN) } {
            0 => return Err(error),
            // SAFETY: as above.
            address => unsafe { CStr::from_ptr(address as *const _) },
        };
        fs::canonicalize(OsStr::from_bytes(started_as.to_bytes()))
    })
}

/// Without a `/proc` of our own, only children are recognised.
pub(super) fn is_descendant(pid: Pid) -> bool {
    let line = iter::successors(Some(pid), |&pid| parent_of(pid)).take(MAX_GENERATIONS);
    is_child(pid) || (has_own_proc() && line.skip(1).any(is_child))
}

fn is_child(pid: Pid) -> bool {
    let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    waitid(WaitId::Pid(pid), only_look).is_ok()
}

/// `NSpid` lists our id in each namespace, from that of `/proc` down to our own.
fn has_own_proc() -> bool {
    status_of("self", "NSpid:") == Some(process::id().to_string())
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let parent = status_of(&pid.as_raw_pid().to_string(), "PPid:")?;
    Pid::from_raw(parent.parse().ok()?)
}

fn status_of(process: &str, field: &str) -> Option<String> {
    // A process's name need not be UTF-8.
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.trim().into())
}
