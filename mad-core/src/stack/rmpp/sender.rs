//! The sending side of one transfer: which segment goes next, and what an ACK changes.

use mad_osal::{Instant, Nanos, Now};

use super::BufferId;
use super::layout::Layout;
use crate::Retries;
use crate::wire::{RmppHeader, RmppStatus};

/// How often one send may move to another TID because the peer knows its own.
const FRESH_STARTS: u8 = 4;

/// What an acknowledgement did.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Acked {
    /// Nothing new.
    Stale,
    /// The peer has more, or allows more, or lacks a segment.
    Progress,
    /// The peer has everything, and this is the first that we hear of it.
    Everything,
    /// The peer has everything, and says so again.
    EverythingAgain,
}

/// What to do now that the timer has expired.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Expiry {
    /// Send one segment, to draw an ACK. It costs no retry.
    Probe,
    /// Send again all that is not acknowledged.
    Resend,
    GiveUp,
}

#[derive(Clone, Debug)]
pub(crate) struct Sender {
    /// The data, unless it fits in the slot's own MAD.
    pub(super) buffer: Option<BufferId>,
    data_len: u32,
    segments: u32,
    acked: u32,
    /// The last segment of the present pass, and of any pass.
    sent: u32,
    highest_sent: u32,
    window_end: u32,
    /// The segment after `acked` is to be sent out of turn, or has been since `acked` moved.
    repair_due: bool,
    repaired: bool,
    probes: u8,
    fresh_starts: u8,
    /// When the peer's silence costs a retry. `NEVER` until the timer starts.
    pub(super) stalls_at: Instant,
    retries: Retries,
    retries_left: Retries,
}

impl Sender {
    pub(crate) fn new(layout: Layout, data_len: u32, window_end: u32, retries: Retries) -> Self {
        Self {
            buffer: None,
            data_len,
            segments: layout.segments(data_len),
            acked: 0,
            sent: 0,
            highest_sent: 0,
            window_end,
            repair_due: false,
            repaired: false,
            probes: 0,
            fresh_starts: 0,
            stalls_at: Instant::NEVER,
            retries,
            retries_left: retries,
        }
    }

    pub(crate) fn data_len(&self) -> usize {
        self.data_len as usize
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.highest_sent > 0
    }

    pub(crate) fn is_acknowledged(&self) -> bool {
        self.acked == self.segments
    }

    pub(crate) fn can_send(&self) -> bool {
        self.repair_due || self.sent < self.window_end.min(self.segments)
    }

    pub(crate) fn next_segment(&self) -> u32 {
        1 + if self.repair_due {
            self.acked
        } else {
            self.sent
        }
    }

    pub(crate) fn next_header(&self, layout: Layout) -> RmppHeader {
        let segment = self.next_segment();
        let last = segment == self.segments;
        let payload_len = match segment {
            1 => layout.payload_len(self.segments, self.data_len),
            _ if last => layout.payload_len(1, self.data_len - layout.offset(segment) as u32),
            _ => None,
        };
        RmppHeader::Data {
            segment,
            last,
            payload_len: payload_len.unwrap_or(0),
        }
    }

    /// The link took the next segment. Says whether that began a pass over the message.
    pub(crate) fn advance(&mut self) -> bool {
        if core::mem::take(&mut self.repair_due) {
            return false;
        }
        self.sent += 1;
        self.highest_sent = self.highest_sent.max(self.sent);
        self.sent == 1
    }

    /// With `repairs`, an ACK that stops short of what was sent asks for the segment after it.
    pub(crate) fn take_ack(
        &mut self,
        segment: u32,
        window_end: u32,
        repairs: bool,
    ) -> Result<Acked, RmppStatus> {
        if self.is_acknowledged() {
            return Ok(Acked::EverythingAgain);
        } else if segment > self.highest_sent {
            return Err(RmppStatus::SEGMENT_TOO_BIG);
        } else if segment < self.acked || window_end < self.window_end {
            return Ok(Acked::Stale);
        }
        let advanced = segment > self.acked;
        let widened = window_end > self.window_end;
        (self.acked, self.window_end) = (segment, window_end);
        self.sent = self.sent.max(segment);
        if advanced {
            // Only this restores the retries, so a peer cannot keep a transfer alive for ever.
            self.retries_left = self.retries;
            // A link that needed many probes may simply be slow, so the interval shrinks by halves.
            let probes = self.probes.saturating_sub(1);
            self.begin_wait();
            self.probes = probes;
        }
        let repair = repairs && !self.repaired && (1..self.sent).contains(&segment);
        self.repair_due |= repair;
        self.repaired |= repair;
        Ok(if self.is_acknowledged() {
            Acked::Everything
        } else if advanced || widened || repair {
            Acked::Progress
        } else {
            Acked::Stale
        })
    }

    /// When the wait for an ACK that starts now should end.
    pub(crate) fn expiry(&mut self, now: &Now, timeout: Nanos, probe: Option<Nanos>) -> Instant {
        if self.stalls_at == Instant::NEVER {
            self.stalls_at = now.after(timeout);
        }
        let probe = probe.zip(1u64.checked_shl(self.probes.into()));
        probe.map_or(self.stalls_at, |(first, factor)| {
            now.after(first.times(factor)).min(self.stalls_at)
        })
    }

    pub(crate) fn expire(&mut self, now: Instant) -> Expiry {
        if now < self.stalls_at {
            self.probes = self.probes.saturating_add(1);
            // The peer may allow nothing more, and then there is nothing to repeat.
            self.repair_due = self.acked < self.sent;
            self.repaired = false;
            return Expiry::Probe;
        }
        let Some(left) = self.retries_left.0.checked_sub(1) else {
            return Expiry::GiveUp;
        };
        self.retries_left = Retries(left);
        self.sent = self.acked;
        self.begin_wait();
        Expiry::Resend
    }

    /// The request arrived and drew no reply, so it is to be sent again from the start. A peer
    /// that remembers it acknowledges the whole at once, which `highest_sent` still allows.
    pub(crate) fn restart(&mut self) {
        (self.acked, self.sent, self.window_end) = (0, 0, 1);
        self.begin_wait();
    }

    /// The peer acknowledged segments that were never sent, before any that were. So it remembers an
    /// earlier message with this TID. Starts again, unless that has happened too often.
    pub(crate) fn start_afresh(&mut self) -> bool {
        let may = self.acked == 0 && self.fresh_starts < FRESH_STARTS;
        if may {
            self.restart();
            (self.highest_sent, self.fresh_starts) = (0, self.fresh_starts + 1);
        }
        may
    }

    fn begin_wait(&mut self) {
        (self.stalls_at, self.probes) = (Instant::NEVER, 0);
        (self.repair_due, self.repaired) = (false, false);
    }
}
