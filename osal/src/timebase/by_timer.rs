//! Judges the counter by a second witness: the OS's timer.
//!
//! Time never gains more than a tolerance on the timer, so no leap of the counter, and no run of
//! leaps, can make a timeout early by more than that and a step of the timer. When the counter
//! stands still, the timer carries time alone.

use super::counter::{CREDIBLE_RISE, Counter};
use crate::health::FaultLog;
use crate::{ClockFault, ClockSpec, Nanos, Stamp};

/// Two sound witnesses can differ by a step of each. The third is a margin.
const TOLERANCE_STEPS: u64 = 3;
/// Fine witnesses also differ by the time between their readings.
const LEAST_TOLERANCE: Nanos = Nanos(500_000);
/// The timer has stopped if it stands still through this many tolerances.
const TOLERANCES_TO_STOP: u64 = 16;
/// A counter may gain one part in this many on a slow timer before that is called a jump.
const DRIFT: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TimerState {
    Running,
    Unread,
    Stopped,
}

#[derive(Debug)]
pub(super) struct TimerCheck {
    pub(super) timer: Counter,
    pub(super) state: TimerState,
    /// The counter has gained so much on the timer that time will not move before the timer does.
    pub(super) is_holding_time: bool,
    pub(super) reach: Nanos,
    tolerance: Nanos,
    /// How far time has gained on the timer.
    lead: Nanos,
    /// How far the timer has gained on twice the counter. A counter that is only slow is believed.
    lag: Nanos,
    /// The time that has seemed to pass since the timer last moved.
    silence: Nanos,
    /// The time that the counter has shown since it last misbehaved.
    steady: Nanos,
}

impl TimerCheck {
    pub(super) fn new(spec: ClockSpec, counter_step: Nanos) -> Self {
        let timer = Counter::new(spec, Stamp(0));
        let step = timer.step.max(counter_step);
        Self {
            state: TimerState::Unread,
            is_holding_time: false,
            reach: timer.reach(),
            timer,
            tolerance: step.times(TOLERANCE_STEPS).max(LEAST_TOLERANCE),
            lead: Nanos::ZERO,
            lag: Nanos::ZERO,
            silence: Nanos::ZERO,
            steady: Nanos::ZERO,
        }
    }

    /// Whether two rises are too alike for it to matter if the reader was interrupted.
    #[inline]
    pub(super) fn are_close(&self, a: Option<Nanos>, b: Option<Nanos>) -> bool {
        a.zip(b)
            .is_some_and(|(a, b)| a.0.abs_diff(b.0) <= self.tolerance.0 / 2)
    }

    /// The time that has passed, given what the counter and the timer show and what a completed
    /// wait proves. `None` is a fall, or no reading.
    #[inline]
    pub(super) fn judge(
        &mut self,
        (counted, timed): (Option<Nanos>, Option<Nanos>),
        slept: Nanos,
        log: &mut FaultLog,
    ) -> Nanos {
        let Some(counted) = counted else {
            // A counter that falls is no witness against the timer.
            self.silence = Nanos::ZERO;
            self.distrust(ClockFault::Backward, log);
            return timed.unwrap_or_default();
        };
        let Some(timed) = timed else {
            // Nothing is known of how they differ now, and errors of a step must not add up.
            (self.lead, self.lag) = (Nanos::ZERO, Nanos::ZERO);
            return if counted > CREDIBLE_RISE {
                Nanos::ZERO
            } else {
                counted
            };
        };
        let lead = self.lead.plus(counted).minus(timed);
        self.lag = self.lag.plus(timed).minus(counted).minus(counted);
        let passed = if lead.max(self.lag) > self.tolerance {
            self.settle_dispute(counted, timed, slept, log)
        } else {
            self.lead = lead;
            if log.is_distrusted() {
                self.recover(counted, log);
            }
            counted
        };
        if timed == Nanos::ZERO {
            self.is_holding_time |= passed < counted;
            // One leap must not pass for a long silence.
            self.note_silence(counted.minus(passed).min(self.tolerance).plus(slept), log);
        } else {
            (self.silence, self.is_holding_time) = (Nanos::ZERO, false);
        }
        passed
    }

    /// Time never passes faster than the timer here, so the lead does not grow.
    #[cold]
    fn settle_dispute(
        &mut self,
        counted: Nanos,
        timed: Nanos,
        slept: Nanos,
        log: &mut FaultLog,
    ) -> Nanos {
        if self.lag <= self.tolerance {
            if counted.minus(timed) > self.tolerance.plus(Nanos(timed.0 / DRIFT)) {
                self.distrust(ClockFault::Jump, log);
            }
            return timed;
        }
        self.lag = self.tolerance;
        let is_certain = log.health.fault == Some(ClockFault::Frozen);
        self.distrust(ClockFault::Frozen, log);
        if is_certain {
            timed
        } else {
            // It may be the timer that leapt, so a wait or the next reading has to bear it out.
            timed.min(slept).max(counted)
        }
    }

    fn note_silence(&mut self, length: Nanos, log: &mut FaultLog) {
        self.silence = self.silence.plus(length);
        if self.silence > self.tolerance.times(TOLERANCES_TO_STOP) {
            (self.state, self.silence) = (TimerState::Stopped, Nanos::ZERO);
            self.is_holding_time = false;
            // The counter was judged by a witness that has now been dismissed.
            log.health.fault = None;
            log.report(ClockFault::TimerStopped);
        }
    }

    fn recover(&mut self, counted: Nanos, log: &mut FaultLog) {
        self.steady = self.steady.plus(counted);
        if self.steady > self.tolerance {
            log.health.fault = None;
        }
    }

    fn distrust(&mut self, fault: ClockFault, log: &mut FaultLog) {
        self.steady = Nanos::ZERO;
        log.distrust(fault);
    }
}
