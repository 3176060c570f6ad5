//! Whole exchanges between two stacks, over a wire that loses and repeats.

use std::time::Duration;

use mad_core::wire::Status;
use mad_core::{Outcome, Request};
use mad_osal::earliest;

use super::*;

/// What became of one request.
struct Exchange {
    packets: usize,
    took: Duration,
}

/// Runs a request and its reply to the end, and checks that each is delivered whole and once.
/// `copies` says how often the nth packet arrives.
fn exchange(
    mut hosts: [Host; 2],
    (request, reply): (Option<&[u8]>, &[u8]),
    copies: impl Fn(usize) -> usize,
) -> Exchange {
    let mad = vendor_mad(Method::GET);
    let get = Request::new(PEER, &mad).timeout(ms(5000));
    hosts[0].send(request.map_or(get, |data| get.data(data)));
    let (mut packets, mut asked, mut took) = (0, 0, Vec::new());
    loop {
        let [client, server] = &mut hosts;
        while let Some(event) = server.stack.next_event() {
            match event {
                Event::Received(mut incoming) => {
                    let bytes = server.stack.bytes(&incoming.message).unwrap();
                    assert!(request.is_none_or(|data| bytes[HEADERS..] == *data));
                    asked += 1;
                    incoming.message.mad.make_response(Status::OK);
                    let response = Request::new(PEER, &incoming.message.mad).data(reply);
                    // A plain request may come twice, and the second response is then refused.
                    let _ = server.stack.send(server.agent, response);
                    server.settle();
                }
                Event::Ended(ended) => assert_eq!(ended.outcome, Outcome::Sent),
            }
        }
        if client.stack.has_events() {
            assert!(next_message(client).1[HEADERS..] == *reply);
            took.push(client.time.saturating_since(at(0)));
        }
        let before = packets;
        for from in [0, 1] {
            for sent in std::mem::take(&mut hosts[from].link.sent) {
                (0..copies(packets)).for_each(|_| hosts[1 - from].arrive(sent.packet.clone()));
                packets += 1;
            }
        }
        if packets == before {
            let Some(next) = earliest(hosts[0].stack.deadline(), hosts[1].stack.deadline()) else {
                break;
            };
            hosts.iter_mut().for_each(|host| host.run_until(next));
        }
    }
    assert!(took.len() == 1 && (asked == 1 || request.is_none()));
    assert!(hosts.iter().all(|host| host.stack.is_idle()));
    let took = took[0];
    Exchange { packets, took }
}

#[test]
fn messages_of_awkward_lengths_arrive_exactly() {
    for len in [0, 1, 215, 216, 217, 432, 14_040, 14_041, 30_000] {
        let data = pattern(len);
        exchange([plain_host(), plain_host()], (Some(&data), &data), |_| 1);
        exchange(
            [repairing_host(), repairing_host()],
            (Some(&data), &data),
            |_| 2,
        );
    }
}

#[test]
fn a_long_reply_survives_the_loss_of_any_one_packet_and_is_delivered_once() {
    let reply = pattern(200 * SEGMENT);
    let clean = exchange([plain_host(), plain_host()], (None, &reply), |_| 1);
    // The request, 200 segments, and ACKs of 1, 65, 129, 193 and 200.
    assert_eq!((clean.packets, clean.took), (206, ms(0)));
    for lost in 0..clean.packets {
        let copies = |nth| usize::from(nth != lost);
        exchange([plain_host(), plain_host()], (None, &reply), copies);

        let repaired = exchange([repairing_host(), repairing_host()], (None, &reply), copies);
        assert!(
            repaired.packets <= clean.packets + 3,
            "{lost}: {}",
            repaired.packets
        );
        assert!(repaired.took <= ms(5) || lost == 0);
    }
}

#[test]
fn a_double_sided_transfer_survives_the_loss_of_any_one_packet() {
    let data = pattern(5 * SEGMENT);
    for ends in [[plain_host, repairing_host], [repairing_host, plain_host]] {
        let run = |lost| {
            let copies = |nth| usize::from(Some(nth) != lost);
            exchange(ends.map(|host| host()), (Some(&data), &data), copies)
        };
        for lost in 0..run(None).packets {
            run(Some(lost));
        }
    }
}

#[test]
fn by_default_a_large_table_crosses_a_lossy_link_in_round_trips_and_not_in_timeouts() {
    let host = || rmpp_host(rmpp::Config::default(), 300_000);
    let copies = |nth: usize| usize::from(nth == 0 || !is_lost(nth));
    let took = exchange([host(), host()], (None, &pattern(2500 * 112)), copies).took;
    assert!(took < ms(200), "{took:?}");
}

/// One packet in twenty.
fn is_lost(nth: usize) -> bool {
    (nth as u32).wrapping_mul(0x9e37_79b9) <= u32::MAX / 20
}

#[test]
#[cfg_attr(
    target_pointer_width = "32",
    ignore = "slow under emulation, and a job for hosts"
)]
fn a_reply_of_twenty_megabytes_arrives_through_loss() {
    let host = || rmpp_host(rmpp::Config::default().fast_repair(ms(1)), 20_000_040);
    let copies = |nth: usize| usize::from(!is_lost(nth));
    exchange([host(), host()], (None, &pattern(20_000_000)), copies);
}
