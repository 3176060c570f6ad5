//! The sending half of a connection: cuts messages into packets, and goes back when one is lost.

use mad_osal::{Countdown, Instant, Now};

use super::counters::count;
use super::queue::WorkQueue;
use super::responder::Refusal;
use super::{Counters, DropReason, Failure, Message};
use crate::connection::Parameters;
use crate::timing::{Psn, Recovery, RnrTimer};
use crate::wire::{Bth, Mtu, Opcode, Syndrome, TransportPacket};

/// The most packets that may be unacknowledged.
const WINDOW: u32 = 64;
/// Within a long message, one packet in this many asks for an ACK, to keep the window open.
const ACK_INTERVAL: u32 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Timer {
    #[default]
    Stopped,
    /// An ACK is due. `asked` is the latest packet that has left and asks for one.
    Ack { countdown: Countdown, asked: Psn },
    /// The receiver was not ready, and nothing is sent until then.
    NotReady(Countdown),
}

/// The next packet to send.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    psn: Psn,
    /// Its message's place among the unfinished ones, and first PSN.
    message: usize,
    message_psn: Psn,
}

/// What has been spent on the oldest unacknowledged packet. Only progress resets it, so every
/// failure comes in bounded time.
#[derive(Clone, Copy, Debug, Default)]
struct Spent {
    retries: u8,
    rnr_retries: u8,
    sequence_nak: bool,
}

#[derive(Debug, Default)]
pub(super) struct Requester {
    /// The first PSN of the oldest unfinished message.
    message_psn: Psn,
    unacknowledged: Psn,
    never_sent: Psn,
    cursor: Cursor,
    timer: Timer,
    spent: Spent,
}

impl Requester {
    pub(super) fn new(first: Psn) -> Self {
        let mut requester = Self {
            message_psn: first,
            unacknowledged: first,
            never_sent: first,
            ..Self::default()
        };
        requester.go_back();
        requester
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match self.timer {
            Timer::Stopped => None,
            Timer::Ack { countdown, .. } | Timer::NotReady(countdown) => countdown.deadline(),
        }
    }

    pub(super) fn can_send(&self, messages: usize) -> bool {
        self.cursor.message < messages
            && self.cursor.psn.since(self.unacknowledged) < WINDOW
            && !matches!(self.timer, Timer::NotReady(_))
    }

    pub(super) fn next_packet<'a, B: AsRef<[u8]>>(
        &self,
        parameters: &Parameters,
        messages: &'a mut WorkQueue<'_, B>,
    ) -> Option<TransportPacket<'a>> {
        if !self.can_send(messages.unfinished_len()) {
            return None;
        }
        let (psn, mtu) = (self.cursor.psn, parameters.mtu.bytes());
        let message: &'a B = messages.unfinished(self.cursor.message)?;
        let offset = psn.since(self.cursor.message_psn) as usize * mtu;
        let rest = message.as_ref().get(offset..).unwrap_or_default();
        let is_last = rest.len() <= mtu;
        let opcode = match (offset == 0, is_last) {
            (true, true) => Opcode::SEND_ONLY,
            (true, false) => Opcode::SEND_FIRST,
            (false, false) => Opcode::SEND_MIDDLE,
            (false, true) => Opcode::SEND_LAST,
        };
        let mut bth = Bth::new(opcode, parameters.peer.qpn, psn);
        bth.set_ack_request(is_last || psn.value().is_multiple_of(ACK_INTERVAL));
        let body = rest.get(..mtu).unwrap_or(rest);
        Some(TransportPacket { bth, body })
    }

    /// Records that the packet from [`next_packet`](Self::next_packet) has left.
    pub(super) fn sent(&mut self, now: Now, bth: Bth, recovery: Recovery, counters: &mut Counters) {
        count(&mut counters.packets_sent);
        self.cursor.psn = bth.psn().plus(1);
        if bth.psn() == self.never_sent {
            self.never_sent = self.cursor.psn
        } else {
            count(&mut counters.packets_resent)
        }
        if matches!(bth.opcode(), Opcode::SEND_ONLY | Opcode::SEND_LAST) {
            self.cursor.message += 1;
            self.cursor.message_psn = self.cursor.psn;
        }
        // The peer owes nothing for other packets, so a timer started by one could fire early.
        if bth.ack_request() {
            let countdown = match self.timer {
                Timer::Ack { countdown, .. } => countdown,
                _ => ack_countdown(now, recovery),
            };
            let asked = bth.psn();
            self.timer = Timer::Ack { countdown, asked };
        }
    }

    pub(super) fn expire(
        &mut self,
        now: Now,
        recovery: Recovery,
        counters: &mut Counters,
    ) -> Result<(), Failure> {
        if let Timer::NotReady(countdown) = &mut self.timer
            && countdown.has_expired(now)
        {
            self.timer = Timer::Stopped;
        } else if let Timer::Ack { countdown, .. } = &mut self.timer
            && countdown.has_expired(now)
        {
            count(&mut counters.timeouts);
            self.retry(recovery)?;
        }
        Ok(())
    }

    pub(super) fn handle<B: AsRef<[u8]>>(
        &mut self,
        now: Now,
        parameters: &Parameters,
        messages: &mut WorkQueue<'_, B>,
        (psn, syndrome): (Psn, Syndrome),
        counters: &mut Counters,
    ) -> Result<(), Refusal> {
        let response = Response::parse(syndrome).ok_or(Refusal::Dropped(DropReason::Malformed))?;
        if self.unacknowledged.is_after(psn) || !self.never_sent.is_after(psn) {
            return Err(Refusal::Dropped(DropReason::StaleResponse));
        }
        // A NAK acknowledges everything before its PSN.
        let end = psn.plus(syndrome.is_ack().into());
        if end != self.unacknowledged {
            self.advance(now, end, parameters, messages);
        } else if self.is_repeat(&response) {
            return Err(Refusal::Dropped(DropReason::StaleResponse));
        }
        match response {
            Response::Ack => Ok(()),
            Response::SequenceError => {
                count(&mut counters.sequence_naks_received);
                self.spent.sequence_nak = true;
                self.retry(parameters.recovery)
            }
            Response::NotReady(wait) => {
                count(&mut counters.rnr_naks_received);
                self.retry_later(now, wait, parameters.recovery)
            }
            Response::Fatal(failure) => Err(failure),
        }
        .map_err(Refusal::Fatal)
    }

    /// Whether a NAK of the oldest packet is one that has been acted on, and so costs no retry.
    fn is_repeat(&self, response: &Response) -> bool {
        let resend_is_pending = self.cursor.psn == self.unacknowledged;
        match response {
            // A responder reports a gap once. Linux also reports the gap that its RNR NAK left.
            Response::SequenceError => {
                resend_is_pending || self.spent.sequence_nak || self.spent.rnr_retries > 0
            }
            Response::NotReady(_) => matches!(self.timer, Timer::NotReady(_)),
            Response::Ack | Response::Fatal(_) => false,
        }
    }

    /// Takes everything before `end` as received.
    fn advance<B: AsRef<[u8]>>(
        &mut self,
        now: Now,
        end: Psn,
        parameters: &Parameters,
        messages: &mut WorkQueue<'_, B>,
    ) {
        while let Some(message) = messages.unfinished(0) {
            let packets = packet_count(message.as_ref().len(), parameters.mtu);
            if end.since(self.message_psn) < packets {
                break;
            }
            messages.finish(Ok(Message::default()));
            self.message_psn = self.message_psn.plus(packets);
            self.cursor.message = self.cursor.message.saturating_sub(1);
        }
        self.unacknowledged = end;
        self.spent = Spent::default();
        self.timer = match self.timer {
            Timer::Ack { asked, .. } if !end.is_after(asked) => {
                let countdown = ack_countdown(now, parameters.recovery);
                Timer::Ack { countdown, asked }
            }
            _ => Timer::Stopped,
        };
        // An ACK of an earlier transmission can overtake a resend.
        if end.is_after(self.cursor.psn) {
            self.go_back();
        }
    }

    fn retry(&mut self, recovery: Recovery) -> Result<(), Failure> {
        if self.spent.retries >= recovery.retry_count.code() {
            return Err(Failure::RetriesExceeded);
        }
        self.spent.retries += 1;
        self.go_back();
        Ok(())
    }

    fn retry_later(&mut self, now: Now, wait: RnrTimer, recovery: Recovery) -> Result<(), Failure> {
        let spent = self.spent.rnr_retries;
        if recovery
            .rnr_retry
            .limit()
            .is_some_and(|limit| spent >= limit)
        {
            return Err(Failure::RnrRetriesExceeded);
        }
        self.spent.rnr_retries = spent.saturating_add(1);
        self.go_back();
        self.timer = Timer::NotReady(Countdown::after(now, wait.duration()));
        Ok(())
    }

    fn go_back(&mut self) {
        self.timer = Timer::Stopped;
        self.cursor = Cursor {
            psn: self.unacknowledged,
            message: 0,
            message_psn: self.message_psn,
        };
    }
}

enum Response {
    Ack,
    SequenceError,
    NotReady(RnrTimer),
    Fatal(Failure),
}

impl Response {
    fn parse(syndrome: Syndrome) -> Option<Self> {
        Some(match syndrome {
            _ if syndrome.is_ack() => Self::Ack,
            Syndrome::SEQUENCE_ERROR => Self::SequenceError,
            Syndrome::INVALID_REQUEST => Self::Fatal(Failure::RemoteInvalidRequest),
            Syndrome::REMOTE_ACCESS_ERROR => Self::Fatal(Failure::RemoteAccess),
            Syndrome::REMOTE_OPERATIONAL_ERROR => Self::Fatal(Failure::RemoteOperation),
            _ => Self::NotReady(syndrome.rnr_timer()?),
        })
    }
}

fn ack_countdown(now: Now, recovery: Recovery) -> Countdown {
    let timeout = recovery.ack_timeout.duration();
    timeout.map_or(Countdown::NEVER, |timeout| Countdown::after(now, timeout))
}

/// An empty message takes one packet too.
fn packet_count(len: usize, mtu: Mtu) -> u32 {
    (len.saturating_sub(1) >> mtu.bytes().trailing_zeros()) as u32 + 1
}
