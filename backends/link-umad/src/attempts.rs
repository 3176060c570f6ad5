//! Which of the stack's requests each TID on the wire stands for.

use std::collections::{BTreeSet, HashMap};

use mad_core::wire::{Class, Mad, Tid};
use mad_osal::{Instant, Now};

use crate::device::Agent;

/// The lower half of a TID on the wire, and the agent that decides the upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Alias {
    pub(crate) agent: Agent,
    pub(crate) low: u32,
}

/// A request, as the stack knows it.
type Key = (Class, Tid);

#[derive(Debug)]
struct Attempt {
    request: Key,
    agent: Agent,
    /// The kernel waits for a reply to it.
    is_awaited: bool,
    keep_until: Instant,
}

#[derive(Debug, Default)]
pub(crate) struct Attempts {
    by_low: HashMap<u32, Attempt>,
    by_age: BTreeSet<(Instant, u32)>,
    /// The attempt under which each request's RMPP packets travel, in both directions.
    transfers: HashMap<Key, Alias>,
    waits: HashMap<Agent, usize>,
    last_low: u32,
}

fn key(mad: &Mad) -> Key {
    (mad.class(), mad.tid())
}

impl Attempts {
    /// How many replies the kernel awaits for `agent`.
    pub(crate) fn waits(&self, agent: Agent) -> usize {
        self.waits.get(&agent).copied().unwrap_or(0)
    }

    /// The alias that `mad` must have, if it is part of a transfer that has begun.
    pub(crate) fn transfer_of(&self, mad: &Mad) -> Option<Alias> {
        self.transfers
            .get(&key(mad))
            .copied()
            .filter(|_| mad.is_rmpp())
    }

    pub(crate) fn unused_alias(&mut self, agent: Agent) -> Alias {
        loop {
            self.last_low = self.last_low.wrapping_add(1);
            let low = self.last_low;
            if !self.by_low.contains_key(&low) {
                return Alias { agent, low };
            }
        }
    }

    /// Notes that the stack's `mad` has left under `alias`.
    pub(crate) fn sent(&mut self, mad: &Mad, alias: Alias, is_awaited: bool, keep_until: Instant) {
        let request = key(mad);
        if mad.is_rmpp() {
            self.transfers.insert(request, alias)
        } else {
            self.transfers.remove(&request)
        };
        let was_awaited = self.remove(alias.low).is_some_and(|old| old.is_awaited);
        let attempt = Attempt {
            request,
            agent: alias.agent,
            is_awaited: is_awaited || was_awaited,
            keep_until,
        };
        self.insert(alias.low, attempt);
    }

    /// The stack's TID for a reply. There is none if it answers nothing, or if it is a segment of
    /// a second transfer that a retry drew: its data may differ from the first's.
    pub(crate) fn answered(&mut self, reply: &Mad, keep_until: Instant) -> Option<Tid> {
        let (alias, request) = self.end_wait(reply)?;
        if reply.is_rmpp() {
            if *self.transfers.entry(request).or_insert(alias) != alias {
                return None;
            }
            self.keep(alias, request, keep_until);
        }
        Some(request.1)
    }

    /// Notes that nothing beneath us waits for a reply to `mad` any more.
    pub(crate) fn returned(&mut self, mad: &Mad) {
        self.end_wait(mad);
    }

    /// Not every send is answered or returned: a local SMP that nobody takes is neither.
    pub(crate) fn forget_old(&mut self, now: Now) {
        while let Some(&(keep_until, low)) = self.by_age.first()
            && now.has_reached(keep_until)
            && let Some(attempt) = self.remove(low)
        {
            if self
                .transfers
                .get(&attempt.request)
                .is_some_and(|alias| alias.low == low)
            {
                self.transfers.remove(&attempt.request);
            }
        }
    }

    /// Forgets the attempt that `mad` names on the wire, unless it carries a transfer.
    fn end_wait(&mut self, mad: &Mad) -> Option<(Alias, Key)> {
        let low = mad.tid().low();
        self.by_low
            .get(&low)
            .filter(|attempt| attempt.request.0 == mad.class())?;
        let attempt = self.remove(low)?;
        let agent = attempt.agent;
        let alias = Alias { agent, low };
        if self.transfers.get(&attempt.request) == Some(&alias) {
            self.keep(alias, attempt.request, attempt.keep_until);
        }
        Some((alias, attempt.request))
    }

    fn keep(&mut self, alias: Alias, request: Key, keep_until: Instant) {
        self.remove(alias.low);
        let attempt = Attempt {
            request,
            agent: alias.agent,
            is_awaited: false,
            keep_until,
        };
        self.insert(alias.low, attempt);
    }

    fn insert(&mut self, low: u32, attempt: Attempt) {
        *self.waits.entry(attempt.agent).or_default() += usize::from(attempt.is_awaited);
        self.by_age.insert((attempt.keep_until, low));
        self.by_low.insert(low, attempt);
    }

    fn remove(&mut self, low: u32) -> Option<Attempt> {
        let attempt = self.by_low.remove(&low)?;
        self.by_age.remove(&(attempt.keep_until, low));
        *self.waits.entry(attempt.agent).or_default() -= usize::from(attempt.is_awaited);
        Some(attempt)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use mad_core::wire::{AttributeId, Method, Rmpp, RmppHeader};

    use super::*;

    const TID: Tid = Tid(0x1234_5678_9abc_def0);
    const AGENT: Agent = 3;

    fn at(seconds: u64) -> Instant {
        Now::exact(Instant::ZERO).deadline(Duration::from_secs(seconds))
    }

    fn plain(tid: Tid) -> Mad {
        let mut mad = Mad::new(Class::SUBNET_ADMIN, 2, Method::GET_TABLE, AttributeId(0x11));
        mad.set_tid(tid);
        mad
    }

    fn rmpp(tid: Tid) -> Mad {
        let mut mad = plain(tid);
        Rmpp::new(&mut mad).unwrap().set_header(RmppHeader::Ack {
            segment: 1,
            window_end: 1,
        });
        mad
    }

    /// Makes an attempt, and gives its TID on the wire.
    fn ask(attempts: &mut Attempts) -> Tid {
        let alias = attempts.unused_alias(AGENT);
        attempts.sent(&plain(TID), alias, true, at(10));
        Tid::from_halves(77, alias.low)
    }

    #[test]
    fn a_reply_to_any_attempt_counts_once_and_a_returned_one_spoils_no_other() {
        let mut attempts = Attempts::default();
        let [first, second, third] = [(); 3].map(|()| ask(&mut attempts));
        attempts.returned(&plain(second));
        assert_eq!(attempts.waits(AGENT), 2);
        let tids = [first, first, second, third].map(|tid| attempts.answered(&plain(tid), at(10)));
        assert_eq!(tids, [Some(TID), None, None, Some(TID)]);
        assert!(attempts.by_low.is_empty() && attempts.by_age.is_empty());
    }

    #[test]
    fn only_the_first_transfer_to_begin_is_taken_until_the_stack_asks_again() {
        let mut attempts = Attempts::default();
        let [first, second] = [(); 2].map(|()| ask(&mut attempts));
        let tids = [first, second, first].map(|tid| attempts.answered(&rmpp(tid), at(10)));
        assert_eq!(tids, [Some(TID), None, Some(TID)]);
        assert_eq!(attempts.transfer_of(&rmpp(TID)).unwrap().low, first.low());

        let third = ask(&mut attempts);
        let tids = [third, first].map(|tid| attempts.answered(&rmpp(tid), at(10)));
        assert_eq!(tids, [Some(TID), None]);
    }

    #[test]
    fn a_transfer_is_kept_while_it_moves_and_then_everything_is_forgotten() {
        let mut attempts = Attempts::default();
        let [moving, _silent] = [(); 2].map(|()| ask(&mut attempts));
        attempts.answered(&rmpp(moving), at(20));
        attempts.forget_old(Now::exact(at(15)));
        assert_eq!(attempts.waits(AGENT), 0);
        assert_eq!(attempts.answered(&rmpp(moving), at(25)), Some(TID));
        attempts.forget_old(Now::exact(at(26)));
        assert!(attempts.by_low.is_empty() && attempts.transfers.is_empty());
    }
}
