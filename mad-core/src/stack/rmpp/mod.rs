//! RMPP: messages longer than one MAD.
//!
//! Register an agent with [`AgentConfig::rmpp`](crate::AgentConfig::rmpp), give the stack
//! [`Buffers`] with [`Stack::set_rmpp`], send with [`Request::data`](crate::Request::data) and
//! read with [`Stack::data`]. Messages of one segment need no buffers.
//!
//! A transfer lives in the slot of its message, so a reply is reassembled only for a request that
//! waits for it, and an abort is that request's outcome. After a message is taken, its slot
//! remembers it for 10 s, or until the slot is needed, to acknowledge repeats without delivering
//! them again.

mod buffers;
mod inbound;
mod layout;
mod outbound;
mod receiver;
mod sender;

use core::time::Duration;
use core::{fmt, mem};

use mad_osal::{Instant, Now};

pub use self::buffers::{BufferId, Buffers, SliceBuffers};
use self::receiver::{Receiver, Segment};
use self::sender::Sender;
use super::slot::State;
use super::table::SlotIndex;
use super::{DropReason, Failure, Outcome, Port, RequestId, Slot, Stack};
use crate::wire::{Method, Packet, Rmpp, RmppHeader, RmppStatus};

/// The longest wait for an ACK, as in Linux. A shorter timeout of the send replaces it.
const ACK_TIMEOUT: Duration = Duration::from_secs(2);
/// The shortest wait for the next segment of a reply: longer than its sender waits for an ACK.
const SEGMENT_TIMEOUT: Duration = Duration::from_millis(2500);
/// How long a finished transfer is remembered.
const LINGER: Duration = Duration::from_secs(10);

/// How a stack runs RMPP. Start from `RmppConfig::default()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RmppConfig {
    transfer_limit: Duration,
    first_probe: Option<Duration>,
}

impl RmppConfig {
    /// Aborts a message that is still arriving this long after its first segment, or after its
    /// request's timeout if that is longer. The default is 40 s, as in Linux.
    #[must_use]
    pub const fn transfer_limit(mut self, limit: Duration) -> Self {
        self.transfer_limit = limit;
        self
    }

    /// Repairs a loss in a round trip, where Linux waits up to 2 s and repeats a whole window.
    ///
    /// The receiver acknowledges as soon as it sees a gap, and the sender repeats only the segment
    /// that is missing. After `first_probe` of silence, and then at doubling intervals, the sender
    /// repeats one segment to draw an ACK. None of this uses up retries or shortens a timeout.
    /// It is safe with any peer, but gains little unless both ends do it. Choose a few round trips.
    /// It is off by default.
    #[must_use]
    pub const fn fast_repair(mut self, first_probe: Duration) -> Self {
        self.first_probe = Some(first_probe);
        self
    }

    fn repairs(&self) -> bool {
        self.first_probe.is_some()
    }
}

impl Default for RmppConfig {
    fn default() -> Self {
        Self {
            transfer_limit: Duration::from_secs(40),
            first_probe: None,
        }
    }
}

/// The stack has its RMPP buffers already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the stack's RMPP buffers can be set only once")]
pub struct BuffersAlreadySet;

/// The part that a slot plays in RMPP.
#[derive(Clone, Debug)]
pub(super) enum Transfer {
    None,
    Sending(Sender),
    /// It is complete if the slot is no longer live.
    Receiving(Receiver),
}

/// What all the transfers of a stack share.
#[derive(Default)]
pub(super) struct Resources<'a> {
    pub(super) config: RmppConfig,
    buffers: Option<&'a mut dyn Buffers>,
    /// The buffer of the message that the caller took last.
    lent: Option<(RequestId, BufferId)>,
}

impl Resources<'_> {
    pub(super) fn lent(&self, origin: RequestId) -> Option<&[u8]> {
        let (_, buffer) = self.lent.filter(|&(id, _)| id == origin)?;
        Some(self.bytes(buffer))
    }

    #[inline]
    pub(super) fn release_lent(&mut self) {
        let lent = self.lent.take();
        self.release(lent.map(|(_, buffer)| buffer));
    }

    #[inline]
    fn release(&mut self, buffer: Option<BufferId>) {
        if let (Some(buffer), Some(buffers)) = (buffer, &mut self.buffers) {
            buffers.release(buffer);
        }
    }

    fn bytes(&self, buffer: BufferId) -> &[u8] {
        (self.buffers.as_ref()).map_or(&[], |buffers| buffers.bytes(buffer))
    }

    /// Copies `bytes` to `offset` in a buffer, which is allocated or grown to suit.
    fn write(&mut self, buffer: &mut Option<BufferId>, offset: usize, bytes: &[u8]) -> Option<()> {
        let buffers = self.buffers.as_mut()?;
        let end = offset.checked_add(bytes.len())?;
        let id = match *buffer {
            Some(id) => buffers.grow(id, end).then_some(id)?,
            None => *buffer.insert(buffers.allocate(end)?),
        };
        layout::copy(bytes, buffers.bytes_mut(id).get_mut(offset..end)?);
        Some(())
    }
}

impl fmt::Debug for Resources<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.config.fmt(f)
    }
}

impl Slot {
    /// When the wait that starts now should end.
    #[inline]
    pub(super) fn next_expiry(&mut self, now: Now, config: &RmppConfig) -> Instant {
        match &mut self.transfer {
            Transfer::Sending(sender) if !sender.is_acknowledged() => {
                let timeout = match self.has_timeout {
                    true => self.timeout.min(ACK_TIMEOUT),
                    false => ACK_TIMEOUT,
                };
                sender.expiry(now, timeout, config.first_probe)
            }
            Transfer::Receiving(receiver) => {
                if receiver.limit == Instant::NEVER {
                    receiver.limit = now.deadline(config.transfer_limit.max(self.timeout));
                }
                match self.has_timeout {
                    true => (now.deadline(self.timeout.max(SEGMENT_TIMEOUT))).min(receiver.limit),
                    false => receiver.limit,
                }
            }
            Transfer::None | Transfer::Sending(_) => now.deadline(self.timeout),
        }
    }
}

impl<'a> Stack<'a> {
    /// Gives the stack its storage for messages longer than one MAD.
    pub fn set_rmpp(
        &mut self,
        config: RmppConfig,
        buffers: &'a mut dyn Buffers,
    ) -> Result<(), BuffersAlreadySet> {
        if self.rmpp.buffers.is_some() {
            return Err(BuffersAlreadySet);
        }
        (self.rmpp.config, self.rmpp.buffers) = (config, Some(buffers));
        Ok(())
    }

    /// Whether an active RMPP packet is the stack's business, and not that of an agent that runs
    /// RMPP itself, or of nobody.
    pub(super) fn runs_rmpp_for(&self, packet: &Packet) -> bool {
        self.sender_for(packet).is_some()
            || self.unfinished_receiver_for(packet).is_some()
            || match self.agents.addressee(&packet.mad) {
                Some((_, traits)) => traits.rmpp,
                // An ACK looks like a Get, and must not be answered as one.
                None => !matches!(header_of(packet), Ok(RmppHeader::Data { .. }) | Err(_)),
            }
    }

    pub(super) fn receive_rmpp(
        &mut self,
        port: &mut Port<'_>,
        packet: &mut Packet,
    ) -> Result<(), DropReason> {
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

    /// Handles the timer of a slot that has a transfer. `false` leaves it to the plain retry.
    pub(super) fn transfer_timer_expired(
        &mut self,
        port: &mut Port<'_>,
        index: SlotIndex,
        scratch: &mut Packet,
    ) -> bool {
        let slot = &mut self.pool[index];
        match &mut slot.transfer {
            Transfer::None => return false,
            Transfer::Sending(sender) if sender.is_acknowledged() => {
                if slot.retries_left.0 > 0 {
                    sender.restart();
                }
                return false;
            }
            Transfer::Sending(_) => self.ack_is_overdue(port, index),
            Transfer::Receiving(_) if slot.state.is_live() => {
                self.segment_is_overdue(port, index, scratch);
            }
            Transfer::Receiving(_) if slot.state == State::Done => self.pool.detach(index),
            Transfer::Receiving(_) => self.pool.forget_transfer(index),
        }
        true
    }

    /// Frees the transfer of a send that has ended, and tells a peer that is left waiting.
    #[inline]
    pub(super) fn end_transfer(&mut self, index: SlotIndex, outcome: Outcome) {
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

    pub(super) fn drop_transfer(&mut self, index: SlotIndex) {
        let buffer = match mem::replace(&mut self.pool[index].transfer, Transfer::None) {
            Transfer::None => None,
            Transfer::Sending(sender) => sender.buffer,
            Transfer::Receiving(receiver) => receiver.buffer,
        };
        self.rmpp.release(buffer);
    }

    /// Ends the unfinished transfer that `packet` belongs to, in either direction.
    fn abort_transfer_of(&mut self, packet: &Packet, failure: Failure) -> Option<()> {
        let unacknowledged = |&index: &SlotIndex| match &self.pool[index].transfer {
            Transfer::Sending(sender) => !sender.is_acknowledged(),
            _ => false,
        };
        // A request can arrive again while its response is leaving. A segment is the former's.
        let is_segment = matches!(header_of(packet), Ok(RmppHeader::Data { .. }));
        let index = (self.sender_for(packet))
            .filter(|index| !is_segment && unacknowledged(index))
            .or_else(|| self.unfinished_receiver_for(packet))?;
        self.fail_transfer(index, failure);
        Some(())
    }

    fn fail_transfer(&mut self, index: SlotIndex, failure: Failure) {
        match self.pool[index].is_live_send() {
            true => self.finish(index, Outcome::Failed(failure)),
            false => self.discard(index, DropReason::RmppAbandoned),
        }
    }

    /// Turns a received packet into the control packet that answers it, and sends that.
    fn reply_with(&mut self, port: &mut Port<'_>, packet: &mut Packet, header: RmppHeader) {
        packet.peer = packet.peer.for_reply();
        (packet.mad).set_method(Method(packet.mad.method().0 ^ Method::RESPONSE_BIT));
        make_control(packet, header);
        self.emit(port, packet);
    }
}

/// Why a packet goes no further.
enum Refusal {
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

fn header_of(packet: &Packet) -> Result<RmppHeader, RmppStatus> {
    Rmpp::new(&packet.mad).map_or(Err(RmppStatus::BAD_TYPE), |rmpp| rmpp.header())
}

fn set_header(packet: &mut Packet, header: RmppHeader) {
    if let Some(mut rmpp) = Rmpp::new(&mut packet.mad) {
        rmpp.set_header(header);
    }
}

fn make_control(packet: &mut Packet, header: RmppHeader) {
    set_header(packet, header);
    packet.mad.data_mut().fill(0);
}
