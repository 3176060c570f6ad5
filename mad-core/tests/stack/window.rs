//! The limit on SMPs in flight.

use mad_core::link::Routing;
use mad_core::link::{LinkError, TransmitError};
use mad_core::wire::{Address, AttributeId, Method};
use mad_core::{Config, Failure, Outcome, Request, Retries};

use crate::fixture::*;

fn full_window(window: u16, requests: u64) -> Host {
    let mut host = Host::with(Config::default().window(window), 16);
    for context in 0..requests {
        host.smp(|r| r.retries(Retries(0)).context(context));
    }
    host
}

#[test]
fn queued_requests_leave_in_order_and_their_timeouts_wait() {
    let mut host = full_window(2, 5);
    let order: Vec<_> = (0..5).map(|_| host.run_to_end().context).collect();
    assert_eq!(order, [0, 1, 2, 3, 4]);
    assert_eq!(host.send_times(), [0, 0, 200, 200, 400].map(at));
}

#[test]
fn every_outcome_frees_its_place_and_is_counted() {
    let mut host = full_window(1, 6);
    host.answer(0);
    let waiting = host.stack.outstanding(host.now()).find(|o| o.context == 1);
    host.stack.cancel(waiting.unwrap().id).unwrap();
    host.run_until(at(199));
    host.link.response = Err(TransmitError::Failed(LinkError::Down));
    host.run_until(at(200));
    let failed = Outcome::Failed(Failure::Link(LinkError::Down));
    let expected = [
        Outcome::Answered,
        Outcome::Cancelled,
        Outcome::TimedOut,
        failed,
        failed,
        failed,
    ];
    assert_eq!(host.outcomes(), expected);
    assert!(host.stack.is_idle());

    // The window is whole again, and no larger.
    host.link = TestLink::default();
    host.smp(|r| r.no_reply());
    host.smp(|r| r);
    host.smp(|r| r);
    assert_eq!(host.link.sent.len(), 2);
    host.run_until(at(400));
    let c = host.stack.counters();
    assert_eq!(
        (c.requests, c.answered, c.cancelled, c.timeouts),
        (9, 1, 1, 1)
    );
    assert_eq!((c.failed, c.sent, c.retries), (3, 1, 1));
    assert_eq!((c.packets_sent, c.packets_received), (6, 1));
}

#[test]
fn ending_a_queued_request_frees_no_place() {
    let mut host = full_window(1, 1);
    let cancelled = host.smp(|r| r);
    host.smp(|r| r.deadline(at(50)));
    host.smp(|r| r);
    host.stack.cancel(cancelled).unwrap();
    host.run_until(at(50));
    assert_eq!(host.outcomes(), [Outcome::Cancelled, Outcome::TimedOut]);
    assert_eq!(host.link.sent.len(), 1);
}

#[test]
fn responses_pass_a_full_window() {
    let mut host = full_window(1, 3);
    let response = reply_to(host.last_sent());
    host.send(Request::new(response.peer, &response.mad));
    assert_eq!(host.outcomes(), [Outcome::Sent]);
}

#[test]
fn a_retry_keeps_its_place() {
    let mut host = Host::with(Config::default().window(1), 8);
    host.smp(|r| r.retries(Retries(1)));
    host.smp(|r| r);
    host.run_to_end();
    let tids: Vec<_> = host
        .link
        .sent
        .iter()
        .map(|s| s.packet.mad.tid().low())
        .collect();
    assert_eq!(tids, [1, 1, 2]);
}

#[test]
fn other_classes_and_local_smps_pass_a_full_window_and_take_no_place_in_it() {
    let mut host = full_window(1, 0);
    let local = directed(Method::GET, AttributeId::NODE_INFO, &[]);
    host.link.routing = Routing::Link;
    for _ in 0..2 {
        host.get(|r| r);
        host.send(Request::new(Address::DIRECTED, &local));
        host.smp(|r| r);
    }
    assert_eq!(host.link.sent.len(), 5);

    host.link.routing = Routing::Stack(ENDPOINT);
    host.send(Request::new(Address::DIRECTED, &local));
    assert_eq!(host.outcomes(), [Outcome::Answered]);
}
