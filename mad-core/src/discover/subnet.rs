//! The model of a subnet, in the caller's storage.

use core::num::NonZeroU32;
use core::ops::RangeInclusive;

use super::probe::Step;
use super::{Branches, Problem};
use crate::attr::{NodeDescription, NodeInfo, PortInfo, SmState, SwitchInfo};
use crate::list::List;
use crate::wire::{DirectedPath, Guid, PortNumber};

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
    branches: Branches<NodeId>,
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
        branches: Branches::NONE,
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
    pub(super) manager: Option<SmState>,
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
        manager: None,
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
    /// Those that are absent keep their slots.
    nodes: List<'a, NodeSlot>,
    ports: List<'a, PortSlot>,
    by_guid: Option<NodeId>,
    /// This sweep has met a node that there was no room for.
    pub(super) is_full: bool,
    pub(super) present: u32,
    pub(super) local: Option<NodeId>,
    pub(super) local_problem: Option<Problem>,
}

impl<'a> Subnet<'a> {
    pub(crate) const fn new(nodes: List<'a, NodeSlot>, ports: List<'a, PortSlot>) -> Self {
        Self {
            nodes,
            ports,
            by_guid: None,
            is_full: false,
            present: 0,
            local: None,
            local_problem: None,
        }
    }

    /// It has room for twice the nodes that a subnet can have.
    #[cfg(feature = "alloc")]
    pub(crate) const fn on_heap() -> Self {
        Self::new(List::on_heap(1 << 17), List::on_heap(1 << 23))
    }

    pub(crate) fn used_nodes(&self) -> u32 {
        self.nodes.len() as u32
    }

    #[cfg(any(feature = "perf", feature = "sm"))]
    pub(crate) fn used_ports(&self) -> u32 {
        self.ports.len() as u32
    }

    pub(super) fn node_slot(&self, id: NodeId) -> Option<&NodeSlot> {
        self.nodes.get(id.index() as usize)
    }

    pub(super) fn node_mut(&mut self, id: NodeId) -> Option<&mut NodeSlot> {
        self.nodes.get_mut(id.index() as usize)
    }

    pub(super) fn port_slot(&self, id: PortId) -> Option<&PortSlot> {
        self.ports.get(id.index() as usize)
    }

    pub(super) fn port_mut(&mut self, id: PortId) -> Option<&mut PortSlot> {
        self.ports.get_mut(id.index() as usize)
    }

    /// The newest node with this GUID, present or not.
    pub(super) fn find(&self, guid: Guid) -> Option<NodeId> {
        let has_it = |slot: &NodeSlot| slot.info.node_guid() == guid;
        let ids = Branches::search(self.by_guid, guid, |id| Some(self.node_slot(id)?.branches));
        ids.fold(None, |found, (id, _)| {
            self.node_slot(id)
                .is_some_and(has_it)
                .then_some(id)
                .or(found)
        })
    }

    /// `None` if there is no room.
    pub(super) fn add(&mut self, info: &NodeInfo) -> Option<NodeId> {
        let (node, first_port) = (NodeId::at(self.used_nodes()), self.ports.len());
        let ports = first_port + port_numbers(info).len();
        if self.nodes.len() == self.nodes.capacity()
            || self.ports.extend_to(ports, &PortSlot::EMPTY).is_none()
        {
            self.is_full = true;
            return None;
        }
        for (port, number) in self
            .ports
            .get_mut(first_port..)?
            .iter_mut()
            .zip(port_numbers(info))
        {
            (port.node, port.number) = (node, PortNumber(number));
        }
        self.nodes
            .extend_to(self.nodes.len() + 1, &NodeSlot::EMPTY)?;
        let slot = self.node_mut(node)?;
        (slot.info, slot.first_port) = (*info, first_port as u32);
        match Branches::search(self.by_guid, info.node_guid(), |id| {
            Some(self.node_slot(id)?.branches)
        })
        .last()
        {
            Some((last, side)) => *self.node_mut(last)?.branches.at(side) = Some(node),
            None => self.by_guid = Some(node),
        }
        Some(node)
    }

    pub(super) fn clear(&mut self) {
        self.nodes.clear();
        self.ports.clear();
        (self.by_guid, self.present, self.local) = (None, 0, None);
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
}
