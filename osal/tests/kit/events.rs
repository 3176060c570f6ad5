//! Each broken event fails the kit, with the right diagnosis, and a stalled host does not.

use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::kit::{Check, Failure::*, Skip};
use mad_osal::{Osal, Wait, Wake, Wakeup, Width};

use crate::fixture::{NO_PROCESSOR_TIME, Port, assert_fails, skips, spec};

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

#[test]
fn a_wait_that_always_reports_an_event_is_not_called_endless() {
    let port = Port::at_1_mhz().waiting(|_, _| Wakeup::Event);
    assert_fails!(port.check(), ShortWaitsEnd, EventNeverClears);
}

/// Says `instead` so many `times` before it reports the first event of [`Check::EventBeforeWait`].
fn putting_off_an_event(instead: Wakeup, mut times: u32) -> Port {
    // The check before that one arranges an event to rescue each of its three waits.
    let mut rescues = 0..3;
    Port::at_1_mhz().waiting(move |os, limit| match os.wait(limit) {
        Wakeup::Event if rescues.next().is_none() && times > 0 => {
            times -= 1;
            os.wake();
            instead
        }
        other => other,
    })
}

#[test]
fn an_event_may_come_after_32_spurious_returns_but_not_after_one_that_elapsed() {
    let report = putting_off_an_event(Wakeup::Spurious, 32).check();
    assert!(report.passed(), "{report}");
    for (instead, times) in [(Wakeup::Spurious, 33), (Wakeup::Elapsed, 1)] {
        let report = putting_off_an_event(instead, times).check();
        assert_fails!(report, EventBeforeWait, EventLost { .. });
    }
}

/// When an event comes during a bounded wait, `oversleeps` is told how far into it. If it says so,
/// the wait goes on for nine tenths of its limit and then says `wakeup`.
fn oversleeping(
    port: Port,
    wakeup: Wakeup,
    mut oversleeps: impl FnMut(Duration) -> bool + 'static,
) -> Port {
    port.waiting(move |os: &mut VirtualOs, limit| {
        let (start, first) = (os.elapsed(), os.wait(limit));
        let took = os.elapsed() - start;
        match limit {
            Wait::For(ticks) if first == Wakeup::Event && !took.is_zero() && oversleeps(took) => {
                os.advance(os.clock().rate().duration_of(ticks) / 10 * 9);
                if wakeup != Wakeup::Event {
                    os.wake();
                }
                wakeup
            }
            _ => first,
        }
    })
}

/// Its longest wait is 16 ms, which a stall of the host can outlast.
fn narrow() -> Port {
    Port::on(spec(Width::U16, 1_000_000, 1))
}

fn is_a_race(took: Duration) -> bool {
    took < Duration::from_millis(1)
}

#[test]
fn a_sleep_that_no_event_ends_sleeps_through_whatever_it_says() {
    for wakeup in [Wakeup::Event, Wakeup::Spurious] {
        let port = oversleeping(Port::at_1_mhz(), wakeup, |_| true);
        assert_fails!(port.check(), EventDuringWait, EventSleptThrough);
    }
}

#[test]
fn a_sleep_that_is_deaf_after_its_first_milliseconds_sleeps_through() {
    let is_deep = |took| took > Duration::from_millis(5);
    let port = oversleeping(Port::at_1_mhz(), Wakeup::Event, is_deep);
    assert_fails!(port.check(), EventDuringWait, EventSleptThrough);
}

#[test]
fn a_gap_between_testing_the_event_and_sleeping_loses_the_race() {
    let is_in_gap = |took| took <= Duration::from_micros(2);
    let port = oversleeping(Port::at_1_mhz(), Wakeup::Event, is_in_gap);
    assert_fails!(port.check(), EventRacingWait, EventSleptThrough);
}

#[test]
fn one_lost_race_is_inconclusive() {
    let mut is_first = true;
    let once = move |took| is_a_race(took) && std::mem::take(&mut is_first);
    let report = oversleeping(Port::at_1_mhz(), Wakeup::Event, once).check();
    let doubt = (Check::EventRacingWait, Skip::Inconclusive);
    assert!(skips(&report).contains(&doubt), "{report}");
}

#[test]
fn a_narrow_counter_is_not_blamed_for_five_seconds_of_stalls_in_a_row() {
    let mut stalls = 0..300;
    let port = oversleeping(narrow(), Wakeup::Event, move |_| stalls.next().is_some());
    assert_eq!(skips(&port.check()), [NO_PROCESSOR_TIME]);
}

#[test]
fn a_narrow_counter_is_not_blamed_for_races_that_it_wins_when_they_are_tried_again() {
    let mut races = 0..;
    let most = move |took| is_a_race(took) && races.next().unwrap() % 20 != 19;
    let port = oversleeping(narrow(), Wakeup::Event, most);
    assert_eq!(skips(&port.check()), [NO_PROCESSOR_TIME]);
}
