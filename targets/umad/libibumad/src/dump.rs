//! Prints a caller's header.

use std::net::Ipv6Addr;

use mad_umad_engine::Header;

use crate::buffer::{self, Address};
use crate::c;
use crate::diagnostics::say;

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
