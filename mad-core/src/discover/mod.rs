//! Sweeps a fabric by directed route.
//!
//! A [`Discovery`] is an ordinary user of a [`Stack`]. It asks each question once and every request
//! ends, so a sweep always finishes. What it could not learn is listed, with its route, by
//! [`Discovery::unreachable`].
//!
//! ```
//! use mad_core::AgentConfig;
//! use mad_core::discover::{Discovery, NodeSlot, PortSlot};
//! # use mad_core::{AgentSlot, Config, Driver, Slot, Stack};
//! # let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
//! # let mut stack = Stack::new(Config::default(), &mut slots, &mut agents)?;
//! # let os = mad_os_virtual::VirtualOs::default();
//! # let mut driver = Driver::new(os, mad_link_sim::SimLink::built_in());
//!
//! let agent = stack.register(AgentConfig::client())?;
//! let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64]);
//! let mut sweep = Discovery::new(agent, &mut nodes, &mut ports);
//! while !sweep.is_finished() {
//!     sweep.step(&mut stack, &mut driver)?;
//! }
//! assert_eq!((sweep.node_count(), sweep.links().count()), (8, 7));
//! assert_eq!(sweep.unreachable().count(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agenda;
mod learn;
mod problem;
mod question;
mod records;
mod view;

use core::time::Duration;

use mad_osal::Osal;

use self::agenda::Agenda;
use self::learn::Answer;
pub use self::problem::{Problem, Unreachable};
use self::question::Question;
use self::records::Graph;
pub use self::records::{NodeSlot, PortSlot};
pub use self::view::{Node, Port};
use crate::link::Link;
use crate::wire::{Address, DirectedPath, Method, Smp};
use crate::{AgentId, Driver, Ended, Event, ReplyError, Request, Retries, SendError, Stack};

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
    agenda: Agenda,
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
            agenda: Agenda::default(),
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

    /// Whether every question has been asked, and has ended.
    pub fn is_finished(&self) -> bool {
        self.outstanding == 0 && self.agenda.peek(&self.graph).is_none()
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
        while let Some(question) = self.agenda.peek(&self.graph) {
            if !stack.invites_smp(self.agent)? && !stack.is_idle() {
                break;
            }
            match self.route_for(question) {
                Ok(Some(route)) => self.ask(stack, question, &route)?,
                Ok(None) => {}
                Err(problem) => self.learn(question, Err(problem)),
            }
            self.agenda.pop(&mut self.graph, question);
        }
        Ok(())
    }

    /// Takes in an event, and says whether it was for this sweep.
    pub fn handle(&mut self, event: &Event) -> bool {
        match event {
            Event::Ended(ended) if ended.agent == self.agent && self.outstanding > 0 => {
                let Some(question) = Question::from_context(ended.context) else {
                    return false;
                };
                self.outstanding -= 1;
                self.learn(question, answer(question, ended));
                true
            }
            _ => false,
        }
    }

    /// Where to ask, or `None` if the answer has come another way.
    fn route_for(&self, question: Question) -> Result<Option<DirectedPath>, Problem> {
        let exit = match question {
            Question::LocalNode => None,
            Question::Beyond(end) if self.graph.port(end).is_some_and(|p| p.peer.is_some()) => {
                return Ok(None);
            }
            Question::Beyond(end) => Some(end),
            Question::Port(end) => self.graph.way_to_port(end),
            Question::Description(node) | Question::Switch(node) => self.graph.way_to_node(node),
        };
        self.graph
            .route_through(exit)
            .map(Some)
            .ok_or(Problem::TooFar)
    }

    fn ask(
        &mut self,
        stack: &mut Stack<'_>,
        question: Question,
        route: &DirectedPath,
    ) -> Result<(), SendError> {
        let smp = Smp::directed(
            Method::GET,
            question.attribute(),
            question.modifier(),
            route,
        );
        let mad = smp.into_inner();
        let request = Request::new(Address::DIRECTED, &mad)
            .timeout(self.timeout)
            .retries(self.retries)
            .context(question.to_context());
        stack.send(self.agent, request)?;
        self.outstanding += 1;
        Ok(())
    }
}

fn answer(question: Question, ended: &Ended) -> Answer {
    ended
        .smp_data(question.attribute())
        .map_err(|error| match error {
            ReplyError::NoReply(outcome) => Problem::NoReply(outcome),
            ReplyError::Refused(status) => Problem::Refused(status),
            ReplyError::OtherAttribute => Problem::Malformed,
        })
}
