//! Ports whose timers are missing or broken.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{Check, Failure, Skip};
use mad_osal::{Osal, Stamp, Ticks, Wakeup, Width};

use crate::fixture::{NO_PROCESSOR_TIME, Port, assert_fails, skips, spec};

fn millis(os: &mut VirtualOs) -> u64 {
    os.elapsed().as_millis() as u64
}

/// A good counter of 1 MHz, and a timer that claims to count milliseconds.
fn with_timer(mut read: impl FnMut(&mut VirtualOs) -> u64 + 'static) -> Port {
    Port::at_1_mhz().timing(Some(spec(Width::U32, 1000, 1)), move |os| Stamp(read(os)))
}

#[test]
fn a_port_with_four_methods_passes_and_is_told_what_it_lacks() {
    let report = Port::at_1_mhz().timing(None, |_| Stamp(0)).check();
    let lacking: Vec<_> = skips(&report).split_off(1);
    assert_eq!(lacking.len(), 4);
    assert!(lacking.iter().all(|&(_, why)| why == Skip::NoTimer));
    assert!(report.to_string().contains("add timer() and timer_ticks()"));
}

#[test]
fn a_timer_may_differ_from_the_counter_in_width_rate_and_step() {
    let timer = Some(spec(Width::U16, 100, 1));
    let port = Port::at_1_mhz().timing(timer, |os| Stamp(millis(os) / 10 + 65_400));
    assert_eq!(skips(&port.check()), [NO_PROCESSOR_TIME]);
}

#[test]
fn a_frozen_timer_fails() {
    assert_fails!(
        with_timer(|_| 7).check(),
        TimerAdvances,
        Failure::TimerFrozen { at: Stamp(7) }
    );
}

#[test]
fn a_timer_that_counts_down_fails() {
    let port = with_timer(|os| 1_000_000 - millis(os));
    assert_fails!(port.check(), TimerAdvances, Failure::TimerFell { .. });
}

#[test]
fn a_timer_that_is_narrower_than_declared_fails() {
    let report = with_timer(|os| millis(os) % 256).check();
    let (_, failure) = report.failure().unwrap();
    assert_eq!(
        failure,
        Failure::TimerWidth {
            declared: 32,
            seen: 8
        }
    );
}

#[test]
fn a_timer_that_is_coarser_than_declared_fails() {
    let port = with_timer(|os| millis(os) / 10 * 10);
    assert_fails!(
        port.check(),
        TimerStep,
        Failure::TimerStep {
            seen: Ticks(10),
            ..
        }
    );
}

#[test]
fn a_timer_at_the_wrong_rate_fails() {
    let fast = with_timer(|os| os.elapsed().as_micros() as u64 / 900);
    assert_fails!(fast.check(), TimerRate, Failure::TimerRate { .. });
    assert_fails!(
        with_timer(|os| millis(os) / 2).check(),
        TimerRate,
        Failure::TimerRate { .. }
    );
}

#[test]
fn a_timer_that_stops_during_waits_fails() {
    let slept = Rc::new(Cell::new(Duration::ZERO));
    let lost = Rc::clone(&slept);
    let port = with_timer(move |os| (os.elapsed() - lost.get()).as_millis() as u64);
    let port = port.waiting(move |os, limit| {
        let (start, wakeup) = (os.elapsed(), os.wait(limit));
        slept.update(|sum| sum + (os.elapsed() - start));
        wakeup
    });
    assert_fails!(port.check(), TimerRate, Failure::TimerRate { .. });
}

#[test]
fn a_timer_that_an_event_resets_fails() {
    let reset_at = Rc::new(Cell::new(0));
    let start = Rc::clone(&reset_at);
    let port = with_timer(move |os| millis(os) - start.get()).waiting(move |os, limit| {
        let wakeup = os.wait(limit);
        if wakeup == Wakeup::Event {
            reset_at.set(millis(os));
        }
        wakeup
    });
    assert_fails!(
        port.check(),
        TimerUnderEvents,
        Failure::TimerFell { .. } | Failure::TimerWidth { .. }
    );
}
