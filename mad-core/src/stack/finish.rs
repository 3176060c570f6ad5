//! How a slot ends. Every outcome passes through [`Stack::finish`], and only once.

use super::slot::{Kind, State};
use super::table::SlotIndex;
use super::{DropReason, Ended, Event, Incoming, Message, Outcome, Stack};
use crate::wire::Mad;

impl Stack<'_> {
    /// Takes the oldest event, and frees its slot.
    #[inline]
    pub fn next_event(&mut self) -> Option<Event> {
        #[cfg(feature = "rmpp")]
        self.rmpp.release_lent();
        let index = self.pool.first(State::Done)?;
        let id = self.pool.id(index);
        #[cfg(feature = "rmpp")]
        let len = self.lend_message(index);
        #[cfg(not(feature = "rmpp"))]
        let len = Mad::LEN as u32;
        self.pool.release(index);

        let slot = &self.pool[index];
        let message = || Message {
            peer: slot.packet.peer,
            mad: slot.packet.mad.clone(),
            len,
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
    /// [`next_event`](Self::next_event). After that this gives `None`.
    pub fn bytes<'m>(&'m self, message: &'m Message) -> Option<&'m [u8]> {
        match message.size() {
            len @ ..=Mad::LEN => message.mad.as_bytes().get(..len),
            #[cfg(feature = "rmpp")]
            len => self.rmpp.lent(message.origin)?.get(..len),
            #[cfg(not(feature = "rmpp"))]
            _ => None,
        }
    }

    /// What follows the headers of a message: exactly what was sent, if it came by RMPP, and
    /// otherwise [`Mad::data`]. It lasts as long as [`bytes`](Self::bytes) does.
    #[inline]
    pub fn data<'m>(&'m self, message: &'m Message) -> Option<&'m [u8]> {
        self.bytes(message)?.get(message.mad.class().header_len()..)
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
