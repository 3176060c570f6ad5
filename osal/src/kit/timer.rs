//! Checks of the timer that the counter is judged by. It is put through the counter's own checks.

use super::bench::{Bench, Outcome, Stop};
use super::{Failure, Skip, counter};
use crate::{ClockSpec, Osal, Stamp, Ticks, Wait, Wake, Wakeup};

/// A port with its timer in the place of its counter.
pub(super) struct OnTimer<'a, O> {
    pub(super) os: &'a mut O,
    pub(super) timer: ClockSpec,
}

impl<O: Osal> Osal for OnTimer<'_, O> {
    type Waker = O::Waker;

    fn clock(&self) -> ClockSpec {
        self.timer
    }

    fn ticks(&mut self) -> Stamp {
        self.os.timer_ticks()
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        let Wait::For(ticks) = limit else {
            return self.os.wait(limit);
        };
        let (clock, length) = (self.os.clock(), self.timer.rate().nanos_covering(ticks));
        let ticks = clock.rate().ticks_for(length).max(Ticks(1));
        self.os.wait(Wait::For(ticks.min(clock.longest_wait())))
    }

    fn waker(&self) -> O::Waker {
        self.os.waker()
    }
}

/// Runs a check of the counter on the timer, and lays its finding on the timer.
pub(super) fn check<'a, O: Osal>(
    bench: &'a mut Bench<'_, O>,
    check: fn(&mut Bench<'_, OnTimer<'a, O>>) -> Outcome,
) -> Outcome {
    let timer = bench.os.timer().ok_or(Skip::NoTimer)?;
    let os = &mut *bench.os;
    lay_on_timer(check(&mut Bench::new(
        &mut OnTimer { os, timer },
        bench.rig,
    )))
}

pub(super) fn lay_on_timer(outcome: Outcome) -> Outcome {
    let Err(Stop::Failed(failure)) = outcome else {
        return outcome;
    };
    Err(Stop::Failed(match failure {
        Failure::Frozen { at } => Failure::TimerFrozen { at },
        Failure::Fell { from, to } => Failure::TimerFell { from, to },
        Failure::WrongWidth { declared, seen } => Failure::TimerWidth { declared, seen },
        Failure::StepUnderstated { declared, seen } => Failure::TimerStep { declared, seen },
        Failure::WrongRate { counted, really } | Failure::StopsWhileIdle { counted, really } => {
            Failure::TimerRate { counted, really }
        }
        other => other,
    }))
}

pub(super) fn advances(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    counter::advances(bench).and_then(|()| counter::never_falls(bench))
}

/// No wait runs to its end here, as on a busy stack.
pub(super) fn rate_under_events(bench: &mut Bench<'_, impl Osal>) -> Outcome {
    counter::rate_while(bench, |bench, length| {
        bench.pause(length);
        bench.os.waker().wake();
        bench.os.wait(Wait::For(bench.limit(length)));
    })
}
