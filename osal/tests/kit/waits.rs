//! Each broken wait fails the kit, with the right diagnosis.

use mad_osal::kit::{Check, Failure::*, Skip};
use mad_osal::{Osal, Ticks, Wait, Wakeup};

use crate::fixture::{Port, assert_fails, skips};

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
fn a_port_that_never_reports_elapsed_is_told_what_it_loses() {
    let port = Port::at_1_mhz().waiting(|os, limit| match os.wait(limit) {
        Wakeup::Elapsed => Wakeup::Spurious,
        other => other,
    });
    let (report, skip) = (port.check(), (Check::ElapsedIsHonest, Skip::NeverElapsed));
    assert!(skips(&report).contains(&skip), "{report}");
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
        !report.passed() && text.ends_with("8 passed, 11 skipped, 1 failed"),
        "{text}"
    );
    assert!(
        text.contains(" ticks reported Elapsed after 0.499 ms"),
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

#[test]
fn a_timer_that_is_armed_only_for_the_shortest_waits_never_ends() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(Ticks(1500..)) => Wait::Forever,
        _ => limit,
    });
    assert_fails!(port.check(), ShortWaitsEnd, WaitNeverEnds { .. });
}

#[test]
fn a_wait_that_is_100_ms_late_is_not_called_endless() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(Ticks(ticks @ ..10_000)) => Wait::For(Ticks(ticks + 100_000)),
        _ => limit,
    });
    let report = port.check();
    assert!(report.passed(), "{report}");
}

#[test]
fn the_longest_wait_cut_to_20_ms_is_a_false_elapsed() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::For(Ticks(0x1_0000_0000..)) => Wait::For(Ticks(20_000)),
        _ => limit,
    });
    assert_fails!(port.check(), LongestWait, FalseElapsed { .. });
}

#[test]
fn a_wait_for_ever_cut_to_20_ms_is_a_false_elapsed() {
    let port = Port::at_1_mhz().converting(|limit| match limit {
        Wait::Forever => Wait::For(Ticks(20_000)),
        _ => limit,
    });
    assert_fails!(port.check(), EndlessWait, FalseElapsed { .. });
}
