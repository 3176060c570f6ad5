//! What one read or write carries: `struct ib_user_mad_hdr`, then a MAD.

use mad_core::wire::{Address, GENERAL_SERVICES_Q_KEY, Gid, GlobalRoute, Lid, Mad, Packet, Qpn};

/// The header's length with a P_Key index, and without.
pub(crate) const LONG_HEADER: usize = 64;
pub(crate) const SHORT_HEADER: usize = 56;
pub(crate) const LONGEST: usize = LONG_HEADER + Mad::LEN;

const AGENT: usize = 0;
const STATUS: usize = 4;
const TIMEOUT_MS: usize = 8;
const QPN: usize = 20;
const Q_KEY: usize = 24;
const LID: usize = 28;
const SERVICE_LEVEL: usize = 30;
const PATH_BITS: usize = 31;
const HAS_GLOBAL_ROUTE: usize = 32;
const GID_INDEX: usize = 33;
const HOP_LIMIT: usize = 34;
const TRAFFIC_CLASS: usize = 35;
const GID: usize = 36;
const FLOW_LABEL: usize = 52;
const PKEY_INDEX: usize = 56;

/// The header of a record. A short one is padded with zeros.
pub(crate) struct Header([u8; LONG_HEADER]);

impl Header {
    /// The kernel is to make one attempt, and to wait `timeout_ms` for a reply.
    pub(crate) fn new(agent: u32, peer: &Address, timeout_ms: u32) -> Self {
        let mut header = Self([0; LONG_HEADER]);
        header.set(AGENT, &agent.to_ne_bytes());
        header.set(TIMEOUT_MS, &timeout_ms.to_ne_bytes());
        header.set(QPN, &peer.qpn.0.to_be_bytes());
        header.set(Q_KEY, &GENERAL_SERVICES_Q_KEY.to_be_bytes());
        header.set(LID, &peer.lid.0.to_be_bytes());
        header.0[SERVICE_LEVEL] = peer.service_level;
        header.0[PATH_BITS] = peer.path_bits;
        header.set(PKEY_INDEX, &peer.p_key_index.to_ne_bytes());
        if let Some(global) = &peer.global {
            header.0[HAS_GLOBAL_ROUTE] = 1;
            header.0[GID_INDEX] = global.gid_index;
            header.0[HOP_LIMIT] = global.hop_limit;
            header.0[TRAFFIC_CLASS] = global.traffic_class;
            header.set(GID, &global.gid.0);
            header.set(FLOW_LABEL, &global.flow_label.to_be_bytes());
        }
        header
    }

    /// The record of `mad`, with the first `len` bytes of this header.
    pub(crate) fn join(&self, len: usize, mad: &Mad) -> Vec<u8> {
        [&self.0[..len], mad.as_bytes()].concat()
    }

    /// Takes apart a record whose header has `len` bytes.
    pub(crate) fn split(record: &[u8], len: usize) -> Option<(Self, Packet)> {
        let (start, mad) = record.split_at_checked(len)?;
        let mut header = Self([0; LONG_HEADER]);
        header.set(0, start);
        let (peer, mad) = (header.peer(), Mad::from_slice(mad).ok()?);
        Some((header, Packet { peer, mad }))
    }

    /// Whether this is one of our sends, handed back for want of a reply.
    pub(crate) fn is_returned(&self) -> bool {
        self.get(STATUS) != [0; 4]
    }

    fn peer(&self) -> Address {
        let mut peer = Address::general_services(Lid(u16::from_be_bytes(self.get(LID))));
        peer.qpn = Qpn(u32::from_be_bytes(self.get(QPN)));
        peer.service_level = self.0[SERVICE_LEVEL];
        peer.path_bits = self.0[PATH_BITS];
        peer.p_key_index = u16::from_ne_bytes(self.get(PKEY_INDEX));
        peer.global = (self.0[HAS_GLOBAL_ROUTE] != 0).then(|| {
            let mut global = GlobalRoute::to(Gid(self.get(GID)));
            global.gid_index = self.0[GID_INDEX];
            global.hop_limit = self.0[HOP_LIMIT];
            global.traffic_class = self.0[TRAFFIC_CLASS];
            global.flow_label = u32::from_be_bytes(self.get(FLOW_LABEL));
            global
        });
        peer
    }

    fn get<const N: usize>(&self, at: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[at + index])
    }

    fn set(&mut self, at: usize, bytes: &[u8]) {
        self.0[at..][..bytes.len()].copy_from_slice(bytes);
    }
}
