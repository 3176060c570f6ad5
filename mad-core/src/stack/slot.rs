//! The record of one send, or of one received MAD.

use core::time::Duration;

use mad_osal::Instant;

use super::agent::Traits;
use super::table::{Anchor, Links};
use super::{AgentId, Outcome, Retries};
use crate::wire::Packet;

/// Where a slot is in its life. A state that the stack works through has a queue of its slots.
///
/// ```text
/// Free -> Accepted -> (Queued) -> Ready -> (Handed -> OnLink) -> Starting -> Waiting -> Done
///                                   ^--------------------- retry --------------'
/// ```
///
/// A send can go to `Done` from anywhere. An unsolicited MAD goes there straight from `Free`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Free,
    /// Not yet seen by a poll.
    Accepted,
    /// Behind the window.
    Queued,
    /// Has a packet for the link.
    Ready,
    /// The link will report its completion. Its patience starts at the next poll.
    Handed,
    /// The link has not yet reported its completion.
    OnLink,
    /// Its timer starts at the next poll. The time given to this one may predate the transmission.
    Starting,
    /// Its timer runs.
    Waiting,
    /// Holds an event for the caller.
    Done,
    /// Free, but remembers a finished transfer until the slot is needed.
    #[cfg(feature = "rmpp")]
    Lingering,
}

impl State {
    pub(super) const COUNT: usize = 10;

    /// A slot that waits for something is found by its TID, token or timer instead.
    #[inline]
    pub(super) fn has_queue(self) -> bool {
        !matches!(self, Self::Free | Self::OnLink | Self::Waiting)
    }

    /// Whether the slot has yet to reach `Done`.
    pub(super) fn is_live(self) -> bool {
        (Self::Accepted as u8..Self::Done as u8).contains(&(self as u8))
    }
}

/// What a slot is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A caller's send, which ends in an outcome.
    Send,
    /// An unsolicited message.
    Incoming,
    /// A packet of the stack's own that waits for the link.
    Internal,
}

/// Room for one send with its outcome, or for one received MAD.
#[derive(Clone, Debug)]
pub struct Slot {
    /// What is sent, until a reply replaces it.
    pub(super) packet: Packet,
    pub(super) state: State,
    pub(super) kind: Kind,
    pub(super) outcome: Outcome,
    pub(super) generation: u32,
    pub(super) agent: AgentId,
    pub(super) traits: Traits,
    pub(super) context: u64,

    pub(super) has_timeout: bool,
    pub(super) timeout: Duration,
    pub(super) doublings: u8,
    pub(super) retries_left: Retries,
    pub(super) attempts: u32,
    /// Counts transmissions, so that a stale completion is not taken for the latest.
    pub(super) serial: u16,
    pub(super) accepted: Instant,
    pub(super) deadline: Instant,
    pub(super) in_window: bool,
    /// An SMP whose route ends at this port.
    pub(super) is_local: bool,

    /// Its place in its state's queue, and in a bucket of the timer wheel.
    pub(super) links: [Links; 2],
    pub(super) expiry: Instant,
    pub(super) bucket: Option<u8>,
    /// The head of one chain of the TID index. It belongs to the place, not to its occupant.
    pub(super) chain_head: Anchor,
    /// The next in its chain, or the next free slot.
    pub(super) chain_next: Anchor,
    /// The place that heads its chain, while it is in the index.
    pub(super) home: Anchor,

    #[cfg(feature = "rmpp")]
    pub(super) transfer: super::rmpp::Transfer,
}

impl Slot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        packet: Packet::EMPTY,
        state: State::Free,
        kind: Kind::Send,
        outcome: Outcome::Answered,
        generation: 0,
        agent: AgentId::NOBODY,
        traits: Traits::PLAIN,
        context: 0,
        has_timeout: false,
        timeout: Duration::ZERO,
        doublings: 0,
        retries_left: Retries(0),
        attempts: 0,
        serial: 0,
        accepted: Instant::ZERO,
        deadline: Instant::ZERO,
        in_window: false,
        is_local: false,
        links: [Links::NONE; 2],
        expiry: Instant::ZERO,
        bucket: None,
        chain_head: Anchor::NONE,
        chain_next: Anchor::NONE,
        home: Anchor::NONE,
        #[cfg(feature = "rmpp")]
        transfer: super::rmpp::Transfer::None,
    };

    #[inline]
    pub(super) fn is_indexed(&self) -> bool {
        self.home.get().is_some()
    }

    /// Whether the link has yet to report on the slot's last packet.
    pub(super) fn is_on_link(&self) -> bool {
        matches!(self.state, State::Handed | State::OnLink)
    }

    #[inline]
    pub(super) fn is_live_send(&self) -> bool {
        self.kind == Kind::Send && self.state.is_live()
    }

    /// Whether this is an unfinished request that a reply would end.
    #[inline]
    pub(super) fn wants_reply(&self) -> bool {
        self.is_live_send() && self.has_timeout && !self.packet.mad.is_response()
    }
}
