//! A whole fabric, and the rules that keep it consistent.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::path::{Path, PathBuf};

use mad_core::attr::{LinkRate, NodeType};
use mad_core::perf::Counter;
use mad_core::wire::{AttributeId, DirectedPath, PortNumber};
use same_file::is_same_file;

use crate::{Cable, End, KnownRate, Node, NodeIndex};

/// Nodes and the cables between them. Each cable is known at both of its ends.
#[derive(Clone, Debug, Default, Eq)]
pub struct Topology {
    nodes: Vec<Node>,
    total_ports: usize,
    initiated_from: Option<End>,
    /// The lower end of each cable that starts pulled.
    pub(crate) pulled: BTreeSet<End>,
    pub(crate) actions: Vec<Action>,
    pub(crate) warnings: Vec<String>,
    pub(crate) files: Vec<PathBuf>,
}

/// Where it was read from does not count.
impl PartialEq for Topology {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes
            && self.initiated_from == other.initiated_from
            && self.actions().eq(other.actions())
    }
}

/// What a `do` line of an ibsim file has a simulated fabric start with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The cable at this port is pulled.
    Pull(End),
    /// The node answers nothing.
    Mute(NodeIndex),
    /// The node ignores the requests for an attribute.
    DropAttribute(NodeIndex, AttributeId),
    /// The cable at this port loses so many packets in a hundred.
    BadCable(End, u8),
    /// A counter of this port has a value.
    SetCounter(End, Counter, u64),
}

/// Why a node or a cable cannot be added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The fabric would be too large.
    #[error(
        "a fabric has at most {} nodes and {} ports",
        Topology::MAX_NODES,
        Topology::MAX_PORTS
    )]
    TooLarge,
    /// A node has no ports, or too many.
    #[error("a node has 1 to {most} ports, not {0}", most = Node::MAX_PORTS)]
    PortCount(u64),
    /// The node has no such port for a cable.
    #[error("{node:?} has ports 1 to {port_count}, so no cable can go to port {port}")]
    NoSuchPort {
        /// The node's id.
        node: String,
        /// The port asked for.
        port: PortNumber,
        /// How many it has.
        port_count: u8,
    },
    /// The port has a cable already.
    #[error("two cables on port {port} of {node:?}: it already goes to {peer:?}[{peer_port}]")]
    Occupied {
        /// The node's id.
        node: String,
        /// The port asked for.
        port: PortNumber,
        /// The id of the node that the first cable goes to.
        peer: String,
        /// The port that the first cable goes to.
        peer_port: PortNumber,
    },
}

impl Topology {
    /// The most nodes: twice a full subnet's 49,151, and a little more.
    pub const MAX_NODES: usize = 100_000;
    /// The most ports, over all nodes.
    pub const MAX_PORTS: usize = 4_000_000;

    /// No nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node. Any cables that it has from another topology are dropped.
    pub fn add(&mut self, mut node: Node) -> Result<NodeIndex, BuildError> {
        let port_count = node.port_count();
        if !(1..=Node::MAX_PORTS).contains(&port_count) {
            return Err(BuildError::PortCount(port_count.into()));
        }
        let total_ports = self.total_ports + usize::from(port_count);
        if self.nodes.len() == Self::MAX_NODES || total_ports > Self::MAX_PORTS {
            return Err(BuildError::TooLarge);
        }
        node.drop_cables();
        self.total_ports = total_ports;
        self.nodes.push(node);
        Ok(NodeIndex(self.nodes.len() as u32 - 1))
    }

    /// Joins two free ports, which support `rate` and no more. A port joined to itself has a
    /// loopback plug.
    ///
    /// # Panics
    /// If a node is not of this topology.
    pub fn connect(&mut self, a: End, b: End, rate: LinkRate) -> Result<(), BuildError> {
        self.connect_as_seen(a, b, rate.into(), Some(rate))
    }

    /// Like [`connect`](Self::connect), for a link that may be degraded or of an unknown rate. With no
    /// `best`, the ports of a 1x link support 4x, and others support the rate that they run at.
    pub fn connect_as_seen(
        &mut self,
        a: End,
        b: End,
        known: KnownRate,
        best: Option<LinkRate>,
    ) -> Result<(), BuildError> {
        self.check_free(a)?;
        self.check_free(b)?;
        let rate = known.or_default();
        let best = best.map_or(known.usual_best(), |best| best.at_least(rate));
        for (end, peer) in [(a, b), (b, a)] {
            let cable = Cable {
                peer,
                rate,
                best,
                known,
            };
            self.set_cable(end, Some(cable));
        }
        Ok(())
    }

    /// Pulls the cable at `end` out of both its ports, and gives it back.
    pub fn disconnect(&mut self, end: End) -> Option<Cable> {
        let cable = self.cable(end)?;
        self.set_cable(end, None);
        self.set_cable(cable.peer, None);
        Some(cable)
    }

    /// The nodes, in the order in which they were added.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The nodes with their indexes.
    pub fn iter(&self) -> impl Iterator<Item = (NodeIndex, &Node)> {
        (0..).map(NodeIndex).zip(&self.nodes)
    }

    /// How many nodes are of this kind.
    pub fn count(&self, kind: NodeType) -> usize {
        self.nodes
            .iter()
            .filter(|node| node.node_type == kind)
            .count()
    }

    /// The cable at `end`, if there is such a port and it has one.
    pub fn cable(&self, end: End) -> Option<Cable> {
        self.nodes.get(end.node.as_usize())?.port(end.port)?.cable
    }

    /// Each cable once, from its lower end.
    pub fn cables(&self) -> impl Iterator<Item = (End, Cable)> {
        self.iter()
            .flat_map(|(node, at)| at.cables().map(move |(port, to)| (End { node, port }, to)))
            .filter(|(end, cable)| *end <= cable.peer)
    }

    /// What the file's `do` lines leave to the simulator. Those that change a cable's ends or an
    /// address have been carried out here.
    pub fn actions(&self) -> impl Iterator<Item = Action> {
        let pulls = self.pulled.iter().copied().map(Action::Pull);
        self.actions.iter().copied().chain(pulls)
    }

    /// What the file left in doubt, and how that was settled. Each starts with `FILE:LINE:`.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether it was read from this file, under any name, or from one that includes it.
    pub fn is_read_from(&self, file: &Path) -> bool {
        // Comparing opens both, which would wait on a FIFO.
        let is_same = |own: &PathBuf| own.is_file() && is_same_file(own, file).unwrap_or(false);
        file.is_file() && self.files.iter().any(is_same)
    }

    /// The nodes that directed routes from `end` can reach, nearest first.
    pub fn reachable_from(&self, end: End) -> Vec<NodeIndex> {
        let (mut found, mut next) = (vec![(end.node, 0)], 0);
        let mut is_found = vec![false; self.nodes.len()];
        is_found[end.node.as_usize()] = true;
        while let Some(&(index, hops)) = found.get(next) {
            let node = &self[index];
            let can_leave_by = |port| {
                hops < DirectedPath::MAX_HOPS && (node.is_switch() || index.port(port) == end)
            };
            for (_, cable) in node.cables().filter(|(port, _)| can_leave_by(port.0)) {
                if !std::mem::replace(&mut is_found[cable.peer.node.as_usize()], true) {
                    found.push((cable.peer.node, hops + 1));
                }
            }
            next += 1;
        }
        found.into_iter().map(|(index, _)| index).collect()
    }

    /// The port from which this fabric was swept, if that is known.
    pub const fn initiated_from(&self) -> Option<End> {
        self.initiated_from
    }

    /// Sets [`initiated_from`](Self::initiated_from).
    pub const fn set_initiated_from(&mut self, end: End) {
        self.initiated_from = Some(end);
    }

    pub(crate) fn check_port(&self, end: End) -> Result<(), BuildError> {
        let node = &self[end.node];
        if (1..=node.port_count()).contains(&end.port.0) {
            return Ok(());
        }
        Err(BuildError::NoSuchPort {
            node: node.id.clone(),
            port: end.port,
            port_count: node.port_count(),
        })
    }

    pub(crate) fn check_free(&self, end: End) -> Result<(), BuildError> {
        self.check_port(end)?;
        self.cable(end).map_or(Ok(()), |cable| {
            Err(BuildError::Occupied {
                node: self[end.node].id.clone(),
                port: end.port,
                peer: self[cable.peer.node].id.clone(),
                peer_port: cable.peer.port,
            })
        })
    }

    fn set_cable(&mut self, end: End, cable: Option<Cable>) {
        if let Some(port) = self[end.node].port_mut(end.port) {
            port.cable = cable;
        }
    }
}

impl Index<NodeIndex> for Topology {
    type Output = Node;

    fn index(&self, index: NodeIndex) -> &Node {
        &self.nodes[index.as_usize()]
    }
}

impl IndexMut<NodeIndex> for Topology {
    fn index_mut(&mut self, index: NodeIndex) -> &mut Node {
        &mut self.nodes[index.as_usize()]
    }
}
