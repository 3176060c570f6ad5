//! What the library writes to stderr.

use std::ffi::c_int;
use std::fmt::Arguments;
use std::io::{self, Write};
use std::net::Ipv6Addr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use mad_umad_engine::{Error, Header};

use crate::buffer::{self, Address};
use crate::c;

static LEVEL: AtomicI32 = AtomicI32::new(0);
static HAS_WARNED: AtomicBool = AtomicBool::new(false);

fn say(message: Arguments<'_>) {
    let text = message.to_string().replace(char::is_control, " ");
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

fn dump_address(header: &Header) {
    let peer = header.peer();
    say(format_args!(
        "qpn {} qkey {:#x} lid {} sl {} grh_present {} gid_index {} hop_limit {} \
         traffic_class {} flow_label {:#x} pkey_index {:#x} gid {}",
        peer.qpn,
        u32::from_be_bytes(header.q_key),
        peer.lid,
        header.service_level,
        header.has_global_route,
        header.gid_index,
        header.hop_limit,
        header.traffic_class,
        u32::from_be_bytes(header.flow_label),
        header.pkey_index,
        Ipv6Addr::from(header.gid),
    ));
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_debug(level: c_int) -> c_int {
    if level >= 0 {
        LEVEL.store(level, Relaxed);
    }
    LEVEL.load(Relaxed)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_dump(umad: *mut Header) {
    // SAFETY: the caller gives a header.
    if let Ok(header) = unsafe { c::read(umad) } {
        let Header {
            agent,
            status,
            timeout_ms,
            ..
        } = header;
        say(format_args!(
            "agent id {agent} status {status:x} timeout {timeout_ms}"
        ));
        dump_address(&header);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_addr_dump(address: *mut Address) {
    // SAFETY: the caller gives an address.
    if let Ok(address) = unsafe { c::read(address) } {
        dump_address(&buffer::header_with(address));
    }
}
