//! The receiving side of one transfer: which segments are here, and when to say so.

use mad_osal::Instant;

use super::BufferId;
use super::layout::Layout;
use crate::Retries;
use crate::wire::{RmppHeader, RmppStatus};

/// How many segments each ACK allows, as in Linux. `Receiver::early` has a bit for each.
const WINDOW: u32 = u64::BITS;

/// The RMPP header of a DATA packet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub(super) number: u32,
    pub(super) last: bool,
    pub(super) payload_len: u32,
}

/// What to do with a segment.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Arrival {
    /// Keep this many bytes of its data.
    New(usize),
    /// It is known, and its sender should be told so again.
    Repeat,
    Ignore,
}

#[derive(Clone, Debug)]
pub(in crate::stack) struct Receiver {
    /// The headers and the data, unless the message is a single segment.
    pub(super) buffer: Option<BufferId>,
    /// When the whole transfer has taken too long. `NEVER` until its timer starts.
    pub(super) limit: Instant,
    /// What the request's retries go back to whenever a segment is new.
    pub(super) retries: Retries,
    /// Where the sender of a request lets our response start.
    pub(super) response_window: u32,
    /// The first segment's total payload length, or zero if the sender does not know it.
    announced: u32,
    /// Every segment up to this one is here.
    have: u32,
    /// Bit `n` is set if segment `have + 1 + n` is here.
    early: u64,
    acked: u32,
    window_end: u32,
    /// The last segment and the length of its data, once it has come.
    end: Option<(u32, u32)>,
    gap_reported: bool,
}

impl Receiver {
    pub(super) fn new(retries: Retries) -> Self {
        Self {
            buffer: None,
            limit: Instant::NEVER,
            retries,
            response_window: 1,
            announced: 0,
            have: 0,
            early: 0,
            acked: 0,
            window_end: 1,
            end: None,
            gap_reported: false,
        }
    }

    /// The length of the message, with one set of headers, once all of it is here.
    pub(super) fn complete_len(&self, layout: Layout) -> Option<usize> {
        let (last, data_len) = self.end.filter(|&(last, _)| last == self.have)?;
        Some(layout.header_len() + layout.offset(last) + data_len as usize)
    }

    /// Checks a segment and notes it. With `repairs`, every repeat is worth an ACK.
    pub(super) fn take(
        &mut self,
        layout: Layout,
        segment: Segment,
        repairs: bool,
    ) -> Result<Arrival, RmppStatus> {
        if segment.number > self.window_end {
            return Ok(Arrival::Ignore);
        }
        let is_complete = self.complete_len(layout).is_some();
        let bit = segment
            .number
            .checked_sub(self.have + 1)
            .map(|n| 1u64.unbounded_shl(n));
        let Some(bit) = bit.filter(|bit| self.early & bit == 0 && !is_complete) else {
            let repeat = repairs || is_complete || segment.number <= self.acked;
            return Ok(if repeat {
                Arrival::Repeat
            } else {
                Arrival::Ignore
            });
        };
        if segment.number == 1 {
            self.announced = segment.payload_len;
        }
        let data_len = self.check_length(layout, segment, bit);
        let data_len = data_len.ok_or(RmppStatus::BAD_LENGTH)?;
        if segment.last {
            self.end = Some((segment.number, data_len));
        }
        self.early |= bit;
        let filled = self.early.trailing_ones();
        self.early = self.early.unbounded_shr(filled);
        self.have += filled;
        self.gap_reported &= filled == 0;
        Ok(Arrival::New(data_len as usize))
    }

    /// Whether the segment just taken calls for an ACK. With `repairs`, each gap does, once.
    pub(super) fn wants_ack(&mut self, layout: Layout, repairs: bool) -> bool {
        if self.complete_len(layout).is_some() {
            true
        } else if self.have == self.window_end {
            self.window_end = self.window_end.saturating_add(WINDOW);
            true
        } else {
            repairs && self.early != 0 && !core::mem::replace(&mut self.gap_reported, true)
        }
    }

    pub(super) fn ack(&mut self) -> RmppHeader {
        self.acked = self.have;
        RmppHeader::Ack {
            segment: self.have,
            window_end: self.window_end,
        }
    }

    /// The length of a new segment's data, unless it contradicts what is known of the message.
    fn check_length(&self, layout: Layout, segment: Segment, bit: u64) -> Option<u32> {
        let announced = Some(u64::from(self.announced)).filter(|&total| total != 0);
        if segment.last {
            let total = Layout::payload_before(segment.number) + u64::from(segment.payload_len);
            let is_highest = self.end.is_none() && self.early < bit;
            layout
                .data_in_last(segment.payload_len)
                .filter(|_| is_highest && announced.is_none_or(|announced| announced == total))
        } else {
            // A payload length must be able to describe the message, which also bounds `have`.
            let most = announced.unwrap_or(u32::MAX.into());
            let more_follows = Layout::payload_before(segment.number.saturating_add(1)) < most;
            let before_end = self.end.is_none_or(|(last, _)| segment.number < last);
            (more_follows && before_end).then_some(layout.capacity() as u32)
        }
    }
}
