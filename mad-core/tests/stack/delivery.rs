//! Who gets a MAD that answers no request: the driver's hook, an agent, or nobody.

use mad_core::link::Verdict;
use mad_core::wire::{Address, AttributeId, Class, Gid, Mad, Method, Oui, Packet, Status};
use mad_core::{Config, DropReason, Event, Outcome, Retries};

use crate::fixture::*;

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
    let mut host = Host::with(Config::default().receive_queue(2), 5);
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
            host.stack.counters().drops.get(DropReason::HookFailed),
            failures
        );
        host.serve(vendor_claim(&[Method::GET]));
        host.arrive(from_peer(vendor_mad(Method::GET)));
        assert_eq!(host.events().len(), events);
    }
}
