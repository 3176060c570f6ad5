//! Each broken wait or event fails the kit, with the right diagnosis.

use std::time::Duration;

use mad_osal::kit::{Check, Failure::*, Skip};
use mad_osal::{Osal, Ticks, Wait, Wakeup};

use crate::fixture::{Port, assert_fails};

#[test]
fn a_poll_taken_as_for_ever_never_ends() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::Poll => Wait::Forever,
        _ => limit,
    });
    let report = port.check();
    assert_fails!(report, ShortWaitsEnd, WaitNeverEnds { limit } if limit == Wait::Poll);
}

#[test]
fn a_limit_rounded_down_to_zero_and_taken_as_for_ever_never_ends() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(Ticks(..1000)) => Wait::Forever,
        _ => limit,
    });
    let one_tick = Wait::For(Ticks(1));
    assert_fails!(port.check(), ShortWaitsEnd, WaitNeverEnds { limit } if limit == one_tick);
}

#[test]
fn a_wait_that_only_polls_never_blocks() {
    let port = Port::at_1_mhz().converting(|_| Wait::Poll);
    assert_fails!(port.check(), IdleWaitBlocks, WaitNeverBlocks { .. });
}

#[test]
fn a_limit_rounded_down_is_a_false_elapsed() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(ticks) => Wait::For(Ticks(ticks.0 / 1000 * 1000)),
        _ => limit,
    });
    assert_fails!(port.check(), ElapsedIsHonest, FalseElapsed { .. });
}

#[test]
fn a_limit_cut_to_32_bits_is_a_false_elapsed() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(ticks) => Wait::For(Ticks((ticks.0 as u32).into())),
        _ => limit,
    });
    assert_fails!(port.check(), LongestWait, FalseElapsed { .. });
}

#[test]
fn a_wait_for_ever_that_the_system_refuses_never_blocks() {
    let port = Port::at_1_mhz().waiting(|os, limit| match limit {
        Wait::Forever => Wakeup::Spurious,
        _ => os.wait(limit),
    });
    assert_fails!(port.check(), EndlessWait, WaitNeverBlocks { .. });
}

#[test]
fn an_event_that_is_not_latched_is_lost() {
    let port = Port::at_1_mhz().waiting(|os, limit| {
        os.wait(Wait::Poll);
        os.wait(limit)
    });
    assert_fails!(port.check(), EventBeforeWait, EventLost { .. });
}

#[test]
fn an_event_reported_as_spurious_is_lost() {
    let port = Port::at_1_mhz().waiting(|os, limit| match os.wait(limit) {
        Wakeup::Event => Wakeup::Spurious,
        other => other,
    });
    assert_fails!(port.check(), EventBeforeWait, EventLost { .. });
}

#[test]
fn an_event_that_stays_raised_never_clears() {
    let mut raised = false;
    let port = Port::at_1_mhz().waiting(move |os, limit| {
        raised = raised || os.wait(limit) == Wakeup::Event;
        if raised {
            Wakeup::Event
        } else {
            Wakeup::Elapsed
        }
    });
    assert_fails!(port.check(), ShortWaitsEnd, EventNeverClears);
}

/// Tests the event, and then after `gap` sleeps without looking again.
fn with_gap(gap: Duration) -> Port {
    Port::at_1_mhz().waiting(move |os, limit| {
        let (Wait::For(ticks), start) = (limit, os.elapsed()) else {
            return os.wait(limit);
        };
        let wakeup = os.wait(limit);
        let took = os.elapsed() - start;
        if wakeup == Wakeup::Event && !took.is_zero() && took <= gap {
            os.advance(Duration::from_micros(ticks.0));
        }
        wakeup
    })
}

#[test]
fn a_sleep_that_no_event_ends_sleeps_through() {
    let port = with_gap(Duration::MAX);
    assert_fails!(port.check(), EventDuringWait, EventSleptThrough);
}

#[test]
fn a_gap_between_testing_the_event_and_sleeping_loses_the_race() {
    let port = with_gap(Duration::from_micros(2));
    assert_fails!(port.check(), EventRacingWait, EventSleptThrough);
}

#[test]
fn a_port_that_never_reports_elapsed_is_told_what_it_loses() {
    let port = Port::at_1_mhz().waiting(|os, limit| match os.wait(limit) {
        Wakeup::Elapsed => Wakeup::Spurious,
        other => other,
    });
    let (report, skip) = (port.check(), (Check::ElapsedIsHonest, Skip::NeverElapsed));
    assert!(
        report.passed() && report.skipped().any(|s| s == skip),
        "{report}"
    );
}

#[test]
fn a_failure_says_what_was_asked_and_what_was_seen() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(Ticks(1000..2100)) => Wait::For(Ticks(500)),
        _ => limit,
    });
    let report = port.check();
    let text = report.to_string();
    let verdicts: Vec<_> = report.iter().map(|(_, verdict)| verdict.name()).collect();
    assert_eq!(verdicts[8..11], ["passed", "failed", "skipped"]);
    assert!(
        !report.passed() && text.ends_with("8 passed, 7 skipped, 1 failed"),
        "{text}"
    );
    assert!(
        text.contains(" ticks") && text.contains("Elapsed after 0.499 ms"),
        "{text}"
    );
    assert!(
        text.contains("skipped  wrap: fix the failure first"),
        "{text}"
    );
}

#[test]
fn a_wait_that_returns_every_20_us_never_blocks_and_one_of_a_millisecond_does() {
    for (micros, blocks) in [(20, false), (1000, true)] {
        let port = Port::at_1_mhz().waiting(move |os, limit| match limit {
            Wait::For(ticks) if ticks.0 > micros => match os.wait(Wait::For(Ticks(micros))) {
                Wakeup::Elapsed => Wakeup::Spurious,
                other => other,
            },
            _ => os.wait(limit),
        });
        let report = port.check();
        assert_eq!(
            report.failure().map(|(check, _)| check),
            (!blocks).then_some(Check::IdleWaitBlocks)
        );
    }
}
