//! A finished request is remembered, to acknowledge its repeats and give its response a window.

use mad_core::wire::{Address, Lid, Status, Tid};
use mad_core::{Outcome, Request};

use super::receiver::Receiving;
use super::*;

#[test]
fn a_finished_request_is_remembered_for_ten_seconds_taken_or_not() {
    for taken in [true, false] {
        let mut receiving = Receiving::request(plain_host());
        let mut delivered = 0;
        for millis in [0, 9999, 10_000] {
            receiving.at(millis);
            assert_eq!(receiving.take(data(1, true, 9)), [ack(1, 1)]);
            delivered += if taken {
                receiving.host.events().len()
            } else {
                0
            };
        }
        assert_eq!(delivered + receiving.host.events().len(), 2);
        receiving.at(20_000);
        assert_eq!(receiving.host.stack.deadline(), None);
    }
}

#[test]
fn a_tid_can_be_used_again_at_once() {
    for taken in [true, false] {
        let mut receiving = Receiving::request(plain_host());
        receiving.take(data(1, true, 9));
        let first = if taken {
            receiving.host.events().len()
        } else {
            0
        };
        receiving.take(data(1, true, 10));
        assert_eq!(first + receiving.host.events().len(), 2);
    }
    let mut host = plain_host();
    for _ in 0..2 {
        let mut receiving = Receiving::reply(host, |r| r.keep_low_tid());
        receiving.take(data(1, true, 9));
        assert_eq!(receiving.host.outcomes(), [Outcome::Answered]);
        host = receiving.host;
    }
}

#[test]
fn remembered_transfers_give_way_to_new_ones() {
    let mut receiving = Receiving::request(plain_host());
    for tid in 0..20 {
        receiving.packet.mad.set_tid(Tid(tid));
        receiving.middle(1);
        receiving.take(data(2, true, 9));
        assert_eq!(next_message(&mut receiving.host).1.len(), 261);
    }
    assert_eq!(receiving.host.stack.send_capacity(), 2);
}

#[test]
fn a_response_starts_with_the_window_of_the_turnaround() {
    let mut receiving = Receiving::request(plain_host());
    receiving.take(data(1, true, 9));
    receiving.take(ack(0, 3));
    assert_eq!(receiving.host.drops(), []);
    receiving.take(ack(1, 9));
    let (mut request, _) = next_message(&mut receiving.host);
    request.mad.make_response(Status::OK);
    receiving
        .host
        .send(Request::new(PEER, &request.mad).data(&pattern(5 * SEGMENT)));
    assert_eq!(take_headers(&mut receiving.host).len(), 3);

    // A plain response made from the same MAD does not pass for a segment.
    receiving.host.send(Request::new(
        Address::general_services(Lid(3)),
        &request.mad,
    ));
    assert!(
        !Rmpp::new(&receiving.host.last_sent().mad)
            .unwrap()
            .is_active()
    );
}

#[test]
fn a_finished_request_does_not_speak_for_another_source() {
    let mut receiving = Receiving::request(plain_host());
    receiving.middle(1);
    receiving.take(data(2, true, 9));
    receiving.take(ack(0, 3));
    let (mut request, _) = next_message(&mut receiving.host);
    let other = Address::general_services(Lid(3));
    receiving.packet.peer = other;
    assert_eq!(receiving.take(data(2, true, 9)), []);

    // Its window is not given to another peer's response, or to another method's.
    request.mad.make_response(Status::OK);
    let mut table = request.mad.clone();
    table.set_method(Method::GET_TABLE_RESPONSE);
    receiving.host.events();
    for (peer, mad) in [(other, &request.mad), (PEER, &table)] {
        receiving
            .host
            .send(Request::new(peer, mad).data(&pattern(5 * SEGMENT)));
        assert_eq!(take_headers(&mut receiving.host).len(), 1);
    }
}
