//! The end of a transfer that does not run its course.

use core::mem;

use super::Transfer;
use super::control::make_control;
use crate::stack::table::SlotIndex;
use crate::stack::{DropReason, Failure, Outcome, Stack};
use crate::wire::{RmppHeader, RmppStatus};

impl Stack<'_> {
    /// Frees the transfer of a send that has ended, and tells a peer that is left waiting.
    #[inline]
    pub(in crate::stack) fn end_transfer(&mut self, index: SlotIndex, outcome: Outcome) {
        if !matches!(self.pool[index].transfer, Transfer::None) {
            self.abandon_transfer(index, outcome);
        }
    }

    #[cold]
    fn abandon_transfer(&mut self, index: SlotIndex, outcome: Outcome) {
        let status = match outcome {
            Outcome::TimedOut => RmppStatus::TOO_MANY_RETRIES,
            Outcome::Cancelled => RmppStatus::UNSPECIFIED,
            _ => return self.drop_transfer(index),
        };
        // Both kinds of peer expect it to travel as the slot's own MAD did.
        let mut abort = self.pool[index].packet.clone();
        let peer_waits = match &self.pool[index].transfer {
            Transfer::Sending(sender) => sender.has_begun() && !sender.is_acknowledged(),
            _ => true,
        };
        if peer_waits {
            make_control(&mut abort, RmppHeader::End(status));
            self.emit_later(|queued| *queued = abort);
        }
        self.drop_transfer(index);
    }

    pub(in crate::stack) fn drop_transfer(&mut self, index: SlotIndex) {
        let buffer = match mem::replace(&mut self.pool[index].transfer, Transfer::None) {
            Transfer::None => None,
            Transfer::Sending(sender) => sender.buffer,
            Transfer::Receiving(receiver) => receiver.buffer,
        };
        self.rmpp.release(buffer);
    }

    pub(super) fn fail_transfer(&mut self, index: SlotIndex, failure: Failure) {
        match self.pool[index].is_live_send() {
            true => self.finish(index, Outcome::Failed(failure)),
            false => self.discard(index, DropReason::RmppAbandoned),
        }
    }
}
