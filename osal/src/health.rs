//! What can be wrong with a clock.

use core::fmt;

/// A way in which a port's counter, or its timer, broke its contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockFault {
    /// The counter stood still, or nearly, while time passed.
    Frozen,
    /// A reading was lower than the one before.
    Backward,
    /// The counter rose by much more than the time that passed.
    Jump,
    /// The timer stood still while time passed, so the counter is no longer checked against it.
    TimerStopped,
}

impl ClockFault {
    /// A fixed name in snake case, for logs and JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Frozen => "frozen",
            Self::Backward => "backward",
            Self::Jump => "jump",
            Self::TimerStopped => "timer_stopped",
        }
    }
}

impl fmt::Display for ClockFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Frozen => "the clock is frozen; keeping time without it",
            Self::Backward => "the clock went backward; ignoring it until it runs steadily",
            Self::Jump => "the clock jumped forward; the jump is not counted",
            Self::TimerStopped => "the OS's timer has stopped; keeping time by the clock alone",
        })
    }
}

impl core::error::Error for ClockFault {}

/// What a [`Timebase`](crate::Timebase) has seen of its counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClockHealth {
    /// What the counter last did wrong, unless it has run steadily since.
    pub fault: Option<ClockFault>,
    /// How many faults have been reported.
    pub faults: u32,
}

/// Keeps the [`ClockHealth`], and reports each spell of faults once.
#[derive(Debug, Default)]
pub(crate) struct FaultLog {
    pub(crate) health: ClockHealth,
    pub(crate) unreported: Option<ClockFault>,
}

impl FaultLog {
    pub(crate) fn distrust(&mut self, fault: ClockFault) {
        if self.health.fault.replace(fault).is_none() {
            self.report(fault);
        }
    }

    pub(crate) fn report(&mut self, fault: ClockFault) {
        self.health.faults = self.health.faults.saturating_add(1);
        self.unreported = Some(fault);
    }

    pub(crate) fn is_distrusted(&self) -> bool {
        self.health.fault.is_some()
    }
}
