//! Reading a subnet.

use core::fmt;

use super::subnet::{Finding, NodeId, NodeSlot, PortId, PortSlot};
use super::{Problem, Subnet, Unreachable};
use crate::attr::{
    Attribute, LinkRate, LinkSpeed, LinkWidth, NodeDescription, NodeInfo, PortInfo, SmState,
    SwitchInfo,
};
use crate::wire::{AttributeId, DirectedPath, Guid, PortNumber};

/// A node that answered.
#[derive(Clone, Copy)]
pub struct Node<'d> {
    subnet: &'d Subnet<'d>,
    id: NodeId,
    slot: &'d NodeSlot,
}

/// A port of a [`Node`].
#[derive(Clone, Copy)]
pub struct Port<'d> {
    node: Node<'d>,
    id: PortId,
    slot: &'d PortSlot,
}

impl Subnet<'_> {
    /// How many nodes there are.
    pub fn node_count(&self) -> usize {
        self.present as usize
    }

    /// The nodes in the order in which they were first found. The local node is first.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.used_nodes()).filter_map(|index| self.node(NodeId::at(index)))
    }

    /// The node with this GUID.
    pub fn node_with(&self, guid: Guid) -> Option<Node<'_>> {
        self.node(self.find(guid)?)
    }

    /// The port that the sweep began at, unless even that did not answer.
    pub fn local_port(&self) -> Option<Port<'_>> {
        self.node(self.local?)?.own_port()
    }

    /// Each cable once, as its two ends. The end that was found first comes first.
    pub fn links(&self) -> impl Iterator<Item = (Port<'_>, Port<'_>)> {
        self.nodes()
            .flat_map(Node::ports)
            .filter_map(|port| Some((port, port.peer()?)))
            .filter(|(near, far)| near.id <= far.id)
    }

    /// Every gap in the result. If there is none once the sweep has finished, it is complete.
    pub fn unreachable(&self) -> impl Iterator<Item = Unreachable<'_>> {
        let local = self.local_problem.map(|problem| Unreachable {
            route: DirectedPath::LOCAL,
            attribute: NodeInfo::ID,
            node: None,
            port: None,
            problem,
            twin: None,
        });
        local.into_iter().chain(self.nodes().flat_map(Node::gaps))
    }

    pub(crate) fn node(&self, id: NodeId) -> Option<Node<'_>> {
        let slot = self.node_slot(id).filter(|slot| slot.is_present)?;
        Some(Node {
            subnet: self,
            id,
            slot,
        })
    }

    pub(crate) fn port(&self, id: PortId) -> Option<Port<'_>> {
        let slot = self.port_slot(id)?;
        let node = self.node(slot.node)?;
        Some(Port { node, id, slot })
    }
}

impl<'d> Node<'d> {
    /// The place of its slot in the storage.
    pub fn index(self) -> usize {
        self.id.index() as usize
    }

    #[cfg(feature = "perf")]
    pub(crate) fn id(self) -> NodeId {
        self.id
    }

    /// Its NodeInfo, as read through the port by which it is reached.
    pub fn info(self) -> &'d NodeInfo {
        &self.slot.info
    }

    /// Its name, if that could be read.
    pub fn description(self) -> Option<&'d NodeDescription> {
        self.slot.description.value.as_ref()
    }

    /// Its SwitchInfo, if it is a switch and that could be read.
    pub fn switch_info(self) -> Option<&'d SwitchInfo> {
        self.slot.switch_info.value.as_ref()
    }

    /// A shortest route to it.
    pub fn route(self) -> DirectedPath {
        self.route_through(self.slot.parent)
    }

    /// All its ports, a switch's port 0 included.
    pub fn ports(self) -> impl Iterator<Item = Port<'d>> {
        self.slot.ports().filter_map(move |id| self.port_at(id))
    }

    /// One of its ports.
    pub fn port(self, number: PortNumber) -> Option<Port<'d>> {
        self.port_at(self.slot.port(number)?)
    }

    /// A switch's port 0, or the port by which another node is reached.
    pub fn own_port(self) -> Option<Port<'d>> {
        self.port(self.slot.own_port())
    }

    fn port_at(self, id: PortId) -> Option<Port<'d>> {
        let slot = self.subnet.port_slot(id)?;
        Some(Port {
            node: self,
            id,
            slot,
        })
    }

    fn route_through(self, exit: Option<PortId>) -> DirectedPath {
        self.subnet
            .route_through(exit)
            .or_else(|| self.subnet.route_through(self.slot.parent))
            .unwrap_or(DirectedPath::LOCAL)
    }

    fn gap(
        self,
        exit: Option<PortId>,
        attribute: AttributeId,
        problem: Problem,
    ) -> Unreachable<'d> {
        Unreachable {
            route: self.route_through(exit),
            attribute,
            node: Some(self),
            port: None,
            problem,
            twin: None,
        }
    }

    pub(crate) fn gaps(self) -> impl Iterator<Item = Unreachable<'d>> {
        let own = [
            (NodeDescription::ID, self.slot.description.problem),
            (SwitchInfo::ID, self.slot.switch_info.problem),
        ];
        let own = own
            .into_iter()
            .filter_map(move |(id, problem)| Some(self.gap(self.slot.parent, id, problem?)));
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
        self.slot.number
    }

    /// The place of its slot in the storage.
    pub fn index(self) -> usize {
        self.id.index() as usize
    }

    #[cfg(any(feature = "perf", feature = "sm"))]
    pub(crate) fn id(self) -> PortId {
        self.id
    }

    /// Its PortInfo, if that could be read. An adapter's port is read only if a cable leads to it.
    pub fn info(self) -> Option<&'d PortInfo> {
        self.slot.info.as_ref()
    }

    /// The port that has its LID: itself, or on a switch port 0.
    pub fn end_port(self) -> Self {
        self.node.port(PortNumber::MANAGEMENT).unwrap_or(self)
    }

    /// The PortInfo that holds its LID and capabilities.
    pub fn end_port_info(self) -> Option<&'d PortInfo> {
        self.end_port().info()
    }

    /// Its GUID, if it is known. A switch's ports share one.
    pub fn guid(self) -> Option<Guid> {
        let is_reached = self.node.info().is_switch()
            || self.slot.peer.is_some()
            || self.number() == self.node.slot.own_port();
        is_reached.then_some(self.slot.guid)
    }

    /// The route by which it is asked. An adapter's port is asked through that very port.
    pub fn route(self) -> DirectedPath {
        self.node.route_through(self.node.subnet.way_to(self.slot))
    }

    /// The width of its link, if that is known.
    pub fn width(self) -> Option<LinkWidth> {
        self.info()?.active_width()
    }

    /// The speed of its link, if that is known.
    pub fn speed(self) -> Option<LinkSpeed> {
        let is_fdr10 = || self.slot.is_fdr10 || self.peer().is_some_and(|peer| peer.slot.is_fdr10);
        match self.info()?.active_speed(self.end_port_info()?)? {
            LinkSpeed::Qdr if is_fdr10() => Some(LinkSpeed::Fdr10),
            speed => Some(speed),
        }
    }

    /// Both [`width`](Self::width) and [`speed`](Self::speed).
    pub fn rate(self) -> Option<LinkRate> {
        Some(LinkRate::new(self.width()?, self.speed()?))
    }

    /// The best rate that both ends of its link support. A degraded link runs below it. A rate that
    /// neither end has enabled does not count, since that was done on purpose.
    pub fn best_rate(self) -> Option<LinkRate> {
        let rates = |port: Self| {
            let (info, masks) = (port.info()?, port.end_port_info()?);
            Some((info.supported_rates(masks), info.enabled_rates(masks)))
        };
        let (ours, theirs) = (rates(self)?, rates(self.peer()?)?);
        let best = ours
            .0
            .common(theirs.0)
            .common(ours.1.union(theirs.1))
            .best()?;
        Some(self.rate().map_or(best, |rate| best.at_least(rate)))
    }

    /// What its subnet manager is, if it has one that [was asked](super::Discovery::asking_managers) and answered.
    pub fn manager_state(self) -> Option<SmState> {
        self.slot
            .manager
            .filter(|_| super::learn::has_manager(self.node.slot, self.slot))
    }

    /// The port at the other end of its cable.
    pub fn peer(self) -> Option<Self> {
        self.node.subnet.port(self.slot.peer?)
    }

    fn gap(self) -> Option<Unreachable<'d>> {
        let (node, subnet) = (self.node, self.node.subnet);
        let beyond = |problem| node.gap(Some(self.id), NodeInfo::ID, problem);
        let mut gap = match self.slot.finding {
            Finding::NoInfo(problem) => node.gap(subnet.way_to(self.slot), PortInfo::ID, problem),
            // A cable that was found from its other end leaves nothing unknown beyond this one.
            _ if self.slot.peer.is_some() => return None,
            Finding::NoPeer(problem) => beyond(problem),
            Finding::Twin(twin) => Unreachable {
                twin: subnet.node(twin),
                ..beyond(Problem::DuplicateGuid)
            },
            Finding::Nothing | Finding::Answer(_) => return None,
        };
        gap.port = Some(self);
        Some(gap)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Node({})", self.info().node_guid())
    }
}

impl fmt::Debug for Port<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let guid = self.node.info().node_guid();
        write!(f, "Port({guid}[{}])", self.number())
    }
}
