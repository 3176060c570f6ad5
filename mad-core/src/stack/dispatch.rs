//! What a dispatcher needs: to see whose an event is before taking it, and to leave it for later.

use super::rmpp::Held;
use super::slot::{Flags, State};
use super::{AgentId, Ended, Event, Message, RequestId, Slot, Stack};

/// Whose an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The agent that sent, or that claimed what arrived.
    pub agent: AgentId,
    /// The send that has ended, with its [context](crate::Request::context). `None` for a MAD that
    /// no request was waiting for.
    pub send: Option<(RequestId, u64)>,
}

/// A wait for a send slot, by a sender that holds none.
///
/// A slot is kept for each agent, unless there are more agents than slots. Then busy agents may take
/// back each one as it comes free, so the wait ends once they have had two turns with all of them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SlotWait {
    /// The low bits of the stack's count of sends, when the wait began.
    began_at: Option<u32>,
}

impl SlotWait {
    pub(crate) const NONE: Self = Self { began_at: None };

    /// Whether to try again later, after a send was refused for want of a slot.
    pub(crate) fn goes_on(&mut self, stack: &Stack<'_>) -> bool {
        let sends = stack.counters.requests as u32;
        let overtaken = sends.wrapping_sub(*self.began_at.get_or_insert(sends));
        stack.will_free_a_slot() && overtaken <= 2 * u32::from(stack.pool.table.len())
    }
}

impl Stack<'_> {
    /// The oldest event that has not been set aside.
    pub(crate) fn new_event_origin(&self) -> Option<Origin> {
        let index = self.pool.first(State::Done)?;
        let slot = self.pool.get(index)?;
        let id = RequestId::new(index, slot.generation, self.agents.tag);
        Some(Origin {
            agent: slot.agent,
            send: slot.is(Flags::SEND).then_some((id, slot.context)),
        })
    }

    /// Takes that event.
    pub(crate) fn take_new_event(&mut self) -> Option<Event> {
        self.take_event(self.pool.first(State::Done))
    }

    /// Leaves that event in its slot, for [`next_event`](Self::next_event).
    pub(crate) fn set_new_event_aside(&mut self) {
        if let Some(index) = self.pool.first(State::Done) {
            self.pool.enter(index, State::SetAside);
        }
    }

    /// Takes the oldest event that was set aside.
    pub(crate) fn take_event_set_aside(&mut self) -> Option<Event> {
        let index = self.pool.first(State::SetAside)?;
        self.take_event(Some(index))
    }

    /// Makes every event new again, in its order, because a service has joined that may own some.
    pub(crate) fn renew_events(&mut self) {
        while self.pool.holds(State::Done) {
            self.set_new_event_aside();
        }
        while let Some(index) = self.pool.first(State::SetAside) {
            self.pool.enter(index, State::Done);
        }
    }

    /// Takes the outcome of one send out of turn, if it has ended.
    pub fn take_outcome(&mut self, id: RequestId) -> Option<Ended> {
        self.slot_of(id).filter(|slot| slot.state.is_event())?;
        match self.take_event(Some(id.index))? {
            Event::Ended(ended) => Some(ended),
            Event::Received(_) => None,
        }
    }

    /// Whether the outcome of a send has yet to be taken.
    pub(crate) fn owes_outcome(&self, id: RequestId) -> bool {
        self.slot_of(id)
            .is_some_and(|slot| slot.is_live_send() || slot.state.is_event())
    }

    /// Whether the outcome of any of an agent's sends may have yet to be taken.
    pub(crate) fn owes_outcomes_to(&self, agent: AgentId) -> bool {
        let usage = self.agents.usage(agent);
        usage.map_or(self.has_events(), |usage| usage.held > 0)
    }

    #[inline]
    pub(super) fn slot_of(&self, id: RequestId) -> Option<&Slot> {
        let is_it = |slot: &&Slot| id == RequestId::new(id.index, slot.generation, self.agents.tag);
        self.pool.get(id.index).filter(is_it)
    }

    /// Whether waiting can free a slot: a send has yet to end, or its event has yet to be looked at.
    pub(crate) fn will_free_a_slot(&self) -> bool {
        self.has_live_sends() || self.pool.holds(State::Done)
    }

    /// An agent for a send whose outcome nobody needs: a new one, or else another's.
    pub(crate) fn spare_agent(&mut self) -> Option<AgentId> {
        let own = self.register(super::AgentConfig::client());
        own.ok().or_else(|| self.agents.any())
    }

    /// Counts a packet that a service had to drop because the stack did not accept it.
    pub(crate) fn count_unsent(&mut self) {
        self.counters.count_drop(super::DropReason::NotSent);
    }

    /// Counts a request that its agent took, and could not or would not answer.
    #[cfg(feature = "sm")]
    pub(crate) fn count_unserved(&mut self) {
        self.counters.count_drop(super::DropReason::NoAgent);
    }

    /// Frees the data of the event that was taken last.
    pub fn release_last_message(&mut self) {
        self.rmpp.release_lent();
    }

    /// Keeps the data of the long message that was taken last, until [`release_held`](Self::release_held).
    pub(crate) fn hold_message(&mut self, message: &Message) -> Option<Held> {
        self.rmpp.hold(message.loan)
    }

    /// The message, with one set of headers, and perhaps unused bytes after it.
    pub(crate) fn held_bytes(&self, held: Held) -> &[u8] {
        self.rmpp.bytes(held)
    }

    pub(crate) fn release_held(&mut self, held: Held) {
        self.rmpp.release(Some(held));
    }
}
