//! Notice, the body of a trap.

use super::{Attribute, Capabilities};
use crate::wire::field::fields;
use crate::wire::{AttributeId, Lid, Method, PortNumber};

attribute! {
    /// An event at a node. Which details are valid depends on the trap's number.
    Notice = AttributeId::NOTICE, debug [is_generic, trap_number, issuer_lid]
}

impl Notice {
    /// Trap 128: a link of a switch has come up or gone down.
    pub const LINK_CHANGED: u16 = 128;
    /// Trap 129: a port's physical errors have passed its threshold.
    pub const LINK_INTEGRITY: u16 = 129;
    /// Trap 130: a port's buffer overruns have passed its threshold.
    pub const BUFFER_OVERRUNS: u16 = 130;
    /// Trap 131: a switch port's flow control was not updated in time.
    pub const FLOW_CONTROL: u16 = 131;
    /// Trap 144: a port's capabilities have changed.
    pub const CAPABILITIES_CHANGED: u16 = 144;
    /// Trap 256: an SMP had the wrong M_Key.
    pub const BAD_M_KEY: u16 = 256;

    /// The [`kind`](Self::kind) of traps 128 to 131.
    pub const URGENT: u8 = 1;
    /// The [`kind`](Self::kind) of trap 256.
    pub const SECURITY: u8 = 2;
    /// The [`kind`](Self::kind) of trap 144.
    pub const INFORMATIONAL: u8 = 4;

    fields! {
        /// Whether the specification defines the trap, rather than a vendor.
        pub is_generic, set_is_generic: bool = (0, 0, 1);
        /// How much it matters.
        pub kind, set_kind: u8 = (0, 1, 7);
        /// The type of the node that sent it, or 4 for a class manager.
        pub producer, set_producer: u32 = (1, 0, 24);
        /// What happened.
        pub trap_number, set_trap_number: u16 = (4, 0, 16);
        /// The port that sent it.
        pub issuer_lid, set_issuer_lid: Lid = (6, 0, 16);
        /// Trap 128: the switch.
        pub switch_lid, set_switch_lid: Lid = (10, 0, 16);
        /// Traps 129 to 131: the node. Trap 144: the port that changed. Trap 256: the sender of the refused SMP.
        pub subject_lid, set_subject_lid: Lid = (12, 0, 16);
        /// Traps 129 to 131: the port.
        pub subject_port, set_subject_port: PortNumber = (14, 0, 8);
        /// Trap 144: whether something other than the capabilities has changed.
        pub has_other_changes, set_has_other_changes: bool = (15, 7, 1);
        /// Trap 144: whether that is the priority of the port's manager.
        pub has_new_priority, set_has_new_priority: bool = (21, 4, 1);
        /// Trap 144: the new capabilities.
        pub capabilities, set_capabilities: Capabilities = (16, 0, 32);
        /// Trap 256: the method of the refused SMP.
        pub refused_method, set_refused_method: Method = (16, 0, 8);
        /// Trap 256: its attribute.
        pub refused_attribute, set_refused_attribute: AttributeId = (18, 0, 16);
        /// Trap 256: its modifier.
        pub refused_modifier, set_refused_modifier: u32 = (20, 0, 32);
        /// Trap 256: its M_Key.
        pub refused_key, set_refused_key: u64 = (24, 0, 64);
    }
}
