//! Decides how much time each reading of an unreliable counter proves.
//!
//! Every answer is a lower bound on the real time that passed. A fault that can be seen therefore
//! makes a timeout late, and cannot make it early.

use core::time::Duration;
use core::{fmt, mem};

use crate::instant::YEAR;
use crate::{ClockSpec, Stamp, Ticks, time_after_eq};

/// Completed waits with no tick after which the counter counts as frozen.
const SILENT_WAITS_TO_FREEZE: u8 = 3;
/// Rising readings that a distrusted counter must show, over at least one probe's length.
const RISES_TO_RECOVER: u8 = 3;
/// A rise of more than this is a torn or garbled reading. Believing one could use up all of time.
const CREDIBLE_RISE: Duration = YEAR;

/// A way in which a counter broke its contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockFault {
    /// Several waits ran to their end and the counter did not move.
    Frozen,
    /// A reading was lower than the one before.
    Backward,
}

impl ClockFault {
    /// One lower-case word, for logs and JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Frozen => "frozen",
            Self::Backward => "backward",
        }
    }
}

impl fmt::Display for ClockFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Frozen => "the clock is frozen; keeping time by adding up completed waits",
            Self::Backward => "the clock went backward; ignoring it until it runs steadily",
        })
    }
}

impl core::error::Error for ClockFault {}

/// What a [`Timebase`](crate::Timebase) has seen of its counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClockHealth {
    /// Why the counter is being ignored now, if it is.
    pub fault: Option<ClockFault>,
    /// How many times it has lost the timebase's trust.
    pub faults: u32,
}

/// A run of like observations and the ticks that they span.
#[derive(Clone, Copy, Debug, Default)]
struct Streak {
    count: u8,
    ticks: Ticks,
}

impl Streak {
    fn extend(&mut self, ticks: Ticks) {
        self.count = self.count.saturating_add(1);
        self.ticks = self.ticks.saturating_add(ticks);
    }
}

#[derive(Debug)]
pub(crate) struct Watch {
    last: Stamp,
    health: ClockHealth,
    unreported: Option<ClockFault>,
    /// Completed waits since the counter last moved.
    silence: Streak,
    /// Rises since a distrusted counter last misbehaved.
    recovery: Streak,
    /// Ticks to leave uncounted, because the reading that we rebased on may have been stale.
    debt: Ticks,
    moved: bool,
    /// Whether the last rise fell well short of a completed wait, so that the next may catch up.
    lagging: bool,
    credible_rise: Ticks,
}

impl Watch {
    pub(crate) fn new(spec: &ClockSpec, first: Stamp) -> Self {
        Self {
            last: first,
            health: ClockHealth::default(),
            unreported: None,
            silence: Streak::default(),
            recovery: Streak::default(),
            debt: Ticks(0),
            moved: false,
            lagging: false,
            credible_rise: spec.rate().ticks_covering(CREDIBLE_RISE),
        }
    }

    pub(crate) fn health(&self) -> ClockHealth {
        self.health
    }

    pub(crate) fn take_fault(&mut self) -> Option<ClockFault> {
        self.unreported.take()
    }

    /// Whether the counter has moved since this was last asked.
    pub(crate) fn take_moved(&mut self) -> bool {
        mem::take(&mut self.moved)
    }

    /// Whether the last completed wait saw no tick.
    pub(crate) fn is_silent(&self) -> bool {
        self.silence.count > 0
    }

    /// The ticks known to have passed since the previous reading. `waited` is the length of a
    /// wait that ran to its end in between.
    pub(crate) fn observe(
        &mut self,
        spec: &ClockSpec,
        probe: Ticks,
        reading: Stamp,
        waited: Option<Ticks>,
    ) -> Ticks {
        let previous = mem::replace(&mut self.last, reading);
        let rise = spec.width().distance(previous, reading);
        // A wait begun late in a tick is short by up to a step.
        let slept = waited.unwrap_or_default().saturating_sub(spec.step());

        if !time_after_eq(reading, previous, spec.width()) {
            self.distrust(ClockFault::Backward);
        } else if rise == Ticks(0) {
            if waited.is_some() {
                self.note_silent_wait(slept, spec.step());
            }
        } else if self.believes_rise(rise, spec.step(), probe) {
            return self.count_rise(rise, slept, spec.step());
        } else {
            self.debt = spec.step();
            return slept;
        }
        // Waits from before the verdict stay uncounted: a timeout may have begun after them.
        self.health.fault.map_or(Ticks(0), |_| slept)
    }

    fn count_rise(&mut self, rise: Ticks, slept: Ticks, step: Ticks) -> Ticks {
        let counted = rise.saturating_sub(self.debt);
        self.debt = self.debt.saturating_sub(rise);
        // The margin is for a timer whose crystal runs a little faster than the counter's.
        let lags = rise.saturating_add(step).0 < slept.0 - slept.0 / 64;
        if mem::replace(&mut self.lagging, lags) {
            // Either the counter stalled or the wait was short, so believe only what both show.
            counted.min(slept)
        } else {
            counted
        }
    }

    fn note_silent_wait(&mut self, slept: Ticks, step: Ticks) {
        self.silence.extend(slept);
        if self.silence.count >= SILENT_WAITS_TO_FREEZE && self.silence.ticks > step {
            self.distrust(ClockFault::Frozen);
        }
    }

    /// A rise is not believed if it may be a jump that makes up for a stall or a fall, since
    /// timeouts begun in the meantime would be charged for all of it.
    fn believes_rise(&mut self, rise: Ticks, step: Ticks, probe: Ticks) -> bool {
        self.moved = true;
        let stalled = mem::take(&mut self.silence).ticks > step;
        if self.health.fault.is_none() {
            return !stalled && rise <= self.credible_rise;
        }
        self.recovery.extend(rise);
        if self.recovery.count >= RISES_TO_RECOVER && self.recovery.ticks >= probe {
            self.health.fault = None;
        }
        false
    }

    fn distrust(&mut self, fault: ClockFault) {
        self.recovery = Streak::default();
        if self.health.fault.replace(fault).is_none() {
            self.health.faults = self.health.faults.saturating_add(1);
            self.unreported = Some(fault);
        }
    }
}
