//! The checks, and what became of each.

use core::fmt;

use super::Failure;

macro_rules! checks {
    ($($variant:ident $name:literal $claim:literal,)*) => {
        /// One thing that the kit checks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Check {
            $(#[doc = concat!("Whether ", $claim, ".")] $variant,)*
        }

        impl Check {
            /// Every check, in the order in which they run.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// A short name, for logs and JSON.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What is true of a port that passes.
            pub const fn claim(self) -> &'static str {
                match self {
                    $(Self::$variant => $claim,)*
                }
            }
        }
    };
}

checks! {
    TicksAdvance "ticks-advance" "the counter advances",
    TicksNeverFall "ticks-never-fall" "the counter never falls",
    Step "step" "readings are no staler than the declared step",
    Rate "rate" "the counter runs at the declared rate",
    ShortWaitsEnd "short-waits-end" "a poll and short waits return",
    EventBeforeWait "event-before-wait" "an event is kept for the next wait, which clears it",
    IdleWaitBlocks "idle-wait-blocks" "an idle wait blocks",
    IdleWaitRests "idle-wait-rests" "an idle wait gives up the processor",
    RateWhileIdle "rate-while-idle" "the counter keeps its rate during waits",
    ElapsedIsHonest "elapsed-is-honest" "a wait that reports `Elapsed` has run to its end",
    NeverEarly "never-early" "no timeout is early, at any phase of a tick",
    EventDuringWait "event-during-wait" "an event ends the wait in progress",
    EventRacingWait "event-racing-wait" "an event raised as a wait begins ends it",
    LongestWait "longest-wait" "the longest wait blocks until an event",
    EndlessWait "endless-wait" "a wait for ever blocks until an event",
    Wrap "wrap" "the counter wraps at the declared width",
    TimerAdvances "timer-advances" "the timer advances and never falls",
    TimerStep "timer-step" "the timer is no staler than its declared step",
    TimerRate "timer-rate" "the timer runs at its declared rate during waits",
    TimerUnderEvents "timer-under-events" "the timer keeps its rate while events cut every wait short",
}

/// What became of one check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It ran and found nothing wrong.
    Passed,
    /// It proved nothing.
    Skipped(Skip),
    /// The port is broken.
    Failed(Failure),
}

impl Verdict {
    /// One lower-case word, for logs and JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Skipped(_) => "skipped",
            Self::Failed(_) => "failed",
        }
    }
}

/// Why a check proved nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Skip {
    /// Another check failed first.
    AfterFailure,
    /// [`Rig::reference`](super::Rig::reference) is missing, or does not move.
    NoReference,
    /// [`Rig::wake_later`](super::Rig::wake_later) is missing.
    NoLaterWake,
    /// [`Rig::processor_time`](super::Rig::processor_time) is missing.
    NoProcessorTime,
    /// The port reported no wait as [`Elapsed`](crate::Wakeup::Elapsed).
    NeverElapsed,
    /// The counter's wrap is too far off to wait for.
    WrapOutOfReach,
    /// A fault showed, but too seldom to tell from a stalled host or emulator.
    Inconclusive,
    /// The port has no [`timer`](crate::Osal::timer).
    NoTimer,
    /// It is about waits and events, which an async port leaves to its executor and to madstack.
    Async,
}

impl Skip {
    /// The reason, and how to make the check run.
    pub const fn reason(self) -> &'static str {
        match self {
            Self::AfterFailure => "fix the failure first",
            Self::NoReference => "the rig has no running reference clock",
            Self::NoLaterWake => "the rig cannot raise the event from elsewhere",
            Self::NoProcessorTime => "the rig does not measure processor time",
            Self::NeverElapsed => "no wait reported Elapsed, so a frozen counter would stop time",
            Self::WrapOutOfReach => "no wrap is due; start the counter just below its wrap",
            Self::Inconclusive => "a fault showed, but seldom; run again on a quiet machine",
            Self::Async => "it does not apply to an async port",
            Self::NoTimer => {
                "the port has no timer apart from its counter, so a jump would be believed and a \
                 busy stack would miss a freeze; add timer() and timer_ticks()"
            }
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason())
    }
}

/// The verdict of every check. It prints as one line for each, and a total.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Report([Verdict; Check::ALL.len()]);

impl Report {
    pub(super) fn new() -> Self {
        Self([Verdict::Skipped(Skip::AfterFailure); _])
    }

    pub(super) fn record(&mut self, check: Check, verdict: Verdict) {
        if let Some(place) = self.0.get_mut(check as usize) {
            *place = verdict;
        }
    }

    /// Whether no check failed. Some may have been skipped.
    pub fn passed(&self) -> bool {
        self.failure().is_none()
    }

    /// Whether the counter's rate was found right. If not, every timeout may be wrong.
    pub fn has_checked_rate(&self) -> bool {
        self.iter().any(|(check, verdict)| {
            matches!(check, Check::Rate | Check::RateWhileIdle) && verdict == Verdict::Passed
        })
    }

    /// The check that failed, and why.
    pub fn failure(&self) -> Option<(Check, Failure)> {
        self.iter().find_map(|(check, verdict)| match verdict {
            Verdict::Failed(failure) => Some((check, failure)),
            _ => None,
        })
    }

    /// The checks that proved nothing, and why.
    pub fn skipped(&self) -> impl Iterator<Item = (Check, Skip)> {
        self.iter().filter_map(|(check, verdict)| match verdict {
            Verdict::Skipped(why) => Some((check, why)),
            _ => None,
        })
    }

    /// Every check with its verdict.
    pub fn iter(&self) -> impl Iterator<Item = (Check, Verdict)> {
        Check::ALL.iter().copied().zip(self.0.iter().copied())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (check, verdict) in self.iter() {
            let name = check.name();
            match verdict {
                Verdict::Passed => writeln!(f, "passed   {name}: {}", check.claim()),
                Verdict::Skipped(why) => writeln!(f, "skipped  {name}: {why}"),
                Verdict::Failed(failure) => writeln!(f, "FAILED   {name}: {failure}"),
            }?;
        }
        let (skipped, failed) = (self.skipped().count(), usize::from(!self.passed()));
        let passed = Check::ALL.len().saturating_sub(skipped + failed);
        write!(f, "{passed} passed, {skipped} skipped, {failed} failed")?;
        if self.passed() && !self.has_checked_rate() {
            f.write_str(", but the counter's rate is UNPROVEN")?;
        }
        Ok(())
    }
}
