//! The kit's diagnoses.

use core::fmt;
use core::time::Duration;

use crate::instant::nanos;
use crate::{Stamp, Ticks, Wait};

/// What is wrong with a port. It prints as what was seen, and then [what to fix](Self::remedy).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment names its fields")]
pub enum Failure {
    /// The counter stayed `at` one value.
    Frozen { at: Stamp },
    /// The counter went `from` one value `to` a lower one.
    Fell { from: Stamp, to: Stamp },
    /// The counter wrapped at `seen` bits, short of the `declared` width.
    WrongWidth { declared: u8, seen: u8 },
    /// The counter stands still and then jumps by `seen`, which is over the `declared` step.
    StepUnderstated { declared: Ticks, seen: Ticks },
    /// At its declared rate the counter showed `counted`, in what was `really` another time.
    WrongRate { counted: Duration, really: Duration },
    /// The counter showed only `counted` during waits that `really` took longer.
    StopsWhileIdle { counted: Duration, really: Duration },
    /// A wait with this `limit` ended only when an event was raised.
    WaitNeverEnds { limit: Wait },
    /// Waits with this `limit` kept returning at once.
    WaitNeverBlocks { limit: Wait },
    /// A wait that `lasted` so long was `busy` for most of it.
    WaitSpins { lasted: Duration, busy: Duration },
    /// A wait with this `limit` reported `Elapsed`, having `lasted` too short a time.
    FalseElapsed { limit: Wait, lasted: Duration },
    /// A `timeout` fired when it had `lasted` less than that.
    EarlyTimeout { timeout: Duration, lasted: Duration },
    /// The event was raised, and a wait with this `limit` did not report it.
    EventLost { limit: Wait },
    /// The event was raised, and waits ran to their end regardless.
    EventSleptThrough,
    /// Waits keep reporting an event that nobody raised.
    EventNeverClears,
    /// The rig accepted a request to raise the event, and never said that it had.
    RigNeverWoke,
    /// The timer stayed `at` one value.
    TimerFrozen { at: Stamp },
    /// The timer went `from` one value `to` a lower one.
    TimerFell { from: Stamp, to: Stamp },
    /// The timer wrapped at `seen` bits, short of the `declared` width.
    TimerWidth { declared: u8, seen: u8 },
    /// The timer stands still and then jumps by `seen`, which is over the `declared` step.
    TimerStep { declared: Ticks, seen: Ticks },
    /// At its declared rate the timer showed `counted`, in what was `really` another time.
    TimerRate { counted: Duration, really: Duration },
}

impl Failure {
    /// What to fix.
    pub const fn remedy(self) -> &'static str {
        match self {
            Self::Frozen { .. } => "start the counter, and make ticks() read it afresh each time",
            Self::Fell { .. } => {
                "use a counter that counts up and is never set, and read it in one piece"
            }
            Self::WrongWidth { .. } => "declare the width at which the counter really wraps",
            Self::StepUnderstated { .. } => "declare the size of those jumps as the step",
            Self::WrongRate { .. } => "declare the counter's real frequency, after any prescaler",
            Self::StopsWhileIdle { .. } => {
                "use a counter that runs while the processor sleeps; under QEMU's -icount sleep=off, \
                 WFI loses SysTicks, so idle without it"
            }
            Self::WaitNeverEnds { .. } => {
                "check that the timer is armed, and that no zero is taken to mean for ever"
            }
            Self::WaitNeverBlocks { .. } => {
                "block in wait(), and clamp a limit that the system call would refuse"
            }
            Self::WaitSpins { .. } => "sleep in wait() instead of polling",
            Self::FalseElapsed { .. } => {
                "round the limit up, and report a wait that was clamped or cut short as Spurious"
            }
            Self::EarlyTimeout { .. } => "declare a step that covers the counter's largest jump",
            Self::EventLost { .. } => {
                "latch the event, and clear it only in the wait that reports it"
            }
            Self::EventSleptThrough => {
                "make wake() end the sleep, and leave no gap between testing the event and sleeping"
            }
            Self::EventNeverClears => "clear the event in the wait that reports it",
            Self::RigNeverWoke => "make has_woken() true once wake() has returned",
            Self::TimerFrozen { .. } => "start the timer, and make timer_ticks() read it afresh",
            Self::TimerFell { .. } => "give a count that goes up, and that no wait or event resets",
            Self::TimerWidth { .. } => "declare the width at which the timer really wraps",
            Self::TimerStep { .. } => "declare the size of those jumps as the timer's step",
            Self::TimerRate { .. } => {
                "declare the timer's real frequency, and keep it running in and between waits; under \
                 QEMU's -icount sleep=off, WFI loses SysTicks, so idle without it"
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Frozen { at } => write!(f, "the counter is frozen at {}", at.0),
            Self::Fell { from, to } => write!(f, "the counter fell from {} to {}", from.0, to.0),
            Self::WrongWidth { declared, seen } => {
                write!(f, "the counter wrapped at {seen} bits, not {declared}")
            }
            Self::StepUnderstated { declared, seen } => write!(
                f,
                "the counter moves {} ticks at a time, but its step is {}",
                seen.0, declared.0
            ),
            Self::WrongRate { counted, really } => {
                write!(f, "the counter showed {} in {}", Ms(counted), Ms(really))
            }
            Self::StopsWhileIdle { counted, really } => write!(
                f,
                "the counter showed {} in {} of waiting",
                Ms(counted),
                Ms(really)
            ),
            Self::WaitNeverEnds { limit } => {
                write!(f, "{} blocked until an event ended it", Limit(limit))
            }
            Self::WaitNeverBlocks { limit } => {
                write!(f, "{} returns at once, every time", Limit(limit))
            }
            Self::WaitSpins { lasted, busy } => {
                write!(f, "a wait of {} was busy for {}", Ms(lasted), Ms(busy))
            }
            Self::FalseElapsed { limit, lasted } => {
                write!(f, "{} reported Elapsed after {}", Limit(limit), Ms(lasted))
            }
            Self::EarlyTimeout { timeout, lasted } => {
                write!(f, "a timeout of {} fired after {}", Ms(timeout), Ms(lasted))
            }
            Self::EventLost { limit } => write!(f, "{} missed a raised event", Limit(limit)),
            Self::EventSleptThrough => f.write_str("waits ran to their end despite an event"),
            Self::EventNeverClears => f.write_str("waits report an event that nobody raised"),
            Self::RigNeverWoke => f.write_str("the rig did not raise the event as it agreed to"),
            Self::TimerFrozen { at } => write!(f, "the timer is frozen at {}", at.0),
            Self::TimerFell { from, to } => write!(f, "the timer fell from {} to {}", from.0, to.0),
            Self::TimerWidth { declared, seen } => {
                write!(f, "the timer wrapped at {seen} bits, not {declared}")
            }
            Self::TimerStep { declared, seen } => write!(
                f,
                "the timer moves {} ticks at a time, but its step is {}",
                seen.0, declared.0
            ),
            Self::TimerRate { counted, really } => {
                write!(f, "the timer showed {} in {}", Ms(counted), Ms(really))
            }
        }?;
        write!(f, "; {}", self.remedy())
    }
}

impl core::error::Error for Failure {}

struct Ms(Duration);

impl fmt::Display for Ms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = nanos(self.0) / 1000;
        write!(f, "{}.{:03} ms", micros / 1000, micros % 1000)
    }
}

struct Limit(Wait);

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Wait::Poll => f.write_str("a poll"),
            Wait::For(Ticks(1)) => f.write_str("a wait for one tick"),
            Wait::For(ticks) => write!(f, "a wait for {} ticks", ticks.0),
            Wait::Forever => f.write_str("a wait for ever"),
        }
    }
}
