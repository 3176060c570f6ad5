//! The tables of a node, which are read and written a block at a time.

use super::{Data, Node};
use crate::attr::{Capabilities, NodeInfo};
use crate::wire::field::{Place, bytes_mut};
use crate::wire::{AttributeId, DEFAULT_P_KEY, Guid, PortNumber, SMP_DATA_LEN, Status};

/// The part of a table that one SMP carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Block {
    /// Eight GUIDs of the end port.
    Guids {
        /// Which block.
        index: u16,
    },
    /// Thirty-two P_Keys.
    PKeys {
        /// Whose table.
        port: PortNumber,
        /// Which block.
        index: u16,
    },
    /// The virtual lane of each service level.
    SlToVl {
        /// The port that packets come in by; on an adapter, 0.
        input: PortNumber,
        /// The port that they leave by.
        output: PortNumber,
    },
    /// Thirty-two lanes and their weights.
    VlArbitration {
        /// Whose table.
        port: PortNumber,
        /// 1 and 2 are the low-priority table; 3 and 4 the high.
        index: u16,
    },
    /// A switch's exit ports for 64 LIDs.
    Linear {
        /// Which block.
        index: u16,
    },
    /// A switch's masks of 16 ports for 32 multicast LIDs.
    Multicast {
        /// Which block.
        index: u16,
        /// Which 16 ports.
        position: u8,
    },
}

impl Block {
    /// The entry of a linear forwarding table that leads nowhere.
    pub const NO_PORT: u8 = 0xff;

    /// What the block holds before any Set, on an end port with this GUID.
    pub fn initial(self, port_guid: Guid) -> [u8; SMP_DATA_LEN] {
        let mut data = [0; SMP_DATA_LEN];
        match self {
            Self::Guids { index: 0 } => Place::<0, 0, 64>::set(&mut data, port_guid.0),
            Self::PKeys { index: 0, .. } => {
                *bytes_mut::<0, _, _>(&mut data) = DEFAULT_P_KEY.to_be_bytes();
            }
            Self::Linear { .. } => data = [Self::NO_PORT; SMP_DATA_LEN],
            _ => {}
        }
        data
    }

    /// The block that a request names, if the node has it.
    fn named(
        node: &mut impl Node,
        info: &NodeInfo,
        attribute: AttributeId,
        modifier: u32,
    ) -> Result<Self, Status> {
        let end_port = node.end_port();
        let switch = node.switch_info().copied();
        let index = modifier as u16;
        // An adapter ignores port numbers in the modifier: its tables are those of the end port.
        let port_at = |shift: u32| match switch {
            Some(_) => PortNumber((modifier >> shift) as u8),
            None => end_port,
        };
        let holds = |capacity: u16, per_block: u32| u32::from(index) * per_block < capacity.into();
        let mut port_info = |port| node.port_info(port).copied().ok_or(Status::INVALID_FIELD);

        let (block, exists) = match (attribute, switch) {
            (AttributeId::GUID_INFO, _) => {
                let capacity = port_info(end_port)?.guid_cap().into();
                let exists = modifier == index.into() && holds(capacity, 8);
                (Self::Guids { index }, exists)
            }
            (AttributeId::P_KEY_TABLE, _) => {
                let port = port_at(16);
                let capacity = match switch {
                    Some(switch) if port != end_port => switch.partition_enforcement_cap(),
                    _ => info.partition_cap(),
                };
                let exists = port.0 <= info.port_count() && holds(capacity, 32);
                (Self::PKeys { port, index }, exists)
            }
            (AttributeId::SL_TO_VL_TABLE, _) => {
                if !port_info(end_port)?
                    .capabilities()
                    .contains(Capabilities::SL_MAPPING)
                {
                    return Err(Status::UNSUPPORTED);
                }
                let input = switch.map_or(PortNumber::MANAGEMENT, |_| port_at(8));
                let output = port_at(0);
                let exists = input.max(output).0 <= info.port_count();
                (Self::SlToVl { input, output }, exists)
            }
            (AttributeId::VL_ARBITRATION_TABLE, _) => {
                let (port, index) = (port_at(0), (modifier >> 16) as u16);
                let lanes = port_info(port)?;
                let exists = match index {
                    1 | 2 => u16::from(lanes.vl_arbitration_low_cap()) > (index - 1) * 32,
                    3 | 4 => u16::from(lanes.vl_arbitration_high_cap()) > (index - 3) * 32,
                    _ => false,
                };
                (Self::VlArbitration { port, index }, exists)
            }
            (AttributeId::LINEAR_FORWARDING_TABLE, Some(switch)) => {
                let exists = modifier == index.into() && holds(switch.linear_cap(), 64);
                (Self::Linear { index }, exists)
            }
            (AttributeId::MULTICAST_FORWARDING_TABLE, Some(switch)) => {
                let (index, position) = (index & 0x1ff, (modifier >> 28) as u8);
                let exists =
                    index * 32 < switch.multicast_cap() && position <= info.port_count() / 16;
                (Self::Multicast { index, position }, exists)
            }
            _ => return Err(Status::UNSUPPORTED),
        };
        exists.then_some(block).ok_or(Status::INVALID_FIELD)
    }
}

/// Serves a Get or Set of a table. Any other attribute is unsupported.
pub(super) fn serve(
    node: &mut impl Node,
    attribute: AttributeId,
    modifier: u32,
    is_set: bool,
    data: &mut Data,
) -> Result<(), Status> {
    // Forwarding tables are most of what a large subnet writes, and need nothing of this.
    let is_linear = attribute == AttributeId::LINEAR_FORWARDING_TABLE;
    let info = if is_linear {
        NodeInfo::ZERO
    } else {
        node.node_info()
    };
    let block = Block::named(node, &info, attribute, modifier)?;
    let mut outcome = Ok(());
    if is_set {
        if block == (Block::Guids { index: 0 }) {
            // The first GUID is the maker's.
            Place::<0, 0, 64>::set(data, info.port_guid().0);
        }
        outcome = node.store(block, data);
    }
    *data = node
        .load(block)
        .unwrap_or_else(|| block.initial(info.port_guid()));
    outcome
}
