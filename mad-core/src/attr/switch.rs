//! SwitchInfo.

use super::Attribute;
use crate::wire::field::fields;
use crate::wire::{AttributeId, Lid, PortNumber};

attribute! {
    /// The sizes of a switch's tables, and its settings.
    SwitchInfo = AttributeId::SWITCH_INFO,
    debug [linear_cap, linear_top, port_state_change, enhanced_port_0]
}

impl SwitchInfo {
    fields! {
        /// LinearFDBCap: the length of the linear forwarding table.
        pub linear_cap, set_linear_cap: u16 = (0, 0, 16);
        /// RandomFDBCap: the length of the random forwarding table.
        pub random_cap, set_random_cap: u16 = (2, 0, 16);
        /// MulticastFDBCap: the length of the multicast forwarding table.
        pub multicast_cap, set_multicast_cap: u16 = (4, 0, 16);
        /// LinearFDBTop: the highest LID that is forwarded.
        pub linear_top, set_linear_top: Lid = (6, 0, 16);
        /// Where LIDs go that the random table lacks.
        pub default_port, set_default_port: PortNumber = (8, 0, 8);
        /// Where multicast LIDs go that the table lacks.
        pub default_multicast_port, set_default_multicast_port: PortNumber = (9, 0, 8);
        /// Where they go if they came in by the default multicast port.
        pub other_multicast_port, set_other_multicast_port: PortNumber = (10, 0, 8);
        /// The exponent of how long a packet may stay in the switch.
        pub lifetime, set_lifetime: u8 = (11, 0, 5);
        /// Whether a link has come up or gone down. Setting it in a Set clears it.
        pub port_state_change, set_port_state_change: bool = (11, 5, 1);
        /// Whether one Set can program the SL-to-VL tables of many ports.
        pub optimized_sl_to_vl, set_optimized_sl_to_vl: u8 = (11, 6, 2);
        /// How many LIDs each port can have in the random table.
        pub lids_per_port, set_lids_per_port: u16 = (12, 0, 16);
        /// The length of each external port's P_Key table.
        pub partition_enforcement_cap, set_partition_enforcement_cap: u16 = (14, 0, 16);
        /// Whether ports can check the P_Key of what they receive.
        pub can_enforce_in, set_can_enforce_in: bool = (16, 0, 1);
        /// Whether ports can check the P_Key of what they send.
        pub can_enforce_out, set_can_enforce_out: bool = (16, 1, 1);
        /// Whether ports can drop raw packets that they receive.
        pub can_filter_raw_in, set_can_filter_raw_in: bool = (16, 2, 1);
        /// Whether ports can drop raw packets that they would send.
        pub can_filter_raw_out, set_can_filter_raw_out: bool = (16, 3, 1);
        /// Whether port 0 is a full end port, with a state that the subnet manager sets.
        pub enhanced_port_0, set_enhanced_port_0: bool = (16, 4, 1);
        /// MulticastFDBTop: the highest multicast LID that is forwarded.
        pub multicast_top, set_multicast_top: Lid = (18, 0, 16);
    }
}
