//! Checks of waits.

use core::time::Duration;

use super::bench::{Bench, MILLISECOND, Outcome, SPINNING_RETURNS, Span};
use super::{Failure, Skip, events};
use crate::instant::nanos;
use crate::{Osal, Ticks, Timebase, Wait, Wakeup};

/// Times that a wait must need rescuing, each after twice as long, before it is called endless.
const RESCUES: u32 = 6;
/// The points within a step at which a timeout is begun.
pub(super) const PHASES: u64 = 16;
/// Faults in four sweeps of the phases that are too many to blame on an emulator's late ticks.
pub(super) const TOO_MANY_FAULTS: u32 = 12;

pub(super) fn short_ones_end(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    let brief = bench.at_least(2 * MILLISECOND, 2);
    let limits = [
        Wait::Poll,
        Wait::For(Ticks(1)),
        Wait::For(bench.limit(brief)),
    ];
    limits
        .into_iter()
        .try_for_each(|limit| ends_unaided(bench, limit))
}

/// Arranges an event to rescue the wait, and sees whether that was needed.
fn ends_unaided(bench: &mut Bench<'_, impl Osal>, limit: Wait) -> Outcome {
    let mut delay = bench.at_least(40 * MILLISECOND, 8);
    let mut failure = Failure::EventNeverClears;
    for _ in 0..RESCUES {
        let start = bench.mark()?;
        let guarded = bench.rig.wake_later(Duration::from_nanos(delay));
        let wakeup = bench.os.wait(limit);
        if guarded && !bench.since(&start)?.is_short_of(delay / 2) {
            failure = Failure::WaitNeverEnds { limit };
        }
        if guarded {
            events::await_rig(bench)?;
        }
        if wakeup != Wakeup::Event {
            // A poll is known to return by now, being the first limit tried.
            return events::clear(bench);
        }
        delay = delay.saturating_mul(2);
    }
    Err(failure.into())
}

/// Waits out a quiet spell, and gives its length.
fn idle(bench: &mut Bench<'_, impl Osal>) -> Outcome<Span> {
    let length = bench.at_least(50 * MILLISECOND, 4);
    let limit = Wait::For(bench.limit(length));
    let start = bench.mark()?;
    for _ in 0..SPINNING_RETURNS {
        bench.os.wait(limit);
        if bench.since(&start)?.at_least >= length / 2 {
            break;
        }
    }
    match bench.since(&start)? {
        lasted if lasted.is_spinning() => Err(Failure::WaitNeverBlocks { limit }.into()),
        lasted => Ok(lasted),
    }
}

pub(super) fn idle_one_blocks(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    // Twice, because a stalled host can make any wait look as if it blocked.
    idle(bench).and_then(|_| idle(bench)).map(drop)
}

pub(super) fn idle_one_rests(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    let mut outcome = Ok(());
    for _ in 0..4 {
        let before = bench.rig.processor_time().ok_or(Skip::NoProcessorTime)?;
        let lasted = idle(bench)?;
        let after = bench.rig.processor_time().ok_or(Skip::NoProcessorTime)?;
        let busy = nanos(after).saturating_sub(nanos(before));
        if busy <= lasted.at_most / 2 {
            return Ok(());
        }
        let (lasted, busy) = (lasted.longest(), Duration::from_nanos(busy));
        outcome = Err(Failure::WaitSpins { lasted, busy }.into());
    }
    outcome
}

pub(super) fn elapsed_is_honest(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    let mut any_elapsed = false;
    at_every_phase(bench, |bench, length| {
        let ticks = bench.limit(length.saturating_add(bench.step()));
        let limit = Wait::For(ticks);
        let (wakeup, lasted) = bench.timed_wait(limit)?;
        any_elapsed |= wakeup == Wakeup::Elapsed;
        let is_false = wakeup == Wakeup::Elapsed && bench.was_cut_short(ticks, lasted);
        let lasted = lasted.longest();
        Ok(is_false.then_some(Failure::FalseElapsed { limit, lasted }))
    })?;
    any_elapsed.then_some(()).ok_or(Skip::NeverElapsed.into())
}

/// Runs timeouts as the stack does, through a [`Timebase`], but with no timer to hide a fault of the
/// counter.
pub(super) fn no_timeout_is_early(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    at_every_phase(bench, |bench, length| {
        let timeout = Duration::from_nanos(length);
        let start = bench.mark()?;
        let mut time = Timebase::starting_at(bench.spec, start.stamp);
        let deadline = time.now(bench.os).deadline(timeout);
        for _ in 0..SPINNING_RETURNS {
            time.wait_until(bench.os, Some(deadline));
            let fired = time.now(bench.os).has_reached(deadline);
            let lasted = bench
                .mark()?
                .really_since(&start)
                .ok_or(Skip::NoReference)?;
            if fired {
                let (early, lasted) = (lasted.is_short_of(length), lasted.longest());
                return Ok(early.then_some(Failure::EarlyTimeout { timeout, lasted }));
            }
        }
        Ok(None)
    })
}

/// Runs `trial` with a range of lengths, begun at points all through a step.
fn at_every_phase<O: Osal>(
    bench: &mut Bench<'_, O>,
    mut trial: impl FnMut(&mut Bench<'_, O>, u64) -> Outcome<Option<Failure>>,
) -> Outcome {
    let mut faults = 0;
    for _ in 0..4 {
        for phase in 0..PHASES {
            let length = go_to_phase(bench, phase);
            if let Some(failure) = trial(bench, length)? {
                faults += 1;
                if faults == TOO_MANY_FAULTS {
                    return Err(failure.into());
                }
            }
        }
        if faults == 0 {
            return Ok(());
        }
    }
    Err(Skip::Inconclusive.into())
}

/// Gives the length of the trial that begins there.
pub(super) fn go_to_phase(bench: &mut Bench<'_, impl Osal>, phase: u64) -> u64 {
    // Where waits end on a tick, so did the last trial.
    bench.pause((bench.step() / PHASES).saturating_mul(phase));
    let shortest = bench.at_least(MILLISECOND, 1);
    shortest.saturating_add((shortest / PHASES).saturating_mul(phase * 7 % PHASES))
}
