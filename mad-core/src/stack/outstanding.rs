//! The listing of sends that have not ended.

use core::time::Duration;

use mad_osal::{Instant, Now};

use super::slot::State;
use super::{AgentId, RequestId, Retries, Stack};
use crate::wire::Packet;

/// What a send is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// A poll, or a place in the window.
    Queued,
    /// The link.
    Sending,
    /// The peer.
    Waiting,
}

impl Phase {
    /// One lower-case word, for logs and JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Sending => "sending",
            Self::Waiting => "waiting",
        }
    }
}

/// A send that has not ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outstanding<'a> {
    /// What [`Stack::send`] returned.
    pub id: RequestId,
    /// Who sent it.
    pub agent: AgentId,
    /// The value given to [`Request::context`](super::Request::context).
    pub context: u64,
    /// What is sent, and where.
    pub packet: &'a Packet,
    /// What it is waiting for.
    pub phase: Phase,
    /// The time since a poll first saw it.
    pub age: Duration,
    /// How many times it has been transmitted.
    pub attempts: u32,
    /// How many more times it may be.
    pub retries_left: Retries,
}

impl Stack<'_> {
    /// Whether every send has ended and every event has been taken.
    pub fn is_idle(&self) -> bool {
        !self.has_live_sends() && !self.has_events()
    }

    pub(super) fn has_live_sends(&self) -> bool {
        let c = &self.counters;
        c.requests != c.answered + c.sent + c.timeouts + c.cancelled + c.failed
    }

    /// Whether a poll has found that `deadline` has passed.
    pub(crate) fn has_passed(&self, deadline: Instant) -> bool {
        deadline <= self.backlog.read_until
    }

    /// Lists the sends that have not ended, in no particular order. This looks at every slot.
    pub fn outstanding(&self, now: Now) -> impl Iterator<Item = Outstanding<'_>> {
        let sends = self
            .pool
            .table
            .iter()
            .filter(|(_, slot)| slot.is_live_send());
        sends.map(move |(index, slot)| Outstanding {
            id: RequestId::new(index, slot.generation, self.agents.tag),
            agent: slot.agent,
            context: slot.context,
            packet: &slot.packet,
            phase: match slot.state {
                State::New | State::Queued => Phase::Queued,
                State::Starting | State::Waiting => Phase::Waiting,
                _ => Phase::Sending,
            },
            age: match slot.state {
                State::New => Duration::ZERO,
                _ => now.since(slot.accepted),
            },
            attempts: slot.attempts,
            retries_left: slot.retries_left,
        })
    }
}
