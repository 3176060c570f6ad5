//! Points in time that do not wrap.

use core::time::Duration;

pub(crate) const NANOS_PER_SECOND: u64 = 1_000_000_000;
pub(crate) const YEAR: Duration = Duration::from_hours(365 * 24);

/// `duration` in nanoseconds, saturating at 584 years.
pub(crate) const fn nanos(duration: Duration) -> u64 {
    duration
        .as_secs()
        .saturating_mul(NANOS_PER_SECOND)
        .saturating_add(duration.subsec_nanos() as u64)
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
}

impl Now {
    /// A reading from a clock that may be up to `step` behind the true time.
    pub const fn new(reading: Instant, step: Duration) -> Self {
        Self::from_nanos(reading.0, nanos(step))
    }

    /// A reading from a clock that is never stale, such as a test's.
    pub const fn exact(reading: Instant) -> Self {
        Self::from_nanos(reading.0, 0)
    }

    pub(crate) const fn from_nanos(reading: u64, step: u64) -> Self {
        Self {
            // No reading may reach `NEVER`.
            reading: Instant(reading - (reading == u64::MAX) as u64),
            at_latest: Instant(reading.saturating_add(step)),
        }
    }

    /// The reading itself.
    pub const fn instant(self) -> Instant {
        self.reading
    }

    /// The first reading that proves that `timeout` has passed.
    pub const fn deadline(self, timeout: Duration) -> Instant {
        self.at_latest.saturating_add(timeout)
    }

    /// Whether `deadline` has come.
    pub const fn has_reached(self, deadline: Instant) -> bool {
        self.reading.0 >= deadline.0
    }

    /// The time left until `deadline`, or zero.
    pub const fn until(self, deadline: Instant) -> Duration {
        deadline.saturating_since(self.reading)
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
            _ => self.reading.saturating_add(theirs.until(deadline)),
        }
    }

    /// The time gone since `earlier`, or zero.
    pub const fn since(self, earlier: Instant) -> Duration {
        self.reading.saturating_since(earlier)
    }
}
