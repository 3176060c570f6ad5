//! One port's counters, carried on through saturation and resets.

use super::layout::EXTENDED;
use super::{Counter, Features, Layout, PortCounters};

/// The counters of [`Layout::Extended`] for one port, in whichever layout they were read.
#[derive(Clone, Debug)]
pub struct Totals {
    last: [u64; EXTENDED.len()],
    totals: [u64; EXTENDED.len()],
    /// A bit for each that has been read, and for each that was full.
    known: u32,
    full: u32,
}

impl Totals {
    pub(super) const NONE: Self = Self {
        last: [0; _],
        totals: [0; _],
        known: 0,
        full: 0,
    };

    /// All that it has counted: what it showed when it was first read, or [`zero`](super::Sweep::zero)
    /// since, and its growth from then. A value below the last is taken for a count from a reset.
    pub fn get(&self, counter: Counter) -> Option<u64> {
        self.totals.get(self.place(counter)?).copied()
    }

    /// What the port showed when it was last read.
    pub fn shown(&self, counter: Counter) -> Option<u64> {
        self.last.get(self.place(counter)?).copied()
    }

    /// Whether it has stopped at its highest value, so that the true total may be higher.
    pub fn is_full(&self, counter: Counter) -> bool {
        self.place(counter)
            .is_some_and(|place| self.full.unbounded_shr(place as u32) & 1 != 0)
    }

    /// The counters that the port has.
    pub fn counters(&self) -> impl Iterator<Item = Counter> {
        EXTENDED
            .into_iter()
            .filter(|&counter| self.place(counter).is_some())
    }

    fn place(&self, counter: Counter) -> Option<usize> {
        let place = EXTENDED.iter().position(|&other| other == counter)?;
        (self.known.unbounded_shr(place as u32) & 1 != 0).then_some(place)
    }

    pub(super) fn zero(&mut self) {
        self.totals = [0; _];
    }

    /// Takes in a reply. After our own reset, it holds the values to count on from.
    pub(super) fn add(&mut self, read: &PortCounters, features: Features) {
        for (counter, value, is_full) in read.values() {
            let place = EXTENDED.iter().position(|&other| other == counter);
            let place = place.filter(|_| features.layout_of(counter) == Some(read.layout()));
            let (Some(place), bit) = (place, 1u32.unbounded_shl(place.unwrap_or(0) as u32)) else {
                continue;
            };
            if let Some((last, total)) = self.last.get_mut(place).zip(self.totals.get_mut(place)) {
                *total = total.saturating_add(value.checked_sub(*last).unwrap_or(value));
                *last = value;
                self.known |= bit;
                self.full = if is_full {
                    self.full | bit
                } else {
                    self.full & !bit
                };
            }
        }
    }
}

impl Features {
    /// Where an agent with these features has the most bits of a counter, if it has it at all.
    pub fn layout_of(self, counter: Counter) -> Option<Layout> {
        let has_totals = self.intersects(Self::EXTENDED | Self::EXTENDED_TOTALS);
        match counter {
            Counter::TransmitWait if !self.contains(Self::TRANSMIT_WAIT) => None,
            Counter::Qp1Dropped if !self.contains(Self::QP1_DROPPED) => None,
            _ if counter > Counter::MulticastReceivePackets => None,
            _ if counter > Counter::ReceivePackets => {
                self.contains(Self::EXTENDED).then_some(Layout::Extended)
            }
            _ if has_totals && (counter.is_traffic() || self.contains(Self::EXTENDED_ERRORS)) => {
                Some(Layout::Extended)
            }
            _ => Some(Layout::Basic),
        }
    }
}
