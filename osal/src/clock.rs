//! The description of a counter, and conversions between its ticks and real time.

use core::fmt;
use core::num::NonZeroU64;
use core::time::Duration;

use crate::instant::{NANOS_PER_SECOND, nanos};
use crate::{Stamp, Width, time_after_eq};

/// A number of ticks: a length of time, unlike the position that a [`Stamp`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticks(pub u64);

impl Ticks {
    pub(crate) const fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub(crate) const fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// How fast a counter runs, as an exact ratio. Conversions saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    // `ticks` ticks take `nanos` nanoseconds; the ratio is in lowest terms.
    ticks: NonZeroU64,
    nanos: NonZeroU64,
}

impl Rate {
    /// One tick a nanosecond.
    pub const NANOSECONDS: Self = Self {
        ticks: NonZeroU64::MIN,
        nanos: NonZeroU64::MIN,
    };

    /// `ticks` ticks a second.
    pub const fn hertz(ticks: u64) -> Result<Self, ClockSpecError> {
        Self::ratio(ticks, 1)
    }

    /// `ticks` ticks every `seconds` seconds, for a rate that is no whole number of hertz.
    pub const fn ratio(ticks: u64, seconds: u32) -> Result<Self, ClockSpecError> {
        if ticks >> 62 != 0 {
            return Err(ClockSpecError::RateTooHigh);
        }
        let nanos = seconds as u64 * NANOS_PER_SECOND;
        let common = greatest_common_divisor(ticks, nanos);
        match (exact_quotient(ticks, common), exact_quotient(nanos, common)) {
            (Some(ticks), Some(nanos)) => Ok(Self { ticks, nanos }),
            _ => Err(ClockSpecError::ZeroRate),
        }
    }

    /// The fewest ticks that last at least `duration`.
    pub fn ticks_covering(self, duration: Duration) -> Ticks {
        Ticks(scale_up(nanos(duration), self.ticks, self.nanos))
    }

    /// The whole ticks that fit in `duration`.
    pub fn ticks_within(self, duration: Duration) -> Ticks {
        Ticks(scale(nanos(duration), self.ticks, self.nanos, 0).0)
    }

    /// How long `ticks` last, rounded up to a nanosecond.
    pub fn duration_of(self, ticks: Ticks) -> Duration {
        Duration::from_nanos(scale_up(ticks.0, self.nanos, self.ticks))
    }

    /// Whole nanoseconds in `ticks`. The fraction is left in `carry`, so that sums do not drift.
    pub(crate) fn accumulate(self, ticks: Ticks, carry: &mut u64) -> u64 {
        let (whole, rest) = scale(ticks.0, self.nanos, self.ticks, *carry);
        *carry = rest;
        whole
    }

    pub(crate) fn has_fractional_period(self) -> bool {
        self.ticks != NonZeroU64::MIN
    }
}

const fn greatest_common_divisor(mut a: u64, mut b: u64) -> u64 {
    while let Some(rest) = a.checked_rem(b) {
        (a, b) = (b, rest);
    }
    a
}

const fn exact_quotient(value: u64, divisor: u64) -> Option<NonZeroU64> {
    match value.checked_div(divisor) {
        Some(quotient) => NonZeroU64::new(quotient),
        None => None,
    }
}

/// The quotient and remainder of `(value * times + plus) / over`. The quotient saturates.
#[inline(never)]
fn scale(value: u64, times: NonZeroU64, over: NonZeroU64, plus: u64) -> (u64, u64) {
    let (mut low, mut high) = value.carrying_mul(times.get(), plus);
    if high == 0 {
        return (low / over, low % over);
    } else if high >= over.get() {
        return (u64::MAX, 0);
    }
    // Long division. Dividing a u128 would cost a microcontroller most of a kilobyte, and only
    // spans of seconds on a fast clock with an awkward rate come this far.
    for _ in 0..u64::BITS {
        // The terms of a rate are below 2^62, so the remainder has room to double.
        (high, low) = (high << 1 | low >> 63, low << 1);
        if high >= over.get() {
            (high, low) = (high - over.get(), low + 1);
        }
    }
    (low, high)
}

fn scale_up(value: u64, times: NonZeroU64, over: NonZeroU64) -> u64 {
    scale(value, times, over, over.get() - 1).0
}

/// The facts about a port's counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockSpec {
    width: Width,
    rate: Rate,
    step: Ticks,
}

impl ClockSpec {
    /// A 64-bit count of nanoseconds that is never stale.
    pub const NANOSECONDS: Self = Self {
        width: Width::U64,
        rate: Rate::NANOSECONDS,
        step: Ticks(1),
    };

    /// Describes a counter. `step` is how stale a reading can be: one tick for a counter that
    /// shows every value, a million for a nanosecond count that is updated each millisecond.
    pub const fn new(width: Width, rate: Rate, step: Ticks) -> Result<Self, ClockSpecError> {
        let spec = Self { width, rate, step };
        if step.0 == 0 {
            Err(ClockSpecError::ZeroStep)
        } else if step.0 > spec.longest_wait().0 / 16 {
            Err(ClockSpecError::StepTooLarge)
        } else {
            Ok(spec)
        }
    }

    /// Describes a counter that shows every value, `hertz` times a second.
    pub const fn hertz(width: Width, hertz: u64) -> Result<Self, ClockSpecError> {
        match Rate::hertz(hertz) {
            Ok(rate) => Self::new(width, rate, Ticks(1)),
            Err(error) => Err(error),
        }
    }

    /// Where the counter wraps.
    pub const fn width(self) -> Width {
        self.width
    }

    /// How fast it counts.
    pub const fn rate(self) -> Rate {
        self.rate
    }

    /// How stale a reading can be.
    pub const fn step(self) -> Ticks {
        self.step
    }

    /// A quarter of the range: a wait this long can overrun by as much again before the next
    /// reading looks like a fall.
    pub const fn longest_wait(self) -> Ticks {
        Ticks(self.width.half_range() / 2)
    }

    /// What is left of a wait for `limit`, for a port that has no timer and so sleeps in pieces.
    ///
    /// The counter has gone from `start` to `now`, and the pieces are known to have lasted `slept`.
    /// `None` means that the counter fell and nothing else vouches for any time.
    pub fn left_to_wait(
        self,
        limit: Ticks,
        start: Stamp,
        now: Stamp,
        slept: Duration,
    ) -> Option<Ticks> {
        let counted = match time_after_eq(now, start, self.width) {
            true => self.width.distance(start, now),
            false if slept.is_zero() => return None,
            false => Ticks(0),
        };
        Some(limit.saturating_sub(counted.max(self.rate.ticks_within(slept))))
    }
}

/// Why a counter's description was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockSpecError {
    /// A term of the rate is zero.
    ZeroRate,
    /// The rate has 2⁶² ticks or more.
    RateTooHigh,
    /// The step is zero.
    ZeroStep,
    /// The step is more than 1/64 of the counter's range.
    StepTooLarge,
}

impl fmt::Display for ClockSpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ZeroRate => "the tick rate has a zero term: give the counter's real frequency",
            Self::RateTooHigh => "the tick rate is 2^62 or more: give the counter's real frequency",
            Self::ZeroStep => "the step is zero: a counter that shows every value has step 1",
            Self::StepTooLarge => "the step is over 1/64 of the range: use a wider counter",
        })
    }
}

impl core::error::Error for ClockSpecError {}
