//! Checks of the event.

use core::time::Duration;

use super::bench::{Bench, MICROSECOND, MILLISECOND, Outcome, SECOND, SPINNING_RETURNS};
use super::{Failure, Skip};
use crate::{Osal, Ticks, Wait, Wake, Wakeup};

/// The limit of a wait that an event ought to end long before.
const LONG_WAIT: u64 = 2 * SECOND;
/// Time slept past events that is too much to blame on a loaded host.
const MOST_OVERSLEEP: u64 = 3 * LONG_WAIT;
/// How late the rig may be.
const PATIENCE: u64 = 30 * SECOND;
/// Returns for other reasons that may come between an event and its report.
const SPURIOUS_RETURNS: u32 = 32;
const RACES: u64 = 128;

/// Polls until no event is pending.
pub(super) fn clear(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    let mut last = Wakeup::Spurious;
    for _ in 0..SPURIOUS_RETURNS {
        last = bench.os.wait(Wait::Poll);
        if last == Wakeup::Elapsed {
            break;
        }
    }
    match last {
        Wakeup::Event => Err(Failure::EventNeverClears.into()),
        Wakeup::Elapsed | Wakeup::Spurious => Ok(()),
    }
}

/// Stays busy until the rig has raised the event.
pub(super) fn await_rig(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    let mut paused = 0;
    while paused < PATIENCE {
        if bench.rig.has_woken() {
            return Ok(());
        }
        let gap = (paused / 16).max(20 * MICROSECOND);
        let gap = gap.min(bench.length_of(bench.spec.longest_wait())).max(1);
        bench.pause(gap);
        paused += gap;
        bench.mark()?;
    }
    Err(Failure::RigNeverWoke.into())
}

/// Waits until the event is reported, and gives the time spent in waits that ran their full
/// length although it came. `is_raised` says whether the event has certainly been raised.
fn receive<O: Osal>(
    bench: &mut Bench<'_, O>,
    limit: Wait,
    is_raised: fn(&mut Bench<'_, O>) -> bool,
) -> Outcome<u64> {
    let full_length = match limit {
        Wait::For(ticks) => bench.length_of(ticks),
        Wait::Poll | Wait::Forever => 0,
    };
    let start = bench.mark()?;
    let (mut overslept, mut missed) = (0u64, 0);
    for returns in 1..=PATIENCE / MICROSECOND {
        let was_raised = is_raised(bench);
        let (wakeup, lasted) = bench.timed_wait(limit)?;
        let ran_full = lasted.at_most >= full_length - full_length / 4;
        if ran_full && (wakeup == Wakeup::Event || is_raised(bench)) {
            overslept = overslept.saturating_add(full_length);
        }
        missed += u32::from(was_raised);
        let is_short = match limit {
            Wait::For(ticks) => bench.was_cut_short(ticks, lasted),
            Wait::Poll | Wait::Forever => limit == Wait::Forever,
        };
        let (so_far, lasted) = (bench.since(&start)?, lasted.longest());
        let failure = match wakeup {
            Wakeup::Event => return Ok(overslept),
            Wakeup::Elapsed if was_raised => Failure::EventLost { limit },
            Wakeup::Elapsed if is_short => Failure::FalseElapsed { limit, lasted },
            _ if missed > SPURIOUS_RETURNS => Failure::EventLost { limit },
            _ if returns == SPINNING_RETURNS && so_far.is_spinning() => {
                Failure::WaitNeverBlocks { limit }
            }
            _ if so_far.at_least > PATIENCE => break,
            _ => continue,
        };
        return Err(failure.into());
    }
    Err(Failure::RigNeverWoke.into())
}

/// Has the rig raise the event after `delay`, and begins to wait for it after `lead`.
fn receive_later(
    bench: &mut Bench<'_, impl Osal>,
    limit: Wait,
    delay: u64,
    lead: u64,
) -> Outcome<u64> {
    if !bench.rig.wake_later(Duration::from_nanos(delay)) {
        return Err(Skip::NoLaterWake.into());
    }
    bench.pause(lead);
    let received = receive(bench, limit, |bench| bench.rig.has_woken());
    // Even after a failure, so that the rig is at rest when the kit returns.
    let settled = await_rig(bench);
    let overslept = received?;
    settled.and_then(|()| clear(bench)).map(|()| overslept)
}

/// Repeats `trial` until its event ends a long wait promptly.
fn ends_promptly<O: Osal>(
    bench: &mut Bench<'_, O>,
    trial: fn(&mut Bench<'_, O>, Ticks) -> Outcome<u64>,
) -> Outcome {
    let ticks = bench.limit(bench.at_least(LONG_WAIT, 16));
    let mut overslept = 0u64;
    for attempt in 1..u32::MAX {
        match trial(bench, ticks)? {
            0 => return Ok(()),
            more => overslept = overslept.saturating_add(more),
        }
        if attempt >= 3 && overslept >= MOST_OVERSLEEP {
            break;
        }
    }
    Err(Failure::EventSleptThrough.into())
}

pub(super) fn before_a_wait(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    // The first round clears the event; the later ones show that it can be raised again.
    for wakes in [1, 3, 1] {
        let waker = bench.os.waker();
        (0..wakes).for_each(|_| waker.clone().wake());
        receive(bench, Wait::Poll, |_| true)?;
        clear(bench)?;
    }
    ends_promptly(bench, |bench, ticks| {
        bench.os.waker().wake();
        let overslept = receive(bench, Wait::For(ticks), |_| true)?;
        clear(bench).map(|()| overslept)
    })
}

pub(super) fn during_a_wait(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    (0..3).try_for_each(|_| {
        ends_promptly(bench, |bench, ticks| {
            let delay = (bench.length_of(ticks) / 4).min(10 * MILLISECOND);
            receive_later(bench, Wait::For(ticks), delay, 0)
        })
    })
}

/// Slides the start of a wait across the moment at which the event is raised.
pub(super) fn racing_a_wait(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    let length = bench.at_least(LONG_WAIT, 16);
    let ticks = bench.limit(length);
    let limit = Wait::For(ticks);
    let (mut overslept, mut times) = (0u64, 0u32);
    for race in 0..RACES {
        // A timing that loses the race is tried again.
        let lead = race * 2 * MICROSECOND;
        while let more @ 1.. = receive_later(bench, limit, 64 * MICROSECOND, lead)? {
            (overslept, times) = (overslept.saturating_add(more), times.saturating_add(1));
            if times >= 3 && overslept >= MOST_OVERSLEEP {
                return Err(Failure::EventSleptThrough.into());
            }
        }
        if bench.length_of(ticks) < length {
            // Any stall outlasts a narrow counter's waits, so only an unbroken run of them counts.
            overslept = 0;
        }
    }
    if overslept >= length {
        return Err(Skip::Inconclusive.into());
    }
    Ok(())
}

pub(super) fn ends_the_longest_wait(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    let limit = Wait::For(bench.spec.longest_wait());
    receive_later(bench, limit, bench.at_least(30 * MILLISECOND, 3), 0).map(drop)
}

pub(super) fn ends_an_endless_wait(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    receive_later(bench, Wait::Forever, bench.at_least(30 * MILLISECOND, 3), 0).map(drop)
}
