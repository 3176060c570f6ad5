//! Unsolicited MADs, the driver's hook, and SMPs to the local port.

use mad_core::link::{Hook, Verdict};
use mad_core::route::RouteError;
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::{
    Address, AttributeId, Class, DirectedSmp, Gid, Guid, Mad, Method, Oui, Packet, PortNumber,
    Status,
};
use mad_core::{
    Claim, Config, DropReason, Event, Failure, MethodMask, Outcome, Request, Responder, Retries,
};
use mad_osal::{Instant, Now};

use crate::fixture::*;

const VENDOR_ATTRIBUTE: AttributeId = AttributeId(0xff90);

fn from_peer(mad: Mad) -> Packet {
    Packet { peer: PEER, mad }
}

fn sma(packet: &mut Packet) -> Verdict {
    Sma::new(SimpleNode::new(Guid(1), "test")).process_mad(Now::exact(Instant::ZERO), packet)
}

fn host_with_sma() -> Host {
    let mut host = Host::new();
    host.link.hook = sma;
    host
}

fn ask_local(host: &mut Host, method: Method, attribute: AttributeId) {
    host.send(Request::new(
        Address::DIRECTED,
        &directed(method, attribute, &[]),
    ));
}

fn subnet_manager_claim() -> Claim {
    Claim::new(Class::SUBNET_DIRECTED, 1, MethodMask::of(&[Method::GET]))
}

/// An SMP as it arrives from a neighbour.
fn one_hop(attribute: AttributeId) -> Packet {
    let mut packet = Packet {
        peer: Address::DIRECTED,
        mad: directed(Method::GET, attribute, &[1]),
    };
    ENDPOINT.send(&mut packet).unwrap();
    packet
}

#[test]
fn a_request_goes_to_the_agent_that_claims_it() {
    let mut host = Host::new();
    let getter = host.serve(vendor_claim(&[Method::GET]));
    let setter = host.serve(vendor_claim(&[Method::SET]));
    host.arrive(from_peer(vendor_mad(Method::SET)));
    host.arrive(from_peer(vendor_mad(Method::GET)));
    let agents: Vec<_> = host.events().iter().map(Event::agent).collect();
    assert_eq!(agents, [setter, getter]);
    assert!(host.link.sent.is_empty());
}

#[test]
fn an_unclaimed_get_or_set_is_answered_unsupported_and_the_rest_dropped() {
    let mut host = Host::new();
    host.serve(vendor_claim(&[Method::GET]));
    let mut other_vendor = vendor_mad(Method::GET);
    other_vendor.set_oui(Oui(1));
    let mut other_version = vendor_mad(Method::GET);
    other_version.set_class_version(2);
    for mut mad in [vendor_mad(Method::SET), other_vendor, other_version] {
        let peer = Address::global(Gid([7; 16]));
        host.arrive(Packet {
            peer,
            mad: mad.clone(),
        });
        mad.set_method(Method::GET_RESPONSE);
        mad.set_status(Status(0x000c));
        assert_eq!(host.last_sent().mad, mad);
        let global = host.last_sent().peer.global.unwrap();
        assert_eq!((global.gid, global.hop_limit), (Gid([7; 16]), 255));
    }
    for method in [Method::SEND, Method::TRAP, Method::GET_TABLE] {
        host.arrive(from_peer(vendor_mad(method)));
    }
    assert_eq!(
        (host.link.sent.len(), host.stack.counters().unsupported),
        (3, 3)
    );
    assert_eq!(host.drops(), [(DropReason::NoAgent, 3)]);
}

#[test]
fn malformed_mads_are_dropped_by_name() {
    let mut bad_version = vendor_mad(Method::GET);
    bad_version.set_base_version(2);
    let on_qp0 = |mad| Packet {
        peer: Address::DIRECTED,
        mad,
    };
    let cm = |attribute| from_peer(Mad::new(Class::CONNECTION, 2, Method::GET, attribute));
    let smp = directed(Method::GET, AttributeId::NODE_INFO, &[1]);
    for (packet, reason) in [
        (from_peer(bad_version), Some(DropReason::BadVersion)),
        (from_peer(smp.clone()), Some(DropReason::WrongQueuePair)),
        (
            on_qp0(vendor_mad(Method::GET)),
            Some(DropReason::WrongQueuePair),
        ),
        (on_qp0(smp), Some(DropReason::BadRoute)),
        (cm(AttributeId(0x10)), Some(DropReason::BadMethod)),
        (cm(AttributeId::CLASS_PORT_INFO), None),
    ] {
        let mut host = Host::new();
        host.arrive(packet);
        assert_eq!(
            host.drops(),
            Vec::from_iter(reason.map(|reason| (reason, 1)))
        );
        assert_eq!(host.link.sent.is_empty(), reason.is_some());
    }
}

#[test]
fn a_full_receive_queue_drops_unsolicited_mads_and_never_an_outcome() {
    let mut host = Host::with(Config::default().receive_queue(2), 4);
    host.serve(vendor_claim(&[Method::SEND]));
    host.get(|r| r);
    host.get(|r| r.retries(Retries(0)));
    for _ in 0..5 {
        host.arrive(from_peer(vendor_mad(Method::SEND)));
    }
    host.answer(0);
    host.run_until(at(200));

    assert_eq!(host.drops(), [(DropReason::ReceiveQueueFull, 3)]);
    for _ in 0..2 {
        assert!(matches!(host.stack.next_event(), Some(Event::Received(_))));
    }
    assert_eq!(host.outcomes(), [Outcome::Answered, Outcome::TimedOut]);
    host.arrive(from_peer(vendor_mad(Method::SEND)));
    assert_eq!(host.events().len(), 1);
}

#[test]
fn the_hooks_verdict_decides_who_sees_a_mad_from_the_wire() {
    type Hook = fn(&mut Packet) -> Verdict;
    let reply: Hook = |packet| {
        packet.mad.make_response(Status::OK);
        Verdict::Reply
    };
    // Events if it is claimed, and the replies and drops if it is not.
    let cases: [(Hook, usize, usize, u64); 4] = [
        (reply, 0, 1, 0),
        (|_| Verdict::Consumed, 0, 0, 0),
        (|_| Verdict::NotMine, 1, 1, 0),
        (|_| Verdict::Failed, 1, 0, 1),
    ];
    for (hook, events, replies, failures) in cases {
        let mut host = Host::new();
        host.link.hook = hook;
        host.arrive(from_peer(vendor_mad(Method::GET)));
        assert_eq!(host.link.sent.len(), replies);
        assert_eq!(
            host.stack.counters().dropped(DropReason::HookFailed),
            failures
        );
        host.serve(vendor_claim(&[Method::GET]));
        host.arrive(from_peer(vendor_mad(Method::GET)));
        assert_eq!(host.events().len(), events);
    }
}

#[test]
fn the_sma_answers_a_local_request_without_the_link() {
    let mut host = host_with_sma();
    let checked = mad_core::AgentConfig::client().responder(Responder::Addressed);
    host.agent = host.stack.register(checked).unwrap();
    let mad = directed(Method::GET, AttributeId::NODE_INFO, &[]);
    host.send(Request::new(
        Address::subnet_management(mad_core::wire::Lid(0)),
        &mad,
    ));
    let ended = host.ended();
    assert_eq!(
        (ended.attempts, ended.reply().unwrap().mad.status()),
        (1, Status::OK)
    );
    assert!(host.link.sent.is_empty() && host.stack.deadline().is_none());
}

#[test]
fn what_the_sma_declines_is_unsupported_at_once_from_near_and_far() {
    for attribute in [AttributeId::SM_INFO, VENDOR_ATTRIBUTE] {
        let mut host = host_with_sma();
        for method in [Method::GET, Method::SET] {
            ask_local(&mut host, method, attribute);
            assert_eq!(
                host.ended().reply().unwrap().mad.status(),
                Status::UNSUPPORTED
            );
        }
        host.arrive(one_hop(attribute));
        assert_eq!(host.last_sent().mad.as_bytes()[3..7], [0x81, 0x80, 0x0c, 1]);
    }
}

#[test]
fn what_the_sma_declines_goes_to_a_subnet_manager_which_can_answer() {
    for attribute in [AttributeId::SM_INFO, VENDOR_ATTRIBUTE] {
        let mut host = host_with_sma();
        let manager = host.serve(subnet_manager_claim());
        ask_local(&mut host, Method::GET, attribute);
        let Some(Event::Received(mut incoming)) = host.stack.next_event() else {
            panic!("the manager was not asked");
        };
        incoming.message.mad.make_response(Status::OK);
        let answer = Request::new(incoming.message.peer.for_reply(), &incoming.message.mad);
        host.stack.send(manager, answer).unwrap();
        host.stack.send(manager, answer).unwrap();
        host.settle();
        assert_eq!(
            host.outcomes(),
            [Outcome::Answered, Outcome::Sent, Outcome::Sent]
        );
        assert_eq!(host.drops(), [(DropReason::Unmatched, 1)]);

        host.arrive(one_hop(attribute));
        assert_eq!(host.events()[0].agent(), manager);
    }
}

#[test]
fn a_local_request_that_is_taken_and_ignored_times_out() {
    let mut host = Host::new();
    host.link.hook = |_| Verdict::Consumed;
    ask_local(&mut host, Method::GET, VENDOR_ATTRIBUTE);
    let ended = host.run_to_end();
    assert_eq!(
        (ended.outcome, ended.attempts, host.time),
        (Outcome::TimedOut, 4, at(800))
    );
}

#[test]
fn a_local_request_that_cannot_be_delivered_fails_with_the_reason() {
    let undelivered = |reason| vec![Outcome::Failed(Failure::Undelivered(reason))];
    let mut host = Host::with(Config::default().receive_queue(0), 2);
    host.serve(subnet_manager_claim());
    ask_local(&mut host, Method::GET, VENDOR_ATTRIBUTE);
    assert_eq!(host.outcomes(), undelivered(DropReason::ReceiveQueueFull));
    ask_local(&mut host, Method::TRAP, VENDOR_ATTRIBUTE);
    assert_eq!(host.outcomes(), undelivered(DropReason::NoAgent));
    host.link.hook = |_| Verdict::Failed;
    ask_local(&mut host, Method::GET, VENDOR_ATTRIBUTE);
    assert_eq!(host.outcomes(), undelivered(DropReason::HookFailed));
}

#[test]
fn a_route_that_cannot_start_is_an_outcome() {
    let mut host = Host::new();
    let mad = directed(Method::GET, AttributeId::NODE_INFO, &[2]);
    host.send(Request::new(Address::DIRECTED, &mad));
    let error = RouteError::BadPort(PortNumber(2));
    assert_eq!(host.outcomes(), [Outcome::Failed(Failure::Route(error))]);
}

#[test]
fn a_retry_does_not_move_the_hop_pointer_again() {
    let mut host = Host::new();
    let mad = directed(Method::GET, AttributeId::NODE_INFO, &[1, 5]);
    host.send(Request::new(Address::DIRECTED, &mad));
    host.run_to_end();
    let pointer = |sent: &Transmission| DirectedSmp::new(&sent.packet.mad).unwrap().hop_pointer();
    assert_eq!(
        host.link.sent.iter().map(pointer).collect::<Vec<_>>(),
        [1; 4]
    );
}

#[test]
fn a_stack_on_a_switch_forwards_smps_in_transit() {
    let mut host = Host::new();
    host.link.routing = mad_core::link::Routing::Stack(mad_core::route::Role::Switch { ports: 8 });
    let mut packet = Packet {
        peer: Address::DIRECTED,
        mad: directed(Method::GET, AttributeId::NODE_INFO, &[1, 5]),
    };
    ENDPOINT.send(&mut packet).unwrap();
    host.arrive(packet);
    assert_eq!(host.last_sent().peer.port, PortNumber(5));
    assert_eq!(host.last_sent().mad.method(), Method::GET);
}
