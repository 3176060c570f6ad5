//! Each broken counter fails the kit, with the right diagnosis.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{Check, Failure::*};
use mad_osal::{Osal, Stamp, Ticks, Wait, Wakeup, Width};

use crate::fixture::{Port, assert_fails, spec};

#[test]
fn frozen_ticks_are_named_and_nothing_else_passes() {
    let report = Port::at_1_mhz().reading(|_| Stamp(7)).check();
    assert_fails!(&report, TicksAdvance, Frozen { at: Stamp(7) });
    assert_eq!(report.skipped().count(), Check::ALL.len() - 1);
    let first_line = "FAILED   ticks-advance: the counter is frozen at 7; start the counter";
    assert!(report.to_string().starts_with(first_line), "{report}");
}

#[test]
fn a_counter_that_freezes_in_a_later_check_is_still_blamed() {
    let port = Port::at_1_mhz().reading(|os| Stamp(os.elapsed().as_micros().min(100) as u64));
    assert_fails!(port.check(), TicksAdvance, Frozen { .. });
}

#[test]
fn a_counter_is_called_frozen_only_after_a_second() {
    for (starts_after_ms, passes) in [(900, true), (1100, false)] {
        let delay = Duration::from_millis(starts_after_ms);
        let port = Port::at_1_mhz()
            .reading(move |os| Stamp(os.elapsed().saturating_sub(delay).as_micros() as u64));
        assert_eq!(port.check().passed(), passes);
    }
}

#[test]
fn a_counter_that_counts_down_falls() {
    let port = Port::at_1_mhz().reading(|os| Stamp(!os.ticks().0));
    assert_fails!(port.check(), TicksNeverFall, Fell { .. });
}

#[test]
fn a_counter_that_is_set_back_late_in_the_run_falls() {
    let port = Port::at_1_mhz().reading(|os| {
        let micros = os.elapsed().as_micros() as u64;
        Stamp(micros + if micros < 400_000 { 900_000 } else { 700_000 })
    });
    assert_fails!(port.check(), TicksNeverFall, Fell { .. });
}

#[test]
fn a_rate_of_1024_hz_declared_as_1000_is_wrong() {
    let port = Port::on(spec(Width::U32, 1024, 1)).declaring(spec(Width::U32, 1000, 1));
    assert_fails!(port.check(), Rate, WrongRate { counted, really } if counted > really);
}

#[test]
fn a_forgotten_prescaler_is_a_wrong_rate() {
    let port = Port::on(spec(Width::U32, 125_000, 1)).declaring(spec(Width::U32, 1_000_000, 1));
    assert_fails!(port.check(), Rate, WrongRate { counted, really } if counted < really);
}

#[test]
fn a_rate_within_one_percent_is_tolerated() {
    let port = Port::on(spec(Width::U32, 1_005_000, 1)).declaring(spec(Width::U32, 1_000_000, 1));
    let report = port.check();
    assert!(report.passed(), "{report}");
}

#[test]
fn a_narrower_counter_than_declared_has_the_wrong_width() {
    for (real, claimed) in [(Width::U16, Width::U32), (Width::U32, Width::U64)] {
        let port = Port::on(spec(real, 1000, 1)).declaring(spec(claimed, 1000, 1));
        let bits = (claimed.bits(), real.bits());
        assert_fails!(port.check(), Wrap, WrongWidth { declared, seen } if (declared, seen) == bits);
    }
}

#[test]
fn a_wrap_up_to_two_seconds_away_is_waited_for() {
    for (millis, is_seen) in [(2000, true), (5000, false)] {
        let mut port = Port::at_1_mhz();
        port.truth = VirtualOs::new(
            port.clock(),
            Width::U64.rewind(Stamp(0), Ticks(millis * 1000)),
        );
        let skipped = port
            .check()
            .skipped()
            .any(|(check, _)| check == Check::Wrap);
        assert_eq!(skipped, !is_seen);
    }
}

#[test]
fn nanoseconds_that_move_by_milliseconds_understate_the_step() {
    for claimed in [1, 500_000] {
        let nanoseconds = |step| spec(Width::U64, 1_000_000_000, step);
        let port = Port::on(nanoseconds(1_000_000)).declaring(nanoseconds(claimed));
        assert_fails!(port.check(), Step, StepUnderstated { seen, .. } if seen.0 == 1_000_000);
    }
}

/// A counter that shows what `count` makes of the true time and of the time spent waiting.
fn counting_idle_time(count: fn(Duration, Duration) -> Duration) -> Port {
    let asleep = Rc::new(Cell::new(Duration::ZERO));
    let slept = Rc::clone(&asleep);
    Port::at_1_mhz()
        .reading(move |os| Stamp(count(os.elapsed(), slept.get()).as_micros() as u64))
        .waiting(move |os, limit| {
            let (start, wakeup) = (os.elapsed(), os.wait(limit));
            asleep.set(asleep.get() + os.elapsed() - start);
            wakeup
        })
}

#[test]
fn a_cycle_counter_that_sleeps_with_the_core_stops_while_idle() {
    let port = counting_idle_time(|elapsed, idle| elapsed - idle);
    assert_fails!(port.check(), RateWhileIdle, StopsWhileIdle { .. });
}

#[test]
fn a_counter_that_gains_while_idle_has_the_wrong_rate() {
    let port = counting_idle_time(|elapsed, idle| elapsed + idle / 10);
    assert_fails!(port.check(), RateWhileIdle, WrongRate { .. });
}

#[test]
fn a_counter_that_jumps_in_short_waits_makes_timeouts_early() {
    let jumped = Rc::new(Cell::new(false));
    let (pending, mut ahead) = (Rc::clone(&jumped), 0);
    let port = Port::at_1_mhz()
        .reading(move |os| {
            ahead += 5000 * u64::from(pending.take());
            Stamp(os.ticks().0.wrapping_add(ahead))
        })
        .waiting(move |os, limit| match limit {
            Wait::For(Ticks(1000..2000)) if os.elapsed() > Duration::from_millis(400) => {
                jumped.set(true);
                Wakeup::Spurious
            }
            _ => os.wait(limit),
        });
    assert_fails!(port.check(), NeverEarly, EarlyTimeout { .. });
}

#[test]
fn a_reset_to_zero_short_of_a_narrower_wrap_is_a_fall() {
    let reset_at = 0x8_1000;
    let port =
        Port::at_1_mhz().reading(move |os| Stamp(os.elapsed().as_micros() as u64 % reset_at));
    assert_fails!(port.check(), TicksNeverFall, Fell { .. });
}
