//! The header at the start of a caller's buffer.

use std::ffi::c_int;
use std::mem::offset_of;
use std::ptr;

use mad_umad_engine::Header;

use crate::c;

const ADDRESS_OFFSET: usize = offset_of!(Header, qpn);

/// `ib_mad_addr_t`: the end of a [`Header`].
pub(crate) type Address = [u8; Header::LEN - ADDRESS_OFFSET];

pub(crate) fn header_with(address: Address) -> Header {
    let mut header = Header::default();
    bytemuck::bytes_of_mut(&mut header)[ADDRESS_OFFSET..].copy_from_slice(&address);
    header
}

fn inside(umad: *mut Header, offset: usize) -> *mut u8 {
    c::non_null(umad).map_or(ptr::null_mut(), |umad| {
        umad.cast::<u8>().wrapping_add(offset)
    })
}

/// # Safety
///
/// `umad` is null or a header.
unsafe fn change(umad: *mut Header, change: impl FnOnce(&mut Header)) -> c_int {
    c::or_errno(|| {
        // SAFETY: it is null or a header.
        let mut header = unsafe { c::read(umad) }?;
        change(&mut header);
        // SAFETY: it is a header.
        unsafe { c::write(umad, header) }.map(|()| 0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_size() -> usize {
    Header::LEN
}

#[unsafe(no_mangle)]
pub(crate) extern "C" fn madstack_umad_get_mad(umad: *mut Header) -> *mut u8 {
    inside(umad, Header::LEN)
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_get_mad_addr(umad: *mut Header) -> *mut Address {
    inside(umad, ADDRESS_OFFSET).cast()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_status(umad: *mut Header) -> c_int {
    // SAFETY: the caller gives a header.
    c::or_errno(|| Ok(unsafe { c::read(umad) }?.status.cast_signed()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_get_pkey(umad: *mut Header) -> c_int {
    // SAFETY: the caller gives a header.
    c::or_errno(|| Ok(unsafe { c::read(umad) }?.pkey_index.into()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_set_pkey(umad: *mut Header, index: c_int) -> c_int {
    // SAFETY: the caller gives a header.
    unsafe { change(umad, |header| header.pkey_index = index as u16) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_set_addr(
    umad: *mut Header,
    lid: c_int,
    qpn: c_int,
    service_level: c_int,
    q_key: c_int,
) -> c_int {
    let (lid, qpn, q_key) = (
        (lid as u16).to_be(),
        (qpn as u32).to_be(),
        (q_key as u32).to_be(),
    );
    // SAFETY: the caller gives a header.
    unsafe { madstack_umad_set_addr_net(umad, lid, qpn, service_level, q_key) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_set_addr_net(
    umad: *mut Header,
    lid: u16,
    qpn: u32,
    service_level: c_int,
    q_key: u32,
) -> c_int {
    let set = |header: &mut Header| {
        header.lid = lid.to_ne_bytes();
        header.qpn = qpn.to_ne_bytes();
        header.service_level = service_level as u8;
        header.q_key = q_key.to_ne_bytes();
    };
    // SAFETY: the caller gives a header.
    unsafe { change(umad, set) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_set_grh(umad: *mut Header, address: *mut Address) -> c_int {
    // SAFETY: the caller gives an address, or null for none.
    let route = unsafe { c::read(address) }.map(header_with);
    let set = |header: &mut Header| {
        header.has_global_route = route.is_ok().into();
        if let Ok(route) = route {
            // As in rdma-core, not `gid_index`, which libibmad leaves uninitialised.
            header.gid = route.gid;
            header.hop_limit = route.hop_limit;
            header.traffic_class = route.traffic_class;
            // This function alone takes the label in the host's byte order.
            header.flow_label = u32::from_ne_bytes(route.flow_label).to_be_bytes();
        }
    };
    // SAFETY: the caller gives a header.
    unsafe { change(umad, set) }
}
