//! How long sends wait for a busy link. Its patience runs only while something waits.

use mad_core::link::{Sent, TransmitError};
use mad_core::{Config, Outcome};

use crate::fixture::*;

#[test]
fn a_busy_link_delays_a_request_without_using_its_retries() {
    let mut host = Host::whose_link(Err(TransmitError::Busy));
    host.get(|r| r);
    host.run_until(at(1000));
    host.link.response = Ok(Sent::Done);
    assert_eq!(host.run_to_end().attempts, 4);
    assert_eq!(host.send_times(), [1000, 1200, 1400, 1600].map(at));
}

#[test]
fn a_link_that_stays_busy_fails_what_waits_for_it() {
    let mut host = Host::with(Config::default().window(1).link_patience(ms(50)), 8);
    host.link.response = Err(TransmitError::Busy);
    host.smp(|r| r);
    host.smp(|r| r);
    assert_eq!((host.run_to_end().outcome, host.time), (STALLED, at(50)));
    assert_eq!(host.outcomes(), [STALLED]);

    host.smp(|r| r);
    assert_eq!((host.run_to_end().outcome, host.time), (STALLED, at(100)));
}

#[test]
fn each_packet_taken_renews_the_patience() {
    let mut host = Host::with(Config::default().poll_budget(1), 8);
    host.link.response = Err(TransmitError::Busy);
    host.get(|r| r.no_reply());
    host.get(|r| r.no_reply());
    host.run_until(at(1500));
    host.link.response = Ok(Sent::Done);
    host.poll();
    host.link.response = Err(TransmitError::Busy);
    assert_eq!(host.outcomes(), [Outcome::Sent]);
    assert_eq!((host.run_to_end().outcome, host.time), (STALLED, at(3500)));
}

#[test]
fn an_old_refusal_does_not_count_against_a_new_send() {
    let mut host = Host::whose_link(Err(TransmitError::Busy));
    let id = host.get(|request| request);
    host.stack.cancel(id).unwrap();
    assert_eq!(host.outcomes(), [Outcome::Cancelled]);

    host.time = at(10_000);
    host.get(|request| request);
    assert_eq!(host.outcomes(), []);
}

#[test]
fn an_old_refusal_does_not_count_against_a_request_that_enters_the_window() {
    let mut host = Host::with(Config::default().window(1), 8);
    let first = host.smp(|request| request.timeout(ms(60_000)));
    host.smp(|request| request);
    host.link.response = Err(TransmitError::Busy);
    let refused = host.smp(|request| request.no_reply());
    host.stack.cancel(refused).unwrap();

    // The caller polls only if the stack asks.
    host.time = host.stack.deadline().unwrap().min(at(10_000));
    if host.time < at(10_000) {
        host.run_until(at(10_000));
    }
    host.stack.cancel(first).unwrap();
    host.settle();
    assert_eq!(host.outcomes(), [Outcome::Cancelled; 2]);
}

#[test]
fn a_poll_that_was_held_up_does_not_use_up_the_patience() {
    for response in [Err(TransmitError::Busy), Ok(Sent::Pending)] {
        let mut host = Host::whose_link(response);
        host.queue_get();
        // The time is read at 0, and the link is not reached until 5 s.
        host.poll();
        host.time = at(5000);
        assert_eq!((host.run_to_end().outcome, host.time), (STALLED, at(7000)));
    }
}
