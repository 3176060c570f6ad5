//! Several stacks on one fabric.

use std::time::Duration;

use mad_core::Outcome;
use mad_core::link::{Link, SendToken, TransmitError};
use mad_core::wire::{AttributeId, Class, Lid, Method, Packet, Status};
use mad_osal::{Instant, Now};

use crate::bench::{Bench, HOME, general, get, name_at, name_of, ping};

const VENDOR: Class = Class(0x09);

/// Sends `request` from home, has `host` answer it, and gives the LID that it came from.
fn exchange(bench: &mut Bench, host: usize, request: &Packet) -> Lid {
    bench.listen(host, request.mad.class(), Method::GET);
    bench.send(HOME, request, 0);
    bench.run(Duration::ZERO);
    let message = bench.hosts[host].received.pop().unwrap();
    let mut response = Packet {
        peer: message.peer.for_reply(),
        mad: message.mad,
    };
    response.mad.make_response(Status::OK);
    bench.send(host, &response, 0);
    let ended = bench.run(Duration::ZERO);
    assert!(ended.iter().any(|ended| ended.outcome == Outcome::Answered));
    message.peer.lid
}

#[test]
fn stacks_on_adapters_and_switches_exchange_mads() {
    let mut bench = Bench::managed();
    for (node, lid, path) in [("ca4", 5, "0,1,4"), ("switch1", 1, "0,1")] {
        let host = bench.attach(node);
        assert_eq!(exchange(&mut bench, host, &general(lid, VENDOR, 1)), Lid(2));
        let sm_info = get(path, AttributeId::SM_INFO, 0);
        assert_eq!(exchange(&mut bench, host, &sm_info), Lid::PERMISSIVE);
    }
}

#[test]
fn a_stack_on_a_switch_sends_by_route_and_by_lid() {
    let mut bench = Bench::managed();
    let switch = bench.attach("switch1");
    for packet in [
        name_at("0"),
        name_at("0,6"),
        name_of(1),
        name_of(7),
        ping(7),
    ] {
        assert_eq!(
            bench.ask_from(switch, &packet).unwrap().status(),
            Status::OK
        );
    }
}

#[test]
fn a_bare_node_refuses_gets_and_drops_the_rest() {
    let mut bench = Bench::managed();
    let mut request = general(3, VENDOR, 1);
    for packet in [&request, &get("0,1,2", AttributeId::SM_INFO, 0)] {
        assert_eq!(bench.ask(packet).unwrap().status(), Status::UNSUPPORTED);
    }
    request.mad.set_method(Method::GET_TABLE);
    assert_eq!(bench.ask(&request), None);
    assert_eq!(bench.drops(), [("no_stack", 1)]);
}

#[test]
fn a_port_has_one_attachment() {
    let mut bench = Bench::fresh();
    let [a, b] = [0, 5].map(|port| bench.fabric.attach(bench.end("switch1", port)).unwrap());
    assert_eq!((a, bench.fabric.end_of(a)), (b, bench.end("switch1", 0)));
}

#[test]
fn a_stack_that_never_reads_holds_bounded_memory_and_its_node_still_answers() {
    let mut bench = Bench::managed();
    let (home, deaf) = (
        bench.hosts[HOME].attachment,
        bench.fabric.attach(bench.end("ca2", 1)).unwrap(),
    );
    let mut send = |from, packet: &Packet| {
        bench
            .fabric
            .port(from)
            .transmit(Now::exact(Instant::ZERO), packet, SendToken::UNTRACKED)
    };
    for _ in 0..8192 + 5 {
        send(home, &general(3, VENDOR, 1)).unwrap();
    }
    assert_eq!(send(deaf, &ping(2)), Err(TransmitError::Busy));
    assert_eq!(bench.drops(), [("inbox_full", 5)]);
    assert_eq!(
        [bench.fabric.next_ready(), bench.fabric.next_ready()],
        [Some(deaf), None]
    );
    assert_eq!(bench.name(&name_of(3)).unwrap(), "ca2");
}

#[test]
fn another_fabrics_attachment_is_a_link_that_is_down() {
    use mad_core::link::{Link, LinkError, SendToken};

    let topology = mad_topology::Topology::built_in;
    let [mut ours, mut theirs] = [(); 2].map(|()| mad_link_sim::Fabric::new(topology()));
    let end = |name| topology().attachment_point(Some(name)).unwrap();
    ours.attach(end("ca1")).unwrap();
    let now = mad_osal::Now::exact(mad_osal::Instant::ZERO);
    for name in ["ca2", "ca3"] {
        let foreign = theirs.attach(end(name)).unwrap();
        assert_eq!(
            (ours.end_of(foreign), ours.set_is_sm(foreign, true)),
            (end(name), false)
        );
        let (mut link, mut packet) = (ours.port(foreign), mad_core::wire::Packet::EMPTY);
        let sent = link.transmit(now, &packet, SendToken::UNTRACKED);
        assert_eq!(
            (sent, link.receive(now, &mut packet)),
            (Err(LinkError::Down.into()), None)
        );
    }
}
