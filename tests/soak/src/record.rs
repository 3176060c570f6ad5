//! The model of one send: what has been seen of it, and which outcomes that allows.

use mad_core::wire::{Class, RmppHeader, RmppStatus};
use mad_core::{AgentId, Ended, Failure, Outcome, RequestId};
use mad_osal::Instant;

use crate::payload::Label;
use crate::{Mark, NEVER, Nanos, SECOND, Tally};

/// The longest wait for an RMPP acknowledgement.
const ACK_WAIT: Nanos = 2 * SECOND;

/// What the caller asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    pub(crate) label: Label,
    pub(crate) class: Class,
    pub(crate) agent: AgentId,
    pub(crate) is_response: bool,
    pub(crate) is_local: bool,
    pub(crate) borrows_slot: bool,
    pub(crate) timeout: Option<Nanos>,
    pub(crate) retries: u32,
    pub(crate) doublings: u32,
    pub(crate) deadline: Nanos,
    /// The deadline, by the stack's own clock.
    pub(crate) due_by: Option<Instant>,
    /// How many segments it has, if it goes by RMPP.
    pub(crate) segments: Option<u32>,
    /// The outcome, if it cannot leave at all.
    pub(crate) doom: Option<Failure>,
}

/// One packet of one send.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transmission {
    pub(crate) place: usize,
    pub(crate) id: RequestId,
    pub(crate) number: u32,
}

/// RMPP packets that have arrived for a send.
#[derive(Debug, Default)]
struct Transfer {
    acked: u32,
    window_end: u32,
    /// Bit `n` is for segment `n + 1` of the reply.
    reply_segments: u64,
    reply_began: Option<Nanos>,
    peer_aborted: bool,
}

#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) terms: Terms,
    pub(crate) id: RequestId,
    pub(crate) packets: u32,
    /// How early a timer may be.
    pub(crate) slack: Nanos,
    pub(crate) ended_at: Option<Nanos>,
    /// The outcome that it must have, because of what was done to it.
    pub(crate) fate: Option<Outcome>,
    /// Whether the link has given cause for [`Failure::LinkStalled`].
    pub(crate) was_refused_too_long: bool,
    pub(crate) completion_failed: bool,
    /// When the link took the packet that it has yet to complete.
    pub(crate) pending_since: Option<Nanos>,
    first_left: Nanos,
    /// The present wait began no sooner than the first, and no later than the second.
    wait_began: (Nanos, Nanos),
    /// Bounds of the present timeout. They differ when a modify may have come just after an expiry.
    timeout: (Nanos, Nanos),
    may_have_expired: bool,
    was_modified: bool,
    /// Its reply reached the adapter before any timer of its could have expired.
    pub(crate) reply_came_in_time: bool,
    heard_reply: bool,
    transfer: Transfer,
}

impl Record {
    pub(crate) fn new(terms: Terms, id: RequestId) -> Self {
        let timeout = terms.timeout.unwrap_or(NEVER);
        Self {
            terms,
            id,
            packets: 0,
            slack: 0,
            ended_at: None,
            fate: None,
            was_refused_too_long: false,
            completion_failed: false,
            pending_since: None,
            first_left: NEVER,
            wait_began: (0, NEVER),
            timeout: (timeout, timeout),
            may_have_expired: false,
            was_modified: false,
            reply_came_in_time: false,
            heard_reply: false,
            transfer: Transfer::default(),
        }
    }

    pub(crate) fn wants_reply(&self) -> bool {
        self.terms.timeout.is_some() && !self.terms.is_response
    }

    pub(crate) fn needs_window(&self) -> bool {
        self.wants_reply() && self.terms.class.is_subnet_management() && !self.terms.is_local
    }

    pub(crate) fn is_in_window(&self) -> bool {
        self.needs_window() && self.packets > 0 && self.ended_at.is_none()
    }

    pub(crate) fn transmitted(&mut self, now: Nanos, tally: &mut Tally) {
        assert!(self.ended_at.is_none(), "sent after its end: {self:?}");
        self.packets += 1;
        if self.packets == 1 {
            self.first_left = now;
        } else if self.terms.segments.is_some() {
            return;
        } else {
            self.retried(now, tally);
        }
        self.begin_wait(now);
    }

    fn retried(&mut self, now: Nanos, tally: &mut Tally) {
        let is_due = self.may_have_expired || self.has_waited(now, NEVER);
        assert!(is_due, "retried early, at {now}: {self:?}");
        let retry = self.packets - 1;
        assert!(retry <= self.terms.retries, "too many retries: {self:?}");
        if retry <= self.terms.doublings {
            let (least, most) = self.timeout;
            let factor = if self.may_have_expired { 1 } else { 2 };
            self.timeout = (least.saturating_mul(factor), most.saturating_mul(2));
            tally[Mark::BackedOff] += 1;
        }
        self.may_have_expired = false;
    }

    pub(crate) fn completed(&mut self, now: Nanos) {
        self.pending_since = None;
        if !self.uses_rmpp() {
            self.begin_wait(now);
        }
    }

    pub(crate) fn modified(&mut self, now: Nanos, timeout: Nanos) {
        if self.terms.timeout.is_some() {
            let has_retries = (1..=self.terms.retries).contains(&self.packets);
            self.may_have_expired |= has_retries && self.has_waited(now, NEVER);
            (self.timeout, self.was_modified) = ((timeout, timeout), true);
            self.begin_wait(now);
        }
    }

    pub(crate) fn reply_delivered(&mut self, now: Nanos) {
        self.reply_came_in_time |= self.wants_reply()
            && self.packets > 0
            && self.ended_at.is_none()
            && !self.uses_rmpp()
            && !self.has_waited(now, NEVER)
            && now + self.slack < self.terms.deadline;
    }

    pub(crate) fn excuse_lateness(&mut self) {
        self.wait_began.1 = NEVER;
    }

    pub(crate) fn heard(&mut self, now: Nanos, header: Option<RmppHeader>) {
        let transfer = &mut self.transfer;
        let is_progress = match header {
            None => {
                self.heard_reply = self.wants_reply();
                false
            }
            Some(RmppHeader::End(_)) => {
                transfer.peer_aborted = true;
                false
            }
            Some(RmppHeader::Ack {
                segment,
                window_end,
            }) => transfer.take_ack(segment, window_end),
            Some(RmppHeader::Data { segment, .. }) => {
                self.wants_reply() && self.transfer.take_segment(now, segment)
            }
        };
        if is_progress {
            self.begin_wait(now);
        }
    }

    /// The stack has no work left at `now`. Says when it must next act on this send, at the latest.
    /// Whatever the counter does, a wait must not take twice its length and `grace`.
    pub(crate) fn due(&mut self, now: Nanos, grace: Option<Nanos>) -> Nanos {
        assert!(!self.heard_reply, "its reply was ignored: {self:?}");
        let has_failed = self.fate.is_some() || self.completion_failed;
        assert!(!has_failed, "it should have ended: {self:?}");
        if self.packets == 0 || self.pending_since.is_some() || self.uses_rmpp() {
            return self.terms.deadline;
        }
        self.wait_began.1 = self.wait_began.1.min(now);
        let longest = self
            .timeout
            .1
            .saturating_mul(2)
            .saturating_add(grace.unwrap_or(NEVER));
        assert!(
            now - self.wait_began.1 <= longest,
            "it is stuck, at {now}: {self:?}"
        );
        self.wait_began
            .1
            .saturating_add(self.timeout.1)
            .min(self.terms.deadline)
    }

    /// Judges the outcome. `patience` is the link's, and `limit` that of a whole transfer.
    pub(crate) fn allows(&self, ended: &Ended, patience: Nanos, limit: Nanos) -> bool {
        let end = self.ended_at.unwrap_or(NEVER);
        let latest = end.saturating_add(self.slack);
        let lasted = |start: Option<Nanos>, span| start.is_some_and(|start| latest - start >= span);
        let (terms, transfer) = (&self.terms, &self.transfer);
        let counts_attempts = terms.segments.is_some() || ended.attempts == self.packets;
        let is_explained = match ended.outcome {
            outcome if self.fate.is_some() => self.fate == Some(outcome),
            Outcome::Answered => self.heard_reply || transfer.has_reply() || terms.is_local,
            Outcome::Sent => self.has_left(),
            Outcome::TimedOut if self.heard_reply || self.reply_came_in_time => false,
            Outcome::TimedOut => latest >= terms.deadline || self.ran_out(end),
            Outcome::Cancelled => false,
            Outcome::Failed(Failure::LinkStalled) => {
                self.was_refused_too_long || lasted(self.pending_since, patience)
            }
            Outcome::Failed(Failure::Link(_)) => self.completion_failed,
            Outcome::Failed(Failure::Undelivered(_)) => terms.is_local && !terms.is_response,
            Outcome::Failed(Failure::PeerAborted(_)) => transfer.peer_aborted,
            Outcome::Failed(Failure::Aborted(status)) => match status {
                RmppStatus::NO_RESOURCES => transfer.has_reply(),
                RmppStatus::TOO_SLOW => lasted(transfer.reply_began, limit),
                // The acknowledgement of an earlier response to a repeated request.
                RmppStatus::SEGMENT_TOO_BIG => terms.is_response && transfer.acked > 0,
                _ => false,
            },
            Outcome::Failed(failure) => terms.doom == Some(failure),
        };
        is_explained && counts_attempts
    }

    pub(crate) fn uses_rmpp(&self) -> bool {
        self.terms.segments.is_some() || self.transfer.has_reply()
    }

    fn has_left(&self) -> bool {
        match self.terms.segments {
            Some(segments) => !self.wants_reply() && self.transfer.acked == segments,
            None => self.terms.timeout.is_none() && self.packets == 1 && !self.is_pending(),
        }
    }

    fn ran_out(&self, end: Nanos) -> bool {
        if !self.uses_rmpp() {
            return self.packets == self.terms.retries + 1 && self.has_waited(end, NEVER);
        }
        let each = self.terms.timeout.unwrap_or(NEVER).min(ACK_WAIT);
        let all = each * u64::from(self.terms.retries + 1);
        let had_all = self.was_modified || end + self.slack >= self.first_left.saturating_add(all);
        had_all && self.has_waited(end, ACK_WAIT)
    }

    fn has_waited(&self, now: Nanos, cap: Nanos) -> bool {
        let may_wait = self.uses_rmpp() || !self.is_pending();
        may_wait && now + self.slack >= self.wait_began.0.saturating_add(self.timeout.0.min(cap))
    }

    fn is_pending(&self) -> bool {
        self.pending_since.is_some()
    }

    fn begin_wait(&mut self, now: Nanos) {
        self.wait_began = (now, NEVER);
    }
}

impl Transfer {
    fn has_reply(&self) -> bool {
        self.reply_began.is_some()
    }

    fn take_ack(&mut self, segment: u32, window_end: u32) -> bool {
        let is_news = segment > self.acked && window_end >= self.window_end;
        self.acked = self.acked.max(segment);
        self.window_end = self.window_end.max(window_end);
        is_news && !self.has_reply()
    }

    /// Says whether the segment is certainly new. Those past the first window are not followed.
    fn take_segment(&mut self, now: Nanos, segment: u32) -> bool {
        if segment == 1 {
            self.reply_began.get_or_insert(now);
        }
        let bit = 1u64.unbounded_shl(segment - 1) * u64::from(self.has_reply());
        let is_new = bit & !self.reply_segments != 0;
        self.reply_segments |= bit;
        is_new
    }
}
