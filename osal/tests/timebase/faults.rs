//! Timeouts on a counter that freezes, falls or leaps, with no timer beside it.

use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::{ClockFault, FaultyClock, InjectedFault, Osal, Stamp, Timebase, Wakeup, Width};

use crate::machine::{Machine, WIDTHS, ms};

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
    let mut time = Timebase::starting_at(os.clock(), os.ticks());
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
