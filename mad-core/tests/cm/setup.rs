//! Making a connection, and failing to.

use std::net::{IpAddr, Ipv4Addr};

use mad_core::Outcome;
use mad_core::cm::Change::{Closed, Established, Failed, Replied, Requested};
use mad_core::cm::{
    CmError, Connect, DropReason, Failure, IpAddressing, Path, RejectReason, ServiceId, State,
};
use mad_core::timing::{CmTimeout, Recovery, RetryCount, RnrRetry, RnrTimer};
use mad_core::wire::{Address, Lid, Mad, Mtu, Packet, Qpn};

use crate::fixture::*;

fn rejected(reason: RejectReason) -> [mad_core::cm::Change; 2] {
    [Failed(Failure::Rejected(reason)), Closed]
}

#[test]
fn each_field_sets_the_queue_pair_that_it_is_meant_for() {
    let mut pair = Pair::new();
    let (mut ours, mut theirs) = (offer(17), offer(18));
    (ours.retry_count, ours.rnr_retry) = (RetryCount::new(3).unwrap(), RnrRetry::new(4).unwrap());
    (ours.initiator_depth, ours.responder_resources) = (8, 1);
    (theirs.rnr_retry, theirs.rnr_timer) = (RnrRetry::new(5).unwrap(), RnrTimer::new(6).unwrap());
    (theirs.initiator_depth, theirs.responder_resources) = (4, 2);
    let connect = Connect::new(path(), ours, SERVICE).private_data(b"hello");
    let active = pair.active.connect(&connect);
    assert_eq!(pair.run(MOMENT), [REQ]);
    let (passive, _) = pair.passive.only_event();
    assert_eq!(
        pair.passive.private_data,
        [&b"hello"[..], &[0; 87]].concat()
    );

    let server = pair
        .passive
        .cm
        .accept(&mut pair.passive.stack, passive, theirs, &[9; 196])
        .unwrap();
    assert_eq!(
        (pair.run(MOMENT), pair.active.changes()),
        (vec![REP], vec![Replied])
    );
    assert_eq!(pair.active.private_data, [9; 196]);
    let client = pair.active.cm.parameters(active).unwrap();
    assert_eq!((client.peer.lid, client.peer.qpn), (Lid(2), Qpn(18)));
    assert_eq!((server.peer.lid, server.peer.qpn), (Lid(1), Qpn(17)));
    assert_eq!(
        (client.send_psn, client.receive_psn),
        (theirs.psn, ours.psn)
    );
    assert_eq!(
        (server.send_psn, server.receive_psn),
        (ours.psn, theirs.psn)
    );
    assert_eq!(Ok(client.recovery), Recovery::from_codes(17, 3, 5, 0));
    assert_eq!(Ok(server.recovery), Recovery::from_codes(17, 3, 4, 6));
    assert_eq!((client.initiator_depth, client.responder_resources), (2, 1));
    assert_eq!((server.initiator_depth, server.responder_resources), (1, 2));

    pair.active.confirm(active, &[]);
    assert_eq!(
        (pair.run(TIMEOUT * 9), pair.passive.changes()),
        (vec![RTU], vec![Established])
    );
    assert!(
        pair.history
            .iter()
            .all(|mad| mad.tid() == pair.history[0].tid())
    );
}

#[test]
fn a_request_from_linux_is_understood_and_ours_has_the_same_addressing() {
    let hex = include_str!("linux_req.hex");
    let byte = |at: usize| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap();
    let linux = Mad::from_bytes(std::array::from_fn(byte));
    let (kernel, us) = (Ipv4Addr::new(192, 0, 2, 1), Ipv4Addr::new(192, 0, 2, 2));
    let mut pair = Pair::new();
    pair.passive.cm.listen(ServiceId::tcp(7174)).unwrap();
    let (peer, mad) = (Address::global(kernel.into()), linux.clone());
    pair.passive.link.arrived.push_back(Packet { peer, mad });
    pair.run(MOMENT);
    let (
        id,
        Requested {
            addressing: Some(ip),
            ..
        },
    ) = pair.passive.only_event()
    else {
        panic!("no request");
    };
    assert_eq!((ip.source, ip.destination), (kernel.into(), us.into()));
    pair.accept(id);
    let parameters = pair.passive.cm.parameters(id).unwrap();
    assert_eq!(Ok(parameters.recovery), Recovery::from_codes(19, 7, 7, 0));
    assert_eq!(parameters.mtu, Mtu::Bytes1024);
    assert!(parameters.peer.is_same_peer(&peer));

    let connect = Connect::tcp(
        Path::roce(kernel.into(), us.into()),
        offer(17),
        ip.source_port,
        7174,
    );
    pair.active.connect(&connect);
    pair.run(MOMENT);
    let ours = pair
        .history
        .iter()
        .find(|mad| mad.attribute_id().0 == REQ)
        .unwrap();
    for field in [8..16, 52..88, 140..232] {
        assert_eq!(ours.body()[field.clone()], linux.body()[field]);
    }
}

#[test]
fn an_unanswered_request_or_reply_is_sent_three_times_and_never_early() {
    for lost in [REQ, REP] {
        let mut pair = Pair::new();
        pair.lose = vec![lost; 3];
        if lost == REQ {
            pair.connect(17);
        } else {
            let (_, passive) = pair.requested();
            pair.accept(passive);
        }
        let sent = pair.run(TIMEOUT * 3 - MOMENT);
        assert_eq!(sent.iter().filter(|&&kind| kind == lost).count(), 3);
        let side = |pair: &mut Pair| {
            if lost == REQ {
                pair.active.changes()
            } else {
                pair.passive.changes()
            }
        };
        assert_eq!(side(&mut pair), []);
        pair.run(TIMEWAIT + MOMENT * 2);
        assert_eq!(
            side(&mut pair),
            [Failed(Failure::Unanswered(Outcome::TimedOut)), Closed]
        );
    }
}

#[test]
fn a_lost_rtu_is_sent_again_with_its_private_data() {
    let mut pair = Pair::new();
    let (active, _) = pair.replied();
    pair.lose = vec![RTU];
    pair.active
        .cm
        .confirm(&mut pair.active.stack, active, &[7; 224])
        .unwrap();
    assert_eq!(pair.run(TIMEOUT * 9), [RTU, REP, RTU]);
    assert_eq!(
        (pair.active.changes(), pair.passive.changes()),
        (vec![], vec![Established])
    );
    assert_eq!(pair.passive.private_data, [7; 224]);
}

#[test]
fn data_can_stand_in_for_the_rtu() {
    let mut pair = Pair::new();
    let (_, passive) = pair.replied();
    pair.passive
        .cm
        .establish(&mut pair.passive.stack, passive)
        .unwrap();
    assert_eq!(pair.run(TIMEOUT * 9), []);
    assert_eq!(pair.passive.cm.state(passive), Some(State::Established));
}

#[test]
fn a_repeated_request_makes_no_second_connection() {
    let mut pair = Pair::new();
    pair.requested();
    assert_eq!(
        (pair.run(TIMEOUT), pair.passive.changes()),
        (vec![REQ], vec![])
    );
    assert_eq!(pair.passive.cm.drops().get(DropReason::Duplicate), 1);
}

#[test]
fn an_mra_extends_each_wait_once_and_is_repeated_for_a_duplicate() {
    let service = CmTimeout::new(24).unwrap();
    let wait = service.duration() + TIMEWAIT;
    for asked in [REQ, REP] {
        let mut pair = Pair::new();
        pair.lose = vec![MRA];
        let (id, node) = match asked {
            REQ => (pair.requested().1, &mut pair.passive),
            _ => (pair.replied().0, &mut pair.active),
        };
        node.cm.delay(&mut node.stack, id, service).unwrap();
        assert_eq!(pair.run(TIMEOUT), [MRA, asked, MRA]);
        assert_eq!(pair.run(wait - MOMENT * 3), []);
        assert_eq!(pair.run(MOMENT * 4), [asked, MRA]);
        let asker = if asked == REQ {
            &pair.active
        } else {
            &pair.passive
        };
        assert_eq!(asker.cm.drops().get(DropReason::Duplicate), 1);
    }
}

#[test]
fn a_request_that_cannot_be_served_is_rejected_with_its_reason() {
    type Alter = fn(&mut [u8]);
    let cases: [(RejectReason, Alter); 6] = [
        (RejectReason::BAD_SERVICE_ID, |req| req[15] = 1),
        (RejectReason::BAD_TRANSPORT, |req| req[43] |= 2),
        (RejectReason::BAD_MTU, |req| req[50] = 0x60),
        (RejectReason::UNSUPPORTED, |req| req[34] = 1),
        (RejectReason::BAD_GID, |req| {
            req[56..72].fill(0);
            req[93] = 64;
        }),
        // The TCP port space, with no IP header.
        (RejectReason::CONSUMER, |req| {
            req[12..16].copy_from_slice(&[1, 6, 0, 80])
        }),
    ];
    for (reason, alter) in cases {
        let mut pair = Pair::new();
        pair.passive.cm.listen(ServiceId::tcp(80)).unwrap();
        pair.lose = vec![REQ];
        pair.connect(17);
        pair.run(MOMENT);
        assert_eq!(pair.replay(REQ, alter), [REJ]);
        assert_eq!(
            (pair.active.changes(), pair.passive.changes()),
            (rejected(reason).into(), vec![])
        );
    }
}

#[test]
fn a_service_that_stops_listening_rejects_new_requests_and_keeps_its_connections() {
    let mut pair = Pair::new();
    let (_, passive) = pair.requested();
    pair.passive.cm.stop_listening(SERVICE);
    pair.connect(19);
    pair.run(MOMENT);
    assert_eq!(
        pair.active.changes(),
        rejected(RejectReason::BAD_SERVICE_ID)
    );
    assert_eq!(pair.passive.cm.state(passive), Some(State::RequestReceived));
}

#[test]
fn a_full_table_rejects_and_refuses() {
    let mut pair = Pair::new();
    for qpn in 17..20 {
        pair.connect(qpn);
    }
    let connect = Connect::new(path(), offer(20), SERVICE);
    assert_eq!(
        pair.active.cm.connect(&mut pair.active.stack, &connect),
        Err(CmError::Full)
    );
    pair.run(MOMENT);
    assert_eq!(pair.active.changes(), rejected(RejectReason::NO_RESOURCES));
}

#[test]
fn either_side_can_give_up_before_the_connection_is_established() {
    let mut pair = Pair::new();
    let (active, _) = pair.requested();
    pair.active.reject(active, &[]);
    assert_eq!(
        (pair.run(TIMEOUT * 9), pair.active.changes()),
        (vec![REJ], vec![Closed])
    );
    assert_eq!(pair.passive.changes(), rejected(RejectReason::TIMEOUT));

    let (_, passive) = pair.requested();
    pair.passive.reject(passive, b"no");
    assert_eq!(
        (pair.run(TIMEOUT * 9), pair.passive.changes()),
        (vec![REJ], vec![Closed])
    );
    assert_eq!(pair.active.changes(), rejected(RejectReason::CONSUMER));
    assert!(pair.active.private_data.starts_with(b"no\0"));

    let (active, _) = pair.replied();
    pair.active.reject(active, &[]);
    assert_eq!(pair.run(TIMEOUT * 9), [REJ]);
    assert_eq!(pair.passive.changes(), rejected(RejectReason::CONSUMER));
}

#[test]
fn a_refused_call_changes_nothing() {
    let mut pair = Pair::new();
    let (_, id) = pair.requested();
    let Node { cm, stack, .. } = &mut pair.passive;
    let too_long = CmError::PrivateDataTooLong { max: 196 };
    assert_eq!(cm.accept(stack, id, offer(18), &[0; 197]), Err(too_long));
    assert_eq!(cm.accept(stack, id, offer(1), &[]), Err(CmError::BadQpn));
    assert_eq!(
        cm.disconnect(stack, id, &[]),
        Err(CmError::WrongState(State::RequestReceived))
    );
    assert_eq!(cm.listen(SERVICE), Err(CmError::AlreadyListening));

    let connect = Connect::tcp(path(), offer(19), 1, 2);
    let too_long = CmError::PrivateDataTooLong { max: 56 };
    assert_eq!(
        cm.connect(stack, &connect.private_data(&[0; 57])),
        Err(too_long)
    );
    let mixed = connect.addressing(IpAddressing {
        source: Ipv4Addr::LOCALHOST.into(),
        source_port: 1,
        destination: IpAddr::from([1; 16]),
    });
    assert_eq!(cm.connect(stack, &mixed), Err(CmError::MixedIpVersions));
    assert_eq!(
        Vec::from_iter(cm.connections()),
        [(id, State::RequestReceived)]
    );
    assert_eq!((cm.parameters(id), pair.run(MOMENT)), (None, vec![]));
}
