//! Runs a [`Receiver`] in its slot.

use core::mem;
use core::num::NonZeroU32;
use core::time::Duration;

use mad_osal::Instant;

use super::dispatch::{Refusal, header_of};
use super::layout::{Layout, copy};
use super::receiver::{Arrival, Receiver, Segment};
use super::{Loan, Resources, Transfer};
use crate::stack::matching::has_subject_of;
use crate::stack::pool::Pool;
use crate::stack::slot::{Flags, State};
use crate::stack::table::SlotIndex;
use crate::stack::{DropReason, Failure, Outcome, Port, RequestId, Retries, Slot, Stack};
use crate::wire::{Packet, RmppHeader, RmppStatus};

/// How long a finished transfer is remembered.
const REMEMBER_FOR: Duration = Duration::from_secs(10);

impl Slot {
    /// Lends the caller the buffer of the event that it is taking.
    #[inline]
    pub(in crate::stack) fn lend_message(
        &mut self,
        id: RequestId,
        rmpp: &mut Resources<'_>,
    ) -> Loan {
        let mut loan = Loan {
            len: None,
            origin: id,
        };
        if self.has_transfer() {
            loan.len = self.lend_buffer(id, rmpp);
        }
        loan
    }

    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn lend_buffer(&mut self, id: RequestId, rmpp: &mut Resources<'_>) -> Option<NonZeroU32> {
        let layout = Layout::of(self.packet.mad.class());
        let receiver = self.receiver()?;
        rmpp.lent = receiver.buffer.take().map(|buffer| (id, buffer));
        let len = receiver.complete_len(layout);
        if self.state != State::Remembering {
            self.transfer = Transfer::None;
        }
        NonZeroU32::new(len? as u32)
    }

    /// Whether this slot holds a message, whole or not, that came the way `packet` did. A first
    /// segment may be about anything, since it replaces the message.
    fn holds_message_of(&self, packet: &Packet) -> bool {
        let ours = &self.packet;
        let is_first = || matches!(header_of(packet), Ok(RmppHeader::Data { segment: 1, .. }));
        matches!(self.transfer, Transfer::Receiving(_))
            && !self.is_live_send()
            && ours.mad.method() == packet.mad.method()
            && ours.mad.class_version() == packet.mad.class_version()
            && ours.peer.qpn == packet.peer.qpn
            && ours.peer.is_same_peer(&packet.peer)
            && (has_subject_of(&ours.mad, &packet.mad) || is_first())
    }
}

impl Pool<'_> {
    /// Frees the slot that has remembered a transfer for longest.
    #[cold]
    pub(in crate::stack) fn forget_oldest_transfer(&mut self) {
        if let Some(oldest) = self.first(State::Remembering) {
            self.forget_transfer(oldest);
        }
    }

    /// Frees a slot that only remembers a transfer.
    pub(super) fn forget_transfer(&mut self, index: SlotIndex) {
        self.detach(index);
        self.set_transfer(index, Transfer::None);
        self.enter(index, State::Free);
    }

    fn set_transfer(&mut self, index: SlotIndex, transfer: Transfer) {
        if let Some(slot) = self.get_mut(index) {
            slot.transfer = transfer;
        }
    }
}

impl Stack<'_> {
    pub(super) fn receive_data(
        &mut self,
        port: &mut Port<'_>,
        packet: &mut Packet,
        segment: Segment,
    ) -> Result<(), Refusal> {
        let index = self.slot_for_segment(packet, segment)?;
        let (layout, repairs) = (Layout::of(packet.mad.class()), self.rmpp.config.repairs());
        let slot = self.pool.get_mut(index).ok_or(DropReason::RmppStray)?;
        let receiver = slot.receiver().ok_or(DropReason::RmppStray)?;

        let data_len = match receiver.take(layout, segment, repairs)? {
            Arrival::New(data_len) => data_len,
            Arrival::Ignore => return Err(DropReason::RmppStray.into()),
            Arrival::Repeat => {
                let ack = receiver.ack();
                self.reply_with(port, packet, ack);
                return Err(DropReason::RmppStray.into());
            }
        };
        let (offset, bytes) = match segment.number {
            1 => (
                0,
                packet.mad.as_bytes().get(..layout.header_len() + data_len),
            ),
            number => (
                layout.offset(number).saturating_add(layout.header_len()),
                packet.mad.data().get(..data_len),
            ),
        };
        if !(segment.number == 1 && segment.last) {
            self.rmpp
                .write(&mut receiver.buffer, offset, bytes.unwrap_or_default())
                .ok_or(RmppStatus::NO_RESOURCES)?;
        }
        let ack = receiver.wants_ack(layout, repairs).then(|| receiver.ack());
        if receiver.complete_len(layout).is_some() {
            self.complete_message(port, index, packet);
        } else {
            slot.retries_left = receiver.retries;
            self.pool.enter_untimed(index, State::Starting);
        }
        if let Some(ack) = ack {
            self.reply_with(port, packet, ack);
        }
        Ok(())
    }

    /// The slot in which the message of `packet` is arriving.
    pub(super) fn unfinished_receiver_for(&self, packet: &Packet) -> Option<SlotIndex> {
        let index = if packet.mad.is_response() {
            self.request_answered_by(packet).ok()?
        } else {
            let holds_it = |slot: &Slot| slot.state.is_live() && slot.holds_message_of(packet);
            self.pool.table.find(&packet.mad, holds_it)?
        };
        matches!(self.pool.get(index)?.transfer, Transfer::Receiving(_)).then_some(index)
    }

    /// Finds the transfer that a segment belongs to, or begins one.
    fn slot_for_segment(
        &mut self,
        packet: &Packet,
        segment: Segment,
    ) -> Result<SlotIndex, Refusal> {
        let is_response = packet.mad.is_response();
        let starts_with_it = |stack: &Self, index| {
            stack
                .pool
                .get(index)
                .is_some_and(|slot| slot.packet.mad == packet.mad)
        };
        if let Some(index) = self.unfinished_receiver_for(packet) {
            if is_response || segment.number != 1 || starts_with_it(self, index) {
                return Ok(index);
            }
            // Its sender has restarted, and is using the TID again.
            self.discard(index, DropReason::RmppAbandoned);
        }
        let finished = self.finished_receiver_for(packet);
        if segment.number != 1 {
            return finished.ok_or(DropReason::RmppStray.into());
        }
        let request = is_response.then(|| self.request_answered_by(packet));
        if let Some(finished) = finished {
            // A waiting request, or other contents, mean that the TID is being used again.
            if !matches!(request, Some(Ok(_))) && starts_with_it(self, finished) {
                return Ok(finished);
            }
            match self.pool.get(finished).map(|slot| slot.state) {
                Some(State::Remembering) => self.pool.forget_transfer(finished),
                _ => self.pool.detach(finished),
            }
        }
        let (index, retries) = match request {
            Some(request) => {
                let index = request?;
                // A reply proves that all of our request arrived.
                self.drop_transfer(index);
                (index, self.pool.get(index).map(|slot| slot.retries_left))
            }
            None => {
                let addressee = self.agents.addressee(&packet.mad);
                let (agent, _) = addressee.ok_or(DropReason::NoAgent)?;
                // With no slot the segment is dropped, and its sender tries again.
                let index = self.enqueue(agent, packet, State::Starting)?;
                self.pool.table.add_to_index(index, packet.mad.tid());
                (index, None)
            }
        };
        let receiver = Receiver::new(retries.unwrap_or_default());
        self.pool.set_transfer(index, Transfer::Receiving(receiver));
        Ok(index)
    }

    pub(super) fn finished_receiver_for(&self, packet: &Packet) -> Option<SlotIndex> {
        self.pool.table.find(&packet.mad, |slot| {
            !slot.state.is_live() && slot.holds_message_of(packet)
        })
    }

    /// Makes the message an event, and keeps the slot findable so that repeats are recognised.
    fn complete_message(&mut self, port: &Port<'_>, index: SlotIndex, last_arrival: &Packet) {
        if let Some(slot) = self.pool.get_mut(index).filter(|slot| slot.is(Flags::SEND)) {
            let buffer = slot.receiver().and_then(|receiver| receiver.buffer);
            let transfer = mem::replace(&mut slot.transfer, Transfer::None);
            slot.deadline = Instant::NEVER;
            slot.packet.clone_from(last_arrival);
            if let Some(buffer) = buffer {
                copy(self.rmpp.bytes(buffer), slot.packet.mad.as_bytes_mut());
            }
            self.finish(index, Outcome::Answered);
            self.pool.set_transfer(index, transfer);
            self.pool.table.add_to_index(index, last_arrival.mad.tid());
        } else {
            self.pool.enter(index, State::Done);
        }
        self.pool.arm(index, port.now.deadline(REMEMBER_FOR));
    }

    /// A reply has stalled, or a message has run over its limit.
    pub(super) fn segment_is_overdue(
        &mut self,
        port: &mut Port<'_>,
        index: SlotIndex,
        scratch: &mut Packet,
    ) {
        let Some(slot) = self.pool.get_mut(index) else {
            return;
        };
        scratch.clone_from(&slot.packet);
        let retries_left = slot.retries_left.0.checked_sub(1);
        let Some(receiver) = slot.receiver() else {
            return;
        };
        if let Some(buffer) = receiver.buffer {
            copy(self.rmpp.bytes(buffer), scratch.mad.as_bytes_mut());
        }
        let header = if receiver.limit <= self.backlog.read_until {
            self.fail_transfer(index, Failure::Aborted(RmppStatus::TOO_SLOW));
            RmppHeader::End(RmppStatus::TOO_SLOW)
        } else if let Some(left) = retries_left {
            // Our last ACK may be what was lost. Repeating the request would not help.
            let ack = receiver.ack();
            slot.retries_left = Retries(left);
            self.counters.retries += 1;
            self.pool.enter_untimed(index, State::Starting);
            ack
        } else {
            return self.finish(index, Outcome::TimedOut);
        };
        self.reply_with(port, scratch, header);
    }

    /// Keeps the window that the sender of a finished request offers for our response.
    pub(super) fn note_turnaround(&mut self, ack: &Packet, window_end: u32) -> bool {
        let receiver = self
            .finished_receiver_for(ack)
            .and_then(|i| self.pool.get_mut(i)?.receiver());
        receiver
            .map(|r| r.response_window = window_end.max(1))
            .is_some()
    }

    /// The window offered for `response`, if it answers a request that came by RMPP.
    pub(super) fn window_for_response(&self, response: &Packet) -> Option<u32> {
        let request = self.pool.table.find(&response.mad, |slot| {
            slot.is(Flags::INCOMING)
                && slot.packet.mad.method().response() == response.mad.method()
                && slot.packet.peer.is_same_peer(&response.peer)
        })?;
        match &self.pool.get(request)?.transfer {
            Transfer::Receiving(receiver) => Some(receiver.response_window),
            _ => None,
        }
    }
}
