//! Sending a message, against forged ACKs, STOPs and ABORTs.

use mad_core::link::{LinkError, Received, Sent};
use mad_core::wire::{Address, AttributeId, Class, Lid, Mad};
use mad_core::{DropReason, Failure, Outcome, Request, RequestId, Responder, Retries, SendError};

use super::*;

/// A host that is sending, and a packet that travels the other way.
struct Sending {
    host: Host,
    id: RequestId,
    back: Packet,
}

impl Sending {
    /// Starts a message of 100 segments.
    fn start(mut host: Host, method: Method, options: fn(Request<'_>) -> Request<'_>) -> Self {
        let (mad, data) = (vendor_mad(method), pattern(100 * SEGMENT));
        let id = host.send(options(Request::new(PEER, &mad).data(&data)));
        let mut back = host.link.sent.remove(0).packet;
        back.mad.set_method(Method(method.0 ^ 0x80));
        Self { host, id, back }
    }

    fn response() -> Self {
        Self::start(plain_host(), Method::GET_RESPONSE, |r| {
            r.retries(Retries(1))
        })
    }

    /// Delivers a control packet, and gives what is sent because of it.
    fn take(&mut self, header: RmppHeader) -> Vec<RmppHeader> {
        self.host.arrive(with_header(self.back.clone(), header));
        take_headers(&mut self.host)
    }

    fn at(&mut self, millis: u64) -> Vec<RmppHeader> {
        self.host.run_until(at(millis));
        take_headers(&mut self.host)
    }
}

fn middle(segments: std::ops::RangeInclusive<u32>) -> Vec<RmppHeader> {
    segments.map(|segment| data(segment, false, 0)).collect()
}

#[test]
fn each_window_gets_a_fresh_timer_and_fresh_retries() {
    let mut sending = Sending::response();
    assert_eq!(sending.at(2000), [data(1, false, 22_000)]);
    assert_eq!(sending.at(3000), []);
    assert_eq!(sending.take(ack(1, 5)), middle(2..=5));
    assert_eq!(sending.at(3500), []);
    assert_eq!(sending.take(ack(3, 5)), []);
    assert_eq!(sending.at(5499), []);
    assert_eq!(sending.at(5500), middle(4..=5));
    assert_eq!(sending.at(7500), [end(126)]);
    let ended = sending.host.ended();
    assert_eq!((ended.outcome, ended.attempts), (Outcome::TimedOut, 2));
    assert_eq!(sending.host.stack.counters().retries, 2);
}

#[test]
fn acks_that_gain_nothing_do_not_keep_a_transfer_alive() {
    let mut sending = Sending::response();
    sending.take(ack(1, 9));
    sending.take(ack(4, 9));
    sending.at(1000);
    for stale in [ack(4, 9), ack(3, 20), ack(5, 8)] {
        assert_eq!(sending.take(stale), []);
    }
    assert_eq!(sending.take(ack(4, 10)), middle(10..=10));
    assert_eq!(sending.at(2000), middle(5..=10));
    assert_eq!(sending.host.drops(), [(DropReason::RmppStray, 3)]);
}

#[test]
fn a_peer_that_closes_its_window_for_good_is_a_timeout() {
    for host in [plain_host(), repairing_host()] {
        let mut sending = Sending::start(host, Method::GET_RESPONSE, |r| r);
        assert_eq!(sending.take(ack(1, 1)), []);
        assert_eq!(sending.at(8000), [end(126)]);
    }
}

#[test]
fn the_ack_timer_is_the_timeout_but_at_most_two_seconds() {
    let short = Sending::start(plain_host(), Method::SET, |r| r.timeout(ms(500)));
    let long = Sending::start(plain_host(), Method::SET, |r| r.timeout(ms(5000)));
    let deadlines = [short, long].map(|sending| sending.host.stack.deadline());
    assert_eq!(deadlines, [Some(at(500)), Some(at(2000))]);
}

#[test]
fn probes_slow_down_to_suit_a_slow_link() {
    let host = rmpp_host(rmpp::Config::default(), 65_536);
    let mut sending = Sending::start(host, Method::GET_RESPONSE, |r| r);
    let probes = [1, 2, 3, 4].map(|segment| {
        let probes = sending.at(50 * u64::from(segment)).len();
        sending.take(ack(segment, segment + 1));
        probes
    });
    assert_eq!(probes, [4, 2, 1, 1]);
}

#[test]
fn every_stop_and_abort_is_an_outcome() {
    let by_peer = |code| Failure::PeerAborted(RmppStatus(code));
    let by_us = |code| (Failure::Aborted(RmppStatus(code)), vec![end(code)]);
    // The header, a byte to spoil it with, and the result.
    let mut cases = vec![
        (end(1), None, (by_peer(1), vec![])),
        (ack(1, 0), None, by_us(122)),
        (ack(2, 9), None, by_us(123)),
        (ack(1, 9), Some((27, 1)), by_us(124)),
        (end(1), Some((27, 118)), by_us(124)),
        (end(117), None, by_us(124)),
        (end(128), None, by_us(124)),
        (ack(1, 9), Some((24, 2)), by_us(125)),
        (ack(1, 9), Some((25, 5)), by_us(121)),
    ];
    cases.extend((118..=127).map(|code| (end(code), None, (by_peer(code), vec![]))));
    for (header, spoil, (failure, answer)) in cases {
        for method in [Method::SET, Method::GET_RESPONSE] {
            let Sending { mut host, back, .. } =
                Sending::start(plain_host(), method, |r| r.keep_low_tid());
            let mut packet = with_header(back, header);
            if let Some((byte, value)) = spoil {
                packet.mad.as_bytes_mut()[byte] = value;
            }
            host.arrive(packet);
            assert_eq!(host.outcomes(), [Outcome::Failed(failure)]);
            assert_eq!(
                (take_headers(&mut host), host.stack.deadline()),
                (answer.clone(), None)
            );
        }
    }
}

#[test]
fn cancelling_tells_the_peer_and_frees_the_buffer() {
    let mut sending = Sending::response();
    for _ in 0..3 {
        sending.host.stack.cancel(sending.id).unwrap();
        assert_eq!(sending.at(0), [end(127)]);
        assert_eq!(sending.host.outcomes(), [Outcome::Cancelled]);
        sending = Sending::start(sending.host, Method::GET_RESPONSE, |r| r);
    }
}

#[test]
fn a_request_that_arrived_and_drew_no_reply_is_sent_again() {
    let mut sending = Sending::start(plain_host(), Method::SET, |r| r.retries(Retries(1)));
    sending.take(ack(1, 100));
    assert_eq!(sending.take(ack(100, 100)), [ack(0, 1)]);
    sending.at(100);
    assert_eq!(sending.take(ack(100, 100)), [ack(0, 1)]);
    // An abort can no longer refer to the request, and the wait runs on.
    assert_eq!(sending.take(end(118)), []);
    assert_eq!(sending.at(200), [data(1, false, 22_000)]);
    assert_eq!(sending.take(ack(100, 100)), [ack(0, 1)]);
    assert_eq!(sending.at(400), []);
    assert_eq!(sending.host.outcomes(), [Outcome::TimedOut]);
}

#[test]
fn two_clients_with_one_tid_get_a_response_each() {
    let mut sending = Sending::response();
    let (mad, data) = (vendor_mad(Method::GET_RESPONSE), pattern(10));
    let again = sending
        .host
        .stack
        .send(sending.host.agent, Request::new(PEER, &mad).data(&data));
    assert_eq!(again, Err(SendError::DuplicateTid));

    let other = Address::general_services(Lid(3));
    let second = sending.host.send(Request::new(other, &mad).data(&data));
    sending.back.peer = other;
    sending.take(ack(1, 1));
    let ended = sending.host.ended();
    assert_eq!((ended.id, ended.outcome), (second, Outcome::Sent));
}

#[test]
fn probes_double_and_leave_the_timeout_as_it_was() {
    let mut sending = Sending::start(repairing_host(), Method::SET, |r| r.retries(Retries(0)));
    sending.host.run_to_end();
    assert_eq!(sending.host.send_times(), [5, 15, 35, 75, 155, 200].map(at));
    assert_eq!(header(sending.host.last_sent()), end(126));
}

#[test]
fn a_short_ack_draws_one_repair() {
    let mut sending = Sending::start(repairing_host(), Method::GET_RESPONSE, |r| r);
    assert_eq!(sending.take(ack(0, 1)), []);
    sending.take(ack(1, 9));
    assert_eq!(sending.take(ack(3, 9)), middle(4..=4));
    assert_eq!(sending.take(ack(3, 9)), []);
    assert_eq!(
        sending.take(ack(6, 10)),
        [middle(7..=7), middle(10..=10)].concat()
    );
    assert_eq!(sending.host.drops(), [(DropReason::RmppStray, 1)]);
}

#[test]
fn a_failed_completion_of_any_segment_ends_the_transfer() {
    let mut sending = Sending::response();
    sending.host.link.response = Ok(Sent::Pending);
    sending
        .host
        .arrive(with_header(sending.back.clone(), ack(1, 9)));
    let token = sending.host.link.sent[2].token;
    sending
        .host
        .report(Received::Completion(token, Err(LinkError::Down)));
    assert_eq!(
        sending.host.outcomes(),
        [Outcome::Failed(Failure::Link(LinkError::Down))]
    );
}

#[test]
fn data_needs_rmpp_and_room_unless_it_fits_one_segment() {
    let mut host = rmpp_host(rmpp::Config::default(), 300);
    let plain = host.stack.register(AgentConfig::client()).unwrap();
    let vendor = vendor_mad(Method::SEND);
    let no_rmpp = Mad::new(Class::PERFORMANCE, 1, Method::SEND, AttributeId(1));
    let agent = host.agent;
    let mut send = |agent, mad, len| {
        host.stack
            .send(agent, Request::new(PEER, mad).data(&pattern(len)))
            .err()
    };
    assert_eq!(send(plain, &vendor, 1), Some(SendError::NoRmpp));
    assert_eq!(send(agent, &no_rmpp, 1), Some(SendError::SinglePacketClass));
    assert_eq!(send(agent, &vendor, 301), Some(SendError::NoBuffer));
    assert_eq!(send(agent, &vendor, 300), None);

    let mut bare = Host::new();
    bare.agent = bare.stack.register(AgentConfig::client().rmpp()).unwrap();
    bare.send(Request::new(PEER, &vendor).data(&pattern(SEGMENT)));
    assert_eq!(take_headers(&mut bare), [data(1, true, 220)]);
}

#[test]
fn a_request_takes_acks_from_its_addressee_only_unless_its_agent_takes_any() {
    for (responder, allowed) in [(Responder::Any, 1), (Responder::default(), 0)] {
        let mut host = plain_host();
        let config = AgentConfig::client().rmpp().responder(responder);
        host.agent = host.stack.register(config).unwrap();
        let mut sending = Sending::start(host, Method::SET, |r| r);
        sending.back.peer = Address::general_services(Lid(3));
        assert_eq!(sending.take(ack(1, 2)).len(), allowed);
        sending.back.peer = PEER;
        assert_eq!(sending.take(ack(1, 2)).len(), 1 - allowed);
    }
}

#[test]
fn a_response_ignores_the_acks_of_other_peers() {
    let mut sending = Sending::response();
    sending.back.peer = Address::general_services(Lid(3));
    assert_eq!(sending.take(ack(1, 9)), []);
}

#[test]
fn a_transfer_that_has_not_begun_is_no_concern_of_the_peers() {
    let Sending { mut host, id, back } = Sending::response();
    host.stack.cancel(id).unwrap();
    host.settle();
    host.link.sent.clear();
    host.link.response = Err(mad_core::link::TransmitError::Busy);
    let id = host.send(Request::new(PEER, &vendor_mad(Method::GET_RESPONSE)).data(&[1]));
    host.arrive(with_header(back, end(127)));
    host.stack.cancel(id).unwrap();
    host.link.response = Ok(Sent::Done);
    host.settle();
    assert_eq!(
        (host.outcomes(), take_headers(&mut host)),
        (vec![Outcome::Cancelled; 2], vec![])
    );
}

#[test]
fn an_ack_reaches_its_sender_though_a_plain_agent_claims_its_method() {
    let mut host = plain_host();
    let plain = AgentConfig::server(vendor_claim(&[Method(0x12)]));
    host.stack.register(plain).unwrap();
    let mut sending = Sending::start(host, Method(0x92), |r| r);
    assert_eq!(sending.take(ack(1, 3)).len(), 2);
}
