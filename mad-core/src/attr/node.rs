//! What a node says about itself.

use super::Attribute;
use crate::wire::field::{bytes_mut, fields, wire_number};
use crate::wire::{AttributeId, Guid, Oui, PortNumber};

wire_number! {
    /// The kind of a node.
    NodeType(u8), "{}"
}

named_values!(NodeType {
    /// A channel adapter (CA).
    CHANNEL_ADAPTER = 1, "CA";
    /// A switch.
    SWITCH = 2, "Switch";
    /// A router.
    ROUTER = 3, "Router";
});

attribute! {
    /// A node's identity, as seen through the port that the request came in by.
    NodeInfo = AttributeId::NODE_INFO,
    debug [node_type, port_count, node_guid, port_guid, local_port]
}

impl NodeInfo {
    /// How many of its bytes mean anything.
    pub(crate) const LEN: usize = 40;

    /// A node of this kind with one partition, whose system and port GUIDs are also `guid`.
    pub fn new(node_type: NodeType, guid: Guid, port_count: u8) -> Self {
        let mut info = Self::ZERO;
        info.set_base_version(crate::wire::Mad::BASE_VERSION);
        info.set_class_version(crate::wire::SMP_CLASS_VERSION);
        info.set_node_type(node_type);
        info.set_port_count(port_count);
        info.set_system_guid(guid);
        info.set_node_guid(guid);
        info.set_port_guid(guid);
        info.set_partition_cap(1);
        info
    }

    fields! {
        /// The highest MAD base version supported.
        pub base_version, set_base_version: u8 = (0, 0, 8);
        /// The highest version of subnet management supported.
        pub class_version, set_class_version: u8 = (1, 0, 8);
        /// The kind of node.
        pub node_type, set_node_type: NodeType = (2, 0, 8);
        /// NumPorts. A switch's port 0 is not counted.
        pub port_count, set_port_count: u8 = (3, 0, 8);
        /// SystemImageGUID, shared by the nodes of one chassis.
        pub system_guid, set_system_guid: Guid = (4, 0, 64);
        /// The node's GUID.
        pub node_guid, set_node_guid: Guid = (12, 0, 64);
        /// The GUID of the port asked; on a switch, of port 0.
        pub port_guid, set_port_guid: Guid = (20, 0, 64);
        /// The length of an end port's P_Key table.
        pub partition_cap, set_partition_cap: u16 = (28, 0, 16);
        /// The maker's number for the device.
        pub device_id, set_device_id: u16 = (30, 0, 16);
        /// The maker's revision of the device.
        pub revision, set_revision: u32 = (32, 0, 32);
        /// The port that the request came in by.
        pub local_port, set_local_port: PortNumber = (36, 0, 8);
        /// The maker.
        pub vendor_id, set_vendor_id: Oui = (37, 0, 24);
    }

    pub(crate) fn from_record(record: &[u8; Self::LEN]) -> Self {
        let mut info = Self::ZERO;
        *bytes_mut::<0, _, _>(&mut info.0) = *record;
        info
    }

    /// Whether the node is a switch.
    pub fn is_switch(&self) -> bool {
        self.node_type() == NodeType::SWITCH
    }
}

attribute! {
    /// A node's name: up to 64 bytes, meant to be UTF-8.
    ///
    /// The node's owner chooses them, so escape what [`drives_terminals`] before showing it.
    NodeDescription = AttributeId::NODE_DESCRIPTION, debug [text]
}

impl NodeDescription {
    /// As many whole characters of `text` as fit.
    pub fn new(text: &str) -> Self {
        let mut description = Self::ZERO;
        let fitting = text
            .bytes()
            .take(text.floor_char_boundary(description.0.len()));
        for (place, byte) in description.0.iter_mut().zip(fitting) {
            *place = byte;
        }
        description
    }

    /// The bytes before the first NUL.
    pub fn text_bytes(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The text, as far as it is valid UTF-8.
    pub fn text(&self) -> &str {
        self.text_bytes()
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid())
    }
}

/// Whether a character must not reach a terminal raw: it is a control, starts a line, or reorders text.
pub const fn drives_terminals(c: char) -> bool {
    matches!(
        c,
        '\0'..='\x1f' | '\x7f'..='\u{9f}'
            | '\u{61c}' | '\u{200e}' | '\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    )
}
