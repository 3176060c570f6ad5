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
