//! How a slot ends. Every outcome passes through [`Stack::end_send`], and only once.

use super::rmpp::Loan;
use super::slot::{Flags, State};
use super::table::SlotIndex;
use super::{
    DataError, DropReason, Ended, Event, Incoming, Message, Outcome, RequestId, Slot, Stack,
};
use crate::wire::Mad;

impl Stack<'_> {
    /// Takes the oldest event, and frees its slot.
    ///
    /// Read a long message's [`data`](Self::data) before the next call, which frees it even if
    /// there is no event to give.
    #[inline]
    pub fn next_event(&mut self) -> Option<Event> {
        let set_aside = self.pool.first(State::SetAside);
        self.take_event(set_aside.or(self.pool.first(State::Done)))
    }

    #[inline]
    pub(super) fn take_event(&mut self, index: Option<SlotIndex>) -> Option<Event> {
        self.rmpp.release_lent();
        let index = index?;
        self.release(index);

        let slot = self.pool.get_mut(index)?;
        let id = RequestId::new(index, slot.generation, self.agents.tag);
        let loan = slot.lend_message(id, &mut self.rmpp);
        if !slot.is(Flags::SEND) {
            return Some(Event::Received(Incoming {
                agent: slot.agent,
                message: message(slot, loan),
            }));
        }
        Some(Event::Ended(Ended {
            agent: slot.agent,
            id,
            context: slot.context,
            attempts: slot.attempts,
            outcome: slot.outcome,
            message: message(slot, loan),
        }))
    }

    /// Whether [`next_event`](Self::next_event) has something to give.
    #[inline]
    pub fn has_events(&self) -> bool {
        self.pool.holds(State::Done) || self.pool.holds(State::SetAside)
    }

    /// The whole of a message: one set of headers, then all its data.
    ///
    /// A message longer than one MAD stays in the stack's buffers, and only until the next call of
    /// [`next_event`](Self::next_event). For an agent without RMPP, each segment is a message.
    pub fn bytes<'m>(&'m self, message: &'m Message) -> Result<&'m [u8], DataError> {
        let whole = match message.size() {
            ..=Mad::LEN => Some(&message.mad.as_bytes()[..]),
            _ => self.rmpp.lent(message.loan),
        };
        whole
            .and_then(|bytes| bytes.get(..message.size()))
            .ok_or(DataError::Freed)
    }

    /// What follows the headers of a message: exactly what was sent, if it came by RMPP, and
    /// otherwise [`Mad::data`]. It lasts as long as [`bytes`](Self::bytes) does.
    ///
    /// A lone segment is refused, so that part of a reply cannot pass for all of it.
    #[inline]
    pub fn data<'m>(&'m self, message: &'m Message) -> Result<&'m [u8], DataError> {
        if message.is_segment() {
            return Err(DataError::NotReassembled);
        }
        let header_len = message.mad.class().header_len();
        Ok(self.bytes(message)?.get(header_len..).unwrap_or_default())
    }

    /// Ends a live send, or one of the stack's own packets.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    pub(super) fn finish(&mut self, index: SlotIndex, outcome: Outcome) {
        if self
            .pool
            .get(index)
            .is_some_and(|slot| slot.is(Flags::SEND))
        {
            self.end_send(index, outcome);
        } else if outcome == Outcome::Sent {
            self.release(index);
        } else {
            self.discard(index, DropReason::NotSent);
        }
    }

    /// Gives a live send its outcome.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn end_send(&mut self, index: SlotIndex, outcome: Outcome) {
        let Some(slot) = self.pool.get_mut(index) else {
            return;
        };
        debug_assert!(slot.is_live_send());
        let (was_in_window, has_transfer) = (slot.is(Flags::IN_WINDOW), slot.has_transfer());
        slot.flags.remove(Flags::IN_WINDOW | Flags::HAS_TIMEOUT);
        slot.outcome = outcome;
        self.pool.end(index);
        *match outcome {
            Outcome::Answered => &mut self.counters.answered,
            Outcome::Sent => &mut self.counters.sent,
            Outcome::TimedOut => &mut self.counters.timeouts,
            Outcome::Cancelled => &mut self.counters.cancelled,
            Outcome::Failed(_) => &mut self.counters.failed,
        } += 1;
        if has_transfer {
            self.end_transfer(index, outcome);
        }
        if was_in_window {
            self.leave_window();
        }
    }

    /// Frees a slot that is not a send, with no event.
    pub(super) fn discard(&mut self, index: SlotIndex, reason: DropReason) {
        self.counters.count_drop(reason);
        self.pool.detach(index);
        self.drop_transfer(index);
        self.release(index);
    }

    /// Gives a slot back to its share. One that packets can still find remembers its transfer.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn release(&mut self, index: SlotIndex) {
        let Some(slot) = self.pool.get(index) else {
            return;
        };
        self.agents.give_back(slot.agent, slot.flags);
        if slot.has_transfer() && slot.is_indexed() {
            self.pool.enter(index, State::Remembering);
        } else {
            self.pool.enter(index, State::Free);
        }
    }

    /// Hands a place in the window to the first request that is queued.
    fn leave_window(&mut self) {
        let next = self.pool.first(State::Queued).unwrap_or(SlotIndex::NONE);
        match self.pool.get_mut(next) {
            Some(slot) => {
                slot.flags |= Flags::IN_WINDOW;
                self.pool.make_ready(next);
            }
            None => self.in_window -= 1,
        }
    }
}

/// Out of line, this writes straight into the caller's event. Inline, it goes by way of a temporary.
#[inline(never)]
fn message(slot: &Slot, loan: Loan) -> Message {
    Message {
        peer: slot.packet.peer,
        mad: slot.packet.mad.clone(),
        loan,
    }
}
