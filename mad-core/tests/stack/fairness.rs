//! No agent and no queue pair starves another.

use mad_core::discover::{Discovery, NodeSlot, PortSlot};
use mad_core::wire::{Address, AttributeId, Method, Qpn, Status};
use mad_core::{AgentConfig, Config, Driver, Event, Outcome, Request, SendError};
use mad_link_sim::SimLink;
use mad_os_virtual::VirtualOs;

use crate::fixture::*;

#[test]
fn a_link_that_is_busy_for_one_queue_pair_holds_up_nothing_else() {
    let local = directed(Method::GET, AttributeId::NODE_INFO, &[]);
    for busy in [Qpn::GENERAL_SERVICES, Qpn::SUBNET_MANAGEMENT] {
        let mut host = Host::new();
        host.link.busy = Some(busy);
        for _ in 0..2 {
            host.get(|r| r.no_reply());
            host.smp(|r| r.no_reply());
        }
        host.send(Request::new(Address::DIRECTED, &local));
        assert_eq!(
            host.outcomes(),
            [Outcome::Sent, Outcome::Sent, Outcome::Answered]
        );

        // Nor does the other's traffic renew its patience.
        host.run_until(at(1500));
        host.get(|r| r.no_reply());
        host.smp(|r| r.no_reply());
        host.run_until(at(2000));
        assert_eq!(host.outcomes(), [Outcome::Sent, STALLED, STALLED, STALLED]);
    }
}

#[test]
fn a_slot_is_kept_for_each_agent_that_holds_none() {
    let mut host = Host::with(Config::default().receive_queue(0), 6);
    assert_eq!(host.stack.send_capacity(), 6);
    let [second, third] = [(); 2].map(|()| host.stack.register(AgentConfig::client()).unwrap());
    let mad = vendor_mad(Method::GET);
    let mut fill = |agent| {
        let room = host.stack.send_capacity_for(agent).unwrap();
        assert!(host.stack.send_capacity() <= room);
        let sends = (0..).map_while(|_| host.stack.send(agent, Request::new(PEER, &mad)).ok());
        assert_eq!(sends.count(), room);
        room
    };
    assert_eq!([host.agent, second, host.agent].map(&mut fill), [4, 1, 0]);

    host.stack.unregister(third).unwrap();
    assert_eq!(host.stack.send_capacity(), 1);
    host.stack.unregister(second).unwrap();
    host.events();
    assert_eq!(host.stack.send_capacity(), 2);
}

#[test]
fn a_server_can_reply_to_every_request_while_the_send_slots_are_full() {
    let mut host = Host::with(Config::default().receive_queue(4), 8);
    let server = host.serve(vendor_claim(&[Method::GET]));
    while host.stack.send_capacity_for(host.agent) != Ok(0) {
        host.get(|r| r);
    }
    for _ in 0..3 {
        (0..4).for_each(|_| host.arrive(from_peer(vendor_mad(Method::GET))));
        while let Some(Event::Received(mut incoming)) = host.stack.next_event() {
            host.stack
                .send(server, incoming.make_response(Status::OK))
                .unwrap();
        }
        let request = vendor_mad(Method::GET);
        let refusal = host.stack.send(server, Request::new(PEER, &request));
        assert_eq!(refusal, Err(SendError::Full), "only a response may borrow");
        host.settle();
        assert_eq!(host.outcomes(), [Outcome::Sent; 4]);
    }
    assert_eq!(host.drops(), []);
}

#[test]
fn a_flood_for_one_server_leaves_room_for_anothers_request() {
    let mut host = Host::with(Config::default().receive_queue(4), 8);
    let flooded = host.serve(vendor_claim(&[Method::SEND]));
    let other = host.serve(vendor_claim(&[Method::GET]));
    (0..10).for_each(|_| host.arrive(from_peer(vendor_mad(Method::SEND))));
    host.arrive(from_peer(vendor_mad(Method::GET)));
    let takers: Vec<_> = host.events().iter().map(Event::agent).collect();
    assert_eq!(takers, [flooded, flooded, flooded, other]);
}

#[test]
fn discovery_leaves_another_agent_slots_and_a_short_wait_for_the_window() {
    for window in [0, 2] {
        let mut stack = new_stack(Config::default().window(window).receive_queue(0), 8);
        let [sweeper, other] = [(); 2].map(|()| stack.register(AgentConfig::client()).unwrap());
        let mut driver = Driver::new(VirtualOs::default(), SimLink::built_in());
        let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64]);
        let mut sweep = Discovery::new(sweeper, &mut nodes, &mut ports);
        while !sweep.is_finished() {
            sweep.advance(&mut stack).unwrap();
            let room = stack.send_capacity_for(other).unwrap();
            assert!(room >= if window == 0 { 4 } else { 6 }, "{room}");
            sweep.step(&mut stack, &mut driver).unwrap();
        }
        assert_eq!(sweep.node_count(), 8);
    }
}
