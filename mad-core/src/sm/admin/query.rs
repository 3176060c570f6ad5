//! One query in progress.
//!
//! A table is counted first, and then made a segment at a time, so it needs no buffer. A segment that
//! is lost is made again, from a place that was noted before it.

use core::time::Duration;

use mad_osal::{Instant, Nanos, Now};

use super::records::{Cursor, Found, RecordBytes, Records, Search};
use super::{make_response, reply};
use crate::rmpp::{Acked, Expiry, Layout, Sender, copy};
use crate::sa::header;
use crate::wire::{Class, Mad, Method, Packet, Rmpp, RmppHeader, RmppStatus, Status};
use crate::{AgentId, Request, Retries, Stack};

const SEGMENT_LEN: usize = Mad::LEN - Class::SUBNET_ADMIN.header_len();
const MAX_TABLE_BYTES: u32 = 256 << 20;
/// A client that is silent this long, this many times more, has gone.
const ACK_TIMEOUT: Nanos = Nanos::of(Duration::from_millis(500));
const RETRIES: Retries = Retries(5);
const FIRST_PROBE: Nanos = Nanos::of(Duration::from_millis(2));

/// Room for one query of the administrator that takes more than one packet or one turn.
#[derive(Clone, Debug)]
pub struct QuerySlot(pub(super) Option<Query>);

impl QuerySlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self(None);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    /// For an event, or until then.
    Waits(Option<Instant>),
    Ended,
}

/// A place in the search, and how many records come before it.
#[derive(Clone, Copy, Debug)]
struct Position {
    cursor: Cursor,
    records: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Query {
    /// The request, addressed for its reply.
    request: Packet,
    search: Search,
    /// Of the records that were counted.
    edition: Option<u32>,
    position: Position,
    /// No segment that may be needed again starts before the first. The second takes its place once
    /// the segment given has been acknowledged.
    safe: Position,
    next_safe: (Position, u32),
    sender: Option<Sender>,
    /// The number of the segment that is being made, or 0. A Get keeps its record here.
    segment: u32,
    data: [u8; SEGMENT_LEN],
    /// `NEVER` while there is something to send.
    expiry: Instant,
}

impl Query {
    pub(super) fn new(request: Packet, search: Search) -> Self {
        let position = Position {
            cursor: search.start(),
            records: 0,
        };
        Self {
            request,
            search,
            edition: None,
            position,
            safe: position,
            next_safe: (position, 0),
            sender: None,
            segment: 0,
            data: [0; _],
            expiry: Instant::NEVER,
        }
    }

    pub(super) fn is_for(&self, packet: &Packet) -> bool {
        self.request.mad.tid() == packet.mad.tid() && self.request.peer.is_same_peer(&packet.peer)
    }

    pub(super) fn take_control(&mut self, header: Result<RmppHeader, RmppStatus>) -> Turn {
        match (header, &mut self.sender) {
            (
                Ok(RmppHeader::Ack {
                    segment,
                    window_end,
                }),
                Some(sender),
            ) => {
                match sender.take_ack(segment, window_end, true) {
                    Ok(Acked::Stale) => {}
                    Ok(Acked::Progress) => self.expiry = Instant::NEVER,
                    _ => return Turn::Ended,
                }
                if segment >= self.next_safe.1 {
                    let next = (self.position, self.segments_before(self.position));
                    self.safe = core::mem::replace(&mut self.next_safe, next).0;
                }
            }
            (Ok(RmppHeader::End(_)), _) => return Turn::Ended,
            _ => {}
        }
        Turn::Waits(None)
    }

    /// How many segments hold any part of the records before `position`.
    fn segments_before(&self, position: Position) -> u32 {
        position
            .records
            .saturating_mul(self.search.stride())
            .div_ceil(SEGMENT_LEN as u32)
    }

    /// Counts the records, unless that is done. A Get ends with that.
    pub(super) fn count(
        &mut self,
        stack: &mut Stack<'_>,
        agent: AgentId,
        records: &Records<'_>,
        budget: &mut u32,
    ) -> Turn {
        let edition = Some(records.edition(&self.search));
        if self.sender.is_some() || records.must_wait(&self.search) {
            return Turn::Waits(None);
        } else if core::mem::replace(&mut self.edition, edition) != edition {
            self.position = self.safe;
        }
        let (is_table, stride) = (
            self.request.mad.method() == Method::GET_TABLE,
            self.search.stride(),
        );
        let mut record: RecordBytes = [0; _];
        let status = loop {
            if *budget == 0 {
                return Turn::Waits(Some(Instant::ZERO));
            }
            *budget -= 1;
            let count = self.position.records;
            match records.next(
                &self.search,
                &self.request.mad,
                &mut self.position.cursor,
                &mut record,
            ) {
                Found::Nothing => {}
                Found::Record if is_table && count.saturating_mul(stride) >= MAX_TABLE_BYTES => {
                    break header::NO_RESOURCES;
                }
                Found::Record if !is_table && count > 0 => break header::TOO_MANY_RECORDS,
                Found::Record => {
                    self.position.records += 1;
                    copy(&record, &mut self.data);
                }
                Found::End if is_table => {
                    let layout = Layout::of(Class::SUBNET_ADMIN);
                    header::set_stride(&mut self.request.mad, if count == 0 { 0 } else { stride });
                    self.sender = Some(Sender::new(
                        layout,
                        count.saturating_mul(stride),
                        1,
                        RETRIES,
                    ));
                    self.position = self.safe;
                    return Turn::Waits(Some(Instant::ZERO));
                }
                Found::End if count == 0 => break header::NO_RECORDS,
                Found::End => break Status::OK,
            }
        };
        copy(&self.data, self.request.mad.data_mut());
        header::set_stride(
            &mut self.request.mad,
            if status.is_ok() { stride } else { 0 },
        );
        reply(stack, agent, &mut self.request, status);
        Turn::Ended
    }

    pub(super) fn work(
        &mut self,
        stack: &mut Stack<'_>,
        agent: AgentId,
        records: &Records<'_>,
        now: Now,
        budget: &mut u32,
    ) -> Turn {
        let counted = self.count(stack, agent, records, budget);
        let Some(sender) = self.sender.as_mut() else {
            return counted;
        };
        if now.has_reached(self.expiry) {
            self.expiry = Instant::NEVER;
            if sender.expire(now.instant()) == Expiry::GiveUp {
                return self.abort(stack, agent, RmppStatus::TOO_MANY_RETRIES);
            }
        }
        while let Some(sender) = self.sender.as_ref().filter(|sender| sender.can_send()) {
            let (segment, len) = (sender.next_segment(), sender.data_len() as u32);
            let header = sender.next_header(Layout::of(Class::SUBNET_ADMIN));
            // The manager's own requests get as many slots as are left.
            if stack.send_capacity_for(agent) == Ok(0) {
                return Turn::Waits(None);
            }
            let is_current = self.edition == Some(records.edition(&self.search));
            match is_current
                .then(|| self.make_segment(records, segment, len, budget))
                .flatten()
            {
                Some(true) => {}
                Some(false) => return Turn::Waits(Some(Instant::ZERO)),
                // The subnet has changed, and the rest would not fit what has been sent.
                None => return self.abort(stack, agent, RmppStatus::UNSPECIFIED),
            }
            self.send(stack, agent, header);
            (self.segment, self.expiry) = (0, Instant::NEVER);
            self.sender.as_mut().map(Sender::advance);
        }
        if let Some(sender) = self
            .sender
            .as_mut()
            .filter(|_| self.expiry == Instant::NEVER)
        {
            self.expiry = sender.expiry(&now, ACK_TIMEOUT, Some(FIRST_PROBE));
        }
        Turn::Waits(Some(self.expiry))
    }

    /// Says whether the segment is whole. `None` means that the records have run out.
    fn make_segment(
        &mut self,
        records: &Records<'_>,
        segment: u32,
        len: u32,
        budget: &mut u32,
    ) -> Option<bool> {
        let stride = self.search.stride();
        let start = segment.saturating_sub(1).saturating_mul(SEGMENT_LEN as u32);
        let end = start.saturating_add(SEGMENT_LEN as u32).min(len);
        if core::mem::replace(&mut self.segment, segment) != segment {
            self.data = [0; _];
            if self.position.records.saturating_mul(stride) > start {
                self.position = self.safe;
            }
        }
        let mut record: RecordBytes = [0; _];
        loop {
            let offset = self.position.records.saturating_mul(stride);
            if offset >= end || *budget == 0 {
                return Some(offset >= end);
            }
            *budget -= 1;
            let mut cursor = self.position.cursor;
            match records.next(&self.search, &self.request.mad, &mut cursor, &mut record) {
                Found::End => return None,
                Found::Nothing => {}
                Found::Record => {
                    let part = record.get(start.saturating_sub(offset) as usize..stride as usize);
                    copy(
                        part.unwrap_or_default(),
                        self.data.get_mut(offset.saturating_sub(start) as usize..)?,
                    );
                    // The next segment starts with the rest of it.
                    if offset.saturating_add(stride) > end {
                        return Some(true);
                    }
                    self.position.records += 1;
                }
            }
            self.position.cursor = cursor;
        }
    }

    fn abort(&mut self, stack: &mut Stack<'_>, agent: AgentId, status: RmppStatus) -> Turn {
        self.data = [0; _];
        self.send(stack, agent, RmppHeader::End(status));
        Turn::Ended
    }

    fn send(&self, stack: &mut Stack<'_>, agent: AgentId, header: RmppHeader) {
        let mut mad = self.request.mad.clone();
        make_response(&mut mad, Status::OK);
        copy(&self.data, mad.data_mut());
        if let Some(mut rmpp) = Rmpp::new(&mut mad) {
            rmpp.set_header(header);
        }
        if stack
            .send(agent, Request::new(self.request.peer, &mad))
            .is_err()
        {
            stack.count_unsent();
        }
    }
}
