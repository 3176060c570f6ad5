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
        (Check::TimerRate, Skip::NoReference),
        (Check::TimerUnderEvents, Skip::NoReference),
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

#[test]
fn with_no_reference_a_step_may_be_understated_by_two_microseconds() {
    let nanoseconds = |step| spec(Width::U64, 1_000_000_000, step);
    for (real, declared, passes) in [
        (1, 1, true),
        (1_000_000, 998_000, true),
        (1_000_000, 997_999, false),
    ] {
        let mut port = Port::on(nanoseconds(real)).declaring(nanoseconds(declared));
        let mut rig = Bare(port.truth.clone());
        let failure = kit::check(&mut port, &mut rig).failure();
        let blamed = failure.map(|(check, _)| check);
        assert_eq!(blamed, (!passes).then_some(Check::Step), "{declared}");
    }
}

/// A rig that takes on wakes, and leaves out `has_woken`.
struct Forgetful(VirtualOs);

impl Rig for Forgetful {
    fn wake_later(&mut self, delay: Duration) -> bool {
        self.0.wake_later(delay)
    }

    fn simulate(&mut self, duration: Duration) -> bool {
        self.0.simulate(duration)
    }
}

#[test]
fn a_rig_that_never_confirms_its_wake_is_blamed() {
    let mut port = Port::at_1_mhz();
    let mut rig = Forgetful(port.truth.clone());
    assert_fails!(kit::check(&mut port, &mut rig), ShortWaitsEnd, RigNeverWoke);
}

/// A rig on a processor that is partly busy, and whose wakes are late in one check.
struct Host {
    truth: VirtualOs,
    busy_percent: u32,
    lateness: Duration,
    is_late: bool,
}

impl Rig for Host {
    fn reference(&mut self) -> Option<Now> {
        self.truth.reference()
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        self.truth
            .wake_later(delay + self.lateness * self.is_late.into())
    }

    fn has_woken(&mut self) -> bool {
        self.truth.has_woken()
    }

    fn processor_time(&mut self) -> Option<Duration> {
        Some(self.truth.elapsed() * self.busy_percent / 100)
    }

    fn simulate(&mut self, duration: Duration) -> bool {
        self.truth.simulate(duration)
    }

    fn starting(&mut self, check: Check) {
        self.is_late = check == Check::EventDuringWait;
    }
}

fn check_on_host(busy_percent: u32, late_seconds: u64) -> Report {
    let mut port = Port::at_1_mhz();
    let mut rig = Host {
        truth: port.truth.clone(),
        busy_percent,
        lateness: Duration::from_secs(late_seconds),
        is_late: false,
    };
    kit::check(&mut port, &mut rig)
}

#[test]
fn a_wait_spins_if_it_keeps_the_processor_for_over_half_its_time() {
    assert!(check_on_host(45, 0).passed());
    assert_fails!(check_on_host(55, 0), IdleWaitRests, WaitSpins { .. });
}

#[test]
fn a_rig_may_be_late_by_half_a_minute_and_is_then_blamed() {
    assert!(check_on_host(0, 29).passed());
    assert_fails!(check_on_host(0, 35), EventDuringWait, RigNeverWoke);
}
