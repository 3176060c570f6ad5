//! The end of a transfer that does not run its course.

use core::mem;

use super::Transfer;
use super::control::make_control;
use crate::stack::table::SlotIndex;
use crate::stack::{DropReason, Failure, Outcome, Slot, Stack};
use crate::wire::{RmppHeader, RmppStatus};

impl Stack<'_> {
    /// Frees the transfer of a send that has ended, and tells a peer that is left waiting.
    #[cold]
    pub(in crate::stack) fn end_transfer(&mut self, index: SlotIndex, outcome: Outcome) {
        let status = match outcome {
            Outcome::TimedOut => RmppStatus::TOO_MANY_RETRIES,
            Outcome::Cancelled => RmppStatus::UNSPECIFIED,
            _ => return self.drop_transfer(index),
        };
        let peer_waits = |slot: &&Slot| match &slot.transfer {
            Transfer::Sending(sender) => sender.has_begun() && !sender.is_acknowledged(),
            _ => true,
        };
        if let Some(slot) = self.pool.get(index).filter(peer_waits) {
            // Both kinds of peer expect it to travel as the slot's own MAD did.
            let mut abort = slot.packet.clone();
            make_control(&mut abort, RmppHeader::End(status));
            self.emit_later(&abort);
        }
        self.drop_transfer(index);
    }

    pub(in crate::stack) fn drop_transfer(&mut self, index: SlotIndex) {
        let Some(slot) = self.pool.get_mut(index) else {
            return;
        };
        self.rmpp
            .release(match mem::replace(&mut slot.transfer, Transfer::None) {
                Transfer::None => None,
                Transfer::Sending(sender) => sender.buffer,
                Transfer::Receiving(receiver) => receiver.buffer,
            });
    }

    pub(super) fn fail_transfer(&mut self, index: SlotIndex, failure: Failure) {
        if self.pool.get(index).is_some_and(Slot::is_live_send) {
            self.finish(index, Outcome::Failed(failure));
        } else {
            self.discard(index, DropReason::RmppAbandoned);
        }
    }
}
