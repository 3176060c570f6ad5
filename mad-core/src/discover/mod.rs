//! Sweeps a fabric by directed route.
//!
//! A [`Discovery`] is a [`Service`]. It sends each probe once and every request
//! ends, so a sweep always finishes. What it could not learn is listed, with its route, by
//! [`Discovery::unreachable`].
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

mod learn;
mod probe;
mod problem;
mod queue;
mod records;
mod view;

use core::time::Duration;

use mad_osal::{Instant, Now, Osal};

use self::learn::Answer;
use self::probe::Probe;
pub use self::problem::{Problem, Unreachable};
use self::queue::WorkQueue;
use self::records::Graph;
pub use self::records::{NodeSlot, PortSlot};
pub use self::view::{Node, Port};
use crate::link::Link;
use crate::wire::{Address, DirectedPath, Method, Smp};
use crate::{
    AgentId, Driver, Ended, Event, Origin, ReplyError, Request, Retries, SendError, Service, Stack,
};

/// One sweep, and what it has found so far.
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
    graph: Graph<'a>,
    queue: WorkQueue,
    outstanding: u32,
    local_problem: Option<Problem>,
}

impl<'a> Discovery<'a> {
    /// Prepares a sweep. It needs `agent` to itself. Nodes that do not fit in the storage are
    /// reported as [`Problem::NoRoom`].
    pub fn new(agent: AgentId, nodes: &'a mut [NodeSlot], ports: &'a mut [PortSlot]) -> Self {
        Self {
            agent,
            timeout: Request::DEFAULT_TIMEOUT,
            retries: Request::DEFAULT_RETRIES,
            graph: Graph::new(nodes, ports),
            queue: WorkQueue::default(),
            outstanding: 0,
            local_problem: None,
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

    /// Whether every probe has been sent, and has ended.
    pub fn is_finished(&self) -> bool {
        self.outstanding == 0 && self.queue.peek(&self.graph).is_none()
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
        while let Some(probe) = self.queue.peek(&self.graph) {
            if !stack.invites_smp(self.agent)? && stack.will_free_a_slot() {
                break;
            }
            match self.route_for(probe) {
                Ok(Some(route)) => self.ask(stack, probe, &route)?,
                Ok(None) => {}
                Err(problem) => self.learn(probe, Err(problem)),
            }
            self.queue.pop(&mut self.graph, probe);
        }
        Ok(())
    }

    /// Takes in an event, and says whether it was for this sweep.
    pub fn handle(&mut self, event: &Event) -> bool {
        match event {
            Event::Ended(ended) if ended.agent == self.agent && self.outstanding > 0 => {
                let Some(probe) = Probe::from_context(ended.context) else {
                    return false;
                };
                self.outstanding -= 1;
                self.learn(probe, answer(probe, ended));
                true
            }
            _ => false,
        }
    }

    /// Where to ask, or `None` if the answer has come another way.
    fn route_for(&self, probe: Probe) -> Result<Option<DirectedPath>, Problem> {
        let exit = match probe {
            Probe::LocalNode => None,
            Probe::Beyond(end) if self.graph.port(end).is_some_and(|p| p.peer.is_some()) => {
                return Ok(None);
            }
            Probe::Beyond(end) => Some(end),
            Probe::Port(end) => self.graph.way_to_port(end),
            Probe::Description(node) | Probe::Switch(node) => self.graph.way_to_node(node),
        };
        self.graph
            .route_through(exit)
            .map(Some)
            .ok_or(Problem::TooFar)
    }

    fn ask(
        &mut self,
        stack: &mut Stack<'_>,
        probe: Probe,
        route: &DirectedPath,
    ) -> Result<(), SendError> {
        let smp = Smp::directed(Method::GET, probe.attribute(), probe.modifier(), route);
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

impl Service for Discovery<'_> {
    fn owns(&self, origin: Origin) -> bool {
        let is_probe = origin
            .send
            .is_some_and(|(_, context)| Probe::from_context(context).is_some());
        origin.agent == self.agent && self.outstanding > 0 && is_probe
    }

    fn handle_event(&mut self, _: &mut Stack<'_>, event: Event) {
        self.handle(&event);
    }

    fn work(&mut self, stack: &mut Stack<'_>, _: Now) -> Option<Instant> {
        let error = self.advance(stack).err()?;
        let probe = self.queue.peek(&self.graph)?;
        self.learn(probe, Err(Problem::NotSent(error)));
        self.queue.pop(&mut self.graph, probe);
        Some(Instant::ZERO)
    }

    fn is_finished(&self) -> bool {
        self.is_finished()
    }
}

fn answer(probe: Probe, ended: &Ended) -> Answer {
    ended
        .smp_data(probe.attribute())
        .map_err(|error| match error {
            ReplyError::NoReply(outcome) => Problem::NoReply(outcome),
            ReplyError::Refused(status) => Problem::Refused(status),
            ReplyError::OtherAttribute => Problem::Malformed,
        })
}
