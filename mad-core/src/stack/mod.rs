//! The MAD layer of one port, as a state machine.

mod agent;
mod claim;
mod config;
mod counters;
mod detached;
mod event;
mod finish;
mod index;
mod outstanding;
mod pool;
mod receive;
mod request;
#[cfg(feature = "rmpp")]
pub mod rmpp;
mod slot;
mod submit;
mod table;
mod timers;
mod transmit;
mod wheel;
#[cfg(test)]
mod wheel_tests;

use mad_osal::{Instant, Now, earliest};

use self::agent::Agents;
pub use self::agent::{AgentConfig, AgentId, AgentSlot, RegisterError, Responder, UnknownAgent};
pub use self::claim::{Claim, MethodMask};
pub use self::config::{Config, StorageError};
pub use self::counters::{Counters, DropReason, Drops};
pub(crate) use self::detached::Detached;
pub use self::event::{DataError, Ended, Event, Failure, Incoming, Message, Outcome, ReplyError};
pub use self::outstanding::{Outstanding, Phase};
use self::pool::Pool;
pub use self::request::{Request, RequestId, Retries, SendError, UnknownRequest};
pub use self::slot::Slot;
use self::slot::State;
use self::table::Table;
use self::transmit::Backpressure;
use crate::link::Link;
use crate::wire::Packet;

/// The MAD layer of one port: agents, requests, timeouts, retries and directed routes.
///
/// It reads no clock and never blocks. Its caller, usually a [`Driver`](crate::Driver), repeats:
///
/// 1. [`poll`](Self::poll), to move packets and run timers;
/// 2. [`next_event`](Self::next_event), handling each event in turn, until there are none;
/// 3. sleep until [`deadline`](Self::deadline), the link's own deadline, or the link's wake-up.
///
/// Other methods may be called at any point before step 3. A loop of your own gets its `now`, and
/// the length of its sleep, from a [`Timebase`](mad_osal::Timebase).
#[derive(Debug)]
pub struct Stack<'a> {
    config: Config,
    pool: Pool<'a>,
    agents: Agents<'a>,
    counters: Counters,
    last_tid: u32,
    /// The count has wrapped, or a caller has chosen a TID, so a new one may be in use.
    tids_may_clash: bool,
    in_window: u16,
    backpressure: Option<Backpressure>,
    /// The last poll stopped receiving because its budget ran out.
    more_to_receive: bool,
    #[cfg(feature = "rmpp")]
    rmpp: rmpp::Resources<'a>,
}

/// What a poll works with.
struct Port<'p> {
    now: Now,
    link: &'p mut dyn Link,
}

impl<'a> Stack<'a> {
    /// Makes a stack in the caller's storage, which it wipes.
    ///
    /// A send holds a slot from when it is accepted until its outcome is taken, and so does an
    /// unsolicited MAD until it is taken. [`Config::receive_queue`] divides the slots between them.
    pub fn new(
        config: Config,
        slots: &'a mut [Slot],
        agents: &'a mut [AgentSlot],
    ) -> Result<Self, StorageError> {
        u16::try_from(agents.len()).map_err(|_| StorageError::AgentCount)?;
        let table = Table::new(slots).ok_or(StorageError::SlotCount)?;
        let quarter = table.len().div_ceil(4).min(table.len() - 1);
        let receive_room = config.receive_queue.unwrap_or(quarter);
        let send_room =
            (table.len().checked_sub(receive_room)).ok_or(StorageError::ReceiveQueue)?;
        Ok(Self {
            config,
            pool: Pool::new(table, send_room, receive_room),
            agents: Agents::new(agents),
            counters: Counters::default(),
            last_tid: 0,
            tids_may_clash: false,
            in_window: 0,
            backpressure: None,
            more_to_receive: false,
            #[cfg(feature = "rmpp")]
            rmpp: rmpp::Resources::default(),
        })
    }

    /// Does a bounded amount of work: starts timers, transmits, receives and expires.
    ///
    /// Read `now` afresh for each call. A timer starts at the poll after the one that transmitted
    /// its packet, so no delay within a poll can make a timeout early.
    pub fn poll(&mut self, now: Now, link: &mut dyn Link) {
        let port = &mut Port { now, link };
        let mut scratch = Packet::EMPTY;
        if self.backpressure.is_some() && self.pool.first(State::Ready).is_none() {
            // What the link refused has ended, and new packets are owed their own patience.
            self.backpressure = None;
        }
        self.start_timers(now);
        self.admit(port);
        self.transmit(port, &mut scratch);
        // A reply that is already here beats its timeout.
        self.receive(port, &mut scratch);
        self.expire(port, &mut scratch);
    }

    /// When to poll next, if no packet arrives first. It is in the past if work is waiting.
    pub fn deadline(&self) -> Option<Instant> {
        let holds = |state| self.pool.first(state).is_some();
        let has_new = holds(State::Accepted) || holds(State::Handed) || holds(State::Starting);
        if self.more_to_receive || has_new {
            return Some(Instant::ZERO);
        }
        let transmit = match self.backpressure {
            Some(busy) => Some(busy.retry_at),
            None => holds(State::Ready).then_some(Instant::ZERO),
        };
        earliest(transmit, self.pool.wheel.deadline(&self.pool.table))
    }

    /// Totals since the stack was made.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// One turn for each step that a stage of a poll may take.
    fn budget(&self) -> core::ops::Range<u16> {
        0..self.config.poll_budget.get()
    }
}
