//! What is written to a file and read from it: a header, then a MAD or a longer message.

use bytemuck::{Pod, Zeroable};
use mad_core::wire::{Address, Gid, GlobalRoute, Lid, Mad, Qpn};

/// libibumad's `struct ib_user_mad`. Fields held as bytes are big-endian.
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

    fn message_len(&self) -> usize {
        (self.length as usize).saturating_sub(Self::LEN)
    }
}

/// A header with the first MAD of its message.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// The header. Its length may be more or less than this record holds.
    pub header: Header,
    /// The start of the message, padded with zeros.
    pub start: [u8; Mad::LEN],
}

impl Record {
    /// Copies `header`, with the length of `message`, and as much of `message` as fits.
    pub fn new(header: &Header, message: &[u8]) -> Self {
        let length = u32::try_from(Header::LEN + message.len()).unwrap_or(u32::MAX);
        let mut start = [0; Mad::LEN];
        let len = message.len().min(Mad::LEN);
        start[..len].copy_from_slice(&message[..len]);
        let header = Header { length, ..*header };
        Self { header, start }
    }

    /// The message, unless it is too long for a record.
    pub fn message(&self) -> Option<&[u8]> {
        self.start.get(..self.header.message_len())
    }
}

/// A header with all of its message. Only a message longer than one MAD uses the heap.
#[derive(Clone, Debug)]
pub struct Message {
    record: Record,
    long: Box<[u8]>,
}

impl Message {
    pub(crate) fn new(header: &Header, bytes: &[u8]) -> Self {
        let record = Record::new(header, bytes);
        let long = record
            .message()
            .map_or_else(|| bytes.into(), |_| Box::default());
        Self { record, long }
    }

    /// What a failed send comes back as: its header with a status, and the MAD's common header.
    pub(crate) fn failure(header: &Header, bytes: &[u8], errno: i32) -> Self {
        let status = errno.unsigned_abs();
        let common = bytes.get(..Mad::HEADER_LEN).unwrap_or(bytes);
        Self::new(&Header { status, ..*header }, common)
    }

    pub(crate) fn header(&self) -> &Header {
        &self.record.header
    }

    /// The header with the first MAD.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The message.
    pub fn bytes(&self) -> &[u8] {
        self.record.message().unwrap_or(&self.long)
    }

    pub(crate) fn heap_len(&self) -> usize {
        self.long.len()
    }
}
