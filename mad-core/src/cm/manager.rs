//! The manager itself: its listeners, its timewait timers and what it knows.

use mad_osal::{Countdown, Instant, Now};

use super::connection::{Connection, Outbox};
use super::message::CLASS_VERSION;
use super::table::Table;
use super::{
    Change, CmError, Config, ConnectionId, ConnectionSlot, Drops, Event, ServiceId, State,
};
use crate::connection::Parameters;
use crate::wire::{Class, Method};
use crate::{AgentConfig, AgentId, Claim, MethodMask, RegisterError, Stack};

/// A port's connection manager.
///
/// [`with_handler`](Self::with_handler) makes it a service. A loop of your own gives each of the stack's
/// events to [`handle`](Self::handle), and calls [`poll`](Self::poll) by [`deadline`](Self::deadline).
/// Every call must be given the stack that it was made with.
///
/// A connection is found by its id at once. A new connection, `poll` and `deadline` look at
/// every slot.
#[derive(Debug)]
pub struct Cm<'a> {
    pub(super) agent: AgentId,
    pub(super) config: Config,
    pub(super) table: Table<'a>,
    pub(super) drops: Drops,
}

impl<'a> Cm<'a> {
    /// Registers with `stack`. It wipes `slots`, and makes connections in the first 65,536.
    pub fn new(
        stack: &mut Stack<'_>,
        config: Config,
        slots: &'a mut [ConnectionSlot],
    ) -> Result<Self, RegisterError> {
        let claim = Claim::new(
            Class::CONNECTION,
            CLASS_VERSION,
            MethodMask::of(&[Method::SEND]),
        );
        Ok(Self {
            agent: stack.register(AgentConfig::server(claim))?,
            config,
            table: Table::new(slots, config.seed),
            drops: Drops::default(),
        })
    }

    /// Its agent in the stack.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// Has requests for `service` reported, where they would be rejected. This takes a slot.
    pub fn listen(&mut self, service: ServiceId) -> Result<(), CmError> {
        self.table.listen(service)
    }

    /// Undoes [`listen`](Self::listen). The service's connections go on.
    pub fn stop_listening(&mut self, service: ServiceId) {
        self.table.stop_listening(service);
    }

    /// Where a connection is, unless it has closed.
    pub fn state(&self, id: ConnectionId) -> Option<State> {
        Some(self.table.get(id)?.state)
    }

    /// The settings for a connection's queue pair, from when it is accepted until it closes.
    pub fn parameters(&self, id: ConnectionId) -> Option<Parameters> {
        let connection = self.table.get(id)?;
        connection.negotiated.then_some(connection.parameters)
    }

    /// Every connection that has not closed.
    pub fn connections(&self) -> impl Iterator<Item = (ConnectionId, State)> {
        self.table.iter().map(|found| (found.id, found.state))
    }

    /// The messages that it has dropped.
    pub fn drops(&self) -> &Drops {
        &self.drops
    }

    /// Runs the timewait timers, and closes at most one connection.
    pub fn poll(&mut self, now: Now) -> Option<Event<'static>> {
        let id = self
            .table
            .iter_mut()
            .find_map(|found| found.is_over(now).then_some(found.id))?;
        self.table.remove(id);
        Some(Event {
            id,
            change: Change::Closed,
            private_data: &[],
        })
    }

    /// When to poll next. [`Instant::ZERO`] means at once.
    pub fn deadline(&self) -> Option<Instant> {
        let ended = self.table.iter().filter(|found| found.has_ended());
        let deadline =
            |found: &Connection| found.timewait.map_or(Some(Instant::ZERO), |t| t.deadline());
        ended.filter_map(deadline).min()
    }

    pub(super) fn outbox<'s, 't>(&self, stack: &'s mut Stack<'t>) -> Outbox<'s, 't> {
        let agent = self.agent;
        Outbox { stack, agent }
    }
}

impl Connection {
    fn is_over(&mut self, now: Now) -> bool {
        if self.state != State::Timewait {
            return self.state == State::Closing;
        }
        let timewait = Countdown::after(now, self.round_trip());
        self.timewait.get_or_insert(timewait).has_expired(now)
    }
}
