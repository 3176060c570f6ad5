//! Reading what a sweep has found.

use core::fmt;

use super::records::{End, Graph, NodeSlot, PortSlot};
use super::{Discovery, Problem, Unreachable};
use crate::attr::{Attribute, LinkRate, NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use crate::wire::{AttributeId, DirectedPath, Guid, PortNumber};

/// A node that answered.
#[derive(Clone, Copy)]
pub struct Node<'d> {
    graph: &'d Graph<'d>,
    index: u32,
    slot: &'d NodeSlot,
}

/// A port of a [`Node`].
#[derive(Clone, Copy)]
pub struct Port<'d> {
    node: Node<'d>,
    number: PortNumber,
    slot: &'d PortSlot,
}

impl Discovery<'_> {
    /// How many nodes have been found.
    pub fn node_count(&self) -> usize {
        self.graph.node_count() as usize
    }

    /// The nodes in the order found. The local node is first.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.graph.node_count()).filter_map(|index| Node::at(&self.graph, index))
    }

    /// Each cable once, as its two ends. The end that was found first comes first.
    pub fn links(&self) -> impl Iterator<Item = (Port<'_>, Port<'_>)> {
        self.nodes()
            .flat_map(Node::ports)
            .filter_map(|port| Some((port, port.peer()?)))
            .filter(|(near, far)| near.end() <= far.end())
    }

    /// Every gap in the result. If there is none once the sweep has finished, it is complete.
    pub fn unreachable(&self) -> impl Iterator<Item = Unreachable<'_>> {
        let local = self.local_problem.map(|problem| Unreachable {
            route: DirectedPath::LOCAL,
            attribute: NodeInfo::ID,
            node: None,
            port: None,
            problem,
        });
        local.into_iter().chain(self.nodes().flat_map(Node::gaps))
    }
}

impl<'d> Node<'d> {
    fn at(graph: &'d Graph<'d>, index: u32) -> Option<Self> {
        let slot = graph.node(index)?;
        Some(Self { graph, index, slot })
    }

    /// Its place in [`Discovery::nodes`].
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// Its NodeInfo, as read through the port by which it was found.
    pub fn info(self) -> &'d NodeInfo {
        &self.slot.info
    }

    /// Its name, if that could be read.
    pub fn description(self) -> Option<&'d NodeDescription> {
        self.slot.description.as_ref()?.as_ref().ok()
    }

    /// Its SwitchInfo, if it is a switch and that could be read.
    pub fn switch_info(self) -> Option<&'d SwitchInfo> {
        self.slot.switch_info.as_ref()?.as_ref().ok()
    }

    /// The route by which it was found.
    pub fn route(self) -> DirectedPath {
        self.route_through(self.slot.parent)
    }

    /// All its ports, a switch's port 0 included.
    pub fn ports(self) -> impl Iterator<Item = Port<'d>> {
        self.slot
            .port_numbers()
            .filter_map(move |number| self.port(PortNumber(number)))
    }

    /// One of its ports.
    pub fn port(self, number: PortNumber) -> Option<Port<'d>> {
        let slot = self.graph.port(End {
            node: self.index,
            port: number,
        })?;
        Some(Port {
            node: self,
            number,
            slot,
        })
    }

    fn route_through(self, exit: Option<End>) -> DirectedPath {
        self.graph
            .route_through(exit)
            .or_else(|| self.graph.route_through(self.slot.parent))
            .unwrap_or(DirectedPath::LOCAL)
    }

    fn gap(
        self,
        port: Option<Port<'d>>,
        exit: Option<End>,
        attribute: AttributeId,
        problem: Option<Problem>,
    ) -> Option<Unreachable<'d>> {
        problem.map(|problem| Unreachable {
            route: self.route_through(exit),
            attribute,
            node: Some(self),
            port,
            problem,
        })
    }

    fn gaps(self) -> impl Iterator<Item = Unreachable<'d>> {
        let own = [
            (NodeDescription::ID, problem(&self.slot.description)),
            (SwitchInfo::ID, problem(&self.slot.switch_info)),
        ];
        let own = own
            .into_iter()
            .filter_map(move |(id, problem)| self.gap(None, self.slot.parent, id, problem));
        own.chain(self.ports().filter_map(Port::gap))
    }
}

impl<'d> Port<'d> {
    /// The node that it belongs to.
    pub fn node(self) -> Node<'d> {
        self.node
    }

    /// Its number.
    pub fn number(self) -> PortNumber {
        self.number
    }

    /// Its PortInfo, if that could be read. An adapter's port is read only if a cable leads to it.
    pub fn info(self) -> Option<&'d PortInfo> {
        self.slot.info.as_ref()?.as_ref().ok()
    }

    /// The PortInfo that holds its LID and capabilities: its own, or on a switch that of port 0.
    pub fn end_port_info(self) -> Option<&'d PortInfo> {
        self.node
            .port(PortNumber::MANAGEMENT)
            .unwrap_or(self)
            .info()
    }

    /// Its GUID, if it is known. A switch's ports share one.
    pub fn guid(self) -> Option<Guid> {
        let info = self.node.info();
        info.is_switch()
            .then(|| info.port_guid())
            .or(self.slot.guid)
    }

    /// The width and speed of its link, if they are known.
    pub fn rate(self) -> Option<LinkRate> {
        self.info()?
            .active_rate(self.end_port_info()?.capabilities())
    }

    /// The port at the other end of its cable.
    pub fn peer(self) -> Option<Self> {
        let peer = self.slot.peer?;
        Node::at(self.node.graph, peer.node)?.port(peer.port)
    }

    fn end(self) -> End {
        End {
            node: self.node.index,
            port: self.number,
        }
    }

    fn gap(self) -> Option<Unreachable<'d>> {
        let (node, end) = (self.node, self.end());
        let way = node.graph.way_to_port(end);
        // A cable that was found from its other end leaves nothing unknown beyond this one.
        let beyond = self.slot.beyond.filter(|_| self.slot.peer.is_none());
        node.gap(Some(self), way, PortInfo::ID, problem(&self.slot.info))
            .or_else(|| node.gap(Some(self), Some(end), NodeInfo::ID, beyond))
    }
}

fn problem<T>(reading: &Option<Result<T, Problem>>) -> Option<Problem> {
    reading.as_ref()?.as_ref().err().copied()
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Node({})", self.info().node_guid())
    }
}

impl fmt::Debug for Port<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Port({}[{}])", self.node.info().node_guid(), self.number)
    }
}
