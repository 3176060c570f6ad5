//! The blocking calls.

use mad_core::attr::{NodeDescription, NodeInfo, PortInfo};
use mad_core::wire::{Method, PortNumber, Status};
use mad_core::{
    AgentConfig, CallError, Event, Failure, Handler, Interface, Outcome, RegisterError, Request,
    Resources, Retries, SendError, Target,
};
use mad_link_sim::SimLink;
use mad_os_virtual::VirtualOs;

use crate::fixture::*;

#[test]
fn a_node_is_read_by_route_or_by_lid() {
    let mut ib = interface(SimLink::built_in());
    for target in [Target::from(route("0,1,3")), lid_of("0,1,3").into()] {
        assert_eq!(ib.get::<NodeDescription>(target).unwrap().text(), "ca3");
    }
    let mut is_linked = |port| {
        ib.get::<PortInfo>((route("0,1"), PortNumber(port)))
            .unwrap()
            .is_linked()
    };
    assert_eq!((is_linked(3), is_linked(8)), (true, false));
    assert!(ib.stack.is_idle());
}

#[test]
fn each_error_names_its_cause() {
    let mut ib = interface(SimLink::built_in());
    let error = ib.get::<NodeInfo>(nowhere()).unwrap_err();
    assert_eq!(error.to_string(), "timed out after 4 attempts");
    assert_eq!(ib.driver.os().elapsed().as_millis(), 800);

    let once = Target::from(nowhere())
        .timeout(millis(7))
        .retries(Retries(0));
    assert_eq!(
        ib.get::<NodeInfo>(once).unwrap_err().to_string(),
        "timed out after 1 attempt"
    );
    assert_eq!(ib.driver.os().elapsed().as_millis(), 807);

    let refused = ib.set(route("0,1"), &NodeInfo::ZERO);
    assert_eq!(refused, Err(CallError::Refused(Status::UNSUPPORTED)));
    let wrong_port = ib.get::<NodeInfo>(route("0,2"));
    assert!(matches!(
        wrong_port,
        Err(CallError::Failed(Failure::Route(_)))
    ));
}

#[test]
fn a_protected_node_answers_only_to_its_key() {
    let (mut ib, ca3) = (interface(SimLink::built_in()), Target::from(route("0,1,3")));
    ib.update(ca3, |port: &mut PortInfo| {
        port.set_m_key(7);
        port.set_m_key_protection(2);
    })
    .unwrap();
    assert!(matches!(
        ib.get::<NodeInfo>(ca3),
        Err(CallError::TimedOut { .. })
    ));
    assert_eq!(ib.get::<PortInfo>(ca3.m_key(7)).unwrap().m_key(), 7);
}

#[test]
fn a_reply_of_any_length_is_copied_whole_or_refused() {
    let mut ib = interface(SimLink::built_in());
    let server = ib.register(vendor_server()).unwrap();
    let mut ib = ib.serving(Handler::new(server, serve_pattern));
    for len in [1, 215, 216, 217, 472, 473, 5000] {
        let (get, mut buffer) = (get_pattern(len), vec![0; len]);
        let request = Request::new(ourselves(), &get);
        assert_eq!(ib.call(request, &mut buffer), Ok(&pattern(len)[..]));
        let error = ib.call(request, &mut buffer[1..]).unwrap_err();
        assert!(matches!(error, CallError::TooLong { len: needed, .. } if needed == len));
    }
}

#[test]
fn a_call_leaves_other_agents_events_in_their_order() {
    let mut ib = interface(SimLink::built_in());
    let agent = ib.register(AgentConfig::client()).unwrap();
    let get = Target::from(route("0,1")).smp(
        Method::GET,
        mad_core::wire::AttributeId::NODE_INFO,
        &[0; _],
    );
    let request = Target::from(route("0,1")).request(&get);
    for context in 0..3 {
        ib.stack.send(agent, request.context(context)).unwrap();
        ib.get::<NodeInfo>(nowhere()).unwrap_err();
    }
    let context = |event: Event| event.origin().send.unwrap().1;
    assert_eq!(context(ib.next_event()), 0);
    assert_eq!(context(ib.driver.next_event(&mut ib.stack)), 1);
    assert_eq!(context(ib.stack.next_event().unwrap()), 2);
    let soon = ib.driver.now().deadline(millis(5));
    assert!(ib.next_event_until(Some(soon)).is_none());
    assert_eq!(ib.send(request.no_reply()).unwrap().outcome, Outcome::Sent);
}

#[test]
fn a_call_waits_for_a_slot_only_while_one_can_come_free() {
    let mut resources = Resources::<1, 2>::new();
    let mut ib = Interface::new(VirtualOs::default(), SimLink::built_in(), &mut resources);
    let agent = ib.register(AgentConfig::client()).unwrap();
    let get = mad_core::link::kit::node_info(nowhere().into());
    let lost = Target::from(nowhere()).request(&get);

    ib.stack.send(agent, lost).unwrap();
    assert_eq!(
        ib.get::<NodeInfo>(Target::LOCAL),
        Err(SendError::Full.into())
    );
    let mut ib = ib.serving(Handler::new(agent, |_, _| {}));
    ib.get::<NodeInfo>(Target::LOCAL).unwrap();

    ib.stack.send(agent, lost).unwrap();
    ib.get::<NodeInfo>(Target::LOCAL).unwrap();
    assert_eq!(ib.stack.counters().timeouts, 2);
}

#[test]
fn a_call_needs_room_for_its_agent() {
    let mut resources = Resources::<4, 1>::new();
    let mut ib = Interface::new(VirtualOs::default(), SimLink::built_in(), &mut resources);
    ib.register(AgentConfig::client()).unwrap();
    assert_eq!(
        ib.get::<NodeInfo>(Target::LOCAL),
        Err(RegisterError::Full.into())
    );
}

#[test]
#[cfg(feature = "alloc")]
fn an_interface_that_owns_its_storage_can_move_to_another_thread() {
    let storage = mad_core::Storage::on_heap(8, 2, 1 << 20);
    let mut ib = Interface::new(VirtualOs::default(), SimLink::built_in(), storage);
    let server = ib.register(vendor_server()).unwrap();
    let mut ib = ib.serving(Handler::new(server, serve_pattern));
    let ask = move || {
        let (get, mut buffer) = (get_pattern(100_000), vec![0; 100_000]);
        ib.call(Request::new(ourselves(), &get), &mut buffer)
            .map(<[u8]>::to_vec)
    };
    assert_eq!(
        std::thread::spawn(ask).join().unwrap(),
        Ok(pattern(100_000))
    );
}
