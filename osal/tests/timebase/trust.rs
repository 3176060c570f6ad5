//! Exactly when the timebase believes its counter, shown on scripted readings.

use std::time::Duration;

use mad_osal::{ClockFault, ClockSpec, Instant, Stamp, Timebase, Wait, Width};

/// A counter of 1,000 Hz, so that a tick is a millisecond and a probe is eight.
struct Script {
    time: Timebase,
    reading: u64,
    millis: u64,
}

impl Script {
    fn new() -> Self {
        let spec = ClockSpec::hertz(Width::U32, 1000).unwrap();
        Self {
            time: Timebase::starting_at(spec, Stamp(1000)),
            reading: 1000,
            millis: 0,
        }
    }

    /// Moves the counter, and gives the milliseconds that the timebase counts for it.
    fn read(&mut self, change: i64) -> u64 {
        self.reading = self.reading.wrapping_add_signed(change);
        let now = self.time.observe(Stamp(self.reading));
        let millis = now.instant().as_nanos() / 1_000_000;
        millis - std::mem::replace(&mut self.millis, millis)
    }

    /// The ticks of the wait for a deadline that is `millis` away.
    fn plan(&mut self, millis: u64) -> u64 {
        let deadline = Instant::ZERO.saturating_add(Duration::from_millis(self.millis + millis));
        match self.time.plan_wait(Some(deadline)) {
            Wait::For(ticks) => ticks.0,
            other => panic!("{other:?}"),
        }
    }

    /// Completes such a wait, during which the counter moves by `change`.
    fn sleep(&mut self, millis: u64, change: i64) -> (u64, u64) {
        let planned = self.plan(millis);
        self.time.wait_elapsed();
        (planned, self.read(change))
    }

    fn fault(&self) -> Option<ClockFault> {
        self.time.health().fault
    }
}

#[test]
fn the_third_silent_wait_is_the_verdict_and_the_first_to_count() {
    let mut script = Script::new();
    assert_eq!([script.sleep(1, 0), script.sleep(1, 0)], [(1, 0), (8, 0)]);
    assert_eq!(script.fault(), None);
    assert_eq!(script.sleep(100, 0), (8, 7));
    assert_eq!(script.fault(), Some(ClockFault::Frozen));
}

#[test]
fn a_jump_is_doubted_once_the_counter_has_been_silent_for_over_a_step() {
    for (silent_wait, counted) in [(2, 50), (3, 0), (8, 0)] {
        let mut script = Script::new();
        script.sleep(silent_wait, 0);
        assert_eq!(script.read(50), counted);
    }
}

#[test]
fn a_jump_is_doubted_after_the_counter_lagged_a_wait_by_more_than_a_crystal_could() {
    for (rise, counted) in [(125, 50), (124, 0)] {
        let mut script = Script::new();
        script.read(1);
        assert_eq!(script.sleep(129, rise), (129, rise as u64));
        assert_eq!(script.read(50), counted);
    }
}

#[test]
fn trust_returns_after_three_rises_that_span_a_probe_and_costs_a_step() {
    for rises in [&[100, 100, 100][..], &[1; 8]] {
        let mut script = Script::new();
        script.read(-500);
        for &rise in rises {
            assert_eq!(script.fault(), Some(ClockFault::Backward));
            assert_eq!(script.read(rise), 0);
        }
        assert_eq!(
            (script.fault(), script.read(10), script.read(10)),
            (None, 9, 10)
        );
    }
}

#[test]
fn probes_shrink_to_two_steps_while_they_are_cut_short_and_then_grow_back() {
    let mut script = Script::new();
    script.read(-1);
    let cut_short = [(); 6].map(|()| (script.plan(100), script.read(0)).0);
    assert_eq!(cut_short, [8, 4, 2, 2, 2, 2]);
    assert_eq!([(); 3].map(|()| script.sleep(100, 0).0), [2, 4, 8]);
}

#[test]
fn a_tick_of_no_whole_nanoseconds_is_padded_for_its_rounding() {
    let padding = |hertz| {
        let mut time =
            Timebase::starting_at(ClockSpec::hertz(Width::U32, hertz).unwrap(), Stamp(0));
        time.observe(Stamp(0)).deadline(Duration::ZERO).as_nanos()
    };
    assert_eq!([padding(4), padding(3)], [250_000_000, 333_333_335]);
}

#[test]
fn a_faults_text_contains_its_name() {
    for (fault, name) in [
        (ClockFault::Frozen, "frozen"),
        (ClockFault::Backward, "backward"),
        (ClockFault::Jump, "jump"),
    ] {
        assert!(fault.name() == name && fault.to_string().contains(name));
    }
}

#[test]
fn a_year_is_the_longest_rise_believed_and_the_longest_wait_for_a_wrap() {
    const DAY: u64 = 24 * 60 * 60;
    let seconds = ClockSpec::hertz(Width::U64, 1).unwrap();
    let counted = |days| Timebase::starting_at(seconds, Stamp(0)).observe(Stamp(days * DAY));
    let days = [365, 366].map(|days| counted(days).since(Instant::ZERO).as_secs() / DAY);
    assert_eq!(days, [365, 0]);

    // A quarter of 32 bits lasts 355 days at 35 Hz, and 365.5 at 34 Hz.
    let idle = |hertz| {
        Timebase::starting_at(ClockSpec::hertz(Width::U32, hertz).unwrap(), Stamp(0))
            .plan_wait(None)
    };
    assert!(matches!(
        [idle(35), idle(34)],
        [Wait::For(_), Wait::Forever]
    ));
}

#[test]
fn waits_stay_short_on_a_counter_that_has_failed_before() {
    let mut script = Script::new();
    script.read(1);
    assert_eq!(script.plan(1000), 1000);
    for change in [-500, 100, 100, 100] {
        script.read(change);
    }
    assert_eq!((script.fault(), script.plan(1000)), (None, 64));
}
