//! The record of one send, or of one received MAD.

use mad_osal::{Instant, Nanos};

use super::lookup::{IndexEntry, Timer};
use super::rmpp::Transfer;
use super::table::Links;
use super::{AgentId, Outcome, Retries};
use crate::wire::{Mad, Packet};

/// Where a slot is in its life. A state that the stack works through has a queue of its slots.
///
/// ```text
/// Free -> New -> (Queued) -> (For...) -> (Handed -> OnLink) -> Starting -> Waiting -> Done
///                               ^---------------------- retry ---------------'
/// ```
///
/// A send can go to `Done` from anywhere. An unsolicited MAD goes there straight from `Free`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// Has a packet for QP0.
    ForQp0,
    /// Has a packet for QP1.
    ForQp1,
    /// Has an SMP for this port.
    ForLocal,
    /// Not yet seen by a poll.
    New,
    /// Behind the window.
    Queued,
    /// The link will report its completion. Its patience starts at the next poll.
    Handed,
    /// Its timer starts at the next poll. The time given to this one may predate the transmission.
    Starting,
    /// Holds an event for the caller.
    Done,
    /// Holds an event that no service owns.
    SetAside,
    /// Free, but remembers a finished transfer until the slot is needed.
    Remembering,
    /// The link has not yet reported its completion.
    OnLink,
    /// Its timer runs.
    Waiting,
    Free,
}

impl State {
    /// The states before this one have queues. A slot that waits for something is found by its TID,
    /// token or timer instead.
    pub(super) const QUEUES: usize = Self::OnLink as usize;

    /// The queue for the queue pair that carries `mad`.
    #[inline]
    pub(super) fn for_wire(mad: &Mad) -> Self {
        if mad.class().is_subnet_management() {
            Self::ForQp0
        } else {
            Self::ForQp1
        }
    }

    /// Whether the slot has yet to reach `Done`.
    #[inline]
    pub(super) fn is_live(self) -> bool {
        !matches!(
            self,
            Self::Done | Self::SetAside | Self::Remembering | Self::Free
        )
    }

    #[inline]
    pub(super) fn is_event(self) -> bool {
        matches!(self, Self::Done | Self::SetAside)
    }
}

bitflags::bitflags! {
    /// What a slot is used for, and how. One with neither of the first two holds a packet of the
    /// stack's own that waits for the link.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Flags: u16 {
        /// A caller's send, which ends in an outcome.
        const SEND = 1 << 0;
        /// An unsolicited message.
        const INCOMING = 1 << 1;
        /// It counts against the share for sends, and not the receive queue.
        const IN_SEND_SHARE = 1 << 2;
        /// It has a timeout, and has not ended.
        const HAS_TIMEOUT = 1 << 3;
        const RESPONSE = 1 << 4;
        /// The stack chooses its TID, at the first poll that sees it.
        const OWN_TID = 1 << 5;
        const IN_WINDOW = 1 << 6;
        /// An SMP whose route ends at this port.
        const LOCAL = 1 << 7;
        /// Its agent has the stack run RMPP.
        const RMPP = 1 << 8;
        /// Its agent chose [`Responder::Any`](super::Responder::Any).
        const ANY_REPLY = 1 << 9;
        /// Its agent chose [`Responder::Addressed`](super::Responder::Addressed).
        const EXACT_SOURCE = 1 << 10;
        /// Its caller chose both halves of its TID.
        const WHOLE_TID = 1 << 11;
        /// Packets can find it, in a build that has no index.
        const INDEXED = 1 << 12;
    }
}

/// Room for one send with its outcome, or for one received MAD.
#[derive(Clone, Debug)]
pub struct Slot {
    /// What is sent, until a reply replaces it.
    pub(super) packet: Packet,
    pub(super) state: State,
    pub(super) flags: Flags,
    pub(super) outcome: Outcome,
    pub(super) generation: u32,
    pub(super) agent: AgentId,
    pub(super) context: u64,

    pub(super) timeout: Nanos,
    pub(super) doublings: u8,
    pub(super) retries_left: Retries,
    pub(super) attempts: u32,
    /// Counts transmissions, so that a stale completion is not taken for the latest.
    pub(super) serial: u16,
    pub(super) accepted: Instant,
    pub(super) deadline: Instant,

    /// Its place in its state's queue, or among the free slots.
    pub(super) links: Links,
    pub(super) timer: Timer,
    #[cfg_attr(
        not(feature = "large-tables"),
        expect(dead_code, reason = "it is empty")
    )]
    pub(super) entry: IndexEntry,
    pub(super) transfer: Transfer,
}

impl Slot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        packet: Packet::EMPTY,
        state: State::Free,
        flags: Flags::empty(),
        outcome: Outcome::Answered,
        generation: 0,
        agent: AgentId::NOBODY,
        context: 0,
        timeout: Nanos::ZERO,
        doublings: 0,
        retries_left: Retries(0),
        attempts: 0,
        serial: 0,
        accepted: Instant::ZERO,
        deadline: Instant::ZERO,
        links: Links::NONE,
        timer: Timer::STOPPED,
        entry: IndexEntry::ABSENT,
        transfer: Transfer::None,
    };

    #[inline]
    pub(super) fn is(&self, flags: Flags) -> bool {
        self.flags.contains(flags)
    }

    #[inline]
    pub(super) fn is_live_send(&self) -> bool {
        self.is(Flags::SEND) && self.state.is_live()
    }

    /// Whether this is an unfinished request that a reply would end.
    #[inline]
    pub(super) fn wants_reply(&self) -> bool {
        self.flags & (Flags::HAS_TIMEOUT | Flags::RESPONSE) == Flags::HAS_TIMEOUT
    }

    /// Whether it has also been transmitted, so that a reply can exist.
    #[inline]
    pub(super) fn awaits_reply(&self) -> bool {
        self.wants_reply() && self.attempts > 0
    }

    #[inline]
    pub(super) fn shares_transaction(&self, mad: &Mad) -> bool {
        let ours = &self.packet.mad;
        ours.tid() == mad.tid() && ours.class() == mad.class()
    }

    /// The state in which the slot waits its turn to send.
    #[inline]
    pub(super) fn ready_state(&self) -> State {
        if self.is(Flags::LOCAL) {
            State::ForLocal
        } else {
            State::for_wire(&self.packet.mad)
        }
    }
}
