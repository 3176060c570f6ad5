//! The model of one stack: a record for each send whose outcome has not been taken.

use mad_core::link::{LinkError, Sent, TransmitError};
use mad_core::wire::{Mad, Packet, RmppHeader};
use mad_core::{Ended, Failure, Outcome, RequestId};
use mad_osal::Now;

use crate::link::queue_pair;
use crate::payload::{self, Label};
use crate::record::{Record, Terms, Transmission};
use crate::world::World;
use crate::{Mark, NEVER, Nanos};

const LINK_DOWN: Outcome = Outcome::Failed(Failure::Link(LinkError::Down));

/// What the stack was configured with.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) send_slots: usize,
    pub(crate) receive_slots: usize,
    pub(crate) window: usize,
    pub(crate) link_patience: Nanos,
    pub(crate) transfer_limit: Nanos,
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) limits: Limits,
    pub(crate) accepted: u64,
    /// Replies that hold a slot of the receive queue.
    pub(crate) borrowed: usize,
    /// How early a timer may be.
    pub(crate) slack: Nanos,
    /// Since when the link has refused all that the stack kept offering, for each queue pair.
    pub(crate) refused_since: [Option<Nanos>; 2],
    records: Vec<Option<Record>>,
    vacant: Vec<usize>,
}

impl Ledger {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            ..Self::default()
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.records.len() - self.vacant.len()
    }

    /// Where the next record will go.
    pub(crate) fn next_place(&self) -> usize {
        self.vacant.last().copied().unwrap_or(self.records.len())
    }

    pub(crate) fn open(&mut self, terms: Terms, id: RequestId) {
        let record = Some(Record::new(terms, id));
        match self.vacant.pop() {
            Some(place) => self.records[place] = record,
            None => self.records.push(record),
        }
        self.accepted += 1;
        self.borrowed += usize::from(terms.borrows_slot);
    }

    pub(crate) fn any(&mut self, world: &mut World) -> Option<&mut Record> {
        let place = world.random.below(self.records.len().max(1));
        let record = self.records.get_mut(place)?.as_mut()?;
        record.slack = self.slack;
        Some(record)
    }

    pub(crate) fn unfinished(&mut self) -> impl Iterator<Item = &mut Record> {
        self.records
            .iter_mut()
            .flatten()
            .filter(|record| record.ended_at.is_none())
    }

    /// The link was offered a packet, which may be one of a recorded send.
    pub(crate) fn offered(
        &mut self,
        world: &mut World,
        now: Now,
        (mad, is_recorded): (&Mad, bool),
        answer: Result<Sent, TransmitError>,
    ) -> Option<Transmission> {
        let (patience, slack) = (self.limits.link_patience, self.slack);
        let since = &mut self.refused_since[queue_pair(mad.class())];
        *since = match answer {
            Ok(_) => None,
            Err(TransmitError::Busy) => since.or(Some(world.now)),
            Err(TransmitError::Failed(_)) => *since,
        };
        let too_long = since.is_some_and(|since| world.now + slack - since >= patience);
        let (place, record) = self.sender_of(is_recorded.then_some(mad)?);
        let is_overdue = record.terms.due_by.is_some_and(|due| now.has_reached(due));
        assert!(!is_overdue, "sent after its deadline: {record:?}");
        match answer {
            Ok(sent) => {
                record.transmitted(world.now, &mut world.tally);
                record.pending_since = (sent == Sent::Pending).then_some(world.now);
            }
            Err(TransmitError::Busy) => record.was_refused_too_long = too_long,
            Err(TransmitError::Failed(_)) => record.fate = Some(LINK_DOWN),
        }
        let (id, number) = (record.id, record.packets);
        Some(Transmission { place, id, number })
    }

    pub(crate) fn looped_back(&mut self, world: &mut World, packet: &Packet) {
        let (_, record) = self.sender_of(&packet.mad);
        record.transmitted(world.now, &mut world.tally);
        self.arrived(world.now, packet);
    }

    pub(crate) fn completed(&mut self, world: &mut World, which: Transmission, is_ok: bool) {
        let record = self.records.get_mut(which.place).and_then(Option::as_mut);
        match record.filter(|record| record.id == which.id && record.ended_at.is_none()) {
            None => world.tally[Mark::CompletionAfterEnd] += 1,
            Some(record) if !is_ok => record.completion_failed = true,
            Some(record) if record.packets == which.number => record.completed(world.now),
            Some(_) => {}
        }
    }

    /// A packet has reached the adapter, where it waits for a poll.
    pub(crate) fn delivered(&mut self, now: Nanos, packet: &Packet) {
        let (mad, label) = (&packet.mad, Label::of(&packet.mad));
        let is_reply = mad.is_response() && payload::rmpp_header(mad).is_none();
        if let Some(Some(record)) = self.records.get_mut(label.place())
            && is_reply
            && !payload::is_forged(mad)
            && record.terms.label == label
        {
            record.slack = self.slack;
            record.reply_delivered(now);
        }
    }

    /// The stack has read a packet.
    pub(crate) fn arrived(&mut self, now: Nanos, packet: &Packet) {
        if payload::is_forged(&packet.mad) {
            return;
        }
        let (label, header) = (Label::of(&packet.mad), payload::rmpp_header(&packet.mad));
        let places = match (packet.mad.is_response(), header) {
            (true, _) => label.place()..label.place() + 1,
            (false, None | Some(RmppHeader::Data { .. })) => return,
            (false, Some(_)) => 0..self.records.len(),
        };
        for record in self.records.get_mut(places).into_iter().flatten().flatten() {
            let terms = &record.terms;
            if (terms.label, terms.is_response) == (label, !packet.mad.is_response())
                && record.packets > 0
                && record.ended_at.is_none()
            {
                record.heard(now, header);
            }
        }
    }

    /// Takes an outcome, and judges it.
    pub(crate) fn close(&mut self, now: Nanos, ended: &Ended) -> Record {
        let place = ended.context as usize;
        let record = self
            .records
            .get_mut(place)
            .and_then(|r| r.take_if(|r| r.id == ended.id));
        let mut record = record.unwrap_or_else(|| panic!("no send awaits {ended:?}"));
        self.vacant.push(place);
        self.borrowed -= usize::from(record.terms.borrows_slot);
        record.ended_at.get_or_insert(now);
        record.slack = self.slack;
        let limits = &self.limits;
        let is_allowed = record.allows(ended, limits.link_patience, limits.transfer_limit)
            && (ended.agent, Label::of(&ended.message.mad))
                == (record.terms.agent, record.terms.label);
        assert!(is_allowed, "{:?} is wrong for {record:?}", ended.outcome);
        record
    }

    pub(crate) fn check_window(&mut self, world: &mut World) {
        let window = self.limits.window;
        if window > 0 && self.len() > window {
            let awaited = self.unfinished().filter(|r| r.is_in_window()).count();
            assert!(awaited <= window, "{awaited} in a window of {window}");
            world.tally.note_if(awaited == window, Mark::WindowFull);
        }
    }

    /// The stack has no work left. Says when it must next act, at the latest.
    pub(crate) fn due(&mut self, now: Nanos, grace: Option<Nanos>) -> Nanos {
        let (window, refused) = (self.limits.window, self.refused_since);
        let awaited = self.unfinished().filter(|r| r.is_in_window()).count();
        let is_window_full = window > 0 && awaited == window;
        let times = self.unfinished().map(|record| {
            let is_refused =
                !record.terms.is_local && refused[queue_pair(record.terms.class)].is_some();
            let may_queue = is_refused || is_window_full && record.needs_window();
            assert!(may_queue || record.packets > 0, "it is held up: {record:?}");
            record.due(now, grace.filter(|_| !is_refused))
        });
        times.min().unwrap_or(NEVER)
    }

    /// A fault of the counter may cost some time before it is found, so lateness counts from then.
    pub(crate) fn excuse_lateness(&mut self) {
        self.unfinished().for_each(Record::excuse_lateness);
    }

    fn sender_of(&mut self, mad: &Mad) -> (usize, &mut Record) {
        let place = payload::place(mad);
        let record = self
            .records
            .get_mut(place)
            .and_then(Option::as_mut)
            .filter(|record| record.terms.label == Label::of(mad));
        let record = record.expect("a packet of a send that has ended");
        record.slack = self.slack;
        (place, record)
    }
}
