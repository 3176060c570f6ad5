//! How a slot ends. Every outcome passes through [`Stack::finish`], and only once.

use super::slot::{Kind, State};
use super::table::SlotIndex;
use super::{DataError, DropReason, Ended, Event, Incoming, Message, Outcome, Stack};
use crate::wire::Mad;

impl Stack<'_> {
    /// Takes the oldest event, and frees its slot.
    ///
    /// Read a long message's [`data`](Self::data) before the next call, which frees it even if
    /// there is no event to give.
    #[inline]
    pub fn next_event(&mut self) -> Option<Event> {
        #[cfg(feature = "rmpp")]
        self.rmpp.release_lent();
        let index = self.pool.first(State::Done)?;
        let id = self.pool.id(index);
        #[cfg(feature = "rmpp")]
        let reassembled_len = self.lend_message(index);
        #[cfg(not(feature = "rmpp"))]
        let reassembled_len = None;
        self.pool.release(index);

        let slot = &self.pool[index];
        let message = || Message {
            peer: slot.packet.peer,
            mad: slot.packet.mad.clone(),
            reassembled_len,
            #[cfg(feature = "rmpp")]
            origin: id,
        };
        Some(match slot.kind {
            Kind::Send => Event::Ended(Ended {
                agent: slot.agent,
                id,
                context: slot.context,
                attempts: slot.attempts,
                outcome: slot.outcome,
                message: message(),
            }),
            Kind::Incoming | Kind::Internal => Event::Received(Incoming {
                agent: slot.agent,
                message: message(),
            }),
        })
    }

    /// Whether [`next_event`](Self::next_event) has something to give.
    pub fn has_events(&self) -> bool {
        self.pool.first(State::Done).is_some()
    }

    /// The whole of a message: one set of headers, then all its data.
    ///
    /// A message longer than one MAD stays in the stack's buffers, and only until the next call of
    /// [`next_event`](Self::next_event). For an agent without RMPP, each segment is a message.
    pub fn bytes<'m>(&'m self, message: &'m Message) -> Result<&'m [u8], DataError> {
        let whole = match message.size() {
            ..=Mad::LEN => Some(&message.mad.as_bytes()[..]),
            #[cfg(feature = "rmpp")]
            _ => self.rmpp.lent(message.origin),
            #[cfg(not(feature = "rmpp"))]
            _ => None,
        };
        (whole.and_then(|bytes| bytes.get(..message.size()))).ok_or(DataError::Freed)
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
    #[inline]
    pub(super) fn finish(&mut self, index: SlotIndex, outcome: Outcome) {
        debug_assert!(self.pool[index].state.is_live());
        if self.pool[index].kind != Kind::Send {
            return match outcome {
                Outcome::Sent => self.pool.release(index),
                _ => self.discard(index, DropReason::NotSent),
            };
        }
        self.pool.detach(index);
        self.pool.enter(index, State::Done);
        self.pool[index].outcome = outcome;
        #[cfg(feature = "rmpp")]
        self.end_transfer(index, outcome);
        *match outcome {
            Outcome::Answered => &mut self.counters.answered,
            Outcome::Sent => &mut self.counters.sent,
            Outcome::TimedOut => &mut self.counters.timeouts,
            Outcome::Cancelled => &mut self.counters.cancelled,
            Outcome::Failed(_) => &mut self.counters.failed,
        } += 1;
        self.leave_window(index);
    }

    /// Frees a slot that is not a send, with no event.
    pub(super) fn discard(&mut self, index: SlotIndex, reason: DropReason) {
        self.counters.count_drop(reason);
        self.pool.detach(index);
        #[cfg(feature = "rmpp")]
        self.drop_transfer(index);
        self.pool.release(index);
    }

    /// Hands the slot's place in the window, if it has one, to the first request that is queued.
    #[inline]
    fn leave_window(&mut self, index: SlotIndex) {
        if !core::mem::take(&mut self.pool[index].in_window) {
            return;
        }
        match self.pool.first(State::Queued) {
            Some(next) => {
                self.pool[next].in_window = true;
                self.pool.enter(next, State::Ready);
            }
            None => self.in_window -= 1,
        }
    }
}
