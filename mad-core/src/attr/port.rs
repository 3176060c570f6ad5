//! PortInfo, and the states of a port.

use super::{Attribute, Capabilities, Capabilities2, LinkRate, LinkWidth};
use crate::wire::field::{fields, wire_number};
use crate::wire::{AttributeId, Lid, Mtu, Oui, PortNumber};

wire_number! {
    /// The logical state of a port. Later states compare greater.
    PortState(u8), "{}"
}

named_values!(PortState {
    /// In a Set: leave the state alone.
    NO_CHANGE = 0, "NoChange";
    /// There is no link.
    DOWN = 1, "Down";
    /// The link carries only SMPs.
    INITIALIZE = 2, "Initialize";
    /// The port receives any packet, and sends only SMPs.
    ARMED = 3, "Armed";
    /// The link carries everything.
    ACTIVE = 4, "Active";
});

wire_number! {
    /// The state of a port's physical layer.
    PhysicalState(u8), "{}"
}

named_values!(PhysicalState {
    /// In a Set: leave the state alone.
    NO_CHANGE = 0, "NoChange";
    /// Waiting for the other end to call.
    SLEEP = 1, "Sleep";
    /// Calling the other end.
    POLLING = 2, "Polling";
    /// Turned off.
    DISABLED = 3, "Disabled";
    /// Agreeing on a width and a speed.
    TRAINING = 4, "PortConfigurationTraining";
    /// The link is up.
    LINK_UP = 5, "LinkUp";
    /// Training again after errors.
    ERROR_RECOVERY = 6, "LinkErrorRecovery";
    /// Sending test patterns.
    PHY_TEST = 7, "PhyTest";
});

wire_number! {
    /// The code for a largest payload, which may be a reserved one.
    MtuCode(u8), "{}"
}

named_values!(MtuCode {
    /// 256 bytes.
    BYTES_256 = 1, "256";
    /// 512 bytes.
    BYTES_512 = 2, "512";
    /// 1,024 bytes.
    BYTES_1024 = 3, "1024";
    /// 2,048 bytes.
    BYTES_2048 = 4, "2048";
    /// 4,096 bytes.
    BYTES_4096 = 5, "4096";
});

impl MtuCode {
    /// The MTU, as a connection takes it, unless the code is reserved.
    #[inline]
    pub const fn mtu(self) -> Option<Mtu> {
        Mtu::from_code(self.0)
    }
}

attribute! {
    /// A port's addresses, state and link settings. The modifier is the port's number.
    ///
    /// Keys, addresses and capabilities belong to end ports: on a switch, to port 0 alone.
    PortInfo = AttributeId::PORT_INFO,
    debug [lid, lmc, sm_lid, state, physical_state, capabilities, local_port]
}

impl PortInfo {
    /// The subnet prefix that a port has until it is given another.
    pub const DEFAULT_GID_PREFIX: u64 = 0xfe80 << 48;
    /// The bit of the modifier by which a subnet manager says that it knows extended speeds.
    pub const MODIFIER_EXTENDED_SPEEDS: u32 = 1 << 31;
    /// In a Set of [`extended_speed_enabled`](Self::extended_speed_enabled): allow none of them.
    pub const NO_EXTENDED_SPEEDS: u8 = 0x1e;

    /// A port that is down and polling, with one data lane, an MTU of 256 bytes and no addresses.
    /// It supports `rate`, every lower speed, and the usual narrower widths.
    pub fn new(rate: LinkRate) -> Self {
        let and_below = |bit: u8| bit | bit.saturating_sub(1);
        let widths = match rate.width {
            LinkWidth::X2 => LinkWidth::X2.bit() | LinkWidth::X1.bit(),
            width => and_below(width.bit()),
        };
        let mut port = Self::ZERO;
        port.set_state(PortState::DOWN);
        port.set_physical_state(PhysicalState::POLLING);
        port.set_link_down_default_state(PhysicalState::POLLING);
        port.set_active_rate(rate);
        port.set_width_supported(widths);
        port.set_width_enabled(widths);
        port.set_speed_supported(and_below(rate.speed.base_bit()));
        port.set_speed_enabled(port.speed_supported());
        port.set_extended_speed_supported(and_below(rate.speed.extended_bit()));
        port.set_extended_speed_enabled(port.extended_speed_supported());
        port.set_extended_speed2_supported(rate.speed.extended2_bit());
        port.set_extended_speed2_enabled(rate.speed.extended2_bit());
        port.set_mtu_cap(MtuCode::BYTES_256);
        port.set_neighbor_mtu(MtuCode::BYTES_256);
        port.set_vl_cap(1);
        port.set_operational_vls(1);
        port
    }

    fields! {
        /// The key that a subnet manager must show; 0 for none.
        pub m_key, set_m_key: u64 = (0, 0, 64);
        /// The upper half of the port's GIDs.
        pub gid_prefix, set_gid_prefix: u64 = (8, 0, 64);
        /// The port's first LID.
        pub lid, set_lid: Lid = (16, 0, 16);
        /// MasterSMLID: where traps go.
        pub sm_lid, set_sm_lid: Lid = (18, 0, 16);
        /// CapabilityMask.
        pub capabilities, set_capabilities: Capabilities = (20, 0, 32);
        /// The result of self-tests; 0 is healthy.
        pub diagnostic_code, set_diagnostic_code: u16 = (24, 0, 16);
        /// Seconds from an M_Key violation until protection lapses; 0 for never.
        pub m_key_lease_period, set_m_key_lease_period: u16 = (26, 0, 16);
        /// The port that the request came in by.
        pub local_port, set_local_port: PortNumber = (28, 0, 8);
        /// The widths that the link may take, as [`LinkWidth::bit`]s.
        pub width_enabled, set_width_enabled: u8 = (29, 0, 8);
        /// The widths that the port can do.
        pub width_supported, set_width_supported: u8 = (30, 0, 8);
        /// The width in use. See [`active_rate`](Self::active_rate).
        pub width_active, set_width_active: u8 = (31, 0, 8);
        /// The speeds up to QDR that the port can do, as [`base_bit`](super::LinkSpeed::base_bit)s.
        pub speed_supported, set_speed_supported: u8 = (32, 0, 4);
        /// The logical state.
        pub state, set_state: PortState = (32, 4, 4);
        /// The physical state.
        pub physical_state, set_physical_state: PhysicalState = (33, 0, 4);
        /// The physical state to take when the link goes down.
        pub link_down_default_state, set_link_down_default_state: PhysicalState = (33, 4, 4);
        /// What a Get without the M_Key learns: 0 everything, 1 all but the key, 2 or 3 nothing.
        pub m_key_protection, set_m_key_protection: u8 = (34, 0, 2);
        /// The port has two to this power LIDs.
        pub lmc, set_lmc: u8 = (34, 5, 3);
        /// The speed in use, up to QDR. See [`active_rate`](Self::active_rate).
        pub speed_active, set_speed_active: u8 = (35, 0, 4);
        /// The speeds up to QDR that the link may take.
        pub speed_enabled, set_speed_enabled: u8 = (35, 4, 4);
        /// The largest payload to send on this link.
        pub neighbor_mtu, set_neighbor_mtu: MtuCode = (36, 0, 4);
        /// MasterSMSL: the service level for reaching the subnet manager.
        pub sm_service_level, set_sm_service_level: u8 = (36, 4, 4);
        /// The data lanes supported: 1 to 5 stand for 1, 2, 4, 8 and 15.
        pub vl_cap, set_vl_cap: u8 = (37, 0, 4);
        /// How the port asks to be initialised.
        pub init_type, set_init_type: u8 = (37, 4, 4);
        /// How much high-priority traffic may go before low-priority traffic gets a turn.
        pub vl_high_limit, set_vl_high_limit: u8 = (38, 0, 8);
        /// The length of the high-priority arbitration table.
        pub vl_arbitration_high_cap, set_vl_arbitration_high_cap: u8 = (39, 0, 8);
        /// The length of the low-priority arbitration table.
        pub vl_arbitration_low_cap, set_vl_arbitration_low_cap: u8 = (40, 0, 8);
        /// How the subnet manager initialised the port.
        pub init_type_reply, set_init_type_reply: u8 = (41, 0, 4);
        /// The largest payload supported.
        pub mtu_cap, set_mtu_cap: MtuCode = (41, 4, 4);
        /// How many packets in a row may expire before a lane counts as stalled.
        pub vl_stall_count, set_vl_stall_count: u8 = (42, 0, 3);
        /// HOQLife: the exponent of how long a packet may wait at the head of a queue.
        pub head_of_queue_life, set_head_of_queue_life: u8 = (42, 3, 5);
        /// The data lanes in use, coded like [`vl_cap`](Self::vl_cap).
        pub operational_vls, set_operational_vls: u8 = (43, 0, 4);
        /// Whether a switch port checks the P_Key of what it receives.
        pub enforce_partitions_in, set_enforce_partitions_in: bool = (43, 4, 1);
        /// Whether a switch port checks the P_Key of what it sends.
        pub enforce_partitions_out, set_enforce_partitions_out: bool = (43, 5, 1);
        /// Whether a switch port drops raw packets that it receives.
        pub filter_raw_in, set_filter_raw_in: bool = (43, 6, 1);
        /// Whether a switch port drops raw packets that it would send.
        pub filter_raw_out, set_filter_raw_out: bool = (43, 7, 1);
        /// SMPs refused for their M_Key.
        pub m_key_violations, set_m_key_violations: u16 = (44, 0, 16);
        /// Packets refused for their P_Key.
        pub p_key_violations, set_p_key_violations: u16 = (46, 0, 16);
        /// Packets refused for their Q_Key.
        pub q_key_violations, set_q_key_violations: u16 = (48, 0, 16);
        /// The length of the port's GUID table.
        pub guid_cap, set_guid_cap: u8 = (50, 0, 8);
        /// In a Set: the SA's clients must register again.
        pub client_reregister, set_client_reregister: bool = (51, 0, 1);
        /// Whether P_Key violations by multicast packets send no trap.
        pub multicast_trap_suppression, set_multicast_trap_suppression: u8 = (51, 1, 2);
        /// The exponent of the longest trip across the subnet, which also spaces traps.
        pub subnet_timeout, set_subnet_timeout: u8 = (51, 3, 5);
        /// The exponent of the longest time that the port takes to answer.
        pub response_time, set_response_time: u8 = (52, 3, 5);
        /// The threshold for link integrity errors.
        pub local_phy_errors, set_local_phy_errors: u8 = (53, 0, 4);
        /// The threshold for buffer overrun errors.
        pub overrun_errors, set_overrun_errors: u8 = (53, 4, 4);
        /// The most flow-control credits that the port offers.
        pub max_credit_hint, set_max_credit_hint: u16 = (54, 0, 16);
        /// The speed in use from XDR up, as an [`extended2_bit`](super::LinkSpeed::extended2_bit); 0 for none.
        pub extended_speed2_active, set_extended_speed2_active: u8 = (56, 1, 2);
        /// The speeds from XDR up that the port can do.
        pub extended_speed2_supported, set_extended_speed2_supported: u8 = (56, 3, 2);
        /// The speeds from XDR up that the link may take.
        pub extended_speed2_enabled, set_extended_speed2_enabled: u8 = (56, 5, 3);
        /// The link's round trip, in units of 4 ns.
        pub round_trip_latency, set_round_trip_latency: u32 = (57, 0, 24);
        /// CapabilityMask2.
        pub capabilities2, set_capabilities2: Capabilities2 = (60, 0, 16);
        /// The speed in use from FDR to NDR, as an [`extended_bit`](super::LinkSpeed::extended_bit); 0 for none.
        pub extended_speed_active, set_extended_speed_active: u8 = (62, 0, 4);
        /// The speeds from FDR to NDR that the port can do.
        pub extended_speed_supported, set_extended_speed_supported: u8 = (62, 4, 4);
        /// The speeds from FDR to NDR that the link may take.
        pub extended_speed_enabled, set_extended_speed_enabled: u8 = (63, 3, 5);
    }

    /// Whether the port has a link.
    pub fn is_linked(&self) -> bool {
        self.state() > PortState::DOWN
    }

    /// Whether `lid` is one of the port's LIDs.
    pub fn has_lid(&self, lid: Lid) -> bool {
        self.lid().is_unicast() && lid.0 >> self.lmc() == self.lid().0 >> self.lmc()
    }
}

attribute! {
    /// Mellanox's addition to PortInfo, which is the only place where FDR10 shows. The modifier is
    /// the port's number.
    ExtendedPortInfo = AttributeId::EXTENDED_PORT_INFO, debug [fdr10_active]
}

impl ExtendedPortInfo {
    /// Mellanox.
    pub const MAKER: Oui = Oui(0x00_02c9);

    fields! {
        /// Whether the port can do FDR10.
        pub fdr10_supported, set_fdr10_supported: bool = (7, 7, 1);
        /// Whether the link may take it.
        pub fdr10_enabled, set_fdr10_enabled: bool = (11, 7, 1);
        /// Whether it is in use.
        pub fdr10_active, set_fdr10_active: bool = (15, 7, 1);
    }
}
