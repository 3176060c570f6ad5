//! Checks of the counter against its description.

use core::time::Duration;

use super::bench::{Bench, GRAIN, MICROSECOND, MILLISECOND, Outcome, SECOND, Span};
use super::{Failure, Skip};
use crate::{Osal, Stamp, Ticks, Wait};

/// Oversized jumps, with no jump of the declared size, that prove a step understated.
const JUMPS_TO_CONVICT: u32 = 32;
/// Measurements that must agree before a rate is called wrong.
const RATE_WINDOWS: u32 = 4;
/// Bounds a loop that the clock ought to end much sooner.
pub(super) const MOST_TURNS: u32 = 100_000;

/// One change of the counter.
struct Rise {
    ticks: Ticks,
    /// Whether the old value was read more than once.
    was_held: bool,
    /// The time between the last old reading and the new one.
    within: Option<Span>,
}

fn next_rise(bench: &mut Bench<'_, impl Osal>) -> Outcome<Rise> {
    let gap = (bench.step() / 8).max(20 * MICROSECOND);
    let mut last = bench.mark()?;
    let mut paused = 0;
    while paused < bench.at_least(SECOND, 64) {
        bench.pause(gap);
        let now = bench.mark()?;
        if now.stamp != last.stamp {
            return Ok(Rise {
                ticks: now.ticks_since(&last),
                was_held: paused > 0,
                within: now.really_since(&last),
            });
        }
        (last, paused) = (now, paused.saturating_add(gap));
    }
    Err(Failure::Frozen { at: last.stamp }.into())
}

pub(super) fn advances(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    (0..3).try_for_each(|_| next_rise(bench).map(drop))
}

/// Reads in quick succession, which is what shows up a torn read. Later checks keep watching.
pub(super) fn never_falls(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    for _ in 0..8 {
        (0..256).try_for_each(|_| bench.mark().map(drop))?;
        next_rise(bench)?;
    }
    Ok(())
}

/// A value that is read twice and then jumps shows the true step, unless the reader was
/// interrupted just then.
pub(super) fn step_is_as_declared(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    let allowed = bench.step().saturating_add(GRAIN);
    let (mut jumps, mut seen) = (0, Ticks(u64::MAX));
    for _ in 0..4 * JUMPS_TO_CONVICT {
        let rise = next_rise(bench)?;
        let excess = bench.length_of(rise.ticks).saturating_sub(allowed);
        if excess == 0 {
            break;
        }
        if rise.was_held && rise.within.is_none_or(|span| span.at_most < excess) {
            (jumps, seen) = (jumps + 1, seen.min(rise.ticks));
        }
        if jumps == JUMPS_TO_CONVICT {
            let declared = bench.spec.step();
            return Err(Failure::StepUnderstated { declared, seen }.into());
        }
    }
    Ok(())
}

pub(super) fn rate_while_busy(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    rate_while(bench, |bench, length| bench.pause(length))
}

pub(super) fn rate_while<O: Osal>(
    bench: &mut Bench<'_, O>,
    pass_time: fn(&mut Bench<'_, O>, u64),
) -> Outcome {
    rate_error(bench, pass_time)?.map_or(Ok(()), |(counted, really)| {
        Err(Failure::WrongRate { counted, really }.into())
    })
}

pub(super) fn rate_while_idle(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    idle_verdict(rate_error(bench, |bench, length| {
        bench.os.wait(Wait::For(bench.limit(length)));
    })?)
}

pub(super) fn idle_verdict(error: RateError) -> Outcome {
    match error {
        None => Ok(()),
        Some((counted, really)) if counted < really => {
            Err(Failure::StopsWhileIdle { counted, really }.into())
        }
        Some((counted, really)) => Err(Failure::WrongRate { counted, really }.into()),
    }
}

/// The time counted and the real time, if they keep disagreeing.
type RateError = Option<(Duration, Duration)>;

fn rate_error<O: Osal>(
    bench: &mut Bench<'_, O>,
    pass_time: fn(&mut Bench<'_, O>, u64),
) -> Outcome<RateError> {
    let mut windows = Windows::start(bench);
    while windows.needs_more() {
        windows.add(measure_window(bench, pass_time)?);
    }
    windows.error(bench)
}

/// Measurements of the rate.
///
/// A counter 1% fast makes timeouts early. A slow one only makes them late, and a starved
/// emulator drops ticks, so it must be 10% slow, and by the same amount every time.
pub(super) struct Windows {
    count: u32,
    always_fast: bool,
    always_slow: bool,
    /// Bounds on counted time over real time, in thousandths, that fit every window so far.
    lowest: u64,
    highest: u64,
    evidence: RateError,
}

impl Windows {
    pub(super) fn start(bench: &mut Bench<'_, impl Osal>) -> Self {
        bench.may_have_lapped = false;
        Self {
            count: 0,
            always_fast: true,
            always_slow: true,
            lowest: 0,
            highest: u64::MAX,
            evidence: None,
        }
    }

    /// The length of a window, and of each of its parts.
    pub(super) fn lengths(bench: &Bench<'_, impl Osal>) -> (u64, u64) {
        let window = bench.at_least(150 * MILLISECOND, 32);
        (window, bench.length_of(bench.limit(window / 16)))
    }

    pub(super) fn needs_more(&self) -> bool {
        self.count < RATE_WINDOWS && (self.always_fast || self.always_slow)
    }

    pub(super) fn add(&mut self, (counted, really): (Span, Span)) {
        let high = thousandths(counted.at_most, really.at_least);
        self.count += 1;
        self.lowest = self
            .lowest
            .max(thousandths(counted.at_least, really.at_most));
        self.highest = self.highest.min(high);
        self.always_fast &= really.is_short_of(counted.at_least);
        self.always_slow &= high < 900 && self.lowest <= self.highest.saturating_add(10);
        let middle = |span: Span| Duration::from_nanos(span.at_least.midpoint(span.at_most));
        self.evidence =
            (self.always_fast || self.always_slow).then(|| (middle(counted), middle(really)));
    }

    pub(super) fn error(&self, bench: &Bench<'_, impl Osal>) -> Outcome<RateError> {
        if self.evidence.is_some() && bench.may_have_lapped {
            return Err(Skip::Inconclusive.into());
        }
        Ok(self.evidence)
    }
}

fn thousandths(part: u64, whole: u64) -> u64 {
    part.saturating_mul(1000)
        .checked_div(whole)
        .unwrap_or(u64::MAX)
}

fn measure_window<O: Osal>(
    bench: &mut Bench<'_, O>,
    pass_time: fn(&mut Bench<'_, O>, u64),
) -> Outcome<(Span, Span)> {
    let (window, stride) = Windows::lengths(bench);
    let start = bench.mark()?;
    for _ in 0..MOST_TURNS {
        pass_time(bench, stride);
        let end = bench.mark()?;
        let really = end.really_since(&start).ok_or(Skip::NoReference)?;
        if really.at_least >= window {
            return Ok((bench.counted(&start, &end), really));
        }
    }
    Err(Skip::NoReference.into())
}

pub(super) fn wraps(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    for _ in 0..MOST_TURNS {
        let now = bench.mark()?;
        if bench.has_wrapped {
            return Ok(());
        }
        let left = bench.length_of(bench.spec.width().distance(now.stamp, Stamp(0)));
        if left > 2 * SECOND {
            break;
        }
        bench.os.wait(Wait::For(bench.limit(left)));
    }
    Err(Skip::WrapOutOfReach.into())
}
