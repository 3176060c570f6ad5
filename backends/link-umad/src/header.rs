//! What comes before each MAD that is written to a umad device, or read from one.

use bytemuck::{Pod, Zeroable};
use mad_core::wire::{Address, Gid, GlobalRoute, Lid, Qpn};

/// Linux's `struct ib_user_mad_hdr`, which is also libibumad's. Fields held as bytes are big-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The agent's id within its file.
    pub agent: u32,
    /// Zero, or the `errno` of a send that failed.
    pub status: u32,
    /// The wait for a reply to each attempt. Zero expects no reply.
    pub timeout_ms: u32,
    /// How many times to send again.
    pub retries: u32,
    /// The length of this header and its message.
    pub length: u32,
    /// The peer's queue pair.
    pub qpn: [u8; 4],
    /// Ignored when sending, and zero when receiving.
    pub q_key: [u8; 4],
    /// The peer's LID.
    pub lid: [u8; 2],
    /// The service level.
    pub service_level: u8,
    /// The low bits of our own LID.
    pub path_bits: u8,
    /// Whether the next five fields count.
    pub has_global_route: u8,
    /// Which of our GIDs is this end.
    pub gid_index: u8,
    /// How many routers the packet may cross.
    pub hop_limit: u8,
    /// The traffic class.
    pub traffic_class: u8,
    /// The peer's GID.
    pub gid: [u8; 16],
    /// The flow label.
    pub flow_label: [u8; 4],
    /// The packet's place in our P_Key table.
    pub pkey_index: u16,
    /// Zero.
    pub reserved: [u8; 6],
}

impl Header {
    /// Its length, which `umad_size` gives.
    pub const LEN: usize = size_of::<Self>();

    /// A header with only an address.
    pub fn for_peer(peer: &Address) -> Self {
        let mut header = Self {
            qpn: peer.qpn.0.to_be_bytes(),
            lid: peer.lid.0.to_be_bytes(),
            service_level: peer.service_level,
            path_bits: peer.path_bits,
            pkey_index: peer.p_key_index,
            ..Self::default()
        };
        if let Some(global) = &peer.global {
            header.has_global_route = 1;
            header.gid_index = global.gid_index;
            header.hop_limit = global.hop_limit;
            header.traffic_class = global.traffic_class;
            header.gid = global.gid.0;
            header.flow_label = global.flow_label.to_be_bytes();
        }
        header
    }

    /// The address.
    pub fn peer(&self) -> Address {
        let mut peer = Address::general_services(Lid(u16::from_be_bytes(self.lid)));
        peer.qpn = Qpn(u32::from_be_bytes(self.qpn) & 0x00ff_ffff);
        peer.service_level = self.service_level & 0x0f;
        peer.path_bits = self.path_bits & 0x7f;
        peer.p_key_index = self.pkey_index;
        peer.global = (self.has_global_route != 0).then(|| {
            let mut global = GlobalRoute::to(Gid(self.gid));
            global.gid_index = self.gid_index;
            global.hop_limit = self.hop_limit;
            global.traffic_class = self.traffic_class;
            global.flow_label = u32::from_be_bytes(self.flow_label) & 0x000f_ffff;
            global
        });
        peer
    }

    /// The length of the message, by the `length` field.
    pub fn message_len(&self) -> usize {
        (self.length as usize).saturating_sub(Self::LEN)
    }
}
