//! The address at the start of a frame. Numbers are big-endian.

use mad_core::wire::{Address, Gid, GlobalRoute, Lid, PortNumber, Qpn};

const LOCAL: u8 = 1;
const GLOBAL: u8 = 2;

/// The length of a header with a global route.
pub(crate) const MAX_LEN: usize = 35;

/// Gives `put` the header, a field at a time.
pub(crate) fn write(peer: &Address, mut put: impl FnMut(&[u8])) {
    put(&[if peer.global.is_some() { GLOBAL } else { LOCAL }]);
    put(&peer.lid.0.to_be_bytes());
    put(&peer.qpn.0.to_be_bytes());
    put(&peer.p_key_index.to_be_bytes());
    put(&[peer.service_level, peer.path_bits, peer.port.0]);
    if let Some(global) = &peer.global {
        put(&global.gid.0);
        put(&global.flow_label.to_be_bytes());
        put(&[global.gid_index, global.hop_limit, global.traffic_class]);
    }
}

/// Takes a header off the front of `bytes`.
pub(crate) fn read(bytes: &mut &[u8]) -> Option<Address> {
    let [kind] = take(bytes)?;
    let mut peer = Address::default();
    peer.lid = Lid(u16::from_be_bytes(take(bytes)?));
    peer.qpn = Qpn(u32::from_be_bytes(take(bytes)?));
    peer.p_key_index = u16::from_be_bytes(take(bytes)?);
    let [service_level, path_bits, port] = take(bytes)?;
    (peer.service_level, peer.path_bits) = (service_level, path_bits);
    peer.port = PortNumber(port);
    peer.global = match kind {
        LOCAL => None,
        GLOBAL => Some(read_global(bytes)?),
        _ => return None,
    };
    Some(peer)
}

fn read_global(bytes: &mut &[u8]) -> Option<GlobalRoute> {
    let mut global = GlobalRoute::to(Gid(take(bytes)?));
    global.flow_label = u32::from_be_bytes(take(bytes)?);
    [global.gid_index, global.hop_limit, global.traffic_class] = take(bytes)?;
    Some(global)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (field, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*field)
}
