//! A ready-made node for firmware.

use super::{Block, Data, Node};
use crate::attr::{
    Capabilities, LinkRate, LinkSpeed, LinkWidth, NodeDescription, NodeInfo, NodeType,
    PhysicalState, PortInfo, PortState,
};
use crate::wire::{Guid, PortNumber, SMP_DATA_LEN, Status};

/// A channel adapter with one 1xSDR port, whose link is up unless a Set disables it.
///
/// It has one GUID and 32 P_Keys, and sends no traps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SimpleNode {
    /// Its identity.
    pub info: NodeInfo,
    /// Its name.
    pub description: NodeDescription,
    /// Its port. The LID that a subnet manager gives it appears here.
    pub port: PortInfo,
    p_keys: Option<Data>,
}

impl SimpleNode {
    /// The number of its port.
    pub const PORT: PortNumber = PortNumber(1);

    /// A node that waits in Initialize for a subnet manager. The port has the node's GUID.
    pub fn new(guid: Guid, description: &str) -> Self {
        let mut info = NodeInfo::new(NodeType::CHANNEL_ADAPTER, guid, 1);
        info.set_partition_cap(32);
        let mut port = PortInfo::new(LinkRate::new(LinkWidth::X1, LinkSpeed::Sdr));
        port.set_gid_prefix(PortInfo::DEFAULT_GID_PREFIX);
        port.set_capabilities(Capabilities::SYSTEM_GUID);
        port.set_guid_cap(1);
        let mut node = Self {
            info,
            description: NodeDescription::new(description),
            port,
            p_keys: None,
        };
        node.restart_link(Self::PORT);
        node
    }
}

impl Node for SimpleNode {
    fn end_port(&self) -> PortNumber {
        Self::PORT
    }

    fn node_info(&self) -> NodeInfo {
        self.info
    }

    fn description(&self) -> NodeDescription {
        self.description
    }

    fn port_info(&mut self, port: PortNumber) -> Option<&mut PortInfo> {
        (port == Self::PORT).then_some(&mut self.port)
    }

    fn restart_link(&mut self, _: PortNumber) {
        if self.port.physical_state() != PhysicalState::DISABLED {
            self.port.set_state(PortState::INITIALIZE);
            self.port.set_physical_state(PhysicalState::LINK_UP);
        }
    }

    fn load(&mut self, block: Block) -> Option<[u8; SMP_DATA_LEN]> {
        self.p_keys.filter(|_| matches!(block, Block::PKeys { .. }))
    }

    fn store(&mut self, block: Block, data: &[u8; SMP_DATA_LEN]) -> Result<(), Status> {
        match block {
            Block::PKeys { .. } => self.p_keys = Some(*data),
            // The only GUID cannot be changed, so there is nothing to keep.
            Block::Guids { .. } => {}
            _ => return Err(Status::UNSUPPORTED),
        }
        Ok(())
    }
}
