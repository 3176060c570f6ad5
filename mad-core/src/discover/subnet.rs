//! The caller's storage for a sweep, and the graph that is built in it.

use core::ops::RangeInclusive;

use super::Problem;
use crate::attr::{NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use crate::wire::{DirectedPath, Guid, PortNumber};

/// 2^64 over the golden ratio. Multiplying by it spreads consecutive GUIDs evenly.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// One port of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct End {
    pub(super) node: u32,
    pub(super) port: PortNumber,
}

/// Room for one node.
#[derive(Clone, Debug)]
pub struct NodeSlot {
    pub(super) info: NodeInfo,
    pub(super) description: Option<Result<NodeDescription, Problem>>,
    pub(super) switch_info: Option<Result<SwitchInfo, Problem>>,
    /// The port out of which it was first reached, on a node found earlier. The local node has none.
    pub(super) parent: Option<End>,
    first_port: u32,
    /// The index by GUID. The head belongs to the place, and the link to its occupant.
    chain_head: Option<u32>,
    chain_next: Option<u32>,
}

impl NodeSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        info: NodeInfo::ZERO,
        description: None,
        switch_info: None,
        parent: None,
        first_port: 0,
        chain_head: None,
        chain_next: None,
    };

    pub(super) fn port_numbers(&self) -> RangeInclusive<u8> {
        port_numbers(&self.info)
    }
}

/// Only a switch has a port 0.
pub(super) fn port_numbers(info: &NodeInfo) -> RangeInclusive<u8> {
    u8::from(!info.is_switch())..=info.port_count()
}

/// Room for one port. A node needs one for each port that it has, and a switch one more.
#[derive(Clone, Debug)]
pub struct PortSlot {
    pub(super) info: Option<Result<PortInfo, Problem>>,
    pub(super) guid: Option<Guid>,
    pub(super) peer: Option<End>,
    /// Why the node beyond this port is not known.
    pub(super) beyond: Option<Problem>,
    /// The next port with a request to make.
    pub(super) next_to_ask: Option<End>,
}

impl PortSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        info: None,
        guid: None,
        peer: None,
        beyond: None,
        next_to_ask: None,
    };
}

#[derive(Debug)]
pub(super) struct Graph<'a> {
    nodes: &'a mut [NodeSlot],
    ports: &'a mut [PortSlot],
    node_count: u32,
    port_count: u32,
}

impl<'a> Graph<'a> {
    pub(super) fn new(nodes: &'a mut [NodeSlot], ports: &'a mut [PortSlot]) -> Self {
        for node in &mut *nodes {
            node.chain_head = None;
        }
        Self {
            nodes,
            ports,
            node_count: 0,
            port_count: 0,
        }
    }

    pub(super) fn node_count(&self) -> u32 {
        self.node_count
    }

    pub(super) fn node(&self, node: u32) -> Option<&NodeSlot> {
        self.nodes
            .get(node as usize)
            .filter(|_| node < self.node_count)
    }

    pub(super) fn node_mut(&mut self, node: u32) -> Option<&mut NodeSlot> {
        self.nodes
            .get_mut(node as usize)
            .filter(|_| node < self.node_count)
    }

    pub(super) fn port(&self, end: End) -> Option<&PortSlot> {
        self.ports.get(self.port_index(end)?)
    }

    pub(super) fn port_mut(&mut self, end: End) -> Option<&mut PortSlot> {
        self.ports.get_mut(self.port_index(end)?)
    }

    pub(super) fn find(&self, guid: Guid) -> Option<u32> {
        let first = self.nodes.get(self.home(guid))?.chain_head;
        core::iter::successors(first, |&node| self.node(node)?.chain_next)
            .find(|&node| self.node(node).is_some_and(|n| n.info.node_guid() == guid))
    }

    /// `None` if there is no room.
    pub(super) fn add(&mut self, info: &NodeInfo, parent: Option<End>) -> Option<u32> {
        let (node, first_port) = (self.node_count, self.port_count);
        let port_count = first_port.checked_add(port_numbers(info).count() as u32)?;
        self.ports
            .get_mut(first_port as usize..port_count as usize)?
            .fill(PortSlot::EMPTY);
        self.nodes.get(node as usize)?;

        let home = self.home(info.node_guid());
        let chain_next = self.nodes.get_mut(home)?.chain_head.replace(node);
        let slot = self.nodes.get_mut(node as usize)?;
        *slot = NodeSlot {
            info: *info,
            parent,
            first_port,
            chain_head: slot.chain_head,
            chain_next,
            ..NodeSlot::EMPTY
        };
        (self.node_count, self.port_count) = (node.checked_add(1)?, port_count);
        Some(node)
    }

    /// The route that leaves by `exit` last, or the local port's for `None`. It fails beyond 63 hops.
    pub(super) fn route_through(&self, exit: Option<End>) -> Option<DirectedPath> {
        let mut ports = [0; DirectedPath::MAX_HOPS];
        let mut start = ports.len();
        for hop in core::iter::successors(exit, |hop| self.node(hop.node)?.parent) {
            start = start.checked_sub(1)?;
            *ports.get_mut(start)? = hop.port.0;
        }
        DirectedPath::new(ports.get(start..)?).ok()
    }

    /// The last exit on the way to a node.
    pub(super) fn way_to_node(&self, node: u32) -> Option<End> {
        self.node(node)?.parent
    }

    /// The last exit on the way to ask about a port. An adapter is asked through that very port.
    pub(super) fn way_to_port(&self, end: End) -> Option<End> {
        let node = self.node(end.node)?;
        if node.info.is_switch() || end.port == node.info.local_port() {
            node.parent
        } else {
            self.port(end)?.peer
        }
    }

    fn port_index(&self, end: End) -> Option<usize> {
        let node = self.node(end.node)?;
        let numbers = Some(node.port_numbers()).filter(|n| n.contains(&end.port.0))?;
        Some(node.first_port as usize + usize::from(end.port.0 - numbers.start()))
    }

    fn home(&self, guid: Guid) -> usize {
        let hash = guid.0.wrapping_mul(SPREAD) >> 32;
        ((hash * self.nodes.len().min(u32::MAX as usize) as u64) >> 32) as usize
    }
}
