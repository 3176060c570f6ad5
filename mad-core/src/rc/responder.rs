//! The receiving half of a connection: executes requests in order, and owes a reply.

use super::queue::WorkQueue;
use super::{DropReason, Failure, Message};
use crate::connection::Parameters;
use crate::timing::Psn;
use crate::wire::{Aeth, Mtu, Opcode, Syndrome, TransportPacket};

/// Why a request was not executed.
pub(super) enum Refusal {
    Dropped(DropReason),
    Fatal(Failure),
}

#[derive(Debug, Default)]
pub(super) struct Responder {
    expected: Psn,
    messages: u32,
    /// How much of an unfinished message has arrived.
    received: usize,
    /// Whether a NAK has already named `expected`.
    gap_reported: bool,
    /// Every reply covers all that came before it, so only the latest is kept.
    owed: Option<Syndrome>,
}

impl Responder {
    pub(super) fn new(expected: Psn) -> Self {
        Self {
            expected,
            ..Self::default()
        }
    }

    pub(super) fn handle<B: AsMut<[u8]>>(
        &mut self,
        parameters: &Parameters,
        buffers: &mut WorkQueue<'_, B>,
        packet: TransportPacket<'_>,
    ) -> Result<(), Refusal> {
        self.check_sequence(packet.bth.psn())
            .map_err(Refusal::Dropped)?;
        let send = SendPacket::parse(packet, parameters.mtu, self.received > 0)
            .map_err(|failure| self.refuse(failure))?;
        let Some(buffer) = buffers.unfinished(0) else {
            // The packets behind this one would otherwise draw a sequence NAK too.
            self.gap_reported = true;
            self.owed = Some(Syndrome::not_ready(parameters.recovery.rnr_timer));
            return Err(Refusal::Dropped(DropReason::NotReady));
        };
        let free = buffer.as_mut().get_mut(self.received..).unwrap_or_default();
        let Some(room) = free.get_mut(..send.payload.len()) else {
            buffers.finish(Err(Failure::BufferTooSmall));
            return Err(self.refuse(Failure::BufferTooSmall));
        };
        for (place, byte) in room.iter_mut().zip(send.payload) {
            *place = *byte;
        }
        self.received += send.payload.len();
        if send.is_last {
            let (len, immediate) = (core::mem::take(&mut self.received), send.immediate);
            buffers.finish(Ok(Message { len, immediate }));
            self.messages = self.messages.wrapping_add(1);
        }
        self.expected = self.expected.plus(1);
        self.gap_reported = false;
        // A NAK that has not left yet is out of date now, but its acknowledgement is still owed.
        if packet.bth.ack_request() || self.owed.is_some() {
            self.owed = Some(Syndrome::ACK);
        }
        Ok(())
    }

    /// The reply to send: an ACK names the last PSN executed, and a NAK the one expected.
    pub(super) fn owed(&self) -> Option<(Psn, Aeth)> {
        let syndrome = self.owed?;
        let mut aeth = Aeth::default();
        aeth.set_syndrome(syndrome);
        aeth.set_msn(self.messages);
        Some((self.expected.minus(syndrome.is_ack().into()), aeth))
    }

    pub(super) fn replied(&mut self) {
        self.owed = None;
    }

    fn check_sequence(&mut self, psn: Psn) -> Result<(), DropReason> {
        if psn == self.expected {
            return Ok(());
        }
        if !psn.is_after(self.expected) {
            self.owed.get_or_insert(Syndrome::ACK);
            return Err(DropReason::Duplicate);
        }
        if !core::mem::replace(&mut self.gap_reported, true) {
            self.owed = Some(Syndrome::SEQUENCE_ERROR);
        }
        Err(DropReason::OutOfSequence)
    }

    fn refuse(&mut self, failure: Failure) -> Refusal {
        self.owed = Some(Syndrome::INVALID_REQUEST);
        Refusal::Fatal(failure)
    }
}

/// A packet of a Send that fits its place in the message.
struct SendPacket<'a> {
    payload: &'a [u8],
    immediate: Option<u32>,
    is_last: bool,
}

impl<'a> SendPacket<'a> {
    fn parse(packet: TransportPacket<'a>, mtu: Mtu, mid_message: bool) -> Result<Self, Failure> {
        let (is_first, is_last, has_immediate) = match packet.bth.opcode() {
            Opcode::SEND_FIRST => (true, false, false),
            Opcode::SEND_MIDDLE => (false, false, false),
            Opcode::SEND_LAST => (false, true, false),
            Opcode::SEND_LAST_IMMEDIATE => (false, true, true),
            Opcode::SEND_ONLY => (true, true, false),
            Opcode::SEND_ONLY_IMMEDIATE => (true, true, true),
            _ => return Err(Failure::UnsupportedRequest),
        };
        let (immediate, payload) = match (has_immediate, packet.body.split_first_chunk()) {
            (false, _) => (None, packet.body),
            (true, Some((word, rest))) => (Some(u32::from_be_bytes(*word)), rest),
            (true, None) => return Err(Failure::MalformedRequest),
        };
        let shortest = if is_last { 0 } else { mtu.bytes() };
        if is_first == mid_message || !(shortest..=mtu.bytes()).contains(&payload.len()) {
            return Err(Failure::MalformedRequest);
        }
        Ok(Self {
            payload,
            immediate,
            is_last,
        })
    }
}
