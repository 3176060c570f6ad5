//! Each send ends once, and holds its slot until its outcome is taken.

use std::collections::HashSet;

use mad_core::wire::{Method, Status, Tid};
use mad_core::{
    Config, DropReason, Failure, Outcome, Phase, Request, RequestId, Retries, SendError,
    UnknownRequest,
};

use crate::fixture::*;

#[test]
fn a_reply_ends_its_request_once() {
    let mut host = Host::new();
    let id = host.get(|r| r.context(7));
    let mut reply = reply_to(host.last_sent());
    reply.mad.set_status(Status::BUSY);
    reply.mad.data_mut().fill(9);
    host.arrive(reply.clone());
    host.arrive(reply.clone());
    assert!(!host.stack.is_idle());

    let ended = host.ended();
    assert_eq!((ended.id, ended.agent), (id, host.agent));
    assert_eq!((ended.context, ended.attempts), (7, 1));
    assert_eq!(ended.reply().unwrap().mad, reply.mad);
    assert_eq!(
        host.stack.bytes(&ended.message).unwrap(),
        reply.mad.as_bytes()
    );
    assert_eq!(host.drops(), [(DropReason::Unmatched, 1)]);
    assert_eq!(host.stack.counters().drops.get(DropReason::Unmatched), 1);
    assert_eq!(host.stack.deadline(), None);
    assert!(host.stack.is_idle());
}

#[test]
fn responses_and_sends_end_when_they_leave() {
    let mut host = Host::new();
    let mut response = vendor_mad(Method::GET_RESPONSE);
    response.set_tid(Tid(0xdead_beef_0000_0001));
    host.send(Request::new(PEER, &response));
    host.send(Request::new(PEER, &vendor_mad(Method::SEND)));
    host.get(|r| r.no_reply());
    host.answer(2);

    assert_eq!(host.outcomes(), [Outcome::Sent; 3]);
    assert_eq!(host.link.sent[0].packet.mad.tid(), response.tid());
    assert_eq!(host.drops(), [(DropReason::Unmatched, 1)]);
}

#[test]
fn cancel_ends_a_request_once_and_its_id_goes_stale() {
    let mut host = Host::with(Config::default(), 1);
    let id = host.get(|r| r);
    assert_eq!(
        host.stack.cancel(RequestId::from_bits(id.to_bits())),
        Ok(())
    );
    assert_eq!(host.stack.cancel(id), Err(UnknownRequest));
    host.answer(0);
    host.run_until(at(1000));
    assert_eq!(
        (host.outcomes(), host.link.sent.len()),
        (vec![Outcome::Cancelled], 1)
    );

    let successor = host.get(|r| r);
    for bits in [
        id.to_bits(),
        0,
        u64::MAX,
        successor.to_bits() + 1,
        successor.to_bits() ^ 1 << 48,
    ] {
        let stale = RequestId::from_bits(bits);
        assert_eq!(host.stack.cancel(stale), Err(UnknownRequest));
        assert_eq!(host.stack.modify(stale, ms(1)), Err(UnknownRequest));
    }
}

#[test]
fn room_for_an_outcome_is_held_until_it_is_taken() {
    let mut host = Host::with(Config::default().receive_queue(1), 3);
    host.get(|r| r.no_reply());
    host.get(|r| r);
    let mad = vendor_mad(Method::GET);
    assert_eq!(
        host.stack.send(host.agent, Request::new(PEER, &mad)),
        Err(SendError::Full)
    );
    host.ended();
    assert_eq!(host.stack.send_capacity(), 1);
}

#[test]
fn ten_thousand_requests_due_on_one_tick_each_end_once_over_bounded_polls() {
    let mut host = Host::with(Config::default().receive_queue(0).poll_budget(100), 10_000);
    let mut waiting: HashSet<_> = (0..10_000)
        .map(|_| host.get(|r| r.retries(Retries(0))))
        .collect();
    host.time = at(200);
    while let Some(deadline) = host.stack.deadline() {
        assert!(deadline <= host.time);
        let before = waiting.len();
        host.poll();
        while host.stack.has_events() {
            let ended = host.ended();
            assert!(ended.outcome == Outcome::TimedOut && waiting.remove(&ended.id));
        }
        assert!(before - waiting.len() <= 100);
    }
    assert!(waiting.is_empty());
}

#[test]
fn outstanding_requests_are_listed_with_their_age_and_attempts() {
    let mut host = Host::with(Config::default().window(1), 8);
    host.run_until(at(50));
    let first = host.smp(|r| r);
    host.run_until(at(300));
    let second = host.smp(|r| r);
    host.run_until(at(310));
    let third = host.queue_get();

    let listed: Vec<_> = host
        .stack
        .outstanding(host.now())
        .map(|o| (o.id, o.phase, o.age, o.attempts, o.retries_left.0))
        .collect();
    let expected = [
        (first, Phase::Waiting, ms(260), 2, 2),
        (second, Phase::Queued, ms(10), 0, 3),
        (third, Phase::Queued, ms(0), 0, 3),
    ];
    assert_eq!(listed, expected);
}

#[test]
fn outcomes_and_phases_read_as_text() {
    let dropped = Failure::Undelivered(DropReason::ReceiveQueueFull);
    assert_eq!(Outcome::TimedOut.to_string(), "timed out");
    let text = "failed: the local port dropped it (receive_queue_full)";
    assert_eq!(Outcome::Failed(dropped).to_string(), text);
    let names = [Phase::Queued, Phase::Sending, Phase::Waiting].map(Phase::name);
    assert_eq!(names, ["queued", "sending", "waiting"]);
}
