//! Packets, as C sees them.

use mad_core::wire::{
    Address, AttributeId, DirectedPath, Gid, GlobalRoute, Lid, Mad, Method, Packet, PortNumber,
    Qpn, Smp, Status,
};

use crate::argument::{self, Out};
use crate::status::madstack_status::*;
use crate::status::{Result, madstack_status, status_of};

/// The length of a MAD.
pub const MADSTACK_MAD_BYTES: usize = 256;

/// A packet's destination when it is sent, and its source when it is received. Numbers are in the
/// host's byte order. Its size is fixed.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct madstack_address {
    /// The peer's 24-bit queue pair: 0 for SMPs, and usually 1 for the rest.
    pub qpn: u32,
    /// The peer's LID. Directed routes use 0xffff.
    pub lid: u16,
    /// The packet's place in our port's P_Key table.
    pub pkey_index: u16,
    /// 0 to 15.
    pub service_level: u8,
    /// The low bits of our own LID, where the port has several.
    pub path_bits: u8,
    /// On a switch, the port by which the packet came in, or by which a directed route leaves.
    /// Port 0 means that it leaves by the forwarding table.
    pub port: u8,
    /// Non-zero if the packet has a global route header, which the fields below describe.
    pub has_grh: u8,
    /// The 20-bit flow label.
    pub flow_label: u32,
    /// The peer's GID.
    pub gid: [u8; 16],
    /// Which of our port's GIDs is this end.
    pub gid_index: u8,
    /// How many routers the packet may cross.
    pub hop_limit: u8,
    /// The traffic class.
    pub traffic_class: u8,
    /// Must be zero.
    pub reserved: [u8; 13],
}

/// A MAD and its peer. Its size is fixed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_packet {
    /// Where it goes, or where it came from.
    pub peer: madstack_address,
    /// The datagram, as it is on the wire.
    pub mad: [u8; MADSTACK_MAD_BYTES],
}

impl From<&Address> for madstack_address {
    fn from(peer: &Address) -> Self {
        let local = Self {
            qpn: peer.qpn.0,
            lid: peer.lid.0,
            pkey_index: peer.p_key_index,
            service_level: peer.service_level,
            path_bits: peer.path_bits,
            port: peer.port.0,
            ..Self::default()
        };
        peer.global.map_or(local, |global| Self {
            has_grh: 1,
            flow_label: global.flow_label,
            gid: global.gid.0,
            gid_index: global.gid_index,
            hop_limit: global.hop_limit,
            traffic_class: global.traffic_class,
            ..local
        })
    }
}

impl madstack_address {
    fn parse(&self) -> Result<Address> {
        if self.reserved != [0; _] {
            return Err(MADSTACK_E_UNSUPPORTED);
        }
        if self.qpn >> 24 != 0 || self.service_level >> 4 != 0 || self.flow_label >> 20 != 0 {
            return Err(MADSTACK_E_INVALID);
        }
        let mut global = GlobalRoute::to(Gid(self.gid));
        (global.gid_index, global.hop_limit) = (self.gid_index, self.hop_limit);
        (global.traffic_class, global.flow_label) = (self.traffic_class, self.flow_label);
        let mut peer = Address::subnet_management(Lid(self.lid));
        (peer.qpn, peer.port) = (Qpn(self.qpn), PortNumber(self.port));
        (peer.service_level, peer.path_bits) = (self.service_level, self.path_bits);
        peer.p_key_index = self.pkey_index;
        peer.global = (self.has_grh != 0).then_some(global);
        Ok(peer)
    }
}

impl madstack_packet {
    pub(crate) fn new(peer: &Address, mad: &Mad) -> Self {
        Self {
            peer: peer.into(),
            mad: *mad.as_bytes(),
        }
    }
}

/// Checks and copies a caller's packet.
pub unsafe fn read(packet: *const madstack_packet) -> Result<Packet> {
    // SAFETY: `packet` is null or a whole packet.
    let packet = unsafe { argument::read_fixed(packet) }?;
    Ok(Packet {
        peer: packet.peer.parse()?,
        mad: Mad::from_bytes(packet.mad),
    })
}

/// Fills `packet` with a directed-route SMP that leaves by each of the `hops` ports in `path`, at
/// most 63. With no hops it is for the local port. Its data, from byte 64, is zero.
///
/// Context: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_make_directed(
    packet: *mut madstack_packet,
    method: u8,
    attribute: u16,
    modifier: u32,
    path: *const u8,
    hops: usize,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `packet` is null or a whole packet, and `path` has `hops` bytes.
        let (out, ports) = unsafe { (Out::new(packet)?, argument::bytes(path, hops)?) };
        let path = DirectedPath::new(ports).or(Err(MADSTACK_E_INVALID))?;
        let smp = Smp::directed(Method(method), AttributeId(attribute), modifier, &path);
        out.write(madstack_packet::new(&Address::DIRECTED, &smp.into_inner()));
        Ok(())
    })
}

/// Turns a received request into its response, with this MAD status. It sets the method, the
/// direction of a directed route and the address, and keeps the TID and the data.
///
/// Context: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_make_response(
    packet: *mut madstack_packet,
    status: u16,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `packet` is null or a whole packet.
        let (out, Packet { peer, mut mad }) = unsafe { (Out::new(packet)?, read(packet)?) };
        mad.make_response(Status(status));
        out.write(madstack_packet::new(&peer.for_reply(), &mad));
        Ok(())
    })
}
