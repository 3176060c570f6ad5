//! A hierarchical timer wheel, linked through the slots. Arming and cancelling take constant time.
//!
//! Read an instant as sixteen hexadecimal digits. A timer's level is the highest digit in which
//! its expiry differs from the cursor, and its bucket is its own value of that digit. So buckets
//! in order of level, then digit, are in order of time. When the cursor reaches a bucket, each of
//! its timers has either expired or moves to a lower level.

use mad_osal::{Instant, Now};

use super::table::{Bucket, SlotIndex, Table};

const DIGIT_BITS: u32 = 4;
const DIGITS: u8 = 1 << DIGIT_BITS;
/// A bucket with no more timers than this is searched for its true first expiry, which saves a
/// lightly loaded stack from waking only to move timers down.
const SEARCH_LIMIT: usize = 8;

/// One unit of the work of expiring timers.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Expired(SlotIndex),
    Moved,
}

#[derive(Debug)]
pub(super) struct Wheel {
    /// At or before the present, and every expiry.
    cursor: u64,
    /// Nothing expires before this, which answers most polls at once.
    quiet_until: Instant,
    /// The bucket that the cursor has reached. It is emptied before any other, since the timers
    /// left in it may be due before those that have moved down.
    draining: Option<u8>,
    occupied: [u64; 4],
    buckets: [Bucket; 256],
}

#[allow(
    clippy::indexing_slicing,
    reason = "a u8 cannot overrun 256 buckets or their bits"
)]
impl Wheel {
    pub(super) const EMPTY: Self = Self {
        cursor: 0,
        quiet_until: Instant::ZERO,
        draining: None,
        occupied: [0; 4],
        buckets: [Bucket::EMPTY; 256],
    };

    /// Replaces the slot's timer. [`Instant::NEVER`] leaves it with none.
    #[inline]
    pub(super) fn arm(&mut self, table: &mut Table<'_>, index: SlotIndex, expiry: Instant) {
        self.cancel(table, index);
        if expiry == Instant::NEVER {
            return;
        }
        let bucket = self.bucket_for(expiry);
        (table[index].expiry, table[index].bucket) = (expiry, Some(bucket));
        self.buckets[usize::from(bucket)].push_back(table, index);
        self.occupied[usize::from(bucket / 64)] |= 1 << (bucket % 64);
        self.quiet_until = self.quiet_until.min(expiry);
    }

    #[inline]
    pub(super) fn cancel(&mut self, table: &mut Table<'_>, index: SlotIndex) {
        let Some(bucket) = table[index].bucket.take() else {
            return;
        };
        let timers = &mut self.buckets[usize::from(bucket)];
        timers.remove(table, index);
        if timers.front().is_none() {
            self.occupied[usize::from(bucket / 64)] &= !(1 << (bucket % 64));
            self.draining.take_if(|draining| *draining == bucket);
        }
    }

    /// Expires or moves one timer. `None` means that nothing is due.
    #[inline]
    pub(super) fn step(&mut self, table: &mut Table<'_>, now: Now) -> Option<Step> {
        if self.draining.is_none() && !now.has_reached(self.quiet_until) {
            return None;
        }
        let first = self.first_bucket();
        let start = first.map_or(Instant::NEVER, |bucket| self.start_of(bucket));
        self.quiet_until = start;
        let bucket = first.filter(|_| now.has_reached(start))?;
        self.cursor = start.as_nanos();
        self.draining = Some(bucket);

        let index = self.buckets[usize::from(bucket)].front()?;
        let expiry = table[index].expiry;
        if now.has_reached(expiry) {
            self.cancel(table, index);
            Some(Step::Expired(index))
        } else {
            self.arm(table, index, expiry);
            Some(Step::Moved)
        }
    }

    /// When [`step`](Self::step) should next be called: no later than the first expiry.
    pub(super) fn deadline(&self, table: &Table<'_>) -> Option<Instant> {
        let bucket = self.first_bucket()?;
        let mut timers = self.buckets[usize::from(bucket)].iter(table);
        let first = (timers.by_ref().take(SEARCH_LIMIT))
            .map(|index| table[index].expiry)
            .min();
        match (self.draining, timers.next()) {
            (None, None) => first,
            // `step` does nothing before `quiet_until`, so an earlier deadline would spin.
            (None, Some(_)) => Some(self.start_of(bucket).max(self.quiet_until)),
            (Some(_), _) => Some(self.start_of(bucket)),
        }
    }

    fn first_bucket(&self) -> Option<u8> {
        self.draining.or_else(|| {
            let mut words = self.occupied.iter().zip([0, 64, 128, 192]);
            let (word, base) = words.find(|(word, _)| **word != 0)?;
            Some(base + word.trailing_zeros() as u8)
        })
    }

    #[inline]
    fn bucket_for(&self, expiry: Instant) -> u8 {
        let expiry = expiry.as_nanos().max(self.cursor);
        let level = (u64::BITS - 1 - ((expiry ^ self.cursor) | 1).leading_zeros()) / DIGIT_BITS;
        let digit = (expiry >> (level * DIGIT_BITS)) as u8 % DIGITS;
        level as u8 * DIGITS + digit
    }

    fn start_of(&self, bucket: u8) -> Instant {
        let shift = u32::from(bucket / DIGITS) * DIGIT_BITS;
        let higher_digits = self.cursor >> shift & !u64::from(DIGITS - 1);
        Instant::from_nanos((higher_digits | u64::from(bucket % DIGITS)) << shift)
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::collections::BTreeMap;
    use std::vec;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::Slot;

    #[test]
    fn a_deadline_is_never_one_at_which_step_has_nothing_to_do() {
        let mut slots = vec![Slot::EMPTY; SEARCH_LIMIT + 1];
        let (mut table, mut wheel) = (Table::new(&mut slots).unwrap(), Wheel::EMPTY);
        assert_eq!(wheel.step(&mut table, Now::exact(Instant::ZERO)), None);
        for slot in 0..=SEARCH_LIMIT as u16 {
            wheel.arm(&mut table, SlotIndex(slot), Instant::from_nanos(0x180));
        }
        let now = Now::exact(wheel.deadline(&table).unwrap());
        assert!(wheel.step(&mut table, now).is_some());
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        /// Polls are cut short at random, so timers are also armed in the middle of a drain.
        #[test]
        fn agrees_with_a_sorted_map(
            start in prop_oneof![Just(0), any::<u64>().prop_map(|n| n / 2)],
            operations in prop::collection::vec((0..5u8, 0..24u16, any::<u64>(), 20..64u32), 0..200),
        ) {
            let mut slots = vec![Slot::EMPTY; 24];
            let mut table = Table::new(&mut slots).unwrap();
            let (mut wheel, mut model, mut time) = (Wheel::EMPTY, BTreeMap::new(), start);
            for (operation, slot, amount, shift) in operations {
                let amount = amount >> shift;
                match operation {
                    0 | 1 => {
                        let expiry = Instant::from_nanos((time + amount).saturating_sub(3));
                        wheel.arm(&mut table, SlotIndex(slot), expiry);
                        model.insert(slot, expiry);
                    }
                    2 => {
                        wheel.cancel(&mut table, SlotIndex(slot));
                        model.remove(&slot);
                    }
                    _ => {
                        time += amount;
                        let now = Now::exact(Instant::from_nanos(time));
                        for _ in 0..if operation == 3 { slot % 4 } else { u16::MAX } {
                            match wheel.step(&mut table, now) {
                                Some(Step::Expired(index)) => {
                                    prop_assert!(now.has_reached(model.remove(&index.0).unwrap()));
                                }
                                Some(Step::Moved) => {}
                                None => {
                                    prop_assert!(model.values().all(|&e| !now.has_reached(e)));
                                    let next = wheel.deadline(&table);
                                    prop_assert!(next.is_none_or(|next| !now.has_reached(next)));
                                    break;
                                }
                            }
                        }
                    }
                }
                let due = model.values().min().map(|&e| e.max(Instant::from_nanos(time)));
                let deadline = wheel.deadline(&table);
                prop_assert_eq!(deadline.is_some(), due.is_some());
                prop_assert!(deadline <= due);
            }
        }
    }
}
