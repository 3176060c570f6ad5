//! Reading a reply, and making one.

use mad_core::attr::{Attribute, NodeDescription, NodeInfo};
use mad_core::wire::{Address, Guid, Mad, Method, Packet, Smp, Status, Tid};
use mad_core::{Ended, Event, Outcome, ReplyError, Request};

use crate::fixture::{Host, PEER, from_peer, reply_to, vendor_claim, vendor_mad};

/// Asks for NodeInfo, and gets the reply that `edit` leaves.
fn node_info_reply(edit: impl FnOnce(&mut Mad)) -> Ended {
    let mut host = Host::new();
    let get = Smp::lid_routed(Method::GET, NodeInfo::ID, 0).into_inner();
    host.send(Request::new(Address::subnet_management(PEER.lid), &get));
    let mut reply = reply_to(host.last_sent());
    edit(&mut reply.mad);
    host.arrive(reply);
    host.ended()
}

#[test]
fn a_reply_gives_its_attribute_and_no_other() {
    let mut info = NodeInfo::default();
    info.set_node_guid(Guid(7));
    let ended = node_info_reply(|mad| *Smp::new(mad).unwrap().data_mut() = *info.as_bytes());
    assert_eq!(ended.attribute(), Ok(info));
    assert_eq!(
        ended.attribute::<NodeDescription>(),
        Err(ReplyError::OtherAttribute)
    );
}

#[test]
fn a_refusal_gives_its_status_and_no_attribute() {
    let ended = node_info_reply(|mad| mad.set_status(Status::BUSY));
    assert_eq!(
        ended.attribute::<NodeInfo>(),
        Err(ReplyError::Refused(Status::BUSY))
    );
}

#[test]
fn another_class_has_no_attribute_of_subnet_management_even_with_its_id() {
    let mut host = Host::new();
    host.get(|request| request);
    host.answer(0);
    let ended = host.ended();
    assert_eq!(ended.message.mad.attribute_id(), NodeDescription::ID);
    assert_eq!(
        ended.attribute::<NodeDescription>(),
        Err(ReplyError::OtherAttribute)
    );
}

#[test]
fn silence_gives_the_outcome_and_no_attribute() {
    let mut host = Host::new();
    host.get(|request| request);
    let result = host.run_to_end().attribute::<NodeInfo>();
    assert_eq!(result, Err(ReplyError::NoReply(Outcome::TimedOut)));
}

#[test]
fn a_response_goes_to_the_asker_with_its_tid_however_often_it_is_made() {
    for (method, response) in [
        (Method::GET, Method::GET_RESPONSE),
        (Method::TRAP, Method::TRAP_REPRESS),
    ] {
        let mut host = Host::new();
        let agent = host.serve(vendor_claim(&[method]));
        let mut mad = vendor_mad(method);
        mad.set_tid(Tid(77));
        host.arrive(from_peer(mad));
        let Some(Event::Received(mut incoming)) = host.stack.next_event() else {
            panic!("the request was not delivered");
        };

        let _ = incoming.make_response(Status::OK);
        host.stack
            .send(agent, incoming.make_response(Status::BUSY))
            .unwrap();
        assert_eq!(host.run_to_end().outcome, Outcome::Sent);
        let Packet { peer, mad } = host.last_sent();
        assert_eq!(*peer, PEER);
        assert_eq!(
            (mad.method(), mad.status(), mad.tid()),
            (response, Status::BUSY, Tid(77))
        );
    }
}
