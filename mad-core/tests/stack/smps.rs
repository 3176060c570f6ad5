//! SMPs that the stack routes itself: to the local port, onto the wire, and through a switch.

use mad_core::link::{Hook, Routing, Verdict};
use mad_core::route::{Role, RouteError};
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::{
    Address, AttributeId, Class, DirectedSmp, Guid, Lid, Method, Packet, PortNumber, Status,
};
use mad_core::{
    AgentConfig, Claim, Config, DropReason, Event, Failure, MethodMask, Outcome, Request, Responder,
};
use mad_osal::{Instant, Now};

use crate::fixture::*;

const VENDOR_ATTRIBUTE: AttributeId = AttributeId(0xff90);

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
fn from_neighbour(attribute: AttributeId, ports: &[u8]) -> Packet {
    let mut packet = Packet {
        peer: Address::DIRECTED,
        mad: directed(Method::GET, attribute, ports),
    };
    ENDPOINT.send(&mut packet).unwrap();
    packet
}

#[test]
fn the_sma_answers_a_local_request_without_the_link() {
    let mut host = host_with_sma();
    let checked = AgentConfig::client().responder(Responder::Addressed);
    host.agent = host.stack.register(checked).unwrap();
    let mad = directed(Method::GET, AttributeId::NODE_INFO, &[]);
    host.send(Request::new(Address::subnet_management(Lid(0)), &mad));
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
        host.arrive(from_neighbour(attribute, &[1]));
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
        let answer = incoming.make_response(Status::OK);
        host.stack.send(manager, answer).unwrap();
        host.stack.send(manager, answer).unwrap();
        host.settle();
        assert_eq!(
            host.outcomes(),
            [Outcome::Answered, Outcome::Sent, Outcome::Sent]
        );
        assert_eq!(host.drops(), [(DropReason::Unmatched, 1)]);

        host.arrive(from_neighbour(attribute, &[1]));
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
    host.link.routing = Routing::Stack(Role::Switch { ports: 8 });
    host.arrive(from_neighbour(AttributeId::NODE_INFO, &[1, 5]));
    assert_eq!(host.last_sent().peer.port, PortNumber(5));
    assert_eq!(host.last_sent().mad.method(), Method::GET);
}
