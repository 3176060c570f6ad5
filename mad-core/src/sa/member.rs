//! Membership of multicast groups.

use super::record::record;
use super::{Record, Selector};
use crate::attr::MtuCode;
use crate::wire::field::{Field, bytes, bytes_mut, fields};
use crate::wire::{AttributeId, Gid, Lid};

bitflags::bitflags! {
    /// The ways in which a port belongs to a group.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct JoinState: u8 {
        /// It sends and receives, and keeps the group alive.
        const FULL = 1;
        /// It sends and receives.
        const NON_MEMBER = 2;
        /// It sends.
        const SEND_ONLY = 4;
        /// It sends, and keeps the group alive.
        const SEND_ONLY_FULL = 8;
    }
}

impl JoinState {
    /// Whether it keeps the group alive, and so may create it.
    pub const fn is_full(self) -> bool {
        self.intersects(Self::FULL.union(Self::SEND_ONLY_FULL))
    }

    /// Whether the group's packets come to the port.
    pub const fn receives(self) -> bool {
        self.intersects(Self::FULL.union(Self::NON_MEMBER))
    }
}

impl Field for JoinState {
    fn from_field(bits: u64) -> Self {
        Self::from_bits_truncate(bits as u8)
    }

    fn into_field(self) -> u64 {
        self.bits().into()
    }
}

record! {
    /// MCMemberRecord: a multicast group, and one port's part in it.
    MemberRecord[52] = 0x0038, debug [group, port, lid, join_state]
}

impl MemberRecord {
    /// The component mask that joins or leaves a group: its GID, the port's and the state.
    pub const JOIN: u64 = 0x1_0003;
    /// The one that also creates it: with the keys, the traffic class, the service level and the flow label.
    pub const CREATE: u64 = 0x1_30c7;

    fields! {
        /// The Q_Key of its packets.
        pub q_key, set_q_key: u32 = (32, 0, 32);
        /// Its multicast LID.
        pub lid, set_lid: Lid = (36, 0, 16);
        /// How to take the MTU.
        pub mtu_selector, set_mtu_selector: Selector = (38, 0, 2);
        /// The MTU that every member must have.
        pub mtu, set_mtu: MtuCode = (38, 2, 6);
        /// The traffic class.
        pub traffic_class, set_traffic_class: u8 = (39, 0, 8);
        /// The partition.
        pub p_key, set_p_key: u16 = (40, 0, 16);
        /// How to take the rate.
        pub rate_selector, set_rate_selector: Selector = (42, 0, 2);
        /// The [code](super::rate_of_code) of the rate that every member must have.
        pub rate, set_rate: u8 = (42, 2, 6);
        /// How to take the lifetime.
        pub lifetime_selector, set_lifetime_selector: Selector = (43, 0, 2);
        /// The longest that a packet can take, as `n` in 4.096 µs × 2^n.
        pub packet_lifetime, set_packet_lifetime: u8 = (43, 2, 6);
        /// The service level.
        pub service_level, set_service_level: u8 = (44, 0, 4);
        /// The flow label.
        pub flow_label, set_flow_label: u32 = (44, 4, 20);
        /// The hop limit.
        pub hop_limit, set_hop_limit: u8 = (47, 0, 8);
        /// How far it reaches: 2 is this subnet.
        pub scope, set_scope: u8 = (48, 0, 4);
        /// The port's part in it.
        pub join_state, set_join_state: JoinState = (48, 4, 4);
        /// Whether another port joined for this one.
        pub is_proxy, set_is_proxy: bool = (49, 0, 1);
    }

    /// The group's GID.
    pub fn group(&self) -> Gid {
        Gid(*bytes::<0, _, _>(&self.0))
    }

    /// Sets [`group`](Self::group).
    pub fn set_group(&mut self, gid: Gid) {
        *bytes_mut::<0, _, _>(&mut self.0) = gid.0;
    }

    /// The member's GID.
    pub fn port(&self) -> Gid {
        Gid(*bytes::<16, _, _>(&self.0))
    }

    /// Sets [`port`](Self::port).
    pub fn set_port(&mut self, gid: Gid) {
        *bytes_mut::<16, _, _>(&mut self.0) = gid.0;
    }
}
