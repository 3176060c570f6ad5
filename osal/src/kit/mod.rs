//! The conformance kit: one call, made on the target, that says whether a port is right.
//!
//! ```
//! use mad_os_virtual::VirtualOs;
//! use mad_osal::kit;
//!
//! let mut os = VirtualOs::default();
//! let mut rig = os.clone();
//! let report = kit::check(&mut os, &mut rig);
//! assert!(report.passed(), "{report}");
//! ```
//!
//! Being late is never a fault, so a loaded host or an emulator does not fail a good port.

mod bench;
mod counter;
mod events;
mod failure;
mod report;
mod sleeps;
mod timer;
mod waits;

use core::time::Duration;

pub use failure::Failure;
pub use report::{Check, Report, Skip, Verdict};

use crate::{AsyncOsal, Now, Osal};
use bench::{Bench, Outcome, Stop};

/// What only the porter can supply. Every method is optional, and a check that needs a missing
/// one is skipped. `()` is the rig that supplies nothing.
pub trait Rig {
    /// Reads a clock that owes nothing to the port's own description of its counter.
    ///
    /// A [`Timebase`](crate::Timebase) over a second counter gives one.
    fn reference(&mut self) -> Option<Now> {
        None
    }

    /// Arranges for another thread or an interrupt to raise the port's event, once, no sooner
    /// than `delay` from now. It must do so even if the caller stays busy. `false` means that it
    /// cannot. The kit has one request outstanding at most.
    ///
    /// This is also how the kit escapes from a wait that would never end.
    fn wake_later(&mut self, _delay: Duration) -> bool {
        false
    }

    /// Whether the [`wake`](crate::Wake::wake) last arranged has returned. This tells a lost
    /// event from a late one, so a rig with [`wake_later`](Self::wake_later) must have it too.
    fn has_woken(&mut self) -> bool {
        false
    }

    /// The processor time that the calling thread has used.
    fn processor_time(&mut self) -> Option<Duration> {
        None
    }

    /// For simulated time only: lets `duration` pass, and returns `true`. Otherwise the kit spins.
    fn simulate(&mut self, _duration: Duration) -> bool {
        false
    }

    /// Announces a check. Log it, and a port that hangs will show where.
    fn starting(&mut self, _check: Check) {}
}

impl Rig for () {}

/// Runs every [`Check`] in order, up to the first failure: the later ones rely on the earlier.
///
/// Nothing else may raise the port's event meanwhile. A good port takes a second or two, or more
/// if its step is over 10 ms.
pub fn check(os: &mut impl Osal, rig: &mut impl Rig) -> Report {
    let mut bench = Bench::new(os, rig);
    let mut report = Report::new();
    for &check in Check::ALL {
        bench.rig.starting(check);
        if !record(&mut report, check, run(check, &mut bench)) {
            break;
        }
    }
    report
}

/// The same for an async port, in a task of its executor, which it keeps busy for up to a second at a time.
///
/// Of the rig it uses only `reference` and `starting`. A sleep that never wakes its task hangs it.
pub async fn check_async(port: &mut impl AsyncOsal, rig: &mut impl Rig) -> Report {
    let mut clocks = sleeps::Clocks(port);
    let mut bench = Bench::new(&mut clocks, rig);
    let mut report = Report::new();
    for &check in Check::ALL {
        bench.rig.starting(check);
        if !record(&mut report, check, sleeps::run(check, &mut bench).await) {
            break;
        }
    }
    report
}

/// Says whether to go on.
fn record(report: &mut Report, check: Check, outcome: Outcome) -> bool {
    match outcome {
        Ok(()) => report.record(check, Verdict::Passed),
        Err(Stop::Skipped(why)) => report.record(check, Verdict::Skipped(why)),
        Err(Stop::Failed(failure)) => {
            report.record(blame(check, failure), Verdict::Failed(failure))
        }
    }
    report.passed()
}

fn run(check: Check, bench: &mut Bench<'_, impl Osal>) -> Outcome {
    match check {
        Check::TicksAdvance => counter::advances(bench),
        Check::TicksNeverFall => counter::never_falls(bench),
        Check::Step => counter::step_is_as_declared(bench),
        Check::Rate => counter::rate_while_busy(bench),
        Check::ShortWaitsEnd => waits::short_ones_end(bench),
        Check::EventBeforeWait => events::before_a_wait(bench),
        Check::IdleWaitBlocks => waits::idle_one_blocks(bench),
        Check::IdleWaitRests => waits::idle_one_rests(bench),
        Check::RateWhileIdle => counter::rate_while_idle(bench),
        Check::ElapsedIsHonest => waits::elapsed_is_honest(bench),
        Check::NeverEarly => waits::no_timeout_is_early(bench),
        Check::EventDuringWait => events::during_a_wait(bench),
        Check::EventRacingWait => events::racing_a_wait(bench),
        Check::LongestWait => events::ends_the_longest_wait(bench),
        Check::EndlessWait => events::ends_an_endless_wait(bench),
        Check::Wrap => counter::wraps(bench),
        Check::TimerAdvances => timer::check(bench, timer::advances),
        Check::TimerStep => timer::check(bench, counter::step_is_as_declared),
        Check::TimerRate => timer::check(bench, counter::rate_while_idle),
        Check::TimerUnderEvents => timer::check(bench, timer::rate_under_events),
    }
}

/// Every reading is watched, so a fault of the counter can come to light during any check.
fn blame(running: Check, failure: Failure) -> Check {
    match failure {
        Failure::Frozen { .. } => Check::TicksAdvance,
        Failure::Fell { .. } => Check::TicksNeverFall,
        Failure::WrongWidth { .. } => Check::Wrap,
        _ => running,
    }
}
