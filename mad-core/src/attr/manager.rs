//! SMInfo, by which subnet managers know one another.

use super::Attribute;
use crate::wire::field::{fields, wire_number};
use crate::wire::{AttributeId, Guid};

wire_number! {
    /// What a subnet manager is doing.
    SmState(u8), "{}"
}

named_values!(SmState {
    /// A master has told it to do nothing.
    NOT_ACTIVE = 0, "inactive";
    /// It is looking for other managers.
    DISCOVERING = 1, "discovering";
    /// It watches another, and writes nothing.
    STANDBY = 2, "standby";
    /// It manages the subnet.
    MASTER = 3, "master";
});

attribute! {
    /// The standing of a subnet manager. The manager answers it, and not its port's agent.
    SmInfo = AttributeId::SM_INFO, debug [guid, priority, state]
}

impl SmInfo {
    fields! {
        /// The manager's port.
        pub guid, set_guid: Guid = (0, 0, 64);
        /// Managers heed only those that have the same.
        pub sm_key, set_sm_key: u64 = (8, 0, 64);
        /// It rises while the manager lives.
        pub activity, set_activity: u32 = (16, 0, 32);
        /// The highest wins, and then the lowest GUID.
        pub priority, set_priority: u8 = (20, 0, 4);
        /// What it is doing.
        pub state, set_state: SmState = (20, 4, 4);
    }
}
