//! How a subnet differs from the one that was expected.

use crate::attr::LinkRate;
use crate::discover::{Branches, Node, NodeId, Port, Subnet};
use crate::wire::Guid;

/// Room for comparing one node.
#[derive(Clone, Copy, Debug)]
pub struct PairSlot {
    /// The same node in the other subnet.
    partner: Option<NodeId>,
    /// Its place in the index by name, and whether another node has that name.
    branches: Branches<NodeId>,
    shares_name: bool,
    /// The next in a queue while nodes are paired. After that, the next of its group that has no partner.
    next: Option<NodeId>,
    is_grouped: bool,
    is_first: bool,
}

impl PairSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        partner: None,
        branches: Branches::NONE,
        shares_name: false,
        next: None,
        is_grouped: false,
        is_first: false,
    };
}

/// A difference. What is missing is of the expected subnet, and all else of the one that was found.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Change<'s> {
    /// The node has gone, with all that [lay behind it](Comparison::behind).
    MissingNode(Node<'s>),
    /// The node has come, with all that lies behind it.
    NewNode(Node<'s>),
    /// The port's cable has gone, and both its nodes are still there.
    MissingLink(Port<'s>),
    /// The port has a cable that it had not.
    NewLink(Port<'s>),
    /// The first port's cable went to the second, which is an expected one.
    MovedLink(Port<'s>, Port<'s>),
    /// The port's link runs at the first rate and not the second, though its ends support no more.
    SlowerLink(Port<'s>, LinkRate, LinkRate),
}

impl Change<'_> {
    /// Its name, such as `moved_link`.
    pub const fn kind(&self) -> &'static str {
        match self {
            Self::MissingNode(_) => "missing_node",
            Self::NewNode(_) => "new_node",
            Self::MissingLink(_) => "missing_link",
            Self::NewLink(_) => "new_link",
            Self::MovedLink(..) => "moved_link",
            Self::SlowerLink(..) => "degraded_link",
        }
    }
}

#[derive(Debug)]
struct Side<'s> {
    subnet: &'s Subnet<'s>,
    slots: &'s mut [PairSlot],
    by_name: Option<NodeId>,
}

/// Two subnets, with their nodes paired.
///
/// Nodes are paired by GUID. A cabling plan has GUIDs that name no maker, and its nodes are paired by
/// description. Where that is shared, or no description is common to both, they are paired by place.
#[derive(Debug)]
pub struct Comparison<'s> {
    expected: Side<'s>,
    found: Side<'s>,
}

impl<'s> Comparison<'s> {
    /// How many slots comparing them takes.
    pub fn slots_for(expected: &Subnet<'_>, found: &Subnet<'_>) -> usize {
        expected.used_nodes() as usize + found.used_nodes() as usize
    }

    /// `None` if there are too few slots. The work is in proportion to the ports.
    pub fn new(
        expected: &'s Subnet<'s>,
        found: &'s Subnet<'s>,
        slots: &'s mut [PairSlot],
    ) -> Option<Self> {
        let slots = slots.get_mut(..Self::slots_for(expected, found))?;
        slots.fill(PairSlot::EMPTY);
        let (first, second) = slots.split_at_mut_checked(expected.used_nodes() as usize)?;
        let mut both = Self {
            expected: Side::new(expected, first),
            found: Side::new(found, second),
        };
        both.pair_nodes();
        both.expected.group();
        both.found.group();
        Some(both)
    }

    /// Each difference once.
    pub fn changes(&self) -> impl Iterator<Item = Change<'s>> {
        let nodes = self
            .expected
            .firsts()
            .map(Change::MissingNode)
            .chain(self.found.firsts().map(Change::NewNode));
        let old = self
            .expected
            .subnet
            .links()
            .filter_map(|(near, far)| self.old_link(near, far));
        let new = self
            .found
            .subnet
            .links()
            .filter(|&(near, far)| self.is_new_link(near, far));
        nodes
            .chain(old)
            .chain(new.map(|(near, _)| Change::NewLink(near)))
    }

    /// The other nodes that a missing or a new node stands for.
    pub fn behind(&self, change: Change<'s>) -> impl Iterator<Item = Node<'s>> {
        let (side, first) = match change {
            Change::MissingNode(node) => (&self.expected, Some(node)),
            Change::NewNode(node) => (&self.found, Some(node)),
            _ => (&self.found, None),
        };
        core::iter::successors(first, |&node| side.subnet.node(side.slot(node)?.next?)).skip(1)
    }

    /// What an expected port is in the subnet that was found.
    pub fn found(&self, expected: Port<'_>) -> Option<Port<'s>> {
        self.found
            .subnet
            .node(self.expected.slot(expected.node())?.partner?)?
            .port(expected.number())
    }

    /// The other way round.
    pub fn expected(&self, found: Port<'_>) -> Option<Port<'s>> {
        self.expected
            .subnet
            .node(self.found.slot(found.node())?.partner?)?
            .port(found.number())
    }

    fn old_link(&self, near: Port<'s>, far: Port<'s>) -> Option<Change<'s>> {
        (self.expected.is_paired(near.node()) && self.expected.is_paired(far.node()))
            .then_some(())?;
        let Some(stayed) = self.end_that_stayed(near) else {
            return Some(Change::MissingLink(near));
        };
        let (port, was) = (self.found(stayed)?, stayed.peer()?);
        if port.peer().map(Port::id) != self.found(was).map(Port::id) {
            return Some(Change::MovedLink(port, was));
        }
        let (rate, planned) = (port.rate()?, stayed.rate()?);
        // A link that runs below its own ports is found with no plan.
        let is_slower = rate.tenths_of_gigabits() < planned.tenths_of_gigabits()
            && port.best_rate() == Some(rate);
        is_slower.then_some(Change::SlowerLink(port, rate, planned))
    }

    /// An end of an expected cable that still has one to a known node. An adapter's comes first.
    fn end_that_stayed(&self, port: Port<'s>) -> Option<Port<'s>> {
        let has_cable = |&end: &Port<'_>| {
            self.found(end)
                .and_then(Port::peer)
                .is_some_and(|peer| self.found.is_paired(peer.node()))
        };
        [port, port.peer()?]
            .into_iter()
            .filter(has_cable)
            .min_by_key(|end| (end.node().info().is_switch(), end.id()))
    }

    fn is_new_link(&self, near: Port<'s>, far: Port<'s>) -> bool {
        let was_moved_or_kept = |port| {
            let old = self.expected(port).filter(|old| {
                old.peer()
                    .is_some_and(|peer| self.expected.is_paired(peer.node()))
            });
            old.is_some_and(|old| self.end_that_stayed(old).map(Port::id) == Some(old.id()))
        };
        self.found.is_paired(near.node())
            && self.found.is_paired(far.node())
            && !was_moved_or_kept(near)
            && !was_moved_or_kept(far)
    }

    fn pair_nodes(&mut self) -> Option<()> {
        let (expected, found, mut queue) =
            (self.expected.subnet, self.found.subnet, Queue::default());
        for node in expected.nodes().filter(|&node| has_real_guid(node)) {
            found
                .node_with(node.info().node_guid())
                .map(|same| self.pair(node, same, &mut queue));
        }
        for node in expected.nodes() {
            let alone = self
                .expected
                .only_one_named_as(node)
                .and(self.found.only_one_named_as(node));
            alone.map(|same| self.pair(node, same, &mut queue));
        }
        let goes_by_shape = queue.first.is_none();
        if goes_by_shape {
            self.pair(
                expected.local_port()?.node(),
                found.local_port()?.node(),
                &mut queue,
            );
        }
        while let Some(node) = queue.pop(&mut self.expected) {
            for (ours, theirs) in node
                .ports()
                .filter_map(|port| port.peer().map(|peer| (peer, port)))
            {
                let theirs = self
                    .found(theirs)
                    .and_then(Port::peer)
                    .filter(|peer| peer.number() == ours.number());
                let theirs = theirs.filter(|theirs| {
                    let is_unread = theirs.node().description().is_none();
                    goes_by_shape || is_unread || name(ours.node()) == name(theirs.node())
                });
                theirs.map(|theirs| self.pair(ours.node(), theirs.node(), &mut queue));
            }
        }
        Some(())
    }

    fn pair(&mut self, expected: Node<'s>, found: Node<'s>, queue: &mut Queue) -> Option<()> {
        // A listing of ports knows a node only by the GUID of a port.
        let guid = expected.info().node_guid();
        let has_guid =
            found.info().node_guid() == guid || found.ports().any(|port| port.guid() == Some(guid));
        let is_free = !self.expected.is_paired(expected) && !self.found.is_paired(found);
        let is_alike = expected.info().node_type() == found.info().node_type();
        (is_free && is_alike && (has_guid || !has_real_guid(expected))).then_some(())?;
        self.expected.slot_mut(expected)?.partner = Some(found.id());
        self.found.slot_mut(found)?.partner = Some(expected.id());
        queue.push(&mut self.expected, expected)
    }
}

impl<'s> Side<'s> {
    fn new(subnet: &'s Subnet<'s>, slots: &'s mut [PairSlot]) -> Self {
        let mut side = Self {
            subnet,
            slots,
            by_name: None,
        };
        for node in subnet.nodes() {
            side.index(node);
        }
        side
    }

    fn slot(&self, node: Node<'_>) -> Option<&PairSlot> {
        self.slots.get(node.index())
    }

    fn slot_mut(&mut self, node: Node<'_>) -> Option<&mut PairSlot> {
        self.slots.get_mut(node.index())
    }

    fn is_paired(&self, node: Node<'_>) -> bool {
        self.slot(node).is_some_and(|slot| slot.partner.is_some())
    }

    fn search(
        &self,
        like: Node<'_>,
    ) -> impl Iterator<Item = (NodeId, crate::discover::Side)> + use<'_, 's> {
        let hash = name(like).iter().fold(0, |hash: u64, &byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        Branches::search(self.by_name, Guid(hash), |id| {
            Some(self.slots.get(id.index() as usize)?.branches)
        })
    }

    fn first_named_as(&self, like: Node<'_>) -> Option<Node<'s>> {
        self.search(like)
            .filter_map(|(id, _)| self.subnet.node(id))
            .find(|&node| name(node) == name(like))
    }

    fn only_one_named_as(&self, like: Node<'_>) -> Option<Node<'s>> {
        self.first_named_as(like)
            .filter(|&node| self.slot(node).is_some_and(|slot| !slot.shares_name))
    }

    fn index(&mut self, node: Node<'s>) -> Option<()> {
        match (self.first_named_as(node), self.search(node).last()) {
            (Some(first), _) => self.slot_mut(first)?.shares_name = true,
            (None, Some((last, side))) => {
                *self.slots.get_mut(last.index() as usize)?.branches.at(side) = Some(node.id())
            }
            (None, None) => self.by_name = Some(node.id()),
        }
        Some(())
    }

    /// Chains the nodes that have no partner and are cabled together, from the one nearest to us.
    fn group(&mut self) -> Option<()> {
        let subnet = self.subnet;
        for first in subnet.nodes() {
            let slot = self.slot_mut(first)?;
            if slot.partner.is_some() || slot.is_grouped {
                continue;
            }
            (slot.is_first, slot.is_grouped) = (true, true);
            let (mut at, mut last) = (Some(first), first);
            while let Some(node) = at {
                for next in node.ports().filter_map(Port::peer).map(Port::node) {
                    let slot = self.slot_mut(next)?;
                    if slot.partner.is_none() && !core::mem::replace(&mut slot.is_grouped, true) {
                        self.slot_mut(core::mem::replace(&mut last, next))?.next = Some(next.id());
                    }
                }
                at = self.slot(node)?.next.and_then(|id| subnet.node(id));
            }
        }
        Some(())
    }

    fn firsts(&self) -> impl Iterator<Item = Node<'s>> {
        self.subnet
            .nodes()
            .filter(|&node| self.slot(node).is_some_and(|slot| slot.is_first))
    }
}

/// The paired nodes whose neighbours have yet to be looked at.
#[derive(Default)]
struct Queue {
    first: Option<NodeId>,
}

impl Queue {
    fn push(&mut self, side: &mut Side<'_>, node: Node<'_>) -> Option<()> {
        side.slot_mut(node)?.next = self.first.replace(node.id());
        Some(())
    }

    fn pop<'s>(&mut self, side: &mut Side<'s>) -> Option<Node<'s>> {
        let node = side.subnet.node(self.first?)?;
        self.first = side.slot_mut(node)?.next.take();
        Some(node)
    }
}

fn name(node: Node<'_>) -> &[u8] {
    node.description()
        .map_or(&[], |description| description.text_bytes().trim_ascii())
}

/// A maker's GUIDs begin with its number. Those that ibsim and our files make up begin with zeros.
fn has_real_guid(node: Node<'_>) -> bool {
    node.info().node_guid().0 >> 40 != 0
}
