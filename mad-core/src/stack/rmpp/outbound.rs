//! Runs a [`Sender`] in its slot.

use mad_osal::Instant;

use super::Transfer;
use super::control::set_header;
use super::dispatch::Refusal;
use super::layout::{Layout, copy};
use super::sender::{Acked, Expiry, Sender};
use crate::stack::slot::State;
use crate::stack::table::SlotIndex;
use crate::stack::{DropReason, Outcome, Port, SendError, Slot, Stack};
use crate::wire::{Packet, Rmpp, RmppHeader};

/// Tells the peer that has all of our request to start its response, one segment first.
const TURNAROUND: RmppHeader = RmppHeader::Ack {
    segment: 0,
    window_end: 1,
};

impl Slot {
    /// Notes that the link took this slot's packet, and says whether another is ready.
    #[inline]
    pub(in crate::stack) fn count_packet(&mut self) -> bool {
        let Transfer::Sending(sender) = &mut self.transfer else {
            self.attempts += 1;
            return false;
        };
        self.attempts = self.attempts.saturating_add(sender.advance().into());
        sender.can_send()
    }

    /// Forgets when the present wait for an ACK was to end, since the timeout has changed.
    pub(in crate::stack) fn restart_ack_wait(&mut self) {
        if let (Transfer::Sending(sender), true) = (&mut self.transfer, self.has_timeout) {
            sender.stalls_at = Instant::NEVER;
        }
    }
}

impl Stack<'_> {
    /// Sets up the transfer of a new send, and says whether it has one.
    #[inline]
    pub(in crate::stack) fn begin_sending(
        &mut self,
        index: SlotIndex,
        data: Option<&[u8]>,
    ) -> Result<bool, SendError> {
        let slot = &mut self.pool[index];
        let rmpp = Rmpp::new(&mut slot.packet.mad).filter(|_| slot.traits.rmpp);
        match (rmpp, data) {
            (Some(_), Some(data)) => self.load_sender(index, data).map(|()| true),
            (None, Some(_)) if slot.traits.rmpp => Err(SendError::SinglePacketClass),
            (None, Some(_)) => Err(SendError::NoRmpp),
            (Some(mut rmpp), None) => {
                // A plain response made from a request must not pass for one of its segments.
                rmpp.clear();
                Ok(false)
            }
            (None, None) => Ok(false),
        }
    }

    fn load_sender(&mut self, index: SlotIndex, data: &[u8]) -> Result<(), SendError> {
        let slot = &self.pool[index];
        let layout = Layout::of(slot.packet.mad.class());
        let data_len = (u32::try_from(data.len()).ok())
            .filter(|&len| layout.payload_len(layout.segments(len), len).is_some())
            .ok_or(SendError::NoBuffer)?;
        let window_end = self.window_for_response(&slot.packet).unwrap_or(1);
        let mut sender = Sender::new(layout, data_len, window_end, slot.retries_left);

        if data.len() <= layout.capacity() {
            copy(data, self.pool[index].packet.mad.data_mut()).fill(0);
        } else if self.rmpp.write(&mut sender.buffer, 0, data).is_none() {
            self.rmpp.release(sender.buffer);
            return Err(SendError::NoBuffer);
        }
        self.pool[index].transfer = Transfer::Sending(sender);
        Ok(())
    }

    /// The slot's own packet, or else its next segment, built in `scratch`.
    #[inline]
    pub(in crate::stack) fn outgoing_packet<'p>(
        &'p self,
        index: SlotIndex,
        scratch: &'p mut Packet,
    ) -> &'p Packet {
        let slot = &self.pool[index];
        let Transfer::Sending(sender) = &slot.transfer else {
            return &slot.packet;
        };
        let layout = Layout::of(slot.packet.mad.class());
        scratch.clone_from(&slot.packet);
        set_header(scratch, sender.next_header(layout));
        if let Some(buffer) = sender.buffer {
            let rest = layout.offset(sender.next_segment())..sender.data_len();
            let rest = self.rmpp.bytes(buffer).get(rest).unwrap_or_default();
            copy(rest, scratch.mad.data_mut()).fill(0);
        }
        scratch
    }

    /// The send that `packet` travels against. Two clients may choose the same TID, so a response
    /// is known by its peer as well.
    pub(super) fn sender_for(&self, packet: &Packet) -> Option<SlotIndex> {
        self.pool.table.find(&packet.mad, |slot| {
            let is_response = slot.packet.mad.is_response();
            let checks_peer = is_response || slot.traits.responder == crate::Responder::Addressed;
            matches!(&slot.transfer, Transfer::Sending(sender) if sender.has_begun())
                && is_response != packet.mad.is_response()
                && (!checks_peer || slot.packet.peer.is_same_peer(&packet.peer))
        })
    }

    pub(super) fn receive_ack(
        &mut self,
        port: &mut Port<'_>,
        packet: &mut Packet,
        segment: u32,
        window_end: u32,
    ) -> Result<(), Refusal> {
        let Some(index) = self.sender_for(packet) else {
            let noted = segment == 0 && self.note_turnaround(packet, window_end);
            return noted.then_some(()).ok_or(DropReason::RmppStray.into());
        };
        let slot = &mut self.pool[index];
        let wants_reply = slot.wants_reply();
        let Transfer::Sending(sender) = &mut slot.transfer else {
            return Err(DropReason::RmppStray.into());
        };
        match sender.take_ack(segment, window_end, self.rmpp.config.repairs())? {
            // The turnaround often comes after the response has begun. That is no fault.
            Acked::Stale if segment == 0 => {}
            Acked::Stale => return Err(DropReason::RmppStray.into()),
            Acked::Progress => self.resume(index),
            Acked::Everything if !wants_reply => self.finish(index, Outcome::Sent),
            Acked::Everything => {
                self.pool.enter_untimed(index, State::Starting);
                self.reply_with(port, packet, TURNAROUND);
            }
            Acked::EverythingAgain => self.reply_with(port, packet, TURNAROUND),
        }
        Ok(())
    }

    pub(super) fn ack_is_overdue(&mut self, port: &Port<'_>, index: SlotIndex) {
        let Transfer::Sending(sender) = &mut self.pool[index].transfer else {
            return;
        };
        match sender.expire(port.now) {
            Expiry::Probe => {}
            Expiry::Resend => self.counters.retries += 1,
            Expiry::GiveUp => return self.finish(index, Outcome::TimedOut),
        }
        self.resume(index);
    }

    /// Sends whatever may be sent, or else waits for the next ACK.
    fn resume(&mut self, index: SlotIndex) {
        let state = match &self.pool[index].transfer {
            Transfer::Sending(sender) if sender.can_send() => State::Ready,
            _ => State::Starting,
        };
        self.pool.enter_untimed(index, state);
    }
}
