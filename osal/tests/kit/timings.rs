//! The kit tries the timings that the manual says it does.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{self, Check, Rig};
use mad_osal::{ClockSpec, Now, Osal, Wait, Width};

use crate::fixture::{Port, spec};

/// A bounded wait that the kit made.
#[derive(Clone, Copy)]
struct Trial {
    check: Check,
    began: Duration,
    limit: Duration,
    /// When the rig's last wake was due.
    wake_due: Duration,
}

#[derive(Default)]
struct Log {
    check: Option<Check>,
    wake_due: Duration,
    trials: Vec<Trial>,
}

struct Watching(VirtualOs, Rc<RefCell<Log>>);

impl Rig for Watching {
    fn reference(&mut self) -> Option<Now> {
        self.0.reference()
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        self.1.borrow_mut().wake_due = self.0.elapsed() + delay;
        self.0.wake_later(delay)
    }

    fn has_woken(&mut self) -> bool {
        self.0.has_woken()
    }

    fn simulate(&mut self, duration: Duration) -> bool {
        self.0.simulate(duration)
    }

    fn starting(&mut self, check: Check) {
        self.1.borrow_mut().check = Some(check);
    }
}

fn trials(clock: ClockSpec, wanted: Check) -> Vec<Trial> {
    let log = Rc::<RefCell<Log>>::default();
    let writer = Rc::clone(&log);
    let mut port = Port::on(clock).waiting(move |os, limit| {
        let mut log = writer.borrow_mut();
        if let (Wait::For(ticks), Some(check)) = (limit, log.check) {
            let trial = Trial {
                check,
                began: os.elapsed(),
                limit: clock.rate().duration_of(ticks),
                wake_due: log.wake_due,
            };
            log.trials.push(trial);
        }
        os.wait(limit)
    });
    let mut rig = Watching(port.truth.clone(), Rc::clone(&log));
    assert!(kit::check(&mut port, &mut rig).passed());
    let mut trials = log.take().trials;
    trials.retain(|trial| trial.check == wanted);
    trials
}

#[test]
fn timeouts_begin_at_16_phases_of_a_tick() {
    let trials = trials(spec(Width::U32, 100, 1), Check::NeverEarly);
    let phases: BTreeSet<_> = trials
        .iter()
        .map(|t| t.began.as_micros() % 10_000)
        .collect();
    assert!(phases.into_iter().eq((0..10_000).step_by(625)));
}

#[test]
fn waits_have_16_lengths_between_two_whole_milliseconds() {
    let trials = trials(ClockSpec::NANOSECONDS, Check::ElapsedIsHonest);
    let lengths: BTreeSet<_> = trials.iter().map(|t| t.limit.as_nanos() - 1).collect();
    assert!(
        lengths
            .into_iter()
            .eq((1_000_000..2_000_000).step_by(62_500))
    );
}

#[test]
fn waits_race_the_event_at_128_timings_2_us_apart_on_both_sides_of_it() {
    let trials = trials(ClockSpec::NANOSECONDS, Check::EventRacingWait);
    let lead = |t: &Trial| t.began.as_micros() as i64 - t.wake_due.as_micros() as i64;
    assert!(trials.iter().map(lead).eq((-64..192).step_by(2)));
}

#[test]
fn the_event_falls_inside_a_wait_even_if_none_can_last_5_ms() {
    let trials = trials(spec(Width::U16, 4_000_000, 1), Check::EventDuringWait);
    let is_inside = |t: &Trial| (t.began..t.began + t.limit).contains(&t.wake_due);
    assert!(!trials.is_empty() && trials.iter().all(is_inside));
}
