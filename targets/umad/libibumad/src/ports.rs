//! Open ports, by their ids.

use std::ffi::{c_char, c_int};
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use mad_umad_engine::{Error, PortFile, lock};

use crate::last_request::LastRequest;
use crate::{c, devices, diagnostics, transport};

/// A port's id is its descriptor, as under Linux.
static OPEN: Mutex<Vec<(c_int, Arc<OpenPort>)>> = Mutex::new(Vec::new());

pub(crate) struct OpenPort {
    pub(crate) file: Box<dyn PortFile>,
    pub(crate) last_request: LastRequest,
    /// The program has asked for the descriptor, so that has to stay up to date.
    pub(crate) is_watched: AtomicBool,
    pub(crate) has_failed: AtomicBool,
}

pub(crate) fn get(id: c_int) -> Result<Arc<OpenPort>, Error> {
    let open = lock(&OPEN);
    let (_, port) = open
        .iter()
        .find(|(other, _)| *other == id)
        .ok_or_else(not_open)?;
    Ok(Arc::clone(port))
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
        let file = transport::get()?
            .open(number)
            .inspect_err(diagnostics::warn)?;
        let id = file.notifier().as_raw_fd();
        let port = OpenPort {
            file,
            last_request: LastRequest::default(),
            is_watched: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
        };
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
    c::or_errno(|| closed.map(|_| 0).ok_or_else(not_open))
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
