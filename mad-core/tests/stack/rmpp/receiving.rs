//! Putting a message together, and giving one up.

use mad_core::wire::{Address, Lid, Tid};
use mad_core::{DataError, DropReason, Failure, Outcome, Request, Retries};

use super::receiver::Receiving;
use super::*;

fn aborted(code: u8) -> Vec<Outcome> {
    vec![Outcome::Failed(Failure::Aborted(RmppStatus(code)))]
}

#[test]
fn segments_are_put_in_order_even_if_the_length_is_not_announced() {
    let mut receiving = Receiving::reply(plain_host(), |r| r);
    assert_eq!(receiving.middle(1), [ack(1, 65)]);
    assert_eq!(receiving.take(data(4, true, 5)), []);
    for segment in [66, 3, 3] {
        assert_eq!(receiving.middle(segment), []);
    }
    assert_eq!(receiving.middle(2), [ack(4, 65)]);
    let (message, bytes) = next_message(&mut receiving.host);
    assert_eq!(
        bytes[HEADERS..],
        [&[1; SEGMENT][..], &[2; SEGMENT], &[3; SEGMENT], &[4]].concat()
    );
    assert_eq!(message.mad.as_bytes()[..], bytes[..256]);
    assert_eq!(receiving.host.drops(), [(DropReason::RmppStray, 2)]);

    // The buffer goes back with the next call, and a later message cannot be mistaken for it.
    let mut next = Receiving::request(receiving.host);
    next.middle(1);
    next.take(data(2, true, 220));
    next_message(&mut next.host);
    assert_eq!(next.host.stack.bytes(&message), Err(DataError::Freed));
}

#[test]
fn with_fast_repair_each_gap_and_each_repeat_is_acknowledged() {
    let mut receiving = Receiving::request(repairing_host());
    receiving.middle(1);
    let acks = [2, 4, 5, 7, 5, 3, 6].map(|segment| receiving.middle(segment).pop());
    let (two, five) = (Some(ack(2, 65)), Some(ack(5, 65)));
    assert_eq!(acks, [None, two, None, None, two, five, None]);
}

#[test]
fn inconsistent_lengths_abort() {
    let first = data(1, false, 660);
    let unknown = data(1, false, 0);
    for segments in [
        &[data(1, true, 221)][..],
        &[data(1, true, 3)],
        &[data(1, false, 220)],
        &[first, data(3, true, 219)],
        &[first, data(2, true, 220)],
        &[first, data(3, false, 0)],
        &[unknown, data(3, true, 9), data(4, false, 0)],
        &[unknown, data(4, true, 9), data(3, true, 9)],
        &[unknown, data(3, true, 9), data(5, true, 9)],
        &[unknown, data(4, false, 0), data(3, true, 9)],
    ] {
        let mut receiving = Receiving::reply(plain_host(), |r| r);
        let answers: Vec<_> = segments
            .iter()
            .map(|&segment| receiving.take(segment))
            .collect();
        assert_eq!(answers.last().unwrap(), &[end(119)], "{segments:?}");
        assert_eq!(receiving.host.outcomes(), aborted(119));
        assert_eq!(receiving.host.drops(), [(DropReason::RmppInvalid, 1)]);
    }
}

#[test]
fn a_reply_with_a_broken_first_header_is_an_outcome() {
    let mut receiving = Receiving::reply(plain_host(), |r| r);
    let mut packet = with_header(receiving.packet.clone(), data(1, true, 4));
    packet.mad.as_bytes_mut()[24] = 0;
    receiving.host.arrive(packet);
    assert_eq!(receiving.host.outcomes(), aborted(125));
}

#[test]
fn a_message_too_large_for_the_buffers_is_stopped() {
    let mut receiving = Receiving::reply(rmpp_host(rmpp::Config::default(), 472), |r| r);
    receiving.middle(1);
    assert_eq!(receiving.middle(2), []);
    assert_eq!(receiving.take(data(3, true, 5)), [end(1)]);
    assert_eq!(receiving.host.outcomes(), aborted(1));
    assert_eq!(receiving.host.drops(), [(DropReason::RmppNoRoom, 1)]);
}

#[test]
fn a_reply_that_nobody_asked_for_takes_no_slot_or_buffer() {
    let mut receiving = Receiving::reply(plain_host(), |r| r);
    let tid = receiving.packet.mad.tid();
    for other in 1..10 {
        receiving.packet.mad.set_tid(Tid(tid.0 + other));
        assert_eq!(receiving.middle(1), []);
    }
    receiving.packet.mad.set_tid(tid);
    assert_eq!(receiving.middle(1), [ack(1, 65)]);
    assert_eq!(receiving.host.drops(), [(DropReason::Unmatched, 9)]);
}

#[test]
fn progress_keeps_a_request_alive_up_to_the_overall_limit() {
    let mut receiving = Receiving::reply(plain_host(), |r| r.retries(Retries(0)));
    for segment in 1..=20 {
        assert_eq!(receiving.at(u64::from(segment - 1) * 2000), []);
        receiving.middle(segment);
    }
    assert_eq!(receiving.at(39_999), []);
    assert_eq!(receiving.at(40_000), [end(118)]);
    assert_eq!(receiving.host.outcomes(), aborted(118));
}

#[test]
fn a_stalled_reply_is_prodded_and_then_times_out() {
    let mut receiving = Receiving::reply(plain_host(), |r| r.retries(Retries(1)));
    receiving.middle(1);
    assert_eq!(receiving.at(2499), []);
    assert_eq!(receiving.at(2500), [ack(1, 65)]);
    receiving.middle(2);
    receiving.host.run_until(at(5000));
    assert_eq!(receiving.host.last_sent().mad.method(), Method::GET);
    assert_eq!(receiving.at(7500), [ack(2, 65), end(126)]);
    let ended = receiving.host.ended();
    assert_eq!(
        (ended.outcome, ended.message.mad.method()),
        (Outcome::TimedOut, Method::GET)
    );
    assert_eq!(receiving.host.stack.counters().retries, 2);
}

#[test]
fn the_senders_abort_ends_a_reply() {
    let mut receiving = Receiving::reply(plain_host(), |r| r);
    receiving.middle(1);
    assert_eq!(receiving.take(end(126)), []);
    let failure = Failure::PeerAborted(RmppStatus::TOO_MANY_RETRIES);
    assert_eq!(receiving.host.outcomes(), [Outcome::Failed(failure)]);
}

#[test]
fn an_abandoned_request_gives_its_slot_and_buffer_back() {
    let limited = rmpp::Config::default().transfer_limit(ms(100));
    let mut receiving = Receiving::request(rmpp_host(limited, 1000));
    for round in 1..=3 {
        assert_eq!(receiving.middle(1), [ack(1, 65)]);
        assert_eq!(receiving.take(end(127)), []);
        assert_eq!(receiving.middle(1), [ack(1, 65)]);
        assert_eq!(receiving.at(round * 100 - 1), []);
        assert_eq!(receiving.at(round * 100), [end(118)]);
    }
    receiving.middle(1);
    receiving
        .host
        .stack
        .unregister(receiving.host.agent)
        .unwrap();
    let drops = [(DropReason::NoAgent, 1), (DropReason::RmppAbandoned, 6)];
    assert_eq!(
        (receiving.host.drops(), receiving.host.stack.deadline()),
        (drops.to_vec(), None)
    );
}

#[test]
fn requests_with_one_tid_are_told_apart_by_their_source_and_method() {
    let others: [fn(&mut Packet); 3] = [
        |packet| packet.peer = Address::general_services(Lid(3)),
        |packet| packet.peer.qpn.0 += 1,
        |packet| packet.mad.set_method(Method::SEND),
    ];
    for make_other in others {
        let mut receiving = Receiving::request(plain_host());
        receiving.middle(1);
        make_other(&mut receiving.packet);
        assert_eq!(receiving.take(data(2, true, 9)), []);
    }
}

#[test]
fn an_agent_without_rmpp_sees_every_packet_and_may_repeat_a_tid() {
    let mut receiving = Receiving::reply(Host::new(), |r| r);
    assert_eq!([receiving.middle(1), receiving.middle(2)], [[], []]);
    let events = receiving.host.events();
    assert!(matches!(events[..], [Event::Ended(_), Event::Received(_)]));

    let segment = with_header(Receiving::request(Host::new()).packet, data(1, false, 0));
    for _ in 0..2 {
        receiving
            .host
            .send(Request::new(PEER, &segment.mad).keep_low_tid());
    }
    assert_eq!(take_headers(&mut receiving.host), [data(1, false, 0); 2]);
}

#[test]
fn a_reply_is_reassembled_even_if_its_tid_names_no_agent() {
    let mut receiving = Receiving::reply(plain_host(), |r| r.keep_tid());
    receiving.middle(1);
    receiving.take(data(2, true, 9));
    assert_eq!(next_message(&mut receiving.host).1.len(), 261);
    assert_eq!(receiving.take(data(2, true, 9)), [ack(2, 65)]);
}

#[test]
fn a_segment_does_not_pass_for_the_whole_reply() {
    let mut receiving = Receiving::reply(Host::new(), |r| r);
    receiving.middle(1);
    let (message, bytes) = next_message(&mut receiving.host);
    assert_eq!(bytes, message.mad.as_bytes());
    let data = receiving.host.stack.data(&message);
    assert_eq!(data, Err(DataError::NotReassembled));
}

#[test]
fn a_message_that_just_fills_one_segment_is_whole() {
    let mut receiving = Receiving::reply(plain_host(), |r| r);
    receiving.take(data(1, true, 220));
    let (message, _) = next_message(&mut receiving.host);
    assert_eq!(receiving.host.stack.data(&message), Ok(&[1; SEGMENT][..]));
}

#[test]
fn drops_are_printed_by_name() {
    let mut receiving = Receiving::request(Host::new());
    receiving.take(ack(1, 65));
    let drops = &receiving.host.stack.counters().drops;
    assert_eq!(format!("{drops:?}"), "{RmppStray: 1}");
}

#[test]
fn a_stray_ack_is_not_answered_as_a_get() {
    let mut receiving = Receiving::request(Host::new());
    receiving.packet.mad.set_method(Method::GET);
    assert_eq!(receiving.take(ack(1, 65)), []);
    assert_eq!(receiving.host.drops(), [(DropReason::RmppStray, 1)]);
    let segment = with_header(receiving.packet, data(1, false, 0));
    receiving.host.arrive(segment);
    assert_eq!(receiving.host.stack.counters().unsupported, 1);
}

#[test]
fn a_segment_for_an_unknown_agent_is_unmatched() {
    let mut receiving = Receiving::reply(Host::new(), |r| r);
    receiving.packet.mad.set_tid(Tid(0));
    assert_eq!(receiving.middle(1), []);
    assert_eq!(receiving.host.drops(), [(DropReason::Unmatched, 1)]);
}

#[test]
fn messages_that_arrive_together_get_a_buffer_each() {
    let mut receiving = Receiving::request(plain_host());
    for tid in 1..=2 {
        receiving.packet.mad.set_tid(Tid(tid));
        receiving.middle(1);
        receiving.take(data(2, true, 9));
    }
    for tid in 1..=2 {
        let (_, bytes) = next_message(&mut receiving.host);
        assert_eq!(bytes[15], tid);
    }
}
