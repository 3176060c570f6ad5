//! When a request is repeated, and when it times out.

use std::time::Duration;

use mad_core::{Outcome, Retries};
use mad_osal::{Instant, Now};

use crate::fixture::*;

#[test]
fn an_unanswered_request_is_repeated_unchanged_and_then_times_out() {
    let mut host = Host::new();
    host.get(|r| r);
    assert!(!host.stack.is_idle());
    let ended = host.run_to_end();

    assert_eq!(ended.reply().unwrap_err(), Outcome::TimedOut);
    assert_eq!((host.time, ended.attempts), (at(800), 4));
    assert_eq!(host.send_times(), [0, 200, 400, 600].map(at));
    assert!(
        host.link
            .sent
            .iter()
            .all(|sent| sent.packet.mad == ended.message.mad)
    );
    host.answer(0);
    assert!(host.events().is_empty());
}

#[test]
fn a_timeout_does_not_fire_a_nanosecond_early() {
    let mut host = Host::new();
    host.get(|r| r.retries(Retries(0)));
    host.run_until(Instant::from_nanos(199_999_999));
    assert_eq!(host.outcomes(), []);
    host.run_until(at(200));
    assert_eq!(host.outcomes(), [Outcome::TimedOut]);
}

#[test]
fn a_timer_starts_after_the_poll_that_transmitted() {
    let mut host = Host::new();
    host.queue_get();
    assert_eq!(host.stack.deadline(), Some(Instant::ZERO));
    host.poll();
    // The link took 150 ms over it.
    host.time = at(150);
    host.settle();
    assert_eq!(host.stack.deadline(), Some(at(350)));
}

#[test]
fn a_reply_that_waits_on_the_link_beats_a_timeout_that_is_due() {
    let mut host = Host::new();
    host.get(|r| r.retries(Retries(0)));
    host.time = at(5000);
    host.answer(0);
    assert_eq!(host.outcomes(), [Outcome::Answered]);
}

#[test]
fn a_retry_serviced_late_counts_from_then() {
    let mut host = Host::new();
    host.get(|r| r);
    host.time = at(5000);
    host.run_to_end();
    assert_eq!(host.send_times(), [0, 5000, 5200, 5400].map(at));
    assert_eq!(host.time, at(5600));
}

#[test]
fn backoff_doubles_the_wait_as_often_as_asked() {
    let mut host = Host::new();
    host.get(|r| r.timeout(ms(10)).retries(Retries(4)).backoff(2));
    host.run_to_end();
    assert_eq!(host.send_times(), [0, 10, 30, 70, 110].map(at));
    assert_eq!(host.time, at(150));
}

#[test]
fn an_overall_deadline_cuts_retries_short() {
    let mut host = Host::new();
    host.get(|r| r.retries(Retries(100)).backoff(9).deadline(at(1000)));
    assert_eq!(host.run_to_end().outcome, Outcome::TimedOut);
    assert_eq!(host.send_times(), [0, 200, 600].map(at));
    assert_eq!(host.time, at(1000));
}

#[test]
fn an_endless_timeout_never_fires() {
    let mut host = Host::new();
    host.get(|r| r.timeout(Duration::MAX));
    host.stack.poll(Now::exact(Instant::NEVER), &mut host.link);
    assert_eq!((host.stack.deadline(), host.outcomes()), (None, vec![]));
}

#[test]
fn modify_restarts_the_wait_and_keeps_the_retries() {
    let mut host = Host::new();
    let id = host.get(|r| r.retries(Retries(1)));
    host.run_until(at(150));
    host.stack.modify(id, ms(1000)).unwrap();
    host.run_to_end();
    assert_eq!(
        (host.send_times(), host.time),
        (vec![at(0), at(1150)], at(2150))
    );
}

#[test]
fn modify_before_transmission_does_not_skip_it() {
    let mut host = Host::new();
    let id = host.queue_get();
    host.stack.modify(id, ms(10)).unwrap();
    host.run_to_end();
    assert_eq!(host.send_times(), [0, 10, 20, 30].map(at));
}
