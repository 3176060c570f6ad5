//! What the nodes and ports hold, in flat tables so that a hop is two array reads.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use mad_core::attr::{PortInfo, SwitchInfo};
use mad_core::route::Role;
use mad_core::sma::Block;
use mad_core::wire::{Guid, Lid, PortNumber, SMP_DATA_LEN};
use mad_topology::{End, NodeIndex, Topology};

use crate::Attachment;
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
    pub(crate) is_pulled: bool,
    /// Whether packets cross. It lags behind `info` until the response to a Set has left.
    pub(crate) is_up: bool,
    pub(crate) attachment: Option<Attachment>,
    pub(crate) counters: Counters,
    pub(crate) info: PortInfo,
}

impl Port {
    pub(crate) fn is_on_switch(&self) -> bool {
        matches!(self.role, Role::Switch { .. })
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    /// Port 0 of a switch, or port 1 of anything else. The others follow it.
    pub(crate) first_port: PortId,
    pub(crate) port_count: u8,
    pub(crate) is_muted: bool,
    pub(crate) switch: Option<Box<Switch>>,
}

#[derive(Debug)]
pub(crate) struct Switch {
    pub(crate) info: SwitchInfo,
    /// The exit port for each LID, as far as it has been written. `None` stands for shortest
    /// paths that nobody has needed yet.
    pub(crate) linear: Option<Vec<u8>>,
}

#[derive(Debug)]
pub(crate) struct Hardware {
    pub(crate) topology: Topology,
    pub(crate) nodes: Vec<Node>,
    pub(crate) ports: Vec<Port>,
    /// The blocks that have been written, by end port, but for linear forwarding tables.
    pub(crate) blocks: BTreeMap<(PortId, Block), Data>,
    /// Whose each LID was when a managed fabric started.
    pub(crate) first_lid_owners: Vec<Option<PortId>>,
    /// Ports that a Set has taken down.
    pub(crate) restarts: Vec<PortId>,
}

impl Hardware {
    pub(crate) fn find(&self, end: End) -> Option<PortId> {
        let node = self.nodes.get(end.node.as_usize())?;
        let offset = end.port.0.checked_sub(node.switch.is_none().into())?;
        (end.port.0 <= node.port_count).then_some(PortId(node.first_port.0 + u32::from(offset)))
    }

    /// Another port of the same node.
    pub(crate) fn sibling(&self, of: PortId, port: PortNumber) -> Option<PortId> {
        self.find(self[of].end.node.port(port.0))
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
    pub(crate) fn block(&self, end_port: PortId, block: Block) -> Data {
        let written = self.blocks.get(&(end_port, block)).copied();
        written.unwrap_or_else(|| block.initial(self.guid(end_port)))
    }

    pub(crate) fn linear_table(&mut self, node: NodeIndex) -> Option<&mut Vec<u8>> {
        let table = match self.switch_mut(node)?.linear.take() {
            Some(table) => table,
            None => self.shortest_paths(node),
        };
        Some(self.switch_mut(node)?.linear.insert(table))
    }

    /// Where a switch's table sends `lid`.
    pub(crate) fn exit_for(&mut self, node: NodeIndex, lid: Lid) -> Option<PortId> {
        if !lid.is_unicast() || lid > self.switch_mut(node)?.info.linear_top() {
            return None;
        }
        let exit = *self.linear_table(node)?.get(usize::from(lid.0))?;
        self.find(node.port(exit))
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
