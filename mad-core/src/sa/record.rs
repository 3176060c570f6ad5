//! The records that the SA keeps, and filters over them.

use super::Selector;
use crate::attr::{Attribute, MtuCode, NodeDescription, NodeInfo};
use crate::wire::field::{bytes, bytes_mut, fields};
use crate::wire::{AttributeId, Gid, Guid, Lid};

/// A kind of record in the SA.
pub trait Record: Sized {
    /// Its id in the subnet administration class.
    const ID: AttributeId;
    /// All zeros.
    const ZERO: Self;

    /// Reads a record from the start of `bytes`, if there are enough.
    fn from_prefix(bytes: &[u8]) -> Option<Self>;

    /// The bytes, as on the wire.
    fn wire_bytes(&self) -> &[u8];
}

macro_rules! record {
    ($(#[$doc:meta])* $name:ident[$len:literal] = $id:literal, debug [$($shown:ident),*]) => {
        $crate::wire::field::layout! {
            $(#[$doc])*
            $name[$len], debug [$($shown),*]
        }

        impl Record for $name {
            const ID: AttributeId = AttributeId($id);
            const ZERO: Self = Self::ZERO;

            fn from_prefix(bytes: &[u8]) -> Option<Self> {
                Self::from_prefix(bytes)
            }

            fn wire_bytes(&self) -> &[u8] {
                &self.0
            }
        }
    };
}
pub(super) use record;

record! {
    /// One end port of a node: a switch's port 0, or any port of an adapter.
    NodeRecord[108] = 0x0011, debug [lid, node_info, description]
}

impl NodeRecord {
    const INFO: usize = 4;

    fields! {
        /// The port's base LID.
        pub lid, set_lid: Lid = (0, 0, 16);
    }

    /// The node's NodeInfo, as seen through this port.
    pub fn node_info(&self) -> NodeInfo {
        NodeInfo::from_record(bytes::<{ Self::INFO }, _, _>(&self.0))
    }

    /// Sets [`node_info`](Self::node_info).
    pub fn set_node_info(&mut self, info: &NodeInfo) {
        *bytes_mut::<{ Self::INFO }, { NodeInfo::LEN }, _>(&mut self.0) =
            *bytes::<0, _, _>(info.as_bytes());
    }

    /// The node's name.
    pub fn description(&self) -> NodeDescription {
        NodeDescription::from_bytes(*bytes::<{ Self::INFO + NodeInfo::LEN }, _, _>(&self.0))
    }
}

record! {
    /// A way from one port to another, with what a connection over it needs to know.
    PathRecord[64] = 0x0035, debug [source_lid, destination_lid, service_level, mtu]
}

impl PathRecord {
    const DESTINATION_GID: usize = 8;
    const SOURCE_GID: usize = 24;

    fields! {
        /// The service that the path is for, or zero.
        pub service_id, set_service_id: u64 = (0, 0, 64);
        /// Where the path ends.
        pub destination_lid, set_destination_lid: Lid = (40, 0, 16);
        /// Where the path starts.
        pub source_lid, set_source_lid: Lid = (42, 0, 16);
        /// The flow label for a global route.
        pub flow_label, set_flow_label: u32 = (44, 4, 20);
        /// The hop limit for a global route.
        pub hop_limit, set_hop_limit: u8 = (47, 0, 8);
        /// The traffic class for a global route.
        pub traffic_class, set_traffic_class: u8 = (48, 0, 8);
        /// Whether the same values serve for the way back.
        pub reversible, set_reversible: bool = (49, 0, 1);
        /// In a query, the most paths to give for each pair of ports.
        pub path_count, set_path_count: u8 = (49, 1, 7);
        /// The partition.
        pub p_key, set_p_key: u16 = (50, 0, 16);
        /// The service level.
        pub service_level, set_service_level: u8 = (53, 4, 4);
        /// How to take the MTU.
        pub mtu_selector, set_mtu_selector: Selector = (54, 0, 2);
        /// The smallest MTU on the way.
        pub mtu, set_mtu: MtuCode = (54, 2, 6);
        /// How to take the rate.
        pub rate_selector, set_rate_selector: Selector = (55, 0, 2);
        /// The [code](super::rate_of_code) of the slowest rate on the way.
        pub rate, set_rate: u8 = (55, 2, 6);
        /// How to take the lifetime.
        pub lifetime_selector, set_lifetime_selector: Selector = (56, 0, 2);
        /// The longest that a packet can take, as `n` in 4.096 µs × 2^n.
        pub packet_lifetime, set_packet_lifetime: u8 = (56, 2, 6);
    }

    /// Where the path ends.
    pub fn destination_gid(&self) -> Gid {
        Gid(*bytes::<{ Self::DESTINATION_GID }, _, _>(&self.0))
    }

    /// Where the path starts.
    pub fn source_gid(&self) -> Gid {
        Gid(*bytes::<{ Self::SOURCE_GID }, _, _>(&self.0))
    }

    /// Sets [`destination_gid`](Self::destination_gid).
    pub fn set_destination_gid(&mut self, gid: Gid) {
        *bytes_mut::<{ Self::DESTINATION_GID }, _, _>(&mut self.0) = gid.0;
    }

    /// Sets [`source_gid`](Self::source_gid).
    pub fn set_source_gid(&mut self, gid: Gid) {
        *bytes_mut::<{ Self::SOURCE_GID }, _, _>(&mut self.0) = gid.0;
    }
}

/// Which records a query asks for. Each condition narrows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Filter<R> {
    pub(super) template: R,
    pub(super) mask: u64,
}

impl<R: Record> Filter<R> {
    /// Every record.
    pub const ANY: Self = Self {
        template: R::ZERO,
        mask: 0,
    };

    /// The records that equal `template` in the fields of the component mask.
    pub const fn matching(template: R, mask: u64) -> Self {
        Self { template, mask }
    }

    fn and(mut self, component: u32, set: impl FnOnce(&mut R)) -> Self {
        set(&mut self.template);
        self.mask |= 1 << component;
        self
    }
}

impl Filter<NodeRecord> {
    /// The port with this LID.
    pub fn lid(self, lid: Lid) -> Self {
        self.and(0, |record| record.set_lid(lid))
    }

    /// The ports of the node with this GUID.
    pub fn node_guid(self, guid: Guid) -> Self {
        self.and_info(7, |info| info.set_node_guid(guid))
    }

    /// The port with this GUID.
    pub fn port_guid(self, guid: Guid) -> Self {
        self.and_info(8, |info| info.set_port_guid(guid))
    }

    fn and_info(self, component: u32, set: impl FnOnce(&mut NodeInfo)) -> Self {
        let mut info = self.template.node_info();
        set(&mut info);
        self.and(component, |record| record.set_node_info(&info))
    }
}

impl Filter<PathRecord> {
    /// Paths to this GID.
    pub fn destination_gid(self, gid: Gid) -> Self {
        self.and(2, |record| record.set_destination_gid(gid))
    }

    /// Paths from this GID.
    pub fn source_gid(self, gid: Gid) -> Self {
        self.and(3, |record| record.set_source_gid(gid))
    }

    /// Paths to this LID.
    pub fn destination_lid(self, lid: Lid) -> Self {
        self.and(4, |record| record.set_destination_lid(lid))
    }

    /// Paths from this LID.
    pub fn source_lid(self, lid: Lid) -> Self {
        self.and(5, |record| record.set_source_lid(lid))
    }

    /// At most `count` paths, up to 127, for each pair of ports.
    pub fn at_most(self, count: u8) -> Self {
        self.and(12, |record| record.set_path_count(count.min(127)))
    }
}
