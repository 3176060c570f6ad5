//! Never early and never stuck, judged by the true time of a virtual machine.

mod machine;

use std::time::Duration;

use machine::{Machine, ms};
use mad_os_virtual::VirtualOs;
use mad_osal::{
    ClockFault, ClockSpec, FaultyClock, InjectedFault, Instant, Osal, Rate, Stamp, Ticks, Wait,
    Wakeup, Width,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const WIDTHS: [Width; 4] = [Width::U16, Width::U24, Width::U32, Width::U64];

#[test]
fn a_1_ms_wait_begun_late_in_a_10_ms_tick_is_not_early() {
    let mut machine = Machine::hertz(Width::U32, 100);
    machine.truth.advance(Duration::from_micros(9900));
    assert_eq!(machine.sleep(ms(1)), Duration::from_micros(10_100));
}

#[test]
fn an_event_expires_nothing() {
    let mut machine = Machine::hertz(Width::U32, 1000);
    (1..200).for_each(|delay| machine.truth.wake_after(ms(delay)));
    assert_eq!(machine.sleep(ms(200)), ms(201));
}

#[test]
fn a_wait_that_ends_early_expires_nothing_even_if_it_claims_to_have_elapsed() {
    for claims_elapsed in [false, true] {
        let mut machine = Machine::hertz(Width::U32, 1000);
        let deadline = machine.now().deadline(ms(200));
        while !machine.now().has_reached(deadline) {
            machine.time.plan_wait(Some(deadline));
            machine.truth.advance(ms(3));
            if claims_elapsed {
                machine.time.wait_elapsed();
            }
            assert!(machine.truth.elapsed() < ms(220));
        }
        assert!(machine.truth.elapsed() >= ms(200));
        assert_eq!(machine.time.take_fault(), None);
    }
}

#[test]
fn a_timeout_that_straddles_a_wrap_is_on_time() {
    for width in WIDTHS {
        for before in [0, 1, 100, 200, 201] {
            let start = width.rewind(Stamp(0), Ticks(before));
            let mut machine = Machine::new(ClockSpec::hertz(width, 1000).unwrap(), start);
            assert_eq!(machine.sleep(ms(200)), ms(201));
            assert_eq!(machine.time.health().faults, 0);
        }
    }
}

#[test]
fn a_timeout_of_many_wraps_does_not_drift() {
    let mut machine = Machine::hertz(Width::U16, 1024);
    let late = machine.sleep(ms(10_800_000)) - ms(10_800_000);
    assert!(late < ms(2), "{late:?}");
}

#[test]
fn with_no_deadline_only_a_counter_that_wraps_needs_wake_ups() {
    for deadline in [None, Some(Instant::NEVER)] {
        let plan = |width| Machine::hertz(width, 1000).time.plan_wait(deadline);
        assert_eq!(plan(Width::U16), Wait::For(Ticks(1 << 14)));
        assert_eq!(plan(Width::U64), Wait::Forever);
    }
}

#[test]
fn a_deadline_that_has_come_is_a_poll() {
    let mut machine = Machine::hertz(Width::U32, 1000);
    assert_eq!(machine.time.plan_wait(Some(Instant::ZERO)), Wait::Poll);
}

#[test]
fn a_frozen_clock_is_reported_once_and_timeouts_go_on() {
    for width in WIDTHS {
        let mut machine = Machine::hertz(width, 1000);
        machine.inject(InjectedFault::Frozen);
        assert!(machine.sleep(ms(200)) < ms(260));
        assert_eq!(machine.time.take_fault(), Some(ClockFault::Frozen));
        assert!(machine.sleep(ms(200)) < ms(240));
        assert_eq!(machine.time.take_fault(), None);
        assert_eq!(machine.time.health().faults, 1);
    }
}

#[test]
fn events_and_spurious_wakes_add_no_time_to_a_frozen_clock() {
    let mut machine = Machine::hertz(Width::U32, 1000);
    machine.inject(InjectedFault::Frozen);
    machine.sleep(ms(50));
    let before = machine.now();
    for _ in 0..100 {
        machine.truth.wake_after(Duration::ZERO);
        assert_eq!(machine.wait_until(before.deadline(ms(50))), Wakeup::Event);
        machine.now();
        machine.time.plan_wait(Some(before.deadline(ms(50))));
        assert_eq!(machine.now(), before);
    }
}

#[test]
fn constant_events_do_not_stop_time_on_a_frozen_clock() {
    let truth = VirtualOs::default();
    let mut os = FaultyClock::new(truth.clone(), Some(InjectedFault::Frozen));
    let mut time = mad_osal::Timebase::new(&mut os);
    let deadline = time.now(&mut os).deadline(ms(20));
    truth.wake_after(Duration::ZERO);
    while !time.now(&mut os).has_reached(deadline) {
        if time.wait_until(&mut os, Some(deadline)) == Wakeup::Event {
            truth.wake_after(Duration::from_micros(100));
        }
        assert!(truth.elapsed() < ms(50), "time has all but stopped");
    }
    assert!(truth.elapsed() >= ms(20));
}

#[test]
fn a_clock_that_thaws_is_trusted_again() {
    let mut machine = Machine::hertz(Width::U32, 1000);
    machine.inject(InjectedFault::Frozen);
    machine.sleep(ms(200));
    machine.os.set_fault(None);
    machine.sleep(ms(200));
    assert_eq!(machine.time.health().fault, None);
    assert_eq!(machine.sleep(ms(200)), ms(201));
}

#[test]
fn a_clock_that_catches_up_after_a_stall_expires_nothing() {
    // With one wait, the stall begins part of the way through it and no wait is wholly silent.
    for waits in 1..8 {
        let mut machine = Machine::hertz(Width::U32, 1000);
        machine.sleep(ms(20));
        let mut now = machine.now();
        let stuck = Stamp(machine.os.ticks().0 + 5);
        for _ in 0..waits {
            machine.wait_until(now.deadline(ms(200)));
            now = machine.observe(stuck);
        }
        machine.sleep(ms(100));
    }
}

#[test]
fn one_low_reading_expires_nothing() {
    let mut machine = Machine::hertz(Width::U32, 1000);
    machine.sleep(ms(20));
    machine.observe(Stamp(0));
    assert_eq!(machine.time.take_fault(), Some(ClockFault::Backward));
    assert!(machine.sleep(ms(200)) < ms(220));
    assert_eq!(machine.time.health().fault, None);
}

#[test]
fn one_absurdly_high_reading_neither_expires_timeouts_nor_ends_time() {
    for hertz in [1000, 1_000_000_000] {
        let mut machine = Machine::hertz(Width::U64, hertz);
        for _ in 0..8 {
            machine.observe(Stamp(1 << 62));
            machine.sleep(ms(200));
        }
    }
}

#[test]
fn a_clock_that_keeps_falling_is_survived() {
    for width in WIDTHS {
        let mut machine = Machine::hertz(width, 1000);
        machine.inject(InjectedFault::Backward);
        (0..10).for_each(|_| assert!(machine.sleep(ms(200)) < ms(250)));
        assert_eq!(machine.time.take_fault(), Some(ClockFault::Backward));
    }
}

#[test]
fn an_injected_wrap_comes_after_1_ms() {
    let truth = VirtualOs::default();
    let mut os = FaultyClock::new(truth.clone(), Some(InjectedFault::Wrap));
    assert_eq!(os.ticks(), Stamp(u64::MAX - 999_999));
    truth.advance(ms(1));
    assert_eq!(os.ticks(), Stamp(0));
}

/// Something that can happen between two readings. Lengths are in sixteenths of a step.
#[derive(Clone, Debug)]
enum Move {
    Busy(u32),
    Wait(u32),
    EventIn(u32),
    SpuriousWake(u32),
    Fault(Option<InjectedFault>),
    LowReading(u64),
}

fn moves(faults: bool) -> impl Strategy<Value = Vec<Move>> {
    let length = || prop_oneof![0..40u32, 0..2000u32];
    let kinds = [
        None,
        None,
        Some(InjectedFault::Frozen),
        Some(InjectedFault::Backward),
    ];
    let one = prop_oneof![
        3 => length().prop_map(Move::Busy),
        8 => length().prop_map(Move::Wait),
        2 => length().prop_map(Move::EventIn),
        1 => length().prop_map(Move::SpuriousWake),
        2 => (0..kinds.len()).prop_map(move |kind| Move::Fault(kinds[kind])),
        1 => (1..5000u64).prop_map(Move::LowReading),
    ];
    prop::collection::vec(one, 0..80).prop_map(move |mut moves| {
        moves.retain(|one| faults || !matches!(one, Move::Fault(_) | Move::LowReading(_)));
        moves
    })
}

fn counters() -> impl Strategy<Value = (ClockSpec, Stamp)> {
    let rates = prop::sample::select(&[(100, 1), (1024, 1), (32_768, 1), (1_193_182, 65_536)]);
    let rates = prop_oneof![rates, (1_000_000..=u32::MAX, Just(1))];
    let widths = prop::sample::select(&WIDTHS);
    (widths, rates, prop_oneof![Just(1), 1..50u64], 0..3000u64).prop_map(
        |(width, (ticks, seconds), step, before_wrap)| {
            let spec = ClockSpec::new(width, Rate::ratio(ticks, seconds).unwrap(), Ticks(step));
            (spec.unwrap(), width.rewind(Stamp(0), Ticks(before_wrap)))
        },
    )
}

/// Plays `moves`, and gives how long a timeout of 100 steps then takes, in steps.
fn play(machine: &mut Machine, moves: Vec<Move>) -> u128 {
    let spec = machine.os.clock();
    let step = spec.rate().duration_of(spec.step());
    for one in moves {
        let now = machine.now();
        match one {
            Move::Busy(length) => machine.truth.advance(step * length / 16),
            Move::Wait(length) => _ = machine.wait_until(now.deadline(step * length / 16)),
            Move::EventIn(length) => machine.truth.wake_after(step * length / 16),
            Move::SpuriousWake(length) => {
                machine.time.plan_wait(Some(now.deadline(step * length)));
                machine.truth.advance(step * length / 16);
            }
            Move::Fault(fault) => machine.os.set_fault(fault),
            Move::LowReading(by) => {
                let reading = machine.os.ticks();
                machine.observe(spec.width().rewind(reading, Ticks(by)));
            }
        }
    }
    machine.sleep(step * 100).as_nanos() / step.as_nanos()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_healthy_clock_is_never_early_late_or_accused(
        (spec, start) in counters(),
        moves in moves(false),
    ) {
        let mut machine = Machine::new(spec, start);
        let steps = play(&mut machine, moves);
        prop_assert!(steps <= 105, "{steps} steps");
        prop_assert_eq!(machine.time.health().faults, 0);
    }

    #[test]
    fn no_run_of_faults_makes_a_timeout_early_or_stuck(
        (spec, start) in counters(),
        moves in moves(true),
    ) {
        play(&mut Machine::new(spec, start), moves);
    }
}

#[test]
fn a_backward_clock_runs_between_its_falls() {
    let mut truth = VirtualOs::new(ClockSpec::hertz(Width::U32, 1000).unwrap(), Stamp(50_000));
    let other_handle = truth.clone();
    let mut os = FaultyClock::new(&mut truth, Some(InjectedFault::Backward));
    let readings = [0, 0, 99, 1].map(|millis| {
        other_handle.advance(ms(millis));
        os.ticks().0
    });
    assert_eq!(readings, [50_000, 40_000, 40_099, 30_099]);
}
