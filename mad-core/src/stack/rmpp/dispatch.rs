//! Gives each RMPP packet that arrives to its sender or its receiver.

use super::Transfer;
use super::receiver::Segment;
use crate::stack::slot::Flags;
use crate::stack::table::SlotIndex;
use crate::stack::{DropReason, Failure, Port, Stack};
use crate::wire::{Packet, Rmpp, RmppHeader, RmppStatus};

/// Why a packet goes no further.
pub(super) enum Refusal {
    Drop(DropReason),
    /// Its transfer ends too, and its sender is told.
    Abort(RmppStatus),
}

impl From<DropReason> for Refusal {
    fn from(reason: DropReason) -> Self {
        Self::Drop(reason)
    }
}

impl From<RmppStatus> for Refusal {
    fn from(status: RmppStatus) -> Self {
        Self::Abort(status)
    }
}

impl Stack<'_> {
    /// Whether an active RMPP packet is the stack's business, and not that of an agent that runs
    /// RMPP itself, or of nobody.
    fn runs_rmpp_for(&self, packet: &Packet) -> bool {
        self.sender_for(packet).is_some()
            || self.unfinished_receiver_for(packet).is_some()
            || match self.flags_of_taker(packet) {
                Some(flags) => flags.contains(Flags::RMPP),
                None if self.finished_receiver_for(packet).is_some() => true,
                // An ACK looks like a Get, and must not be answered as one.
                None => !matches!(header_of(packet), Ok(RmppHeader::Data { .. }) | Err(_)),
            }
    }

    /// A waiting request comes first, since a TID that was kept need not name its agent.
    fn flags_of_taker(&self, packet: &Packet) -> Option<Flags> {
        if packet.mad.is_response()
            && let Ok(request) = self.request_answered_by(packet)
        {
            return self.pool.get(request).map(|slot| slot.flags);
        }
        self.agents.addressee(&packet.mad).map(|(_, flags)| flags)
    }

    /// Takes an active RMPP packet, unless it is not the stack's business.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    pub(in crate::stack) fn receive_rmpp(
        &mut self,
        port: &mut Port<'_>,
        packet: &mut Packet,
    ) -> Option<Result<(), DropReason>> {
        self.runs_rmpp_for(packet)
            .then(|| self.dispatch(port, packet))
    }

    fn dispatch(&mut self, port: &mut Port<'_>, packet: &mut Packet) -> Result<(), DropReason> {
        let result = match header_of(packet) {
            Ok(RmppHeader::Data {
                segment: number,
                last,
                payload_len,
            }) => {
                let segment = Segment {
                    number,
                    last,
                    payload_len,
                };
                self.receive_data(port, packet, segment)
            }
            Ok(RmppHeader::Ack {
                segment,
                window_end,
            }) => self.receive_ack(port, packet, segment, window_end),
            Ok(RmppHeader::End(status)) => {
                let ended = self.abort_transfer_of(packet, Failure::PeerAborted(status));
                return ended.ok_or(DropReason::RmppStray);
            }
            Err(status) => Err(Refusal::Abort(status)),
        };
        result.map_err(|refusal| match refusal {
            Refusal::Drop(reason) => reason,
            Refusal::Abort(status) => {
                let failure = Failure::Aborted(status);
                if self.abort_transfer_of(packet, failure).is_none()
                    && packet.mad.is_response()
                    && let Ok(request) = self.request_answered_by(packet)
                {
                    // The reply broke the rules at its very start.
                    self.fail_transfer(request, failure);
                }
                self.reply_with(port, packet, RmppHeader::End(status));
                match status {
                    RmppStatus::NO_RESOURCES => DropReason::RmppNoRoom,
                    _ => DropReason::RmppInvalid,
                }
            }
        })
    }

    /// Ends the unfinished transfer that `packet` belongs to, in either direction.
    fn abort_transfer_of(&mut self, packet: &Packet, failure: Failure) -> Option<()> {
        let unacknowledged = |&index: &SlotIndex| match self.pool.get(index).map(|s| &s.transfer) {
            Some(Transfer::Sending(sender)) => !sender.is_acknowledged(),
            _ => false,
        };
        // A request can arrive again while its response is leaving. A segment is the former's.
        let is_segment = matches!(header_of(packet), Ok(RmppHeader::Data { .. }));
        let index = self
            .sender_for(packet)
            .filter(|index| !is_segment && unacknowledged(index))
            .or_else(|| self.unfinished_receiver_for(packet))?;
        self.fail_transfer(index, failure);
        Some(())
    }
}

pub(super) fn header_of(packet: &Packet) -> Result<RmppHeader, RmppStatus> {
    Rmpp::new(&packet.mad).map_or(Err(RmppStatus::BAD_TYPE), |rmpp| rmpp.header())
}
