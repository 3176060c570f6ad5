//! The model of a subnet, in the caller's storage.

use core::num::NonZeroU32;
use core::ops::RangeInclusive;

use super::Problem;
use super::probe::Step;
use crate::attr::{NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use crate::wire::{DirectedPath, Guid, PortNumber};

/// 2^64 over the golden ratio. Multiplying by it spreads consecutive GUIDs evenly.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

macro_rules! slot_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) struct $name(NonZeroU32);

        impl $name {
            pub(crate) const fn at(index: u32) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index))
            }

            pub(crate) const fn index(self) -> u32 {
                self.0.get() - 1
            }
        }
    };
}

slot_id! {
    /// A node's slot. It keeps that from sweep to sweep, even while it is absent.
    NodeId
}

slot_id! {
    /// A port's slot. Those of one node are consecutive.
    PortId
}

/// Room for one node.
#[derive(Clone, Debug)]
pub struct NodeSlot {
    pub(super) info: NodeInfo,
    pub(super) description: Reading<NodeDescription>,
    pub(super) switch_info: Reading<SwitchInfo>,
    /// The port out of which it is reached, on a node found earlier. The local node has none.
    pub(super) parent: Option<PortId>,
    /// The last sweep that reached it, and the node that this sweep reached next.
    pub(super) sweep: u32,
    pub(super) next_found: Option<NodeId>,
    pub(super) is_present: bool,
    /// It has failed to say whether a link is FDR10, so its other ports are not asked.
    pub(super) lacks_fdr10: bool,
    first_port: u32,
    /// The index by GUID. The head belongs to the place, and the link to its occupant.
    chain_head: Option<NodeId>,
    chain_next: Option<NodeId>,
}

/// An attribute, which may be from an earlier sweep if this one had a problem with it.
#[derive(Clone, Debug)]
pub(super) struct Reading<T> {
    pub(super) value: Option<T>,
    pub(super) problem: Option<Problem>,
}

impl<T> Reading<T> {
    const NONE: Self = Self {
        value: None,
        problem: None,
    };

    pub(super) fn set(&mut self, result: Result<T, Problem>) {
        match result {
            Ok(value) => self.value = Some(value),
            Err(problem) => self.problem = Some(problem),
        }
    }
}

impl NodeSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        info: NodeInfo::ZERO,
        description: Reading::NONE,
        switch_info: Reading::NONE,
        parent: None,
        sweep: 0,
        next_found: None,
        is_present: false,
        lacks_fdr10: false,
        first_port: 0,
        chain_head: None,
        chain_next: None,
    };

    pub(super) fn ports(&self) -> impl Iterator<Item = PortId> + use<> {
        let count = port_numbers(&self.info).len() as u32;
        (self.first_port..self.first_port.saturating_add(count)).map(PortId::at)
    }

    pub(super) fn port(&self, number: PortNumber) -> Option<PortId> {
        let numbers = port_numbers(&self.info);
        let offset = number.0.wrapping_sub(*numbers.start());
        let id = PortId::at(self.first_port.wrapping_add(offset.into()));
        numbers.contains(&number.0).then_some(id)
    }

    /// The port that speaks for the node: a switch's port 0, or the one by which it is reached.
    pub(super) fn own_port(&self) -> PortNumber {
        if self.info.is_switch() {
            PortNumber::MANAGEMENT
        } else {
            self.info.local_port()
        }
    }
}

/// Only a switch has a port 0.
pub(super) fn port_numbers(info: &NodeInfo) -> RangeInclusive<u8> {
    u8::from(!info.is_switch())..=info.port_count()
}

/// Room for one port. A node needs one for each port that it has, and a switch one more.
#[derive(Clone, Debug)]
pub struct PortSlot {
    pub(super) node: NodeId,
    pub(super) number: PortNumber,
    pub(super) info: Option<PortInfo>,
    /// An adapter's port has one whenever it has been reached.
    pub(super) guid: Guid,
    pub(super) is_fdr10: bool,
    pub(super) peer: Option<PortId>,
    pub(super) witness: Witness,
    pub(super) finding: Finding,
    /// The probe that is queued or in flight, and the next port in the queue.
    pub(super) step: Option<Step>,
    pub(super) next_to_ask: Option<PortId>,
}

/// Who says where a port's cable goes, or that it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Witness {
    /// Nobody, in this sweep.
    Nobody,
    /// A probe out of the far end, which may have met another node with this one's GUID.
    FarEnd,
    /// The port itself, asked by its own node's route.
    Itself,
}

/// What this sweep's probes of a port have left to deal with, or to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Finding {
    Nothing,
    /// The NodeInfo from beyond it, until its turn comes.
    Answer([u8; NodeInfo::LEN]),
    NoInfo(Problem),
    NoPeer(Problem),
    /// The node beyond it has the GUID of this other one.
    Twin(NodeId),
}

impl PortSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        node: NodeId::at(0),
        number: PortNumber(0),
        info: None,
        guid: Guid(0),
        is_fdr10: false,
        peer: None,
        witness: Witness::Nobody,
        finding: Finding::Nothing,
        step: None,
        next_to_ask: None,
    };
}

/// Nodes, ports and cables, as a [`Discovery`](super::Discovery) has found them.
#[derive(Debug)]
pub struct Subnet<'a> {
    nodes: &'a mut [NodeSlot],
    ports: &'a mut [PortSlot],
    /// How many slots are in use, by nodes that are present or absent.
    used_nodes: u32,
    used_ports: u32,
    pub(super) present: u32,
    pub(super) local: Option<NodeId>,
    pub(super) local_problem: Option<Problem>,
}

impl<'a> Subnet<'a> {
    pub(super) const fn new(nodes: &'a mut [NodeSlot], ports: &'a mut [PortSlot]) -> Self {
        Self {
            nodes,
            ports,
            used_nodes: 0,
            used_ports: 0,
            present: 0,
            local: None,
            local_problem: None,
        }
    }

    pub(crate) fn used_nodes(&self) -> u32 {
        self.used_nodes
    }

    pub(super) fn node_slot(&self, id: NodeId) -> Option<&NodeSlot> {
        let slot = self.nodes.get(id.index() as usize);
        slot.filter(|_| id.index() < self.used_nodes)
    }

    pub(super) fn node_mut(&mut self, id: NodeId) -> Option<&mut NodeSlot> {
        self.nodes.get_mut(id.index() as usize)
    }

    pub(super) fn port_slot(&self, id: PortId) -> Option<&PortSlot> {
        let slot = self.ports.get(id.index() as usize);
        slot.filter(|_| id.index() < self.used_ports)
    }

    pub(super) fn port_mut(&mut self, id: PortId) -> Option<&mut PortSlot> {
        self.ports.get_mut(id.index() as usize)
    }

    /// The newest node with this GUID, present or not.
    pub(super) fn find(&self, guid: Guid) -> Option<NodeId> {
        let has_it = |slot: &NodeSlot| slot.info.node_guid() == guid;
        core::iter::successors(self.chain_of(guid), |&id| self.node_slot(id)?.chain_next)
            .find(|&id| self.node_slot(id).is_some_and(has_it))
    }

    /// `None` if there is no room.
    pub(super) fn add(&mut self, info: &NodeInfo) -> Option<NodeId> {
        let (node, first_port) = (NodeId::at(self.used_nodes), self.used_ports);
        let used_ports = first_port.checked_add(port_numbers(info).len() as u32)?;
        let chain_next = self.chain_of(info.node_guid());
        let ports = first_port as usize..used_ports as usize;
        let ports = self.ports.get_mut(ports)?;
        let slot = self.nodes.get_mut(self.used_nodes as usize)?;
        for (port, number) in ports.iter_mut().zip(port_numbers(info)) {
            *port = PortSlot::EMPTY;
            (port.node, port.number) = (node, PortNumber(number));
        }
        let chain_head = slot.chain_head;
        *slot = NodeSlot::EMPTY;
        (slot.info, slot.first_port) = (*info, first_port);
        (slot.chain_head, slot.chain_next) = (chain_head, chain_next);
        self.nodes.get_mut(self.home(info.node_guid()))?.chain_head = Some(node);
        (self.used_nodes, self.used_ports) = (self.used_nodes.checked_add(1)?, used_ports);
        Some(node)
    }

    /// The route that leaves by `exit` last, or the local port's for `None`. It fails beyond 63 hops.
    pub(super) fn route_through(&self, exit: Option<PortId>) -> Option<DirectedPath> {
        let mut ports = [0; DirectedPath::MAX_HOPS];
        let (mut start, mut hop) = (ports.len(), exit);
        while let Some(port) = hop.and_then(|id| self.port_slot(id)) {
            start = start.checked_sub(1)?;
            *ports.get_mut(start)? = port.number.0;
            hop = self.node_slot(port.node)?.parent;
        }
        DirectedPath::new(ports.get(start..)?).ok()
    }

    /// The last exit on the way to ask about a port. An adapter is asked through that very port.
    pub(super) fn way_to(&self, port: &PortSlot) -> Option<PortId> {
        let node = self.node_slot(port.node)?;
        if node.info.is_switch() || port.number == node.own_port() {
            node.parent
        } else {
            port.peer
        }
    }

    /// A head that an earlier use of the storage has left names no node that belongs there.
    fn chain_of(&self, guid: Guid) -> Option<NodeId> {
        let home = self.home(guid);
        let head = self.nodes.get(home)?.chain_head?;
        (self.home(self.node_slot(head)?.info.node_guid()) == home).then_some(head)
    }

    fn home(&self, guid: Guid) -> usize {
        let hash = guid.0.wrapping_mul(SPREAD) >> 32;
        ((hash * self.nodes.len().min(u32::MAX as usize) as u64) >> 32) as usize
    }
}
