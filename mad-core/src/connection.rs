//! What the two ends of a reliable connection agree on.

use crate::timing::{Psn, Recovery};
use crate::wire::{Address, Mtu};

/// The settings of one end's queue pair.
///
/// The connection manager negotiates them. They suit an adapter's queue pair as well as ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameters {
    /// The other end's port and queue pair.
    pub peer: Address,
    /// The payload of a full packet.
    pub mtu: Mtu,
    /// The PSN of the first packet that this end sends.
    pub send_psn: Psn,
    /// The PSN of the first packet that it expects.
    pub receive_psn: Psn,
    /// Its timers and retry counts.
    pub recovery: Recovery,
    /// How many RDMA Reads and atomics it may have outstanding.
    pub initiator_depth: u8,
    /// How many of them it must be able to serve at once.
    pub responder_resources: u8,
}

impl Parameters {
    /// For ends that agree without a connection manager: MTU 1,024 and [`Recovery::ROCE`].
    pub const fn new(peer: Address, send_psn: Psn, receive_psn: Psn) -> Self {
        Self {
            peer,
            mtu: Mtu::Bytes1024,
            send_psn,
            receive_psn,
            recovery: Recovery::ROCE,
            initiator_depth: 0,
            responder_resources: 0,
        }
    }
}
