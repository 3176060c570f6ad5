//! The checks of an async port. Its sleeps are awaited, so they run on the real executor.

use core::time::Duration;

use super::bench::{Bench, MILLISECOND, Outcome};
use super::counter::{self, MOST_TURNS, Windows};
use super::timer::{self, OnTimer};
use super::waits::{self, PHASES, TOO_MANY_FAULTS};
use super::{Check, Failure, Skip};
use crate::{AsyncOsal, ClockSpec, Osal, Stamp, Ticks, Wait, Wakeup};

/// An async port's clocks, for the checks that never wait.
pub(super) struct Clocks<'a, T>(pub(super) &'a mut T);

impl<T: AsyncOsal> Osal for Clocks<'_, T> {
    type Waker = core::task::Waker;

    fn clock(&self) -> ClockSpec {
        self.0.clock()
    }

    fn ticks(&mut self) -> Stamp {
        self.0.ticks()
    }

    fn wait(&mut self, _: Wait) -> Wakeup {
        Wakeup::Spurious
    }

    fn waker(&self) -> Self::Waker {
        Self::Waker::noop().clone()
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.0.timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.0.timer_ticks()
    }
}

trait Sleep: Osal {
    async fn sleep(&mut self, nanos: u64);
}

impl<T: AsyncOsal> Sleep for Clocks<'_, T> {
    async fn sleep(&mut self, nanos: u64) {
        self.0.sleep(Duration::from_nanos(nanos)).await;
    }
}

impl<O: Sleep> Sleep for OnTimer<'_, O> {
    async fn sleep(&mut self, nanos: u64) {
        self.os.sleep(nanos).await;
    }
}

pub(super) async fn run(
    check: Check,
    bench: &mut Bench<'_, Clocks<'_, impl AsyncOsal>>,
) -> Outcome {
    match check {
        Check::TicksAdvance
        | Check::TicksNeverFall
        | Check::Step
        | Check::Rate
        | Check::TimerAdvances
        | Check::TimerStep => super::run(check, bench),
        Check::ShortWaitsEnd => {
            for length in [
                bench.length_of(Ticks(1)),
                bench.at_least(2 * MILLISECOND, 2),
            ] {
                bench.os.sleep(length).await;
            }
            Ok(())
        }
        Check::RateWhileIdle => rate_while_asleep(bench).await,
        Check::ElapsedIsHonest => sleeps_last(bench).await,
        Check::Wrap => bench
            .has_wrapped
            .then_some(())
            .ok_or(Skip::WrapOutOfReach.into()),
        Check::TimerRate => {
            let timer = bench.os.timer().ok_or(Skip::NoTimer)?;
            let os = &mut OnTimer {
                os: &mut *bench.os,
                timer,
            };
            timer::lay_on_timer(rate_while_asleep(&mut Bench::new(os, bench.rig)).await)
        }
        _ => Err(Skip::Async.into()),
    }
}

async fn rate_while_asleep(bench: &mut Bench<'_, impl Sleep>) -> Outcome {
    let (mut windows, (window, stride)) = (Windows::start(bench), Windows::lengths(bench));
    let mut start = bench.mark()?;
    for _ in 0..MOST_TURNS {
        bench.os.sleep(stride).await;
        let end = bench.mark()?;
        let really = end.really_since(&start).ok_or(Skip::NoReference)?;
        if really.at_least >= window {
            windows.add((bench.counted(&start, &end), really));
            start = end;
        }
        if !windows.needs_more() {
            return counter::idle_verdict(windows.error(bench)?);
        }
    }
    // So many sleeps cannot have lasted, which the next check shows.
    Err(Skip::Inconclusive.into())
}

async fn sleeps_last(bench: &mut Bench<'_, impl Sleep>) -> Outcome {
    let mut faults = 0;
    for trial in 1..=4 * PHASES {
        let length = waits::go_to_phase(bench, trial % PHASES);
        let ticks = bench.limit(length.saturating_add(bench.step()));
        let start = bench.mark()?;
        bench.os.sleep(bench.length_of(ticks)).await;
        let lasted = bench.since(&start)?;
        faults += u32::from(bench.was_cut_short(ticks, lasted));
        if faults == TOO_MANY_FAULTS {
            let (limit, lasted) = (Wait::For(ticks), lasted.longest());
            return Err(Failure::FalseElapsed { limit, lasted }.into());
        } else if faults == 0 && trial == PHASES {
            return Ok(());
        }
    }
    Err(Skip::Inconclusive.into())
}
