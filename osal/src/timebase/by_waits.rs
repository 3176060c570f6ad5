//! Judges a counter that has no timer beside it, by the waits that run to their end.
//!
//! Every answer is a lower bound on the real time that passed. A fault that can be seen therefore
//! makes a timeout late, and cannot make it early. A wait that an event cuts short proves nothing,
//! so while the counter is in doubt waits are kept short enough to fit between events.

use core::mem;

use super::PlannedWait;
use super::counter::{CREDIBLE_RISE, Counter};
use crate::health::FaultLog;
use crate::{ClockFault, Nanos, Ticks};

/// Completed waits with no tick after which the counter counts as frozen.
const SILENT_WAITS_TO_FREEZE: u8 = 3;
/// Rising readings that a distrusted counter must show, over at least one probe's length.
const RISES_TO_RECOVER: u8 = 3;
/// A wait that tests a doubtful counter lasts this long, or [`PROBE_STEPS`] if that is longer.
const PROBE: Nanos = Nanos(2_000_000);
const PROBE_STEPS: u64 = 8;
/// On a counter that has ever failed, a wait for a deadline lasts at most this many probes.
const PROBES_AFTER_FAULT: u64 = 8;

#[derive(Debug, Default)]
pub(super) struct WaitCheck {
    /// Completed waits since the counter last moved.
    silent_waits: u8,
    silence: Nanos,
    /// Rises since a distrusted counter last misbehaved.
    rises: u8,
    risen: Nanos,
    /// Time to leave uncounted, because the reading that we rebased on may have been stale.
    debt: Nanos,
    /// Whether the last rise fell well short of a completed wait, so that the next may catch up.
    is_lagging: bool,
    /// How often the probe is halved, to fit between events.
    probe_halvings: u8,
}

impl WaitCheck {
    /// The time known to have passed, given the counter's rise (`None` for a fall) and what a wait
    /// that ran to its end proves.
    pub(super) fn judge(
        &mut self,
        rise: Option<Nanos>,
        slept: Option<Nanos>,
        step: Nanos,
        log: &mut FaultLog,
    ) -> Nanos {
        let proved = slept.unwrap_or_default();
        match rise {
            None => self.distrust(ClockFault::Backward, log),
            Some(Nanos::ZERO) if slept.is_some() => self.note_silent_wait(proved, step, log),
            Some(Nanos::ZERO) => {}
            Some(rise) if self.believes_rise(rise, step, log) => {
                return self.count_rise(rise, proved, step);
            }
            Some(_) => {
                self.debt = step;
                return proved;
            }
        }
        // Waits from before the verdict stay uncounted: a timeout may have begun after them.
        log.health.fault.map_or(Nanos::ZERO, |_| proved)
    }

    /// Notes whether the last wait, if it had a limit, ran to its end.
    pub(super) fn note_wait(&mut self, wait: &PlannedWait) {
        if wait.ticks != Ticks(0) {
            let change = if wait.has_elapsed { -1 } else { 1 };
            self.probe_halvings = self.probe_halvings.saturating_add_signed(change);
        }
    }

    /// How much of the `needed` wait to take at once.
    pub(super) fn plan(
        &mut self,
        needed: Ticks,
        has_moved: bool,
        counter: &Counter,
        log: &FaultLog,
    ) -> Ticks {
        let step = counter.spec.step();
        let probe = counter.spec.rate().ticks_for(PROBE);
        let probe = probe.max(Ticks(step.0.saturating_mul(PROBE_STEPS)));
        let needed = if log.is_distrusted() {
            // A completed wait is credited a step short.
            needed.saturating_add(step)
        } else if self.silent_waits > 0 {
            probe
        } else if has_moved {
            self.probe_halvings = 0;
            return match log.health.faults {
                0 => needed,
                // It may fail again, and a long wait is often cut short and so lost with it.
                _ => needed.min(Ticks(probe.0.saturating_mul(PROBES_AFTER_FAULT))),
            };
        } else {
            // If the counter is dead, find out before sleeping through a whole timeout.
            needed
        };
        // A wait of under two steps proves nothing.
        let shortest = step.saturating_add(step);
        let fitted = Ticks(probe.0.unbounded_shr(self.probe_halvings.into()));
        if fitted < shortest {
            // Further halvings would only delay the way back.
            self.probe_halvings = self.probe_halvings.saturating_sub(1);
        }
        needed.min(fitted.max(shortest))
    }

    fn count_rise(&mut self, rise: Nanos, slept: Nanos, step: Nanos) -> Nanos {
        let counted = rise.minus(self.debt);
        self.debt = self.debt.minus(rise);
        // The margin is for a timer whose crystal runs a little faster than the counter's.
        let lags = rise.plus(step).0 < slept.0 - slept.0 / 64;
        if mem::replace(&mut self.is_lagging, lags) {
            // Either the counter stalled or the wait was short, so believe only what both show.
            counted.min(slept)
        } else {
            counted
        }
    }

    fn note_silent_wait(&mut self, slept: Nanos, step: Nanos, log: &mut FaultLog) {
        self.silent_waits = self.silent_waits.saturating_add(1);
        self.silence = self.silence.plus(slept);
        if self.silent_waits >= SILENT_WAITS_TO_FREEZE && self.silence > step {
            self.distrust(ClockFault::Frozen, log);
        }
    }

    /// A rise is not believed if it may be a jump that makes up for a stall or a fall, since
    /// timeouts begun in the meantime would be charged for all of it.
    fn believes_rise(&mut self, rise: Nanos, step: Nanos, log: &mut FaultLog) -> bool {
        self.silent_waits = 0;
        let stalled = mem::take(&mut self.silence) > step;
        if !log.is_distrusted() {
            return !stalled && rise <= CREDIBLE_RISE;
        }
        (self.rises, self.risen) = (self.rises.saturating_add(1), self.risen.plus(rise));
        if self.rises >= RISES_TO_RECOVER && self.risen >= PROBE.max(step.times(PROBE_STEPS)) {
            log.health.fault = None;
        }
        false
    }

    fn distrust(&mut self, fault: ClockFault, log: &mut FaultLog) {
        (self.rises, self.risen) = (0, Nanos::ZERO);
        log.distrust(fault);
    }
}
