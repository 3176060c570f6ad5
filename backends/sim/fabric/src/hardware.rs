//! What the nodes and ports hold, in flat tables so that a hop is two array reads.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use mad_core::attr::{LinkRate, LinkSpeed, PortInfo, PortState, SwitchInfo};
use mad_core::route::Role;
use mad_core::sma::{Block, LinkError};
use mad_core::wire::{AttributeId, Guid, Lid, PortNumber, SMP_DATA_LEN};
use mad_topology::{End, NodeIndex, Topology};
use oorandom::Rand32;

use crate::Attachment;
use crate::bad_cable::Noise;
use crate::counters::Counters;

pub(crate) type Data = [u8; SMP_DATA_LEN];

/// A port's place in [`Hardware::ports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PortId(pub(crate) u32);

#[derive(Debug)]
pub(crate) struct Port {
    pub(crate) end: End,
    /// The port that speaks for this one: itself, or its switch's port 0.
    pub(crate) end_port: PortId,
    /// The place of the end port's agent.
    pub(crate) agent: u32,
    pub(crate) role: Role,
    /// The other end of its cable, even while that is pulled.
    pub(crate) peer: Option<PortId>,
    /// The most that its cable carries, if that is less than its ports support.
    pub(crate) limit: Option<LinkRate>,
    pub(crate) is_pulled: bool,
    /// Its cable flaps, and is in the half of its period that is down.
    pub(crate) is_flapped: bool,
    pub(crate) noise: Option<Box<Noise>>,
    /// Real firmware stands in for its node.
    pub(crate) is_board: bool,
    /// The most that it supports.
    pub(crate) best: LinkRate,
    pub(crate) reregistrations: u32,
    /// Whether packets cross. It lags behind `info` until the response to a Set has left.
    pub(crate) is_up: bool,
    pub(crate) attachment: Option<Box<Attachment>>,
    pub(crate) counters: Counters,
    pub(crate) info: PortInfo,
}

impl Port {
    /// What its state lets through. A board's is not known here.
    #[inline]
    pub(crate) fn state(&self) -> PortState {
        if self.is_board {
            PortState::ACTIVE
        } else {
            self.info.state()
        }
    }

    pub(crate) fn is_on_switch(&self) -> bool {
        matches!(self.role, Role::Switch { .. })
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    /// By number. A port with no cable is made only when something changes it.
    pub(crate) ports: Vec<Option<PortId>>,
    /// The speed of its ports that have no cable.
    pub(crate) fastest: LinkSpeed,
    pub(crate) is_muted: bool,
    pub(crate) is_off: bool,
    pub(crate) dropped_attributes: Vec<AttributeId>,
    pub(crate) switch: Option<Box<Switch>>,
}

#[derive(Debug)]
pub(crate) struct Switch {
    pub(crate) info: SwitchInfo,
    /// The exit port for each LID, as far as it has been written.
    pub(crate) linear: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Hardware {
    pub(crate) topology: Topology,
    pub(crate) nodes: Vec<Node>,
    pub(crate) ports: Vec<Port>,
    /// How many of them are end ports.
    pub(crate) agent_count: u32,
    /// The blocks that have been written, by end port, but for linear forwarding tables.
    pub(crate) blocks: BTreeMap<(PortId, Block), Data>,
    /// Ports that a Set has taken down.
    pub(crate) restarts: Vec<PortId>,
    /// Errors whose traps have yet to be raised.
    pub(crate) link_errors: Vec<(PortId, LinkError)>,
    pub(crate) random: Rand32,
}

impl Hardware {
    pub(crate) fn has(&self, end: End) -> bool {
        let node = self.topology.nodes().get(end.node.as_usize());
        node.is_some_and(|node| node.has_port(end.port))
    }

    /// The port, if it has been made.
    #[inline]
    pub(crate) fn find(&self, end: End) -> Option<PortId> {
        let node = self.nodes.get(end.node.as_usize())?;
        *node.ports.get(usize::from(end.port.0))?
    }

    /// The port, if the node has it.
    #[inline]
    pub(crate) fn find_or_make(&mut self, end: End) -> Option<PortId> {
        self.find(end).or_else(|| self.make_port(end))
    }

    /// Another port of the same node.
    #[inline]
    pub(crate) fn sibling(&mut self, of: PortId, port: PortNumber) -> Option<PortId> {
        self.find_or_make(self[of].end.node.port(port.0))
    }

    /// The ports of a node that have been made.
    pub(crate) fn ports_of(&self, node: NodeIndex) -> impl Iterator<Item = PortId> {
        self.nodes[node.as_usize()].ports.iter().flatten().copied()
    }

    pub(crate) fn node_of(&self, port: PortId) -> &Node {
        &self.nodes[self[port].end.node.as_usize()]
    }

    pub(crate) fn switch_mut(&mut self, node: NodeIndex) -> Option<&mut Switch> {
        self.nodes[node.as_usize()].switch.as_deref_mut()
    }

    pub(crate) fn guid(&self, port: PortId) -> Guid {
        let end = self[port].end;
        self.topology[end.node].address_of(end.port).guid
    }

    /// Any block but one of a linear forwarding table.
    pub(crate) fn block(&self, end_port: End, block: Block) -> Data {
        let written = self
            .find(end_port)
            .and_then(|id| self.blocks.get(&(id, block)));
        let guid = || self.topology[end_port.node].address_of(end_port.port).guid;
        written.map_or_else(|| block.initial(guid()), |data| *data)
    }

    pub(crate) fn linear_table(&mut self, node: NodeIndex) -> Option<&mut Vec<u8>> {
        Some(&mut self.switch_mut(node)?.linear)
    }

    /// Where a switch's table sends `lid`.
    pub(crate) fn exit_for(&mut self, node: NodeIndex, lid: Lid) -> Option<PortId> {
        let exit = self.exit_port(node, lid)?;
        self.find_or_make(node.port(exit.0))
    }

    pub(crate) fn exit_port(&self, node: NodeIndex, lid: Lid) -> Option<PortNumber> {
        let switch = self.nodes.get(node.as_usize())?.switch.as_ref()?;
        let exit = *switch.linear.get(usize::from(lid.0))?;
        let is_forwarded = lid.is_unicast() && lid <= switch.info.linear_top();
        (is_forwarded && exit != Block::NO_PORT).then_some(PortNumber(exit))
    }
}

impl Index<PortId> for Hardware {
    type Output = Port;

    fn index(&self, id: PortId) -> &Port {
        &self.ports[id.0 as usize]
    }
}

impl IndexMut<PortId> for Hardware {
    fn index_mut(&mut self, id: PortId) -> &mut Port {
        &mut self.ports[id.0 as usize]
    }
}
