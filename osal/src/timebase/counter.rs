//! Turns the readings of one wrapping counter into lengths of time.

use crate::{ClockSpec, Nanos, Stamp, time_after_eq};

/// A rise of more than this is a torn or garbled reading. Believing one could use up all of time.
pub(super) const CREDIBLE_RISE: Nanos = Nanos::YEAR;

#[derive(Debug)]
pub(super) struct Counter {
    pub(super) spec: ClockSpec,
    /// How stale a reading can be.
    pub(super) step: Nanos,
    last: Stamp,
    /// The fraction of a nanosecond that has not been counted, so that sums do not drift.
    carry: u64,
}

/// A reading, measured from the one before it.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    stamp: Stamp,
    carry: u64,
    /// `None` if the counter fell.
    pub(super) rise: Option<Nanos>,
}

impl Counter {
    pub(super) fn new(spec: ClockSpec, first: Stamp) -> Self {
        let rate = spec.rate();
        // Readings are rounded down to whole nanoseconds, which makes them that much staler.
        let rounding = Nanos(rate.has_fractional_period().into());
        Self {
            spec,
            step: rate.nanos_covering(spec.step()).plus(rounding),
            last: first,
            carry: 0,
        }
    }

    #[inline]
    pub(super) fn measure(&self, stamp: Stamp) -> Reading {
        let width = self.spec.width();
        let (rise, carry) = if time_after_eq(stamp, self.last, width) {
            let ticks = width.distance(self.last, stamp);
            let (rise, carry) = self.spec.rate().nanos_within(ticks, self.carry);
            (Some(rise), carry)
        } else {
            (None, self.carry)
        };
        Reading { stamp, carry, rise }
    }

    #[inline]
    pub(super) fn move_to(&mut self, reading: &Reading) {
        (self.last, self.carry) = (reading.stamp, reading.carry);
    }

    /// How far apart readings may be planned.
    pub(super) fn reach(&self) -> Nanos {
        self.spec.rate().nanos_covering(self.spec.longest_wait())
    }
}
