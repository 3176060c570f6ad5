//! Links that complete late, fail, flood, or route SMPs in their own way.

use mad_core::link::{LinkError, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::{Address, AttributeId, Method, Packet};
use mad_core::{Config, DropReason, Failure, Outcome, Phase, Request};

use crate::fixture::*;

fn complete(host: &mut Host, nth: usize, result: Result<(), LinkError>) {
    host.report(Received::Completion(host.link.sent[nth].token, result));
}

#[test]
fn the_timeout_runs_from_the_send_completion() {
    let mut host = Host::whose_link(Ok(Sent::Pending));
    host.get(|r| r);
    host.run_until(at(1500));
    assert_eq!(
        host.stack.outstanding(host.now()).next().unwrap().phase,
        Phase::Sending
    );
    complete(&mut host, 0, Ok(()));
    host.run_until(at(1600));
    complete(&mut host, 0, Ok(()));
    host.run_until(at(1800));
    assert_eq!(host.send_times(), [at(0), at(1700)]);

    // A repeat of the first completion is not taken for the second.
    complete(&mut host, 0, Ok(()));
    assert_eq!((host.run_to_end().outcome, host.time), (STALLED, at(3700)));
}

#[test]
fn a_reply_that_beats_its_send_completion_ends_the_request_once() {
    let mut host = Host::with(Config::default(), 1);
    host.link.response = Ok(Sent::Pending);
    host.get(|r| r);
    host.answer(0);
    assert_eq!(host.outcomes(), [Outcome::Answered]);

    // The slot has a new occupant by the time that the completion comes.
    host.get(|r| r);
    complete(&mut host, 0, Err(LinkError::Down));
    assert_eq!((host.outcomes(), host.drops()), (vec![], vec![]));
}

#[test]
fn a_one_way_send_ends_with_its_completion() {
    let mut host = Host::whose_link(Ok(Sent::Pending));
    host.get(|r| r.no_reply());
    host.get(|r| r.no_reply());
    assert_eq!(host.outcomes(), []);
    complete(&mut host, 1, Err(LinkError::Driver(5)));
    complete(&mut host, 0, Ok(()));
    let failed = Outcome::Failed(Failure::Link(LinkError::Driver(5)));
    assert_eq!(host.outcomes(), [failed, Outcome::Sent]);
}

#[test]
fn an_automatic_reply_waits_for_a_busy_link_while_there_is_room() {
    let mut host = Host::with(Config::default().receive_queue(1), 4);
    host.link.response = Err(TransmitError::Busy);
    host.arrive(from_peer(vendor_mad(Method::GET)));
    host.arrive(from_peer(vendor_mad(Method::GET)));
    host.link.response = Ok(Sent::Pending);
    host.settle();
    assert_eq!(host.link.sent.len(), 1);
    assert_eq!(host.link.sent[0].token, SendToken::UNTRACKED);
    assert_eq!(host.drops(), [(DropReason::NotSent, 1)]);
    assert_eq!((host.stack.deadline(), host.outcomes()), (None, vec![]));
}

#[test]
fn every_way_of_losing_an_automatic_reply_is_counted() {
    let mut host = Host::whose_link(Err(TransmitError::Failed(LinkError::Down)));
    host.arrive(from_peer(vendor_mad(Method::GET)));
    host.link.response = Err(TransmitError::Busy);
    host.arrive(from_peer(vendor_mad(Method::GET)));
    host.run_until(at(2000));
    host.report(Received::Completion(SendToken::UNTRACKED, Ok(())));
    host.report(Received::Completion(
        SendToken::UNTRACKED,
        Err(LinkError::Down),
    ));
    assert_eq!(
        (host.drops(), host.outcomes()),
        (vec![(DropReason::NotSent, 3)], vec![])
    );
}

#[test]
fn a_port_without_qp0_refuses_smps_both_ways() {
    let mut host = Host::new();
    host.link.routing = Routing::NoSubnetManagement;
    let mad = directed(Method::GET, AttributeId::NODE_INFO, &[]);
    host.send(Request::new(Address::DIRECTED, &mad));
    host.arrive(Packet {
        peer: Address::DIRECTED,
        mad,
    });
    host.get(|r| r);
    host.answer(0);
    let refused = Outcome::Failed(Failure::NoSubnetManagement);
    assert_eq!(host.outcomes(), [refused, Outcome::Answered]);
    assert_eq!(host.drops(), [(DropReason::WrongQueuePair, 1)]);
}

#[test]
fn a_link_that_routes_gets_smps_untouched() {
    let mut host = Host::new();
    host.link.routing = Routing::Link;
    let mut mad = directed(Method::GET, AttributeId::NODE_INFO, &[]);
    host.send(Request::new(Address::DIRECTED, &mad));
    mad.set_tid(host.last_sent().mad.tid());
    assert_eq!(host.last_sent().mad, mad);
    host.answer(0);
    assert_eq!(host.outcomes(), [Outcome::Answered]);
}
