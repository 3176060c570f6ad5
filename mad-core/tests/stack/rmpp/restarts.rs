//! A client that restarts, and sends a long message with the TID of its last one.

use mad_core::{DropReason, Outcome, Request};

use super::*;

fn carry(from: &mut Host, to: &mut Host) {
    for sent in from.link.sent.drain(..) {
        to.arrive(sent.packet);
    }
}

fn exchange(client: &mut Host, server: &mut Host) {
    while !client.link.sent.is_empty() {
        carry(client, server);
        carry(server, client);
    }
}

/// A client with nothing to seed its TIDs from, which has begun to send `data`.
fn client_sending(data: &[u8]) -> Host {
    let mut client = plain_host();
    client.send(Request::new(PEER, &vendor_mad(Method::SEND)).data(data));
    client
}

#[test]
fn a_message_that_starts_like_the_last_one_is_delivered_too() {
    let mut server = plain_host();
    for run in 0..2 {
        let mut data = pattern(3 * SEGMENT);
        data[2 * SEGMENT] = run;
        let mut client = client_sending(&data);
        exchange(&mut client, &mut server);
        assert_eq!(client.outcomes(), [Outcome::Sent]);
        assert_eq!(next_message(&mut server).1[HEADERS..], data);
    }
}

#[test]
fn a_message_is_not_joined_to_the_start_of_one_that_was_abandoned() {
    let mut server = plain_host();
    server.arrive(client_sending(&[1; 3 * SEGMENT]).last_sent().clone());
    server.link.sent.clear();

    exchange(&mut client_sending(&[2; 3 * SEGMENT]), &mut server);
    assert_eq!(next_message(&mut server).1[HEADERS..], [2; 3 * SEGMENT]);
    assert_eq!(server.drops(), [(DropReason::RmppAbandoned, 1)]);
}

#[test]
fn a_peer_that_claims_to_know_every_tid_gets_an_abort() {
    let mut client = client_sending(&pattern(3 * SEGMENT));
    for _ in 0..5 {
        assert_eq!(client.outcomes(), []);
        client.arrive(with_header(reply_to(client.last_sent()), ack(3, 3)));
    }
    assert_eq!(header(client.last_sent()), end(123));
    assert_eq!(client.outcomes().len(), 1);
}

fn about_another_question(mut packet: Packet) -> Packet {
    packet.mad.set_attribute_modifier(0xbad);
    packet
}

#[test]
fn a_late_ack_or_abort_of_the_last_message_does_not_end_this_one() {
    for late in [ack(1, 1), end(127)] {
        let mut client = client_sending(&pattern(SEGMENT));
        let reply = with_header(reply_to(client.last_sent()), late);
        client.arrive(about_another_question(reply.clone()));
        assert_eq!(client.outcomes(), []);
        client.arrive(reply);
        assert_eq!(client.outcomes().len(), 1);
    }
}

#[test]
fn a_late_segment_of_the_last_message_does_not_become_part_of_this_one() {
    let (mut server, mut client) = (plain_host(), client_sending(&[1; 2 * SEGMENT]));
    carry(&mut client, &mut server);
    carry(&mut server, &mut client);
    let mut late = about_another_question(client.last_sent().clone());
    late.mad.data_mut().fill(2);
    server.arrive(late);
    exchange(&mut client, &mut server);
    assert_eq!(next_message(&mut server).1[HEADERS..], [1; 2 * SEGMENT]);
}
