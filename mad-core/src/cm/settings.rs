//! What the caller says of its adapter, the path and its queue pair.

use super::{IpAddressing, ServiceId};
use crate::timing::{
    AckDelay, CmRetries, CmTimeout, PacketLifetime, Psn, RetryCount, RnrRetry, RnrTimer,
};
use crate::wire::{Address, DEFAULT_P_KEY, Gid, Guid, Lid, Mtu, Qpn};

/// What holds for every connection of a [`Cm`](super::Cm).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The adapter's node GUID.
    pub guid: Guid,
    /// Where connection ids start. It should differ from boot to boot: a peer that still holds a
    /// connection takes a request with the same id for a repeat.
    pub seed: u16,
    /// The longest that the adapter takes to acknowledge. The default is 15 (134 ms).
    pub ack_delay: AckDelay,
    /// The longest that either side of a connection that we start may take to answer. The
    /// default is 20 (4.3 s).
    pub response_timeout: CmTimeout,
    /// How often either side of such a connection repeats itself. The default is 15.
    pub retries: CmRetries,
    /// Requests for a larger MTU are rejected. The default is 4,096.
    pub max_mtu: Mtu,
}

impl Config {
    /// The defaults, which are those of Linux's rdma_cm.
    pub const fn new(guid: Guid, seed: u16) -> Self {
        Self {
            guid,
            seed,
            ack_delay: AckDelay(15),
            response_timeout: CmTimeout(20),
            retries: CmRetries::MAX,
            max_mtu: Mtu::Bytes4096,
        }
    }
}

/// The way to a peer. On InfiniBand a path record gives these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Path {
    /// The peer's QP1. The connection's packets go the same way.
    pub peer: Address,
    /// The peer's GID.
    pub peer_gid: Gid,
    /// Our LID.
    pub local_lid: Lid,
    /// Our GID.
    pub local_gid: Gid,
    /// The MTU. The default is 1,024.
    pub mtu: Mtu,
    /// The packet lifetime. The default is [`PacketLifetime::ROCE`].
    pub lifetime: PacketLifetime,
    /// The rate code. The default is 3 (10 Gb/s).
    pub rate: u8,
    /// The P_Key at `peer.p_key_index`. The default is 0xffff.
    pub p_key: u16,
}

impl Path {
    /// Between two IP addresses on RoCE.
    pub const fn roce(local_gid: Gid, peer_gid: Gid) -> Self {
        Self {
            peer: Address::global(peer_gid),
            ..Self::infiniband((Lid::UNASSIGNED, local_gid), (Lid::UNASSIGNED, peer_gid))
        }
    }

    /// Between two ports of one InfiniBand subnet.
    pub const fn infiniband(local: (Lid, Gid), peer: (Lid, Gid)) -> Self {
        Self {
            peer: Address::general_services(peer.0),
            peer_gid: peer.1,
            local_lid: local.0,
            local_gid: local.1,
            mtu: Mtu::Bytes1024,
            lifetime: PacketLifetime::ROCE,
            rate: 3,
            p_key: DEFAULT_P_KEY,
        }
    }
}

/// One side's queue pair, and what it asks of the other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// Its number.
    pub qpn: Qpn,
    /// The first PSN that it will *receive*. Choose it at random.
    pub psn: Psn,
    /// The retry count of both sides. Only the active side has a say. The default is 7.
    pub retry_count: RetryCount,
    /// How often the *peer* retries after an RNR NAK. The default is for ever.
    pub rnr_retry: RnrRetry,
    /// How long the peer waits after one. The default is 655 ms.
    pub rnr_timer: RnrTimer,
    /// How many RDMA Reads and atomics it can have outstanding. The default is none.
    pub initiator_depth: u8,
    /// How many it can serve at once. The default is none.
    pub responder_resources: u8,
}

impl Offer {
    /// The defaults.
    pub const fn new(qpn: Qpn, psn: Psn) -> Self {
        Self {
            qpn,
            psn,
            retry_count: RetryCount::MAX,
            rnr_retry: RnrRetry::FOREVER,
            rnr_timer: RnrTimer::LONGEST,
            initiator_depth: 0,
            responder_resources: 0,
        }
    }
}

/// A request for a connection.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Connect<'a> {
    pub(super) path: Path,
    pub(super) offer: Offer,
    pub(super) service: ServiceId,
    pub(super) addressing: Option<IpAddressing>,
    pub(super) private_data: &'a [u8],
}

impl<'a> Connect<'a> {
    /// To any service, with room for 92 bytes of private data.
    pub const fn new(path: Path, offer: Offer, service: ServiceId) -> Self {
        Self {
            path,
            offer,
            service,
            addressing: None,
            private_data: &[],
        }
    }

    /// To an rdma_cm listener on RoCE, where the path's GIDs are the IP addresses.
    pub fn tcp(path: Path, offer: Offer, source_port: u16, port: u16) -> Self {
        Self::new(path, offer, ServiceId::tcp(port)).addressing(IpAddressing {
            source: path.local_gid.into(),
            source_port,
            destination: path.peer_gid.into(),
        })
    }

    /// Adds rdma_cm's header, which leaves room for 56 bytes of private data.
    pub const fn addressing(mut self, addressing: IpAddressing) -> Self {
        self.addressing = Some(addressing);
        self
    }

    /// Bytes for the listener.
    pub const fn private_data(mut self, data: &'a [u8]) -> Self {
        self.private_data = data;
        self
    }
}
