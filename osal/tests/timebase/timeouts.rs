//! Timeouts on a sound counter.

use std::time::Duration;

use mad_osal::{ClockSpec, Instant, Stamp, Ticks, Wait, Width};

use crate::machine::{Machine, WIDTHS, ms};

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
