//! The fabric as a whole: its stacks, its time and its faults.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use mad_core::attr::{Capabilities, LinkRate};
use mad_core::link::Routing;
use mad_core::perf::Counter;
use mad_core::sma::PortAgent;
use mad_core::wire::PortNumber;
use mad_faults::FaultKind;
use mad_osal::{Instant, Now, earliest};
use mad_topology::{BuildError, End, LookupError, NodeIndex, Topology};

use crate::backlog::Backlog;
use crate::flap::Flaps;
use crate::hardware::{Hardware, Node, PortId};
use crate::inbox::Inboxes;
use crate::managed::Resident;
use crate::node::NodeView;
use crate::{Attachment, Drops, PortLink};

/// The most waiting SMPs, and the most nodes with traps, that one poll serves.
const POLL_BUDGET: usize = 256;

/// Why the fabric cannot do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FabricError {
    /// The index is of another topology.
    #[error("the fabric has no node number {}", .0.0)]
    NoSuchNode(NodeIndex),
    /// The node lacks that port.
    #[error("{node:?} has no port {port}")]
    NoSuchPort {
        /// The node's description.
        node: String,
        /// The port asked for.
        port: PortNumber,
    },
    /// The port never had a cable.
    #[error("port {port} of {node:?} has no cable")]
    NoCable {
        /// The node's description.
        node: String,
        /// The port asked for.
        port: PortNumber,
    },
    /// Both ends of a new cable are one port.
    #[error("a cable needs two different ports")]
    SamePort,
    /// A name does not pick one node.
    #[error(transparent)]
    Lookup(#[from] LookupError),
    /// A cable cannot be added.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// A link cannot be degraded to more than its ports support.
    #[error("the link's ports support {best}, so {rate} is not slower")]
    TooFast {
        /// What was asked for.
        rate: LinkRate,
        /// What they support.
        best: LinkRate,
    },
    /// The fault is for a link or a clock.
    #[error("{0} is not a fault of the fabric: apply it to a link or to the clock")]
    NotOfTheFabric(FaultKind),
    /// A line has only one far end.
    #[error("{0:?} is a switch, and a board can stand in only for an adapter")]
    BoardIsASwitch(String),
    /// A port has only one stack.
    #[error("{0:?} has a stack already, so the manager needs another port")]
    HasAStack(String),
    /// There are more end ports than LIDs.
    #[error("the fabric needs more than a subnet's 49,151 LIDs; use directed routes")]
    OutOfLids,
}

/// Simulated nodes and cables, with any number of stacks attached.
///
/// It has no thread and no clock. Its owner calls [`poll`](Self::poll) on every wake-up before
/// polling the stacks, and does not sleep past [`deadline`](Self::deadline).
pub struct Fabric {
    pub(crate) hardware: Hardware,
    pub(crate) agents: Vec<PortAgent>,
    /// When to look at which agent. An entry may outlive its trap.
    traps: BTreeSet<(Instant, PortId)>,
    pub(crate) backlog: Backlog,
    pub(crate) flaps: Flaps,
    /// The counters that were set, each with its value or its rate, and whether that is a rate.
    pub(crate) set_counters: BTreeMap<(End, Counter), (u64, bool)>,
    pub(crate) connected: BTreeSet<End>,
    pub(crate) replaced: BTreeSet<NodeIndex>,
    pub(crate) inboxes: Inboxes,
    pub(crate) resident: Option<Box<Resident>>,
    pub(crate) drops: Drops,
    pub(crate) now: Now,
}

impl Fabric {
    /// The fabric at power-on: linked ports are in Initialize and switches have no routes, so only
    /// directed routes work. Ports show the LIDs that the topology gives them.
    pub fn new(topology: Topology) -> Self {
        let hardware = Hardware::new(topology);
        let mut fabric = Self {
            flaps: Flaps::default(),
            set_counters: BTreeMap::new(),
            connected: BTreeSet::new(),
            replaced: BTreeSet::new(),
            agents: Vec::new(),
            hardware,
            traps: BTreeSet::new(),
            backlog: Backlog::default(),
            inboxes: Inboxes::new(),
            resident: None,
            drops: Drops::default(),
            now: Now::exact(Instant::ZERO),
        };
        fabric.act();
        fabric
    }

    /// The fabric as [`mad_core::sm`] leaves it: linked ports are Active and have LIDs, the
    /// topology's where possible, and the switches have routes.
    ///
    /// The manager has then gone, so no port has a manager's LID, and nothing repairs a route.
    /// [`start_manager`](Self::start_manager) leaves one running.
    pub fn managed(topology: Topology) -> Result<Self, FabricError> {
        let mut fabric = Self::new(topology);
        fabric.manage()?;
        Ok(fabric)
    }

    /// Makes room for a stack at an adapter's port, or at port 0 of the switch that has `end`.
    /// A port has one stack, so asking again gives the same attachment.
    ///
    /// From now on the port's MADs that its node does not answer wait for that stack.
    pub fn attach(&mut self, end: End) -> Result<Attachment, FabricError> {
        let id = self.find(end)?;
        let id = self.hardware[id].end_port;
        if self
            .resident
            .as_ref()
            .is_some_and(|resident| resident.port == id)
        {
            self.stop_manager();
        }
        let port = &mut self.hardware[id];
        let add = || Box::new(self.inboxes.add(id, port.end));
        Ok(**port.attachment.get_or_insert_with(add))
    }

    /// The link for one stack, to borrow for a poll.
    pub fn port(&mut self, attachment: Attachment) -> PortLink<'_> {
        PortLink::new(self, attachment)
    }

    /// An attachment that has packets waiting, and has got one since this last gave it.
    pub fn next_ready(&mut self) -> Option<Attachment> {
        self.inboxes.next_ready()
    }

    /// Says whether a subnet manager runs at the attachment. A change raises trap 144. Gives `false`,
    /// and does nothing, if the attachment is another fabric's.
    pub fn set_is_sm(&mut self, attachment: Attachment, is_sm: bool) -> bool {
        let Some(port) = self.inboxes.port(attachment) else {
            return false;
        };
        self.with_agent(port, |agent, node| {
            agent.set_capabilities(node, Capabilities::IS_SM, is_sm)
        });
        self.schedule_traps(port);
        true
    }

    pub(crate) fn routing(&self, attachment: Attachment) -> Routing {
        let port = self.inboxes.port(attachment);
        port.map_or(Routing::Link, |id| Routing::Stack(self.hardware[id].role))
    }

    /// Tells the fabric the time, sends the traps that are due, and serves SMPs that have waited.
    #[inline]
    pub fn poll(&mut self, now: Now) {
        if now.has_reached(self.now.instant()) {
            self.now = now;
        }
        if self.deadline().is_some_and(|due| now.has_reached(due)) {
            self.flap(now);
            self.serve_backlog(now);
            self.send_traps(now);
            self.run_manager();
        }
    }

    /// When [`poll`](Self::poll) next has work. Sending a packet may bring this forward.
    ///
    /// It does not cover packets that wait for a stack. Sleep only if
    /// [`next_ready`](Self::next_ready) gives none.
    #[inline]
    pub fn deadline(&self) -> Option<Instant> {
        let manager = self
            .resident
            .as_ref()
            .and_then(|resident| resident.deadline(self));
        earliest(
            earliest(self.backlog.deadline(), self.flaps.deadline()),
            earliest(self.traps.first().map(|&(due, _)| due), manager),
        )
    }

    /// The packets lost so far.
    pub fn drops(&self) -> &Drops {
        &self.drops
    }

    fn serve_backlog(&mut self, now: Now) {
        self.backlog.start_timers(now);
        for _ in 0..POLL_BUDGET {
            let Some((at, mut packet)) = self.backlog.pop_due(now) else {
                break;
            };
            self.resume(at, &mut packet);
        }
    }

    fn send_traps(&mut self, now: Now) {
        for _ in 0..POLL_BUDGET {
            let Some(&(_, port)) = self.traps.first().filter(|(due, _)| now.has_reached(*due))
            else {
                break;
            };
            self.traps.pop_first();
            while let Some(mut trap) =
                self.with_agent(port, |agent, node| agent.next_trap(node, now))
            {
                self.launch(port, &mut trap);
            }
            self.schedule_traps(port);
        }
    }

    pub(crate) fn schedule_traps(&mut self, port: PortId) {
        let port = &self.hardware[port];
        let due = self
            .agents
            .get(port.agent as usize)
            .and_then(PortAgent::deadline);
        self.traps.extend(due.map(|due| (due, port.end_port)));
    }

    /// Runs `act` on the agent that speaks for `port`.
    #[inline]
    pub(crate) fn with_agent<T>(
        &mut self,
        port: PortId,
        act: impl FnOnce(&mut PortAgent, &mut NodeView<'_>) -> T,
    ) -> T {
        let hardware = &mut self.hardware;
        let (agent, end_port) = (hardware[port].agent, hardware[port].end_port);
        if self.agents.len() <= agent as usize {
            self.agents
                .resize(hardware.agent_count as usize, PortAgent::new());
        }
        act(
            &mut self.agents[agent as usize],
            &mut NodeView {
                hardware,
                end_port,
                spare: None,
            },
        )
    }

    pub(crate) fn find(&mut self, end: End) -> Result<PortId, FabricError> {
        if end.node.as_usize() >= self.hardware.nodes.len() {
            return Err(FabricError::NoSuchNode(end.node));
        }
        self.hardware
            .find_or_make(end)
            .ok_or_else(|| FabricError::NoSuchPort {
                node: self.name_of(end.node),
                port: end.port,
            })
    }

    pub(crate) fn node_mut(&mut self, node: NodeIndex) -> Result<&mut Node, FabricError> {
        let found = self.hardware.nodes.get_mut(node.as_usize());
        found.ok_or(FabricError::NoSuchNode(node))
    }

    pub(crate) fn name_of(&self, node: NodeIndex) -> String {
        self.hardware.topology[node].description.clone()
    }
}

impl fmt::Debug for Fabric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fabric")
            .field("nodes", &self.hardware.nodes.len())
            .field("drops", &self.drops.iter().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
