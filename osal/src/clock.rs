//! The description of a counter, and conversions between its ticks and real time.

use core::fmt;
use core::num::NonZeroU64;
use core::time::Duration;

use crate::instant::{NANOS_PER_SECOND, nanos};
use crate::{Nanos, Stamp, Width, time_after_eq};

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
        self.ticks_for(Nanos::of(duration))
    }

    /// The whole ticks that fit in `duration`.
    pub fn ticks_within(self, duration: Duration) -> Ticks {
        Ticks(scale(nanos(duration), self.ticks, self.nanos, 0).0)
    }

    /// How long `ticks` last, rounded up to a nanosecond.
    pub fn duration_of(self, ticks: Ticks) -> Duration {
        Duration::from_nanos(self.nanos_covering(ticks).0)
    }

    #[inline]
    pub(crate) fn ticks_for(self, length: Nanos) -> Ticks {
        Ticks(scale_up(length.0, self.ticks, self.nanos))
    }

    pub(crate) fn nanos_covering(self, ticks: Ticks) -> Nanos {
        Nanos(scale_up(ticks.0, self.nanos, self.ticks))
    }

    /// Whole nanoseconds in `ticks` and a `carry`, and the fraction that is left to carry on.
    #[inline]
    pub(crate) fn nanos_within(self, ticks: Ticks, carry: u64) -> (Nanos, u64) {
        let (whole, rest) = scale(ticks.0, self.nanos, self.ticks, carry);
        (Nanos(whole), rest)
    }

    pub(crate) fn has_fractional_period(self) -> bool {
        self.ticks != NonZeroU64::MIN
    }
}

const fn greatest_common_divisor(mut a: u64, mut b: u64) -> u64 {
    while let Some(divisor) = NonZeroU64::new(b) {
        (a, b) = (b, divide(a as u128, divisor).1);
    }
    a
}

const fn exact_quotient(value: u64, divisor: u64) -> Option<NonZeroU64> {
    match NonZeroU64::new(divisor) {
        Some(divisor) => NonZeroU64::new(divide(value as u128, divisor).0),
        None => None,
    }
}

/// The quotient and remainder of `(value * times + plus) / over`. The quotient saturates.
#[inline]
fn scale(value: u64, times: NonZeroU64, over: NonZeroU64, plus: u64) -> (u64, u64) {
    // `plus` is below `over`, so a count of nanoseconds needs no arithmetic at all.
    if times == over {
        return (value, 0);
    }
    multiply_and_divide(value, times, over, plus)
}

#[inline(never)]
fn multiply_and_divide(value: u64, times: NonZeroU64, over: NonZeroU64, plus: u64) -> (u64, u64) {
    let product = u128::from(value) * u128::from(times.get());
    divide(product + u128::from(plus), over)
}

#[inline]
fn scale_up(value: u64, times: NonZeroU64, over: NonZeroU64) -> u64 {
    scale(value, times, over, over.get() - 1).0
}

/// Divides by machine words, or else bit by bit. The compiler's routines for wider numbers would
/// cost a microcontroller two kilobytes, and only spans of seconds need them.
#[inline(never)]
const fn divide(value: u128, over: NonZeroU64) -> (u64, u64) {
    let (mut high, mut low, over) = ((value >> 64) as u64, value as u64, over.get());
    if high >= over {
        return (u64::MAX, 0);
    } else if over == 1 {
        return (low, 0);
    } else if high == 0
        && (low | over) <= usize::MAX as u64
        && let Some(quotient) = (low as usize).checked_div(over as usize)
    {
        return (quotient as u64, low - quotient as u64 * over);
    }
    let mut bits = u64::BITS;
    while bits > 0 {
        // The terms of a rate are below 2^62, so the remainder has room to double.
        (high, low, bits) = (high << 1 | low >> 63, low << 1, bits - 1);
        if high >= over {
            (high, low) = (high - over, low + 1);
        }
    }
    (low, high)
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
        let counted = if time_after_eq(now, start, self.width) {
            self.width.distance(start, now)
        } else if slept.is_zero() {
            return None;
        } else {
            Ticks(0)
        };
        Some(limit.saturating_sub(counted.max(self.rate.ticks_within(slept))))
    }

    /// What is left of such a wait according to a second counter, `timer`, which has gone from
    /// `start` to `now`.
    pub fn left_by_timer(self, limit: Ticks, timer: &Self, (start, now): (Stamp, Stamp)) -> Ticks {
        if !time_after_eq(now, start, timer.width) {
            return limit;
        }
        let certain = timer.width.distance(start, now).saturating_sub(timer.step);
        let (length, _) = timer.rate.nanos_within(certain, 0);
        limit.saturating_sub(Ticks(
            scale(length.0, self.rate.ticks, self.rate.nanos, 0).0,
        ))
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
