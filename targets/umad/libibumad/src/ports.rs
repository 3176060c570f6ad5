//! Open ports, by their ids.

use std::ffi::{c_char, c_int};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use mad_umad_engine::{Error, lock};

use crate::open_port::OpenPort;
use crate::{c, devices, diagnostics};

/// A port's id is its descriptor, as under Linux.
pub(crate) type Ports = Vec<(c_int, Arc<OpenPort>)>;

pub(crate) static OPEN: Mutex<Ports> = Mutex::new(Vec::new());

pub(crate) fn get(id: c_int) -> Result<Arc<OpenPort>, Error> {
    let open = lock(&OPEN);
    let found = open.iter().find(|(other, _)| *other == id);
    let mut port = Arc::clone(&found.ok_or_else(not_open)?.1);
    let is_ours = port.is_ours();
    drop(open);
    if !is_ours {
        port = replace(id, port)?;
    }
    match &port.refusal {
        Some(refusal) => Err(refusal.clone()),
        None => Ok(port),
    }
}

#[cold]
fn replace(id: c_int, old: Arc<OpenPort>) -> Result<Arc<OpenPort>, Error> {
    let new = Arc::new(old.reopen(id).inspect_err(diagnostics::warn)?);
    new.refusal.iter().for_each(diagnostics::warn);
    // Closing it could wait for a lock that a thread of the parent's held at the fork.
    std::mem::forget(old);
    for (_, port) in lock(&OPEN).iter_mut().filter(|(other, _)| *other == id) {
        *port = Arc::clone(&new);
    }
    Ok(new)
}

fn not_open() -> Error {
    Error::invalid("the port is not open")
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_init() -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_done() -> c_int {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_open_port(name: *const c_char, number: c_int) -> c_int {
    c::or_errno(|| {
        // SAFETY: the caller gives a name.
        let number = devices::port_of(&unsafe { devices::named(name) }?, number)?.number;
        let port = OpenPort::open(number).inspect_err(diagnostics::warn)?;
        let id = port.file.notifier().as_raw_fd();
        lock(&OPEN).push((id, Arc::new(port)));
        Ok(id)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_open_smi_port(name: *const c_char, number: c_int) -> c_int {
    // SAFETY: the caller gives a name.
    unsafe { madstack_umad_open_port(name, number) }
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_close_port(id: c_int) -> c_int {
    let closed = lock(&OPEN).extract_if(.., |(other, _)| *other == id).next();
    c::or_errno(|| {
        let (_, port) = closed.ok_or_else(not_open)?;
        if !port.can_be_dropped() {
            std::mem::forget(port);
            // SAFETY: the file owns this descriptor, and will never use or close it.
            unsafe { libc::close(id) };
        }
        Ok(0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_get_fd(id: c_int) -> c_int {
    c::or_errno(|| {
        let port = get(id)?;
        port.is_watched.store(true, Relaxed);
        // If the file has failed, the descriptor is readable, and a read will say why.
        let _ = port.file.clear_ready();
        Ok(id)
    })
}
