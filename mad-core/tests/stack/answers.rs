//! A reply must answer what was asked, and come from where it was asked.

use mad_core::link::Routing;
use mad_core::wire::{
    Address, AttributeId, Class, DirectedPath, DirectedSmp, Gid, GlobalRoute, Lid, Mad, Method,
    Oui, Packet, Smp, Status,
};
use mad_core::{AgentConfig, DropReason, Outcome, Request, Responder};

use crate::fixture::*;

const WRONG_ANSWER: Result<(), DropReason> = Err(DropReason::WrongAnswer);
const WRONG_RESPONDER: Result<(), DropReason> = Err(DropReason::WrongResponder);
const NODE_RECORD: AttributeId = AttributeId(0x11);
const PATH_RECORD: AttributeId = AttributeId(0x35);
const REDIRECT: Status = Status(2);

/// Sends `request`, and gives what becomes of its reply once `change` has been made to that.
fn fate_under(
    responder: Responder,
    request: &Packet,
    change: impl FnOnce(&mut Packet),
) -> Result<(), DropReason> {
    let mut host = Host::new();
    host.link.routing = Routing::Link;
    host.agent = host
        .stack
        .register(AgentConfig::client().responder(responder))
        .unwrap();
    host.send(Request::new(request.peer, &request.mad).timeout(ms(200)));
    let mut reply = reply_to(host.last_sent());
    change(&mut reply);
    host.arrive(reply);
    let [(reason, 1)] = host.drops()[..] else {
        assert_eq!(host.outcomes(), [Outcome::Answered]);
        return Ok(());
    };
    assert_eq!(host.outcomes(), []);
    host.answer(0);
    assert_eq!(host.outcomes(), [Outcome::Answered], "it stopped waiting");
    Err(reason)
}

fn fate(request: &Packet, change: impl Fn(&mut Packet)) -> Result<(), DropReason> {
    assert_eq!(fate_under(Responder::Any, request, &change), Ok(()));
    fate_under(Responder::default(), request, change)
}

fn port_info(method: Method) -> Packet {
    Packet {
        peer: Address::subnet_management(Lid(2)),
        mad: Smp::lid_routed(method, AttributeId::PORT_INFO, 3).into_inner(),
    }
}

/// A query whose template has `value` at `offset`, and whose mask has one `component`.
fn sa(method: u8, attribute: AttributeId, component: u8, offset: usize, value: u8) -> Packet {
    let mut mad = Mad::new(Class::SUBNET_ADMIN, 2, Method(method), attribute);
    mad.as_bytes_mut()[48..56].copy_from_slice(&(1u64 << component).to_be_bytes());
    mad.data_mut()[offset] = value;
    from_peer(mad)
}

#[test]
fn another_attribute_modifier_method_or_vendor_is_no_answer() {
    let get = port_info(Method::GET);
    assert_eq!(fate(&get, |_| {}), Ok(()));
    assert_eq!(
        fate(&get, |r| r.mad.set_attribute_modifier(4)),
        WRONG_ANSWER
    );
    assert_eq!(
        fate(&get, |r| r.mad.set_attribute_modifier(0)),
        WRONG_ANSWER
    );
    assert_eq!(
        fate(&get, |r| r.mad.set_attribute_id(AttributeId::NODE_INFO)),
        WRONG_ANSWER
    );
    assert_eq!(
        fate(&get, |r| r.mad.set_method(Method::TRAP_REPRESS)),
        WRONG_ANSWER
    );
    let vendor = from_peer(vendor_mad(Method::GET));
    assert_eq!(fate(&vendor, |r| r.mad.set_oui(Oui(7))), WRONG_ANSWER);
}

#[test]
fn a_reply_by_another_directed_route_is_no_answer() {
    let get = Packet {
        peer: Address::DIRECTED,
        mad: directed(Method::GET, AttributeId::NODE_DESCRIPTION, &[1, 3]),
    };
    for ports in [&[1, 4][..], &[2, 3], &[1], &[1, 3, 1], &[]] {
        let path = DirectedPath::new(ports).unwrap();
        let reroute = |r: &mut Packet| DirectedSmp::new(&mut r.mad).unwrap().set_path(&path);
        assert_eq!(fate(&get, reroute), WRONG_RESPONDER);
    }
    // Only the hops that were made count.
    assert_eq!(fate(&get, |r| r.mad.as_bytes_mut()[128 + 3] = 9), Ok(()));
}

#[test]
#[cfg(feature = "rmpp")]
fn a_record_that_was_not_asked_for_is_no_answer() {
    let node = sa(1, NODE_RECORD, 0, 1, 5);
    assert_eq!(fate(&node, |r| r.peer.lid = Lid(99)), WRONG_RESPONDER);
    // With an LMC the record has the port's first LID, and an empty table has only zeros.
    for (lid, expected) in [
        (42, WRONG_ANSWER),
        (6, WRONG_ANSWER),
        (4, Ok(())),
        (0, Ok(())),
    ] {
        assert_eq!(
            fate(&node, |r| r.mad.data_mut()[1] = lid),
            expected,
            "{lid}"
        );
    }
    let keys = [(NODE_RECORD, 7, 23), (NODE_RECORD, 8, 31)].into_iter();
    let path_keys = [(2, 23), (3, 39), (4, 41), (5, 43)].map(|(bit, at)| (PATH_RECORD, bit, at));
    for (record, component, offset) in keys.chain(path_keys) {
        let change = |r: &mut Packet| r.mad.data_mut()[offset] = 4;
        assert_eq!(
            fate(&sa(1, record, component, offset, 5), change),
            WRONG_ANSWER
        );
        assert_eq!(fate(&sa(1, record, 12, offset, 5), change), Ok(()));
    }
}

#[test]
fn the_sa_may_answer_in_another_attribute_where_its_method_does() {
    let as_paths = |r: &mut Packet| r.mad.set_attribute_id(PATH_RECORD);
    let get_multi = sa(0x14, AttributeId(0x3a), 12, 0, 0);
    assert_eq!(fate(&get_multi, as_paths), Ok(()));
    assert_eq!(
        fate(&sa(0x12, NODE_RECORD, 12, 0, 0), as_paths),
        WRONG_ANSWER
    );
    let refused = |r: &mut Packet| {
        as_paths(r);
        r.mad.set_status(Status(0x0300));
    };
    assert_eq!(fate(&get_multi, refused), Ok(()));
    let trace = |r: &mut Packet| {
        r.mad.set_method(Method::GET_TABLE_RESPONSE);
        r.mad.set_attribute_id(AttributeId(0x39));
    };
    assert_eq!(fate(&sa(0x13, PATH_RECORD, 12, 0, 0), trace), Ok(()));
}

#[test]
fn an_error_may_leave_the_question_out_but_not_name_another() {
    let error = |attribute, modifier| {
        fate(&port_info(Method::GET), |r| {
            r.mad.set_status(Status::BAD_VERSION);
            r.mad.set_attribute_id(AttributeId(attribute));
            r.mad.set_attribute_modifier(modifier);
        })
    };
    assert_eq!([error(0x15, 3), error(0x15, 0), error(0, 0)], [Ok(()); 3]);
    assert_eq!([error(0x15, 4), error(0x11, 3)], [WRONG_ANSWER; 2]);
    let unsupported = |r: &mut Packet| {
        r.mad.set_method(Method::GET_RESPONSE);
        r.mad.set_status(Status::UNSUPPORTED_METHOD);
    };
    assert_eq!(fate(&sa(0x12, NODE_RECORD, 0, 1, 5), unsupported), Ok(()));
}

#[test]
fn a_redirection_is_an_answer() {
    let redirect = |r: &mut Packet| {
        r.mad.set_status(REDIRECT);
        r.mad.set_attribute_id(AttributeId::CLASS_PORT_INFO);
        r.peer.lid = Lid(7);
    };
    assert_eq!(fate(&from_peer(vendor_mad(Method::GET)), redirect), Ok(()));
}

#[test]
fn a_baseboard_send_is_answered_by_a_send() {
    let send = from_peer(Mad::new(
        Class::BASEBOARD,
        1,
        Method::SEND,
        AttributeId(0x20),
    ));
    assert_eq!(fate(&send, |_| {}), Ok(()));
    assert_eq!(
        fate(&send, |r| r.mad.set_method(Method::GET_RESPONSE)),
        WRONG_ANSWER
    );
}

#[test]
fn a_source_that_may_be_the_addressee_passes_unless_the_agent_wants_it_named() {
    let from = |lid| move |r: &mut Packet| r.peer.lid = Lid(lid);
    let permissive = Packet {
        peer: Address::DIRECTED,
        ..port_info(Method::GET)
    };
    let mut to_third_lid = port_info(Method::GET);
    to_third_lid.peer.lid = Lid(14);
    assert_eq!(fate(&to_third_lid, from(13)), WRONG_RESPONDER);
    let cases = [
        (port_info(Method::SET), 9),
        (port_info(Method::GET), 0),
        (permissive, 9),
        (to_third_lid, 12),
    ];
    for (request, lid) in cases {
        assert_eq!(fate(&request, from(lid)), Ok(()));
        assert_eq!(
            fate_under(Responder::Addressed, &request, from(lid)),
            WRONG_RESPONDER
        );
    }
    assert_eq!(fate(&port_info(Method::GET), from(9)), WRONG_RESPONDER);

    let mut to_alias = from_peer(vendor_mad(Method::GET));
    to_alias.peer.global = Some(GlobalRoute::to(Gid([1; 16])));
    let own_gid = |r: &mut Packet| r.peer.global = Some(GlobalRoute::to(Gid([2; 16])));
    assert_eq!(fate(&to_alias, own_gid), Ok(()));
}
