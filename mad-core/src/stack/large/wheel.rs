//! A hierarchical timer wheel, linked through the slots. Arming and cancelling take constant time.
//!
//! Read an instant as a row of digits. A timer's level is the highest digit in which
//! its expiry differs from the cursor, and its bucket is its own value of that digit. So buckets
//! in order of level, then digit, are in order of time. When the cursor reaches a bucket, each of
//! its timers has either expired or moves to a lower level.

use mad_osal::Instant;

use crate::stack::Slot;
use crate::stack::table::{Links, List, SlotIndex, Table};
use crate::stack::timers::Step;

/// Smaller digits halve the wheel's memory, and move a timer down about twice as often.
const DIGIT_BITS: u32 = if usize::BITS < 64 { 2 } else { 4 };
const DIGITS: u8 = 1 << DIGIT_BITS;
const BUCKETS: usize = (u64::BITS / DIGIT_BITS) as usize * DIGITS as usize;
/// A bucket with no more timers than this is searched for its true first expiry, which saves a
/// lightly loaded stack from waking only to move timers down.
pub(super) const SEARCH_LIMIT: usize = 8;

/// A slot's part in the wheel.
#[derive(Clone, Copy, Debug)]
pub(in crate::stack) struct Timer {
    expiry: Instant,
    bucket: Option<u8>,
    links: Links,
}

impl Timer {
    pub(in crate::stack) const STOPPED: Self = Self {
        expiry: Instant::ZERO,
        bucket: None,
        links: Links::NONE,
    };

    #[inline]
    pub(in crate::stack) fn is_running(&self) -> bool {
        self.bucket.is_some()
    }
}

#[inline]
fn links(slot: &mut Slot) -> &mut Links {
    &mut slot.timer.links
}

#[derive(Debug)]
pub(in crate::stack) struct Timers {
    /// At or before the present, and every expiry.
    cursor: u64,
    /// Nothing expires before this, which answers most polls at once.
    quiet_until: Instant,
    /// The bucket that the cursor has reached. It is emptied before any other, since the timers
    /// left in it may be due before those that have moved down.
    draining: Option<u8>,
    occupied: [u64; BUCKETS / 64],
    buckets: [List; BUCKETS],
}

#[allow(
    clippy::indexing_slicing,
    reason = "`place` is within the buckets and their bits"
)]
impl Timers {
    pub(in crate::stack) const EMPTY: Self = Self {
        cursor: 0,
        quiet_until: Instant::ZERO,
        draining: None,
        occupied: [0; _],
        buckets: [List::EMPTY; _],
    };

    /// Replaces the slot's timer. [`Instant::NEVER`] leaves it with none.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(in crate::stack) fn arm(
        &mut self,
        table: &mut Table<'_>,
        index: SlotIndex,
        expiry: Instant,
    ) {
        self.cancel(table, index);
        let Some(slot) = table.get_mut(index).filter(|_| expiry != Instant::NEVER) else {
            return;
        };
        let bucket = self.bucket_for(expiry);
        (slot.timer.expiry, slot.timer.bucket) = (expiry, Some(bucket));
        self.buckets[place(bucket)].push_back(table, index, links);
        self.occupied[place(bucket) / 64] |= 1 << (bucket % 64);
        self.quiet_until = self.quiet_until.min(expiry);
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(in crate::stack) fn cancel(&mut self, table: &mut Table<'_>, index: SlotIndex) {
        let Some(Slot { timer, .. }) = table.get_mut(index) else {
            return;
        };
        let (Some(bucket), neighbours) = (timer.bucket.take(), timer.links) else {
            return;
        };
        let timers = &mut self.buckets[place(bucket)];
        timers.remove(table, neighbours, links);
        if timers.front().is_none() {
            self.occupied[place(bucket) / 64] &= !(1 << (bucket % 64));
            self.draining.take_if(|draining| *draining == bucket);
        }
    }

    /// Expires or moves one timer. `None` means that nothing is due.
    #[inline]
    pub(in crate::stack) fn step(&mut self, table: &mut Table<'_>, now: Instant) -> Option<Step> {
        if now < self.quiet_until && self.draining.is_none() {
            return None;
        }
        self.turn(table, now)
    }

    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn turn(&mut self, table: &mut Table<'_>, now: Instant) -> Option<Step> {
        let first = self.first_bucket();
        let start = first.map_or(Instant::NEVER, |bucket| self.start_of(bucket));
        self.quiet_until = start;
        let bucket = first.filter(|_| start <= now)?;
        self.cursor = start.as_nanos();
        self.draining = Some(bucket);

        let index = self.buckets[place(bucket)].front()?;
        let expiry = table.get(index)?.timer.expiry;
        if expiry <= now {
            self.cancel(table, index);
            Some(Step::Expired(index))
        } else {
            self.arm(table, index, expiry);
            Some(Step::Moved)
        }
    }

    /// When [`step`](Self::step) should next be called: no later than the first expiry.
    #[inline]
    pub(in crate::stack) fn deadline(&self, table: &Table<'_>) -> Instant {
        let Some(bucket) = self.first_bucket() else {
            return Instant::NEVER;
        };
        if self.draining.is_some() {
            return self.start_of(bucket);
        }
        let mut next = self.buckets[place(bucket)]
            .front()
            .and_then(|i| table.get(i));
        let mut first = Instant::NEVER;
        for _ in 0..=SEARCH_LIMIT {
            let Some(Slot { timer, .. }) = next else {
                return first;
            };
            (first, next) = (first.min(timer.expiry), table.get(timer.links.next));
        }
        // `step` does nothing before `quiet_until`, so an earlier deadline would spin.
        self.start_of(bucket).max(self.quiet_until)
    }

    #[inline]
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

/// Every bucket's number is in range already. The remainder lets the compiler see that.
#[inline]
fn place(bucket: u8) -> usize {
    usize::from(bucket) % BUCKETS
}
