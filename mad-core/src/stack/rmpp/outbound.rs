//! Runs a [`Sender`] in its slot.

use mad_osal::Instant;

use super::control::set_header;
use super::dispatch::Refusal;
use super::layout::{Layout, copy};
use super::sender::{Acked, Expiry, Sender};
use super::{Data, Resources, Transfer};
use crate::stack::matching::has_subject_of;
use crate::stack::slot::{Flags, State};
use crate::stack::table::SlotIndex;
use crate::stack::{DropReason, Outcome, Port, SendError, Slot, Stack};
use crate::wire::{Packet, Rmpp, RmppHeader, RmppStatus};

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
        if self.is(Flags::HAS_TIMEOUT)
            && let Some(sender) = self.sender()
        {
            sender.stalls_at = Instant::NEVER;
        }
    }

    /// The slot's own packet, or else its next segment, built in `scratch`.
    #[inline]
    pub(in crate::stack) fn outgoing_packet<'p>(
        &'p self,
        rmpp: &Resources<'_>,
        scratch: &'p mut Packet,
    ) -> &'p Packet {
        match &self.transfer {
            Transfer::Sending(sender) => {
                self.build_segment(sender, rmpp, scratch);
                scratch
            }
            _ => &self.packet,
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn build_segment(&self, sender: &Sender, rmpp: &Resources<'_>, segment: &mut Packet) {
        let layout = Layout::of(self.packet.mad.class());
        segment.clone_from(&self.packet);
        set_header(segment, sender.next_header(layout));
        if let Some(buffer) = sender.buffer {
            let rest = layout.offset(sender.next_segment())..sender.data_len();
            let rest = rmpp.bytes(buffer).get(rest).unwrap_or_default();
            copy(rest, segment.mad.data_mut()).fill(0);
        }
    }
}

impl Stack<'_> {
    /// Sets up the transfer of a new send, if it has data.
    #[inline]
    pub(in crate::stack) fn begin_sending(
        &mut self,
        index: SlotIndex,
        data: Data<'_>,
    ) -> Result<(), SendError> {
        let slot = self.pool.get_mut(index).ok_or(SendError::Full)?;
        let runs_rmpp = slot.is(Flags::RMPP);
        match (Rmpp::new(&mut slot.packet.mad).filter(|_| runs_rmpp), data) {
            (Some(_), Some(data)) => self.load_sender(index, data).ok_or(SendError::NoBuffer),
            (None, Some(_)) if runs_rmpp => Err(SendError::SinglePacketClass),
            (None, Some(_)) => Err(SendError::NoRmpp),
            (Some(mut rmpp), None) => {
                // A plain response made from a request must not pass for one of its segments.
                rmpp.clear();
                Ok(())
            }
            (None, None) => Ok(()),
        }
    }

    fn load_sender(&mut self, index: SlotIndex, data: &[u8]) -> Option<()> {
        let window_end = self.window_for_response(&self.pool.get(index)?.packet);
        let slot = self.pool.get_mut(index)?;
        let layout = Layout::of(slot.packet.mad.class());
        let data_len = u32::try_from(data.len()).ok()?;
        layout.payload_len(layout.segments(data_len), data_len)?;
        let mut sender = Sender::new(layout, data_len, window_end.unwrap_or(1), slot.retries_left);

        if data.len() <= layout.capacity() {
            copy(data, slot.packet.mad.data_mut()).fill(0);
        } else if self.rmpp.write(&mut sender.buffer, 0, data).is_none() {
            self.rmpp.release(sender.buffer);
            return None;
        }
        slot.transfer = Transfer::Sending(sender);
        Some(())
    }

    /// The send that `packet` travels against. Two clients may choose the same TID, so a response
    /// is known by its peer as well.
    pub(super) fn sender_for(&self, packet: &Packet) -> Option<SlotIndex> {
        self.pool.table.find(&packet.mad, |slot| {
            let is_response = slot.is(Flags::RESPONSE);
            let is_from_peer = || {
                if is_response {
                    slot.packet.peer.is_same_peer(&packet.peer)
                } else {
                    slot.is(Flags::ANY_REPLY) || slot.accepts_source(packet)
                }
            };
            matches!(&slot.transfer, Transfer::Sending(sender) if sender.has_begun())
                && is_response != packet.mad.is_response()
                && is_from_peer()
                && (slot.is(Flags::ANY_REPLY) || has_subject_of(&slot.packet.mad, &packet.mad))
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
        let slot = self.pool.get_mut(index).ok_or(DropReason::RmppStray)?;
        let (wants_reply, may_change_tid) = (slot.wants_reply(), slot.is(Flags::OWN_TID));
        let sender = slot.sender().ok_or(DropReason::RmppStray)?;
        match sender.take_ack(segment, window_end, self.rmpp.config.repairs()) {
            Err(RmppStatus::SEGMENT_TOO_BIG) if may_change_tid && sender.start_afresh() => {
                self.change_tid(port, index);
                return Err(DropReason::RmppStray.into());
            }
            Err(status) => return Err(status.into()),
            // The turnaround often comes after the response has begun. That is no fault.
            Ok(Acked::Stale) if segment == 0 => {}
            Ok(Acked::Stale) => return Err(DropReason::RmppStray.into()),
            Ok(Acked::Progress) => self.resume(index),
            Ok(Acked::Everything) if !wants_reply => self.finish(index, Outcome::Sent),
            Ok(Acked::Everything) => {
                self.pool.enter_untimed(index, State::Starting);
                self.reply_with(port, packet, TURNAROUND);
            }
            Ok(Acked::EverythingAgain) => self.reply_with(port, packet, TURNAROUND),
        }
        Ok(())
    }

    fn change_tid(&mut self, port: &Port<'_>, index: SlotIndex) {
        self.pool.table.remove_from_index(index);
        self.tids.leap();
        if let Some(tid) = self.allocate_tid(&port.now, index) {
            self.pool.table.add_to_index(index, tid);
        }
        self.pool.make_ready(index);
    }

    pub(super) fn ack_is_overdue(&mut self, index: SlotIndex) {
        let Some(sender) = self.pool.get_mut(index).and_then(Slot::sender) else {
            return;
        };
        match sender.expire(self.backlog.read_until) {
            Expiry::Probe => {}
            Expiry::Resend => self.counters.retries += 1,
            Expiry::GiveUp => return self.finish(index, Outcome::TimedOut),
        }
        self.resume(index);
    }

    /// Sends whatever may be sent, or else waits for the next ACK.
    fn resume(&mut self, index: SlotIndex) {
        let sender = self.pool.get_mut(index).and_then(Slot::sender);
        if sender.is_some_and(|sender| sender.can_send()) {
            self.pool.make_ready(index);
        } else {
            self.pool.enter_untimed(index, State::Starting);
        }
    }
}
