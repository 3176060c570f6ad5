//! Makes the driver's process the server of its ports.

#![expect(unreachable_pub, reason = "`pub` puts an item in the header")]

use std::ffi::{CStr, OsStr, c_char};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{env, fmt};

use mad_c::madstack_status::*;
use mad_c::{Result, madstack_status, status_of};
use mad_core::Config;
use mad_osal::Osal;
use mad_umad_engine::{Engine, Error, Host, Notifier};
use mad_umad_server::{Listener, Server};
use once_cell::race::OnceBox;

use crate::adapter::Adapter;
use crate::port::Port;

static HAS_SERVED: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
/// Never closed, so that a signal handler can ring the first at any time.
static STOP: OnceBox<(Notifier, Notifier)> = OnceBox::new();

fn warn(text: impl fmt::Display) {
    // Nobody else is there to tell.
    let _ = writeln!(io::stderr(), "madstack: {text}");
}

fn host<O: Osal>(os: O, wake: impl Fn() + Send + Sync + 'static) -> Host<O, Adapter> {
    Host::new(
        os,
        Engine::new(Adapter::new(wake), Config::default()),
        env::temp_dir(),
    )
}

#[cfg(all(target_os = "linux", not(feature = "qnx-model")))]
fn open(listener: Listener) -> io::Result<Server<impl Osal, Adapter>> {
    let os = mad_os_linux::LinuxOs::new()?;
    let waker = os.waker();
    Server::new(
        listener,
        host(os, move || mad_osal::Wake::wake(&waker)),
        |os, source| os.watch(source),
    )
}

#[cfg(any(not(target_os = "linux"), feature = "qnx-model"))]
fn open(listener: Listener) -> io::Result<Server<impl Osal, Adapter>> {
    let (ringer, bell) = Notifier::pair()?;
    // It fails only once the server has gone.
    Server::portable(
        listener,
        host(crate::os::open()?, move || drop(ringer.notify())),
        bell,
    )
}

fn serve(listener: Listener) -> std::result::Result<(), Error> {
    let (mut server, (_, stop)) = (
        open(listener)?,
        STOP.get_or_try_init(|| Notifier::pair().map(Box::new))?,
    );
    Port::all().try_for_each(|port| server.ports().start(port))?;
    if !IS_STOPPED.load(SeqCst) {
        server.run(stop.as_fd(), warn)?;
    }
    Ok(())
}

fn claim(path: &Path, mode: u32) -> Result<Listener> {
    let listener = Listener::bind_for(path, mode).map_err(|error| {
        warn(format_args!("cannot listen at {path:?}: {error}"));
        if error.kind() == io::ErrorKind::AddrInUse {
            MADSTACK_E_CLAIMED
        } else {
            MADSTACK_E_SYSTEM
        }
    })?;
    madstack_umad::install_remote(path)
        .then_some(listener)
        .ok_or(MADSTACK_E_CLAIMED)
}

/// Starts the registered ports, and serves them at the Unix socket `path` until `madstack_driver_stop`.
/// Programs reach them through the drop-in libibumad, with `MADSTACK_SOCKET` set to that path.
///
/// Only those who may write to a file with this `mode` can connect: 0 means 0600, the same user. Only
/// that user can be the subnet manager. The cause of an error goes to stderr.
///
/// A process serves once, and before it has used libibumad itself; otherwise, or if another server has
/// the path, the result is `MADSTACK_E_CLAIMED`. Callbacks come from this thread.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_driver_serve(path: *const c_char, mode: u32) -> madstack_status {
    status_of(|| {
        if path.is_null() {
            return Err(MADSTACK_E_NULL);
        }
        // SAFETY: the path is a string.
        let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
        // A program may change its directory later.
        let path = std::path::absolute(path)
            .ok()
            .filter(|_| mode <= 0o777)
            .ok_or(MADSTACK_E_INVALID)?;
        Port::all().next().ok_or(MADSTACK_E_STALE)?;
        if HAS_SERVED.swap(true, SeqCst) {
            return Err(MADSTACK_E_CLAIMED);
        }
        let listener = claim(&path, if mode == 0 { 0o600 } else { mode });
        let listener = listener.inspect_err(|_| HAS_SERVED.store(false, SeqCst))?;
        serve(listener).map_err(warn).or(Err(MADSTACK_E_SYSTEM))
    })
}

/// Makes `madstack_driver_serve` return, now or as soon as it is called. Its clients get `EIO`.
///
/// Context: any, and unlike the rest of this library, a signal handler too.
#[unsafe(no_mangle)]
pub extern "C" fn madstack_driver_stop() {
    IS_STOPPED.store(true, SeqCst);
    if let Some((ringer, _)) = STOP.get() {
        // The other end is never closed.
        let _ = ringer.notify();
    }
}
