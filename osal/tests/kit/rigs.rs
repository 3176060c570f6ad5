//! What the kit makes of rigs that can do less than virtual time, or that are themselves at fault.

use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{self, Check, Failure::*, Report, Rig, Skip};
use mad_osal::{Instant, Now, Width};

use crate::fixture::{NO_PROCESSOR_TIME, Port, about_to_wrap, assert_fails, skips, spec};

/// A rig that can only let time pass.
struct Bare(VirtualOs);

impl Rig for Bare {
    fn simulate(&mut self, duration: Duration) -> bool {
        self.0.simulate(duration)
    }
}

#[test]
fn checks_that_need_more_of_the_rig_are_skipped() {
    let mut os = about_to_wrap(spec(Width::U32, 1000, 1));
    let mut rig = Bare(os.clone());
    let expected = [
        (Check::Rate, Skip::NoReference),
        NO_PROCESSOR_TIME,
        (Check::RateWhileIdle, Skip::NoReference),
        (Check::NeverEarly, Skip::NoReference),
        (Check::EventDuringWait, Skip::NoLaterWake),
        (Check::EventRacingWait, Skip::NoLaterWake),
        (Check::LongestWait, Skip::NoLaterWake),
        (Check::EndlessWait, Skip::NoLaterWake),
    ];
    assert_eq!(skips(&kit::check(&mut os, &mut rig)), expected);
}

/// A rig as on real hardware: it cannot make time pass, but time passes while it is read.
struct Spinning {
    time: VirtualOs,
    has_stopped: bool,
}

impl Rig for Spinning {
    fn reference(&mut self) -> Option<Now> {
        self.time.advance(Duration::from_micros(5));
        let stopped = self.has_stopped.then_some(Now::exact(Instant::ZERO));
        stopped.or_else(|| self.time.reference())
    }
}

/// Gives the report, and how long the run took.
fn check_spinning(has_stopped: bool) -> (Report, Duration) {
    let mut os = about_to_wrap(spec(Width::U32, 1000, 1));
    let time = os.clone();
    let report = kit::check(&mut os, &mut Spinning { time, has_stopped });
    (report, os.elapsed())
}

#[test]
fn pauses_are_timed_on_the_reference_where_time_is_not_simulated() {
    let (report, took) = check_spinning(false);
    let lacks_reference = |(_, why): &(Check, Skip)| *why == Skip::NoReference;
    assert!(!skips(&report).iter().any(lacks_reference), "{report}");
    assert!(took < Duration::from_secs(2), "{took:?}");
}

#[test]
fn a_reference_that_has_stopped_is_given_up() {
    let (report, _) = check_spinning(true);
    assert!(skips(&report).contains(&(Check::Rate, Skip::NoReference)));
}

/// A rig on a processor that is never idle, which may also forget to say that it has woken.
struct Busy {
    truth: VirtualOs,
    is_forgetful: bool,
}

impl Rig for Busy {
    fn reference(&mut self) -> Option<Now> {
        self.truth.reference()
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        self.truth.wake_later(delay)
    }

    fn has_woken(&mut self) -> bool {
        self.truth.has_woken() && !self.is_forgetful
    }

    fn processor_time(&mut self) -> Option<Duration> {
        Some(self.truth.elapsed())
    }

    fn simulate(&mut self, duration: Duration) -> bool {
        self.truth.simulate(duration)
    }
}

fn check_busy(is_forgetful: bool) -> Report {
    let mut port = Port::at_1_mhz();
    let truth = port.truth.clone();
    kit::check(
        &mut port,
        &mut Busy {
            truth,
            is_forgetful,
        },
    )
}

#[test]
fn a_wait_that_keeps_the_processor_spins() {
    assert_fails!(check_busy(false), IdleWaitRests, WaitSpins { .. });
}

#[test]
fn a_rig_that_never_confirms_its_wake_is_blamed() {
    assert_fails!(check_busy(true), ShortWaitsEnd, RigNeverWoke);
}
