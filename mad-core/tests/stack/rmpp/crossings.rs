//! Transfers that meet something else half way.

use mad_core::wire::{Status, Tid};
use mad_core::{DropReason, Outcome, Request, Retries};

use super::*;

fn first_of_two_segments(method: Method) -> Packet {
    let mut mad = vendor_mad(method);
    mad.set_tid(Tid(7));
    with_header(from_peer(mad), data(1, false, 440))
}

#[test]
fn a_request_with_no_room_is_stopped_and_its_earlier_response_is_not() {
    let mut host = plain_host();
    let (request, long) = (first_of_two_segments(Method::GET), pattern(2 * SEGMENT));
    let response = reply_to(&request);
    host.send(Request::new(PEER, &response.mad).data(&long));
    let other = vendor_mad(Method::SEND);
    host.send(Request::new(PEER, &other).data(&long));

    host.arrive(request);
    assert_eq!(header(host.last_sent()), end(1));
    assert_eq!(host.outcomes(), []);
    let drops = host.stack.counters().drops.get(DropReason::RmppAbandoned);
    assert_eq!(drops, 1, "a transfer went on without its first segment");
}

#[test]
fn modify_restarts_the_wait_for_an_ack() {
    let mut host = plain_host();
    let (mad, long) = (vendor_mad(Method::GET), pattern(2 * SEGMENT));
    let request = Request::new(PEER, &mad).data(&long).retries(Retries(0));
    let id = host.send(request.timeout(ms(10)));
    host.run_until(at(5));
    host.stack.modify(id, ms(500)).unwrap();
    assert_eq!(host.run_to_end().outcome, Outcome::TimedOut);
    assert_eq!(host.time, at(505));
}

#[test]
fn a_long_request_that_nobody_serves_gets_a_plain_refusal() {
    let mut host = Host::new();
    host.arrive(first_of_two_segments(Method::SET));
    let reply = &host.last_sent().mad;
    assert_eq!(reply.status(), Status::UNSUPPORTED);
    assert!(!Rmpp::new(reply).unwrap().is_active());
}
