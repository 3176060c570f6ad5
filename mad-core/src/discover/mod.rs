//! Sweeps a fabric by directed route.
//!
//! A [`Discovery`] is a [`Service`]. It sends each probe once and every request
//! ends, so a sweep always finishes. What it could not learn is listed, with its route, by
//! [`Subnet::unreachable`]. The result does not depend on the order in which replies come.
//!
//! ```
//! use mad_core::discover::{Discovery, NodeSlot, PortSlot};
//! use mad_core::{AgentConfig, Interface, Resources};
//! # let (os, link) = (mad_os_virtual::VirtualOs::default(), mad_link_sim::SimLink::built_in());
//!
//! let mut resources = Resources::<8>::new();
//! let mut ib = Interface::new(os, link, &mut resources);
//! let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64]);
//! let mut sweep = Discovery::new(ib.register(AgentConfig::client())?, &mut nodes, &mut ports);
//! ib.run(&mut sweep);
//! assert_eq!((sweep.node_count(), sweep.links().count()), (8, 7));
//! assert_eq!(sweep.unreachable().count(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cables;
mod index;
mod learn;
mod probe;
mod problem;
mod queue;
mod subnet;
mod view;

use core::ops::Deref;
use core::time::Duration;

use mad_osal::{Instant, Now, Osal};

pub(crate) use self::index::Branches;
#[cfg(feature = "perf")]
pub(crate) use self::index::Side;
pub(crate) use self::learn::Answer;
use self::probe::{Probe, Step};
pub use self::problem::{Problem, Unreachable};
use self::queue::WorkQueue;
pub(crate) use self::subnet::{NodeId, PortId};
pub use self::subnet::{NodeSlot, PortSlot, Subnet};
pub use self::view::{Node, Port};
use crate::link::Link;
use crate::list::List;
use crate::stack::SlotWait;
use crate::wire::{Address, AttributeId, DirectedPath, Method, Smp};
use crate::{
    AgentId, Driver, Ended, Event, Origin, ReplyError, Request, Retries, SendError, Service, Stack,
};

/// The most ports or nodes that one turn of the service settles, and the most probes that it sends.
const TURN: usize = 256;

/// A sweep, which dereferences to the [`Subnet`] that it has found so far.
///
/// It keeps [`Config::window`] full, and no more, so that another agent's SMP waits for one reply at
/// most. If other agents are registered, it leaves as many send slots free as it holds.
///
/// [`Config::window`]: crate::Config::window
#[derive(Debug)]
pub struct Discovery<'a> {
    agent: AgentId,
    timeout: Duration,
    retries: Retries,
    m_key: u64,
    asks_managers: bool,
    subnet: Subnet<'a>,
    /// The number of this sweep, from 1.
    sweep: u32,
    /// What its probes carry, once the first has been dealt with.
    tag: Option<u32>,
    queue: WorkQueue,
    outstanding: u32,
    slot_wait: SlotWait,
    last_found: Option<NodeId>,
    last_settled: Option<PortId>,
    /// How many node slots have been cleared of what this sweep did not find.
    pruned: u32,
    /// The probes that got no reply, and the way to the first of their nodes that may have another.
    silences: u32,
    doubtful: Option<PortId>,
    /// Nodes are reached out of these ports only if there is no other way. The newest is first.
    avoided: [Option<PortId>; 4],
    /// Those of them whose answers wait until all other ways have been tried.
    deferred: [Option<PortId>; 4],
}

impl<'a> Discovery<'a> {
    /// Prepares a sweep. Nodes that do not fit in the storage are reported as [`Problem::NoRoom`].
    /// Two sweeps cannot run on one agent at the same time.
    pub fn new(agent: AgentId, nodes: &'a mut [NodeSlot], ports: &'a mut [PortSlot]) -> Self {
        Self::of(
            agent,
            Subnet::new(List::in_slice(nodes), List::in_slice(ports)),
        )
    }

    /// The same, in memory that grows with the subnet, up to 131,072 nodes.
    #[cfg(feature = "alloc")]
    pub fn on_heap(agent: AgentId) -> Self {
        Self::of(agent, Subnet::on_heap())
    }

    pub(crate) fn of(agent: AgentId, subnet: Subnet<'a>) -> Self {
        Self {
            agent,
            timeout: Request::DEFAULT_TIMEOUT,
            retries: Request::DEFAULT_RETRIES,
            m_key: 0,
            asks_managers: false,
            subnet,
            sweep: 1,
            tag: None,
            queue: WorkQueue::default(),
            outstanding: 0,
            slot_wait: SlotWait::NONE,
            last_found: None,
            last_settled: None,
            pruned: 0,
            silences: 0,
            doubtful: None,
            avoided: [None; _],
            deferred: [None; _],
        }
    }

    /// Sets the timeout of each request.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the retries of each request.
    #[must_use]
    pub fn retries(mut self, retries: Retries) -> Self {
        self.retries = retries;
        self
    }

    /// Shows each node this management key. A protected node ignores a request without its key.
    #[must_use]
    pub fn m_key(mut self, key: u64) -> Self {
        self.m_key = key;
        self
    }

    /// Also asks each port that has a subnet manager for its [state](Port::manager_state).
    #[must_use]
    pub fn asking_managers(mut self) -> Self {
        self.asks_managers = true;
        self
    }

    /// Begins another sweep, which brings the subnet up to date and keeps it readable meanwhile. A
    /// node that has gone keeps its slots, in case it comes back.
    pub fn restart(&mut self) {
        self.sweep = self.sweep.wrapping_add(1).max(1);
        (self.tag, self.queue) = (None, WorkQueue::default());
        (self.outstanding, self.pruned) = (0, 0);
        (self.silences, self.doubtful) = (0, None);
        (self.last_found, self.last_settled, self.deferred) = (None, None, [None; _]);
        self.subnet.is_full = false;
    }

    /// Forgets the subnet, which frees the slots of nodes that have gone, and begins another sweep.
    pub fn clear(&mut self) {
        self.subnet.clear();
        self.avoided = [None; _];
        self.restart();
    }

    /// Whether every probe has been sent, and has ended.
    pub fn is_finished(&self) -> bool {
        self.has_probed_all()
            && self.deferred == [None; _]
            && self.pruned == self.subnet.used_nodes()
    }

    /// Sends what it can, and blocks for one event. An event for another agent is given back.
    pub fn step(
        &mut self,
        stack: &mut Stack<'_>,
        driver: &mut Driver<impl Osal, impl Link>,
    ) -> Result<Option<Event>, SendError> {
        self.advance(stack)?;
        if self.is_finished() {
            return Ok(None);
        }
        let event = driver.next_event(stack);
        Ok((!self.handle(&event)).then_some(event))
    }

    /// Sends as many requests as it should have outstanding. Call it at the start, and after events.
    ///
    /// It fails if the agent is gone, or if the stack has no send slot that will ever be free.
    pub fn advance(&mut self, stack: &mut Stack<'_>) -> Result<(), SendError> {
        while self.take_turn(stack)? {}
        Ok(())
    }

    /// Takes in an event, and says whether it was for this sweep.
    pub fn handle(&mut self, event: &Event) -> bool {
        let is_ours = self.take_in(event);
        while self.settle_next().is_some() {}
        is_ours
    }

    fn has_probed_all(&self) -> bool {
        self.outstanding == 0
            && self.tag.is_some()
            && self.queue.peek(&self.subnet).is_none()
            && self.next_to_settle().is_none()
    }

    fn take_in(&mut self, event: &Event) -> bool {
        let (Event::Ended(ended), true) = (event, self.awaits(event.origin())) else {
            return false;
        };
        let probe = Probe::from_context(ended.context);
        if let Some(probe) = probe.filter(|probe| Some(probe.tag) == self.tag) {
            self.outstanding = self.outstanding.saturating_sub(1);
            self.learn(probe, answer(probe.step.attribute(), ended));
        }
        true
    }

    /// Does a bounded amount of work, and says whether there is more to do at once.
    fn take_turn(&mut self, stack: &mut Stack<'_>) -> Result<bool, SendError> {
        for _ in 0..TURN {
            let has_settled = self.settle_next().is_some();
            if !self.send_next(stack)? && !has_settled {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn next_probe(&self, stack: &Stack<'_>) -> Option<Probe> {
        let Some(tag) = self.tag else {
            // No earlier sweep began at this count, since each has sent something.
            let tag = stack.counters().requests as u32 & Probe::TAG_MASK;
            let (step, port) = (Step::Local, PortId::at(0));
            return Some(Probe { tag, step, port });
        };
        let (port, step) = self.queue.peek(&self.subnet)?;
        Some(Probe { tag, step, port })
    }

    fn pop(&mut self, probe: Probe) {
        if self.tag.replace(probe.tag).is_some() {
            self.queue.pop(&self.subnet);
        }
    }

    /// Says whether there was a probe that could be dealt with now.
    fn send_next(&mut self, stack: &mut Stack<'_>) -> Result<bool, SendError> {
        let Some(probe) = self.next_probe(stack) else {
            return Ok(false);
        };
        if !stack.invites_smp(self.agent)?
            && (self.outstanding > 0 || self.slot_wait.goes_on(stack))
        {
            return Ok(false);
        }
        self.slot_wait = SlotWait::NONE;
        let unsent = match self.address(probe) {
            Ok((route, modifier)) => self.ask(stack, probe, &route, modifier).map(|()| None)?,
            Err(problem) => Some(problem),
        };
        self.pop(probe);
        if let Some(problem) = unsent {
            self.learn(probe, Err(problem));
        }
        Ok(true)
    }

    /// The route and the modifier.
    fn address(&self, Probe { step, port: id, .. }: Probe) -> Result<(DirectedPath, u32), Problem> {
        if step == Step::Local {
            return Ok((DirectedPath::LOCAL, 0));
        }
        let port = self.subnet.port_slot(id).ok_or(Problem::Malformed)?;
        let node = self.subnet.node_slot(port.node).ok_or(Problem::Malformed)?;
        let exit = match step {
            // The node may have failed since this was queued.
            Step::Speed if !learn::is_needed(step, node, port) => return Err(Problem::Malformed),
            Step::Beyond => Some(id),
            Step::Sibling => node.parent,
            _ => self.subnet.way_to(port),
        };
        let route = self.subnet.route_through(exit).ok_or(Problem::TooFar)?;
        let number = if step.names_port() { port.number.0 } else { 0 };
        Ok((route, number.into()))
    }

    fn ask(
        &mut self,
        stack: &mut Stack<'_>,
        probe: Probe,
        route: &DirectedPath,
        modifier: u32,
    ) -> Result<(), SendError> {
        let mut smp = Smp::directed(Method::GET, probe.step.attribute(), modifier, route);
        smp.set_m_key(self.m_key);
        let mad = smp.into_inner();
        let request = Request::new(Address::DIRECTED, &mad)
            .timeout(self.timeout)
            .retries(self.retries)
            .context(probe.to_context());
        stack.send(self.agent, request)?;
        self.outstanding += 1;
        Ok(())
    }
}

/// What a manager needs, to keep the model as it has made the subnet.
#[cfg(feature = "sm")]
impl Discovery<'_> {
    pub(crate) fn is_full(&self) -> bool {
        self.subnet.is_full
    }

    pub(crate) fn silences(&self) -> u32 {
        self.silences
    }

    /// A cable that loses packets makes all behind it seem silent, so later sweeps go round the
    /// likeliest. Says whether there was one.
    pub(crate) fn avoid_doubtful_cable(&mut self) -> bool {
        let [a, b, c, _] = self.avoided;
        if self.doubtful.is_some() {
            self.avoided = [self.doubtful, a, b, c];
        }
        self.doubtful.is_some()
    }

    pub(crate) fn has_local_problem(&self) -> bool {
        self.subnet.local_problem.is_some()
    }

    pub(crate) fn port_info_mut(&mut self, id: PortId) -> Option<&mut crate::attr::PortInfo> {
        self.subnet.port_mut(id)?.info.as_mut()
    }

    pub(crate) fn set_manager_state(&mut self, id: PortId, state: Option<crate::attr::SmState>) {
        if let Some(port) = self.subnet.port_mut(id) {
            port.manager = state;
        }
    }

    /// That of the switch which has this port.
    pub(crate) fn switch_info_mut(&mut self, id: PortId) -> Option<&mut crate::attr::SwitchInfo> {
        let node = self.subnet.port_slot(id)?.node;
        self.subnet.node_mut(node)?.switch_info.value.as_mut()
    }
}

impl<'a> Deref for Discovery<'a> {
    type Target = Subnet<'a>;

    fn deref(&self) -> &Subnet<'a> {
        &self.subnet
    }
}

impl Service for Discovery<'_> {
    fn awaits(&self, origin: Origin) -> bool {
        let is_probe = origin
            .send
            .is_some_and(|(_, context)| Probe::from_context(context).is_some());
        origin.agent == self.agent && is_probe
    }

    fn handle_event(&mut self, _: &mut Stack<'_>, event: Event) {
        self.take_in(&event);
    }

    fn work(&mut self, stack: &mut Stack<'_>, _: Now) -> Option<Instant> {
        // Between two runs, `next_event` may have given its outcomes to someone else.
        if self.outstanding > 0 && !stack.owes_outcomes_to(self.agent) {
            self.restart();
        }
        let has_more = self.take_turn(stack).unwrap_or_else(|error| {
            if let Some(probe) = self.next_probe(stack) {
                self.pop(probe);
                self.learn(probe, Err(Problem::NotSent(error)));
            }
            true
        });
        has_more.then_some(Instant::ZERO)
    }

    fn is_finished(&self) -> bool {
        self.is_finished()
    }
}

pub(crate) fn answer(attribute: AttributeId, ended: &Ended) -> Answer {
    ended.smp_data(attribute).map_err(|error| match error {
        ReplyError::NoReply(outcome) => Problem::NoReply(outcome),
        ReplyError::Refused(status) => Problem::Refused(status),
        ReplyError::OtherAttribute => Problem::Malformed,
    })
}
