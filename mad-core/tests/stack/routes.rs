//! Each step of a directed route, out and back.

use mad_core::route::{Next, Role, RouteError};
use mad_core::wire::{Address, AttributeId, DirectedSmp, Lid, Method, Packet, PortNumber, Status};

use crate::fixture::{ENDPOINT, directed};

const SWITCH: Role = Role::Switch { ports: 254 };
const ANY: Lid = Lid::PERMISSIVE;

fn smp(ports: &[u8], source: Lid, destination: Lid) -> Packet {
    let mut mad = directed(Method::GET, AttributeId::NODE_INFO, ports);
    let mut route = DirectedSmp::new(&mut mad).unwrap();
    route.set_source_lid(source);
    route.set_destination_lid(destination);
    let peer = Address::DIRECTED;
    Packet { peer, mad }
}

/// The hop pointer, and the LID and port that the packet leaves for, unless it has arrived.
type Step = (u8, Option<(Lid, u8)>);

fn observe(next: Next, packet: &Packet) -> Step {
    let exit = (next == Next::Wire).then_some((packet.peer.lid, packet.peer.port.0));
    (DirectedSmp::new(&packet.mad).unwrap().hop_pointer(), exit)
}

fn send(role: Role, packet: &mut Packet) -> Step {
    observe(role.send(packet).unwrap(), packet)
}

fn receive(role: Role, port: u8, packet: &mut Packet) -> Step {
    packet.peer.port = PortNumber(port);
    observe(role.receive(packet).unwrap(), packet)
}

#[test]
fn two_hops_go_out_and_back() {
    let far = Role::Endpoint {
        port: PortNumber(2),
    };
    let packet = &mut smp(&[1, 7], ANY, ANY);
    assert_eq!(send(ENDPOINT, packet), (1, Some((ANY, 1))));
    assert_eq!(receive(SWITCH, 3, packet), (2, Some((ANY, 7))));
    assert_eq!(receive(far, 0, packet), (3, None));
    assert_eq!(
        DirectedSmp::new(&packet.mad).unwrap().return_path()[..4],
        [0, 3, 2, 0]
    );
    packet.mad.make_response(Status::OK);
    assert_eq!(send(far, packet), (2, Some((ANY, 2))));
    assert_eq!(receive(SWITCH, 7, packet), (1, Some((ANY, 3))));
    assert_eq!(receive(ENDPOINT, 0, packet), (0, None));
}

#[test]
fn no_hops_stay_local_both_ways() {
    for role in [ENDPOINT, SWITCH] {
        let packet = &mut smp(&[], ANY, ANY);
        assert_eq!(send(role, packet), (1, None));
        packet.mad.make_response(Status::OK);
        assert_eq!(send(role, packet), (0, None));
    }
}

#[test]
fn sixty_three_hops_go_out_and_back() {
    let exits: Vec<u8> = (1..=63).collect();
    let packet = &mut smp(&exits, ANY, ANY);
    send(ENDPOINT, packet);
    for hop in 1..63 {
        assert_eq!(
            receive(SWITCH, 100 + hop, packet),
            (hop + 1, Some((ANY, hop + 1)))
        );
    }
    assert_eq!(receive(SWITCH, 163, packet), (64, None));
    packet.mad.make_response(Status::OK);
    assert_eq!(send(SWITCH, packet), (63, Some((ANY, 163))));
    for hop in (1..63).rev() {
        assert_eq!(
            receive(SWITCH, hop + 1, packet),
            (hop, Some((ANY, 100 + hop)))
        );
    }
    assert_eq!(receive(ENDPOINT, 0, packet), (0, None));
}

#[test]
fn switches_join_lid_routed_legs_to_the_hops() {
    let (requester, first_switch, last_switch, responder) = (Lid(1), Lid(2), Lid(3), Lid(4));
    let packet = &mut smp(&[5], requester, responder);
    packet.peer.lid = first_switch;
    assert_eq!(send(ENDPOINT, packet), (0, Some((first_switch, 0))));
    assert_eq!(receive(SWITCH, 9, packet), (1, Some((ANY, 5))));
    assert_eq!(receive(SWITCH, 6, packet), (2, Some((responder, 0))));
    assert_eq!(receive(ENDPOINT, 0, packet), (2, None));

    packet.mad.make_response(Status::OK);
    packet.peer.lid = last_switch;
    assert_eq!(send(ENDPOINT, packet), (2, Some((last_switch, 0))));
    assert_eq!(receive(SWITCH, 8, packet), (1, Some((ANY, 6))));
    assert_eq!(receive(SWITCH, 5, packet), (0, Some((requester, 0))));
    assert_eq!(receive(ENDPOINT, 0, packet), (0, None));
}

#[test]
fn an_endpoint_answers_a_lid_routed_leg_with_no_hops() {
    let packet = &mut smp(&[], Lid(1), ANY);
    assert_eq!(receive(ENDPOINT, 0, packet), (1, None));
    packet.mad.make_response(Status::OK);
    assert_eq!(send(ENDPOINT, packet), (0, Some((Lid(1), 0))));
}

#[test]
fn bad_routes_name_their_fault() {
    let small = Role::Switch { ports: 4 };
    let arriving = |ports, source, destination, pointer| {
        let mut packet = smp(ports, source, destination);
        DirectedSmp::new(&mut packet.mad)
            .unwrap()
            .set_hop_pointer(pointer);
        packet
    };
    for (role, mut packet, error) in [
        (
            ENDPOINT,
            arriving(&[1, 1], ANY, ANY, 1),
            RouteError::NotASwitch,
        ),
        (
            ENDPOINT,
            arriving(&[1], ANY, Lid(4), 1),
            RouteError::NotASwitch,
        ),
        (
            ENDPOINT,
            arriving(&[], Lid(1), Lid(4), 0),
            RouteError::NotASwitch,
        ),
        (
            ENDPOINT,
            arriving(&[1], Lid(1), ANY, 0),
            RouteError::NotASwitch,
        ),
        (
            small,
            arriving(&[1, 5], ANY, ANY, 1),
            RouteError::BadPort(PortNumber(5)),
        ),
        (
            small,
            arriving(&[1], ANY, ANY, 0),
            RouteError::BadHopPointer,
        ),
        (
            small,
            arriving(&[1], ANY, ANY, 3),
            RouteError::BadHopPointer,
        ),
    ] {
        assert_eq!(role.receive(&mut packet), Err(error));
    }
}

#[test]
fn no_hop_count_or_pointer_panics_and_impossible_ones_are_refused() {
    for (returning, lid) in [(false, ANY), (true, ANY), (false, Lid(1)), (true, Lid(1))] {
        let mut template = smp(&[1; 63], lid, lid);
        template.mad.as_bytes_mut()[192..].fill(1);
        if returning {
            template.mad.make_response(Status::OK);
        }
        for (count, pointer) in (0..=255).flat_map(|count| (0..=255).map(move |p| (count, p))) {
            template.mad.as_bytes_mut()[6..8].copy_from_slice(&[pointer, count]);
            for role in [ENDPOINT, SWITCH] {
                let sent = role.send(&mut template.clone());
                let received = role.receive(&mut template.clone());
                if count > 63 {
                    assert_eq!([sent, received], [Err(RouteError::TooManyHops); 2]);
                } else if pointer > count + 1 {
                    assert_eq!(received, Err(RouteError::BadHopPointer));
                }
            }
        }
    }
}
