//! What each port counts.

use std::collections::BTreeMap;

use mad_core::perf::{Counter, Layout};
use mad_osal::{Instant, Now};

/// The words of four bytes in a MAD's packet, from its first header to its invariant CRC.
const WORDS_PER_PACKET: u128 = 72;

/// Totals since power-on. A reset only notes the total, so a hop costs two additions.
#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub(crate) sent: u64,
    pub(crate) received: u64,
    rare: Option<Box<Rare>>,
}

/// Why a counter rises with time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Asked,
    BadCable,
}

/// What most ports never need.
#[derive(Debug, Default)]
struct Rare {
    events: BTreeMap<Counter, u64>,
    /// So many a second, since then.
    rates: BTreeMap<(Counter, Cause), (u64, Instant)>,
    /// What to add to the total, to show in a layout.
    offsets: BTreeMap<(Counter, bool), i128>,
}

/// An error counter is one, in whichever layout. Traffic has a 32-bit and a 64-bit one.
fn view(counter: Counter, layout: Layout) -> (Counter, bool) {
    (counter, layout == Layout::Extended && counter.is_traffic())
}

impl Counters {
    #[cold]
    pub(crate) fn count(&mut self, counter: Counter) {
        self.add(counter, 1);
    }

    pub(crate) fn add(&mut self, counter: Counter, events: u64) {
        *self
            .rare
            .get_or_insert_default()
            .events
            .entry(counter)
            .or_default() += events;
    }

    pub(crate) fn read(&self, counter: Counter, layout: Layout, now: Now) -> u64 {
        let rare = self.rare.as_ref();
        let offset = rare.and_then(|rare| rare.offsets.get(&view(counter, layout)));
        let value = self.total(counter, now) + offset.unwrap_or(&0);
        value.max(0).try_into().unwrap_or(u64::MAX)
    }

    pub(crate) fn set(&mut self, counter: Counter, layout: Layout, value: u64, now: Now) {
        let offset = i128::from(value) - self.total(counter, now);
        if offset != 0 || self.rare.is_some() {
            let offsets = &mut self.rare.get_or_insert_default().offsets;
            offsets.insert(view(counter, layout), offset);
        }
    }

    /// Has a counter rise from its present value. A rate of 0 stops it.
    pub(crate) fn set_rate(&mut self, counter: Counter, cause: Cause, per_second: u64, now: Now) {
        let layouts = [Layout::Basic, Layout::Extended];
        let values = layouts.map(|layout| self.read(counter, layout, now));
        let rates = &mut self.rare.get_or_insert_default().rates;
        rates.insert((counter, cause), (per_second, now.instant()));
        for (layout, value) in layouts.into_iter().zip(values) {
            self.set(counter, layout, value, now);
        }
    }

    /// Clears every count. What was rising starts again.
    pub(crate) fn restart(&mut self, now: Now) {
        let mut rates = std::mem::take(self).rare.unwrap_or_default().rates;
        rates
            .values_mut()
            .for_each(|(_, since)| *since = now.instant());
        if !rates.is_empty() {
            self.rare.get_or_insert_default().rates = rates;
        }
    }

    fn total(&self, counter: Counter, now: Now) -> i128 {
        let events = |counter| {
            let count = self
                .rare
                .as_ref()
                .and_then(|rare| rare.events.get(&counter));
            u128::from(*count.unwrap_or(&0))
        };
        let (sent, received) = (u128::from(self.sent), u128::from(self.received));
        let counted = match counter {
            Counter::TransmitData => sent * WORDS_PER_PACKET,
            Counter::ReceiveData => received * WORDS_PER_PACKET,
            Counter::TransmitPackets => sent,
            Counter::ReceivePackets => received,
            Counter::UnicastTransmitPackets => sent - events(Counter::MulticastTransmitPackets),
            Counter::UnicastReceivePackets => received - events(Counter::MulticastReceivePackets),
            _ => events(counter),
        };
        let rates = self.rare.iter().flat_map(|rare| {
            rare.rates
                .range((counter, Cause::Asked)..=(counter, Cause::BadCable))
        });
        let risen = rates
            .map(|(_, &(rate, since))| u128::from(rate) * now.since(since).as_micros() / 1_000_000);
        (counted + risen.sum::<u128>()).cast_signed()
    }
}
