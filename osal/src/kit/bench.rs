//! The port under test, with the instruments that the checks share.
//!
//! Lengths of time are plain nanoseconds here, because `Duration`'s operators can panic.

use core::hint::spin_loop;
use core::time::Duration;

use super::{Failure, Rig, Skip};
use crate::instant::nanos;
use crate::{ClockSpec, Now, Osal, Stamp, Ticks, Wait, Wakeup, time_after_eq};

pub(super) const MICROSECOND: u64 = 1000;
pub(super) const MILLISECOND: u64 = 1000 * MICROSECOND;
pub(super) const SECOND: u64 = 1000 * MILLISECOND;

/// Clocks that claim a nanosecond often move some tens at a time. Errors this small are ignored.
pub(super) const GRAIN: u64 = 2 * MICROSECOND;
/// A guess at one turn of an empty loop, for pauses that no clock can time.
const SPIN: u64 = 64;
/// Equal readings in a row after which the reference counts as stopped.
const STUCK_READINGS: u32 = 1 << 22;

/// This many returns, at under [`SPINNING_GAP`] each, are no blocking at all.
pub(super) const SPINNING_RETURNS: u64 = 256;
const SPINNING_GAP: u64 = 50 * MICROSECOND;

/// Why a check did not pass.
pub(super) enum Stop {
    Failed(Failure),
    Skipped(Skip),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Skip> for Stop {
    fn from(why: Skip) -> Self {
        Self::Skipped(why)
    }
}

pub(super) type Outcome<T = ()> = Result<T, Stop>;

/// Bounds on a length of time.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) at_least: u64,
    pub(super) at_most: u64,
}

impl Span {
    /// Whether this is certainly less than `length`, even if two crystals differ by 1%.
    pub(super) fn is_short_of(self, length: u64) -> bool {
        self.at_most.saturating_add(length / 100 + GRAIN) < length
    }

    /// Whether this is too short for [`SPINNING_RETURNS`] waits that block.
    pub(super) fn is_spinning(self) -> bool {
        self.at_least < SPINNING_RETURNS * SPINNING_GAP
    }

    pub(super) fn longest(self) -> Duration {
        Duration::from_nanos(self.at_most)
    }
}

/// A reading of the counter between two of the reference. However long the caller was kept off
/// the processor, the true time of the reading lies between those two.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) stamp: Stamp,
    /// Ticks since the kit began.
    total: Ticks,
    bracket: Option<(Now, Now)>,
}

impl Mark {
    pub(super) fn ticks_since(&self, earlier: &Self) -> Ticks {
        self.total.saturating_sub(earlier.total)
    }

    /// The time since `earlier`, by the reference.
    pub(super) fn really_since(&self, earlier: &Self) -> Option<Span> {
        let ((first, second), (third, fourth)) = (earlier.bracket?, self.bracket?);
        let latest = |now: Now| now.deadline(Duration::ZERO);
        Some(Span {
            at_least: nanos(third.since(latest(second))),
            at_most: nanos(first.until(latest(fourth))),
        })
    }
}

pub(super) struct Bench<'a, O> {
    pub(super) os: &'a mut O,
    pub(super) rig: &'a mut dyn Rig,
    pub(super) spec: ClockSpec,
    pub(super) has_wrapped: bool,
    /// Set when readings are too far apart to tell how often the counter went round.
    pub(super) may_have_lapped: bool,
    reference_stopped: bool,
    last: Option<Mark>,
}

impl<'a, O: Osal> Bench<'a, O> {
    pub(super) fn new(os: &'a mut O, rig: &'a mut dyn Rig) -> Self {
        Self {
            spec: os.clock(),
            os,
            rig,
            has_wrapped: false,
            may_have_lapped: false,
            reference_stopped: false,
            last: None,
        }
    }

    pub(super) fn length_of(&self, ticks: Ticks) -> u64 {
        nanos(self.spec.rate().duration_of(ticks))
    }

    pub(super) fn step(&self) -> u64 {
        self.length_of(self.spec.step())
    }

    /// `length`, or so many `steps` if the counter is too coarse to time that.
    pub(super) fn at_least(&self, length: u64, steps: u64) -> u64 {
        length.max(self.step().saturating_mul(steps))
    }

    /// The ticks in `length`, within the bounds of [`Wait::For`].
    pub(super) fn limit(&self, length: u64) -> Ticks {
        let ticks = self
            .spec
            .rate()
            .ticks_covering(Duration::from_nanos(length));
        ticks.max(Ticks(1)).min(self.spec.longest_wait())
    }

    pub(super) fn reference(&mut self) -> Option<Now> {
        self.rig.reference().filter(|_| !self.reference_stopped)
    }

    /// Reads the counter, and fails if it fell.
    pub(super) fn mark(&mut self) -> Outcome<Mark> {
        let width = self.spec.width();
        let before = self.reference();
        let mut mark = Mark {
            stamp: width.advance(self.os.ticks(), Ticks(0)),
            total: Ticks(0),
            bracket: before.zip(self.reference()),
        };
        if let Some(last) = self.last {
            if self.was_away(&last, &mark) {
                self.may_have_lapped = true;
            } else if !time_after_eq(mark.stamp, last.stamp, width) {
                return Err(diagnose_fall(last.stamp, mark.stamp, width.bits()).into());
            }
            self.has_wrapped |= mark.stamp.0 < last.stamp.0;
            mark.total = last
                .total
                .saturating_add(width.distance(last.stamp, mark.stamp));
        }
        self.last = Some(mark);
        Ok(mark)
    }

    /// Whether two readings are so far apart that a narrow counter may only seem to have fallen.
    fn was_away(&self, from: &Mark, to: &Mark) -> bool {
        let half_range = self.length_of(Ticks(self.spec.width().half_range()));
        let away = half_range.saturating_sub(self.step());
        to.really_since(from).is_some_and(|s| !s.is_short_of(away))
    }

    /// The time between two marks, by the port's own counter.
    pub(super) fn counted(&self, from: &Mark, to: &Mark) -> Span {
        let length = self.length_of(to.ticks_since(from));
        Span {
            at_least: length.saturating_sub(self.step()),
            at_most: length.saturating_add(self.step()),
        }
    }

    /// The time since `start`, by the best clock at hand.
    pub(super) fn since(&mut self, start: &Mark) -> Outcome<Span> {
        let now = self.mark()?;
        Ok(now
            .really_since(start)
            .unwrap_or_else(|| self.counted(start, &now)))
    }

    /// Whether a wait for `ticks` that `lasted` so long may not report [`Wakeup::Elapsed`].
    pub(super) fn was_cut_short(&self, ticks: Ticks, lasted: Span) -> bool {
        lasted.is_short_of(self.length_of(ticks.saturating_sub(self.spec.step())))
    }

    pub(super) fn timed_wait(&mut self, limit: Wait) -> Outcome<(Wakeup, Span)> {
        let start = self.mark()?;
        let wakeup = self.os.wait(limit);
        Ok((wakeup, self.since(&start)?))
    }

    /// Stays busy for about `length`, with no help from the port.
    pub(super) fn pause(&mut self, length: u64) {
        if self.rig.simulate(Duration::from_nanos(length)) {
            return;
        }
        let can_time = |now: &Now| nanos(now.until(now.deadline(Duration::ZERO))) <= length;
        match self.reference().filter(can_time) {
            Some(start) => self.spin_on_reference(start, length),
            None => (0..length / SPIN).for_each(|_| spin_loop()),
        }
    }

    fn spin_on_reference(&mut self, start: Now, length: u64) {
        let (mut furthest, mut stuck) = (0, 0);
        while let Some(now) = self.reference().filter(|_| furthest < length) {
            let gone = nanos(now.since(start.instant()));
            stuck = if gone > furthest { 0 } else { stuck + 1 };
            furthest = furthest.max(gone);
            self.reference_stopped = stuck >= STUCK_READINGS;
        }
    }
}

/// A fall from the top quarter of a narrower range to its bottom quarter is that range's wrap.
fn diagnose_fall(from: Stamp, to: Stamp, declared: u8) -> Failure {
    let unused = from.0.leading_zeros();
    let seen = (u64::BITS - unused) as u8;
    let quarter = u64::MAX.unbounded_shr(unused + 2);
    if (8..declared).contains(&seen) && from.0 / 3 > quarter && to.0 <= quarter {
        Failure::WrongWidth { declared, seen }
    } else {
        Failure::Fell { from, to }
    }
}
