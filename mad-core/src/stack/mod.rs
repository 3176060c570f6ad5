//! The MAD layer of one port, as a state machine.
//!
//! On a 64-bit host, the path of a request that is answered at once is inlined and the rest is kept
//! out of its way. Elsewhere flash is dearer than cycles, so that is left to the compiler.

mod agent;
mod agents;
mod claim;
mod config;
mod counters;
mod detached;
mod dispatch;
mod event;
mod finish;
#[cfg(feature = "large-tables")]
mod large;
mod local;
mod managed;
mod matching;
mod outstanding;
mod pool;
mod receive;
mod request;
#[cfg(feature = "rmpp")]
pub mod rmpp;
mod share;
mod slot;
#[cfg(not(feature = "large-tables"))]
mod small;
mod storage;
mod submit;
mod table;
mod tid;
mod timers;
mod transmit;
#[cfg(not(feature = "rmpp"))]
mod without_rmpp;

use mad_osal::{Instant, Now, earliest};

pub use self::agent::{AgentConfig, AgentId, RegisterError, Responder, UnknownAgent};
pub use self::agents::AgentSlot;
use self::agents::Agents;
pub use self::claim::{Claim, MethodMask};
pub use self::config::{Config, StorageError};
pub use self::counters::{Counters, DropReason, Drops};
pub(crate) use self::detached::Detached;
pub use self::dispatch::Origin;
pub(crate) use self::dispatch::SlotWait;
pub use self::event::{DataError, Ended, Event, Failure, Incoming, Message, Outcome, ReplyError};
#[cfg(feature = "large-tables")]
use self::large as lookup;
pub use self::outstanding::{Outstanding, Phase};
use self::pool::Pool;
use self::receive::Backlog;
pub use self::request::{Request, RequestId, Retries, SendError, UnknownRequest};
pub(crate) use self::rmpp::Held;
pub use self::slot::Slot;
use self::slot::State;
#[cfg(not(feature = "large-tables"))]
use self::small as lookup;
pub use self::storage::{Resources, Storage};
use self::table::Table;
use self::tid::{StackTag, Tids};
use self::transmit::Backpressure;
#[cfg(not(feature = "rmpp"))]
use self::without_rmpp as rmpp;
use crate::link::{Link, Routing};
use crate::route::Role;
use crate::wire::{Mad, Packet};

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
    tids: Tids,
    in_window: u16,
    /// For QP0 and for QP1.
    backpressure: [Backpressure; 2],
    backlog: Backlog,
    rmpp: rmpp::Resources<'a>,
}

/// What a poll works with.
struct Port<'p> {
    now: Now,
    /// The stack's role, if it is the one to follow directed routes.
    role: Option<Role>,
    has_qp0: bool,
    link: &'p mut dyn Link,
}

impl<'p> Port<'p> {
    #[inline]
    fn new(now: Now, link: &'p mut dyn Link) -> Self {
        let (role, has_qp0) = match link.routing() {
            Routing::Stack(role) => (Some(role), true),
            Routing::Link => (None, true),
            Routing::NoSubnetManagement => (None, false),
        };
        Self {
            now,
            role,
            has_qp0,
            link,
        }
    }

    #[inline]
    fn carries(&self, mad: &Mad) -> bool {
        self.has_qp0 || !mad.class().is_subnet_management()
    }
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
        if !matches!(u16::try_from(slots.len()), Ok(1..)) {
            return Err(StorageError::SlotCount);
        }
        let (slots, agents, rmpp) = (slots.into(), agents.into(), rmpp::Resources::default());
        Self::with_storage(
            config,
            Storage {
                slots,
                agents,
                rmpp,
            },
        )
    }

    /// Like [`new`](Self::new), with all the memory in one piece.
    #[inline]
    pub fn with_storage(
        config: Config,
        storage: impl Into<Storage<'a>>,
    ) -> Result<Self, StorageError> {
        let storage = storage.into();
        if config
            .receive_queue
            .is_some_and(|queue| usize::from(queue) > storage.slots.len())
        {
            return Err(StorageError::ReceiveQueue);
        }
        Ok(Self::build(config, storage))
    }

    pub(crate) fn in_storage(storage: Storage<'a>) -> Self {
        Self::build(Config::new(), storage)
    }

    #[inline]
    fn build(
        config: Config,
        Storage {
            slots,
            agents,
            rmpp,
        }: Storage<'a>,
    ) -> Self {
        let table = Table::new(slots);
        let quarter = table.len().div_ceil(4).min(table.len().saturating_sub(1));
        let receive_slots = config.receive_queue.unwrap_or(quarter);
        let send_slots = table.len().saturating_sub(receive_slots);
        let tag = StackTag::next();
        Self {
            config,
            // A link may still hold the tokens of the stack that had it before.
            pool: Pool::new(table, u32::from(tag.0) << 16),
            agents: Agents::new(agents, tag, config.seed, (send_slots, receive_slots)),
            counters: Counters::default(),
            tids: Tids::new(config.seed),
            in_window: 0,
            backpressure: [Backpressure::NONE; 2],
            backlog: Backlog::NONE,
            rmpp,
        }
    }

    /// Does a bounded amount of work: starts timers, transmits, receives and expires.
    ///
    /// Read `now` afresh for each call. A timer starts at the poll after the one that transmitted
    /// its packet, so no delay within a poll can make a timeout early.
    // Its frame holds a packet, and must not stay on the stack while its caller reads the clock.
    #[inline(never)]
    pub fn poll(&mut self, now: Now, link: &mut dyn Link) {
        let port = &mut Port::new(now, link);
        let mut scratch = Packet::EMPTY;
        self.start_timers(now);
        self.transmit(port, &mut scratch);
        if self.pool.holds(State::ForLocal) {
            self.loop_back(port, &mut scratch);
        }
        self.receive(port, &mut scratch);
        self.expire(port, &mut scratch);
    }

    /// When to poll next, if no packet arrives first. It is in the past if work is waiting.
    #[inline]
    pub fn deadline(&self) -> Option<Instant> {
        let holds = |state| self.pool.holds(state);
        if holds(State::Starting)
            || holds(State::New)
            || holds(State::Handed)
            || holds(State::ForLocal)
            || self.backlog.has_more()
        {
            return Some(Instant::ZERO);
        }
        let mut deadline = self.pool.timers.deadline(&self.pool.table);
        if self.is_congested() {
            deadline = deadline.min(self.transmit_deadline());
        }
        (deadline != Instant::NEVER).then_some(deadline)
    }

    /// When to poll next, for the stack or its link. `now` follows all that the last poll transmitted,
    /// so timers can start from it, which saves a poll.
    #[inline]
    pub(crate) fn deadline_from(&mut self, now: Now, link: &mut impl Link) -> Option<Instant> {
        self.start_timers(now);
        earliest(self.deadline(), link.deadline(now))
    }

    /// Totals since the stack was made.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// One turn for each step that a stage of a poll may take.
    #[inline]
    pub(crate) fn budget(&self) -> core::ops::Range<u16> {
        0..self.config.poll_budget.get()
    }
}
