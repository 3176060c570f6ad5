//! Points in time that do not wrap.

use core::time::Duration;

use crate::Stamp;

pub(crate) const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// `duration` in nanoseconds, saturating at 584 years.
#[inline]
pub(crate) const fn nanos(duration: Duration) -> u64 {
    duration
        .as_secs()
        .saturating_mul(NANOS_PER_SECOND)
        .saturating_add(duration.subsec_nanos() as u64)
}

/// A length of time in half the room of a [`Duration`], and with no division in its arithmetic.
/// It saturates at 584 years.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Nanos(pub(crate) u64);

impl Nanos {
    /// No time at all.
    pub const ZERO: Self = Self(0);
    pub(crate) const YEAR: Self = Self::of(Duration::from_hours(365 * 24));

    /// The length of `duration`.
    #[inline]
    pub const fn of(duration: Duration) -> Self {
        Self(nanos(duration))
    }

    /// This length, `factor` times over.
    #[inline]
    #[must_use]
    pub const fn times(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor))
    }

    #[inline]
    pub(crate) const fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    #[inline]
    pub(crate) const fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// Nanoseconds since a [`Timebase`](crate::Timebase) began. It never wraps and never falls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(u64);

impl Instant {
    /// The beginning. As a deadline it means "at once".
    pub const ZERO: Self = Self(0);
    /// A deadline that is never reached. Sums that would overflow end here.
    pub const NEVER: Self = Self(u64::MAX);

    /// The instant `nanos` nanoseconds after the beginning.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since the beginning.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// This instant plus `duration`. For a timeout use [`Now::deadline`], which is never early.
    pub const fn saturating_add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanos(duration)))
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is not.
    pub const fn saturating_since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

/// The sooner of two deadlines, where `None` is no deadline.
#[inline]
pub fn earliest(a: Option<Instant>, b: Option<Instant>) -> Option<Instant> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}

/// The present, as far as a clock can tell: somewhere between its reading and one step later.
///
/// A timeout starts from the late end of that interval and expires by the early end. That is why
/// a 1 ms timeout begun 9.9 ms into a 10 ms tick does not fire 0.1 ms later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    reading: Instant,
    at_latest: Instant,
    /// The counter's own value when the timebase began, folded.
    origin: u32,
}

impl Now {
    /// A reading from a clock that may be up to `step` behind the true time.
    pub const fn new(reading: Instant, step: Duration) -> Self {
        let mut now = Self::at_start(Stamp(0), Nanos::ZERO);
        now.advance(Nanos(reading.0), Nanos::of(step));
        now
    }

    /// A reading from a clock that is never stale, such as a test's.
    #[inline]
    pub const fn exact(reading: Instant) -> Self {
        Self::new(reading, Duration::ZERO)
    }

    pub(crate) const fn at_start(first: Stamp, step: Nanos) -> Self {
        Self {
            reading: Instant::ZERO,
            at_latest: Instant(step.0),
            origin: fold(first.0),
        }
    }

    #[inline]
    pub(crate) const fn advance(&mut self, passed: Nanos, step: Nanos) {
        let reading = self.reading.0.saturating_add(passed.0);
        // No reading may reach `NEVER`.
        self.reading = Instant(reading - (reading == u64::MAX) as u64);
        self.at_latest = Instant(reading.saturating_add(step.0));
    }

    /// A number that differs from one run of a program to the next as far as its counter does, to
    /// start a sequence of ids from. In virtual time it repeats.
    pub const fn seed(self) -> u32 {
        // The multiplier, 2^32 over the golden ratio, takes close values far apart.
        self.origin
            .wrapping_add(fold(self.reading.0))
            .wrapping_mul(0x9e37_79b9)
    }

    /// The reading itself.
    pub const fn instant(self) -> Instant {
        self.reading
    }

    /// The first reading that proves that `timeout` has passed.
    #[inline]
    pub const fn deadline(self, timeout: Duration) -> Instant {
        self.after(Nanos::of(timeout))
    }

    /// The same as [`deadline`](Self::deadline), for a timeout that is kept as [`Nanos`].
    #[inline]
    pub const fn after(self, timeout: Nanos) -> Instant {
        Instant(self.at_latest.0.saturating_add(timeout.0))
    }

    /// Whether `deadline` has come.
    pub const fn has_reached(self, deadline: Instant) -> bool {
        self.reading.0 >= deadline.0
    }

    /// The time left until `deadline`, or zero.
    pub const fn until(self, deadline: Instant) -> Duration {
        deadline.saturating_since(self.reading)
    }

    #[inline]
    pub(crate) const fn nanos_until(self, deadline: Instant) -> Nanos {
        Nanos(deadline.0.saturating_sub(self.reading.0))
    }

    /// A `deadline` of another clock, which reads `theirs` at this moment, as one of this clock's.
    /// It may come a step soon, so only the other clock can say that it has been reached.
    ///
    /// ```
    /// use mad_osal::{Instant, Now};
    ///
    /// let [ours, theirs] = [100, 7].map(|nanos| Now::exact(Instant::from_nanos(nanos)));
    /// assert_eq!(ours.translate(Instant::from_nanos(9), theirs), Instant::from_nanos(102));
    /// assert_eq!(theirs.translate(Instant::NEVER, ours), Instant::NEVER);
    /// ```
    pub const fn translate(self, deadline: Instant, theirs: Self) -> Instant {
        match deadline {
            Instant::NEVER => deadline,
            _ => Instant(
                self.reading
                    .0
                    .saturating_add(theirs.nanos_until(deadline).0),
            ),
        }
    }

    /// The time gone since `earlier`, or zero.
    pub const fn since(self, earlier: Instant) -> Duration {
        self.reading.saturating_since(earlier)
    }
}

const fn fold(value: u64) -> u32 {
    (value >> 32) as u32 ^ value as u32
}
