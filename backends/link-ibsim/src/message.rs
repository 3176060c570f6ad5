//! ibsim's data message: a C struct of addresses, a status, a length and the MAD.

use mad_core::wire::{Address, Class, Lid, Mad, Packet, Qpn};

const DESTINATION_LID: usize = 0;
const SOURCE_LID: usize = 4;
const DESTINATION_QP: usize = 8;
const SOURCE_QP: usize = 12;
const STATUS: usize = 16;
/// A `uint64_t`, which 32-bit x86 aligns to four bytes and others to eight.
const LENGTH: usize = (STATUS + 4).next_multiple_of(align_of::<u64>());
const MAD: usize = LENGTH + 8;

pub(crate) const LEN: usize = MAD + Mad::LEN;

pub(crate) struct Message(pub(crate) [u8; LEN]);

impl Message {
    pub(crate) fn new(peer: &Address, mad: &Mad) -> Self {
        let (to, from) = match mad.class() {
            Class::SUBNET_DIRECTED => (Lid::PERMISSIVE, Lid::PERMISSIVE),
            // ibsim fills in ours.
            _ => (peer.lid, Lid::UNASSIGNED),
        };
        let our_qpn = if mad.class().is_subnet_management() {
            Qpn::SUBNET_MANAGEMENT
        } else {
            Qpn::GENERAL_SERVICES
        };
        let mut message = Self([0; LEN]);
        message.put(DESTINATION_LID, &to.0.to_be_bytes());
        message.put(SOURCE_LID, &from.0.to_be_bytes());
        message.put(DESTINATION_QP, &peer.qpn.0.to_be_bytes());
        message.put(SOURCE_QP, &our_qpn.0.to_be_bytes());
        message.put(LENGTH, &(Mad::LEN as u64).to_be_bytes());
        message.put(MAD, mad.as_bytes());
        message
    }

    /// Whether ibsim is handing back something that it could not deliver.
    pub(crate) fn is_bounce(&self) -> bool {
        self.get(STATUS) != [0; 4]
    }

    pub(crate) fn packet(&self) -> Packet {
        let mut peer = Address::general_services(Lid(u16::from_be_bytes(self.get(SOURCE_LID))));
        let mut mad = Mad::from_bytes(self.get(MAD));
        let len = u64::from_be_bytes(self.get(LENGTH)).min(Mad::LEN as u64);
        mad.as_bytes_mut()[len as usize..].fill(0);
        peer.qpn = Qpn(u32::from_be_bytes(self.get(SOURCE_QP)));
        Packet { peer, mad }
    }

    fn put(&mut self, at: usize, bytes: &[u8]) {
        self.0[at..][..bytes.len()].copy_from_slice(bytes);
    }

    fn get<const N: usize>(&self, at: usize) -> [u8; N] {
        std::array::from_fn(|offset| self.0[at + offset])
    }
}
