use std::collections::HashSet;
use std::time::Duration;

use mad_core::wire::{Address, Class, Gid, Lid, Method, Status, Tid};
use mad_core::{
    AgentConfig, Config, DropReason, Outcome, Phase, Request, RequestId, Responder, Retries,
    SendError, UnknownRequest,
};
use mad_osal::{Instant, Now};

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
    assert_eq!(host.stack.counters().dropped(DropReason::Unmatched), 1);
    assert_eq!(host.stack.deadline(), None);
    assert!(host.stack.is_idle());
}

#[test]
fn an_unanswered_request_is_repeated_unchanged_and_then_times_out() {
    let mut host = Host::new();
    host.get(|r| r);
    assert!(!host.stack.is_idle());
    let ended = host.run_to_end();

    assert_eq!(ended.reply().unwrap_err(), Outcome::TimedOut);
    assert_eq!((host.time, ended.attempts), (at(800), 4));
    assert_eq!(host.send_times(), [0, 200, 400, 600].map(at));
    assert!((host.link.sent.iter()).all(|sent| sent.packet.mad == ended.message.mad));
    host.answer(0);
    assert!(host.events().is_empty());
}

#[test]
fn a_timeout_does_not_fire_a_nanosecond_early() {
    let mut host = Host::new();
    host.get(|r| r.retries(Retries(0)));
    host.run_until(Instant::from_nanos(199_999_999));
    assert_eq!(host.outcomes(), []);
    host.run_until(at(200));
    assert_eq!(host.outcomes(), [Outcome::TimedOut]);
}

#[test]
fn a_timer_starts_after_the_poll_that_transmitted() {
    let mut host = Host::new();
    let mad = vendor_mad(Method::GET);
    host.stack
        .send(host.agent, Request::new(PEER, &mad))
        .unwrap();
    assert_eq!(host.stack.deadline(), Some(Instant::ZERO));
    host.poll();
    // The link took 150 ms over it.
    host.time = at(150);
    host.settle();
    assert_eq!(host.stack.deadline(), Some(at(350)));
}

#[test]
fn a_reply_to_an_earlier_attempt_counts() {
    let mut host = Host::new();
    host.get(|r| r);
    host.run_until(at(450));
    host.answer(0);
    let ended = host.ended();
    assert_eq!((ended.outcome, ended.attempts), (Outcome::Answered, 3));
}

#[test]
fn a_reply_that_waits_on_the_link_beats_a_timeout_that_is_due() {
    let mut host = Host::new();
    host.get(|r| r.retries(Retries(0)));
    host.time = at(5000);
    host.answer(0);
    assert_eq!(host.outcomes(), [Outcome::Answered]);
}

#[test]
fn a_retry_serviced_late_counts_from_then() {
    let mut host = Host::new();
    host.get(|r| r);
    host.time = at(5000);
    host.run_to_end();
    assert_eq!(host.send_times(), [0, 5000, 5200, 5400].map(at));
    assert_eq!(host.time, at(5600));
}

#[test]
fn backoff_doubles_the_wait_as_often_as_asked() {
    let mut host = Host::new();
    host.get(|r| r.timeout(ms(10)).retries(Retries(4)).backoff(2));
    host.run_to_end();
    assert_eq!(host.send_times(), [0, 10, 30, 70, 110].map(at));
    assert_eq!(host.time, at(150));
}

#[test]
fn an_overall_deadline_cuts_retries_short() {
    let mut host = Host::new();
    host.get(|r| r.retries(Retries(100)).backoff(9).deadline(at(1000)));
    assert_eq!(host.run_to_end().outcome, Outcome::TimedOut);
    assert_eq!(host.send_times(), [0, 200, 600].map(at));
    assert_eq!(host.time, at(1000));
}

#[test]
fn an_endless_timeout_never_fires() {
    let mut host = Host::new();
    host.get(|r| r.timeout(Duration::MAX));
    host.stack.poll(Now::exact(Instant::NEVER), &mut host.link);
    assert_eq!((host.stack.deadline(), host.outcomes()), (None, vec![]));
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
fn a_response_with_a_timeout_is_repeated_and_cannot_be_answered() {
    let mut host = Host::new();
    host.send(Request::new(PEER, &vendor_mad(Method::GET_RESPONSE)).timeout(ms(1)));
    host.arrive(host.last_sent().clone());
    let ended = host.run_to_end();
    assert_eq!((ended.outcome, ended.attempts), (Outcome::TimedOut, 4));
}

#[test]
fn a_repress_answers_a_trap() {
    let mut host = Host::new();
    host.send(Request::new(PEER, &vendor_mad(Method::TRAP)));
    host.answer(0);
    assert_eq!(host.ended().message.mad.method(), Method::TRAP_REPRESS);
}

#[test]
fn a_reply_needs_the_whole_tid_and_the_class() {
    let mut host = Host::with(Config::default(), 1);
    host.get(|r| r);
    let reply = reply_to(host.last_sent());
    for bit in [0, 31, 32, 63] {
        let mut wrong = reply.clone();
        wrong.mad.set_tid(Tid(reply.mad.tid().0 ^ 1 << bit));
        host.arrive(wrong);
    }
    let mut wrong = reply.clone();
    wrong.mad.set_class(Class::PERFORMANCE);
    host.arrive(wrong);
    assert_eq!(host.outcomes(), []);
    assert_eq!(host.drops(), [(DropReason::Unmatched, 5)]);
}

#[test]
fn the_responder_is_checked_only_on_request() {
    let global = |byte| Address::global(Gid([byte; 16]));
    let stranger = Address::general_services(Lid(3));
    for (asked, other) in [(PEER, stranger), (global(1), global(2))] {
        for (policy, taken) in [(Responder::Any, 1), (Responder::Addressed, 0)] {
            let mut host = Host::new();
            host.agent = (host.stack.register(AgentConfig::client().responder(policy))).unwrap();
            host.send(Request::new(asked, &vendor_mad(Method::GET)));
            let mut reply = reply_to(host.last_sent());
            reply.peer = other;
            host.arrive(reply);
            assert_eq!(host.outcomes().len(), taken);
            let refused = host.stack.counters().dropped(DropReason::WrongResponder);
            assert_eq!(refused as usize, 1 - taken);
            host.answer(0);
            assert_eq!(host.outcomes().len(), 1 - taken);
        }
    }
}

#[test]
fn a_callers_tid_keeps_its_low_half_and_may_not_be_in_use() {
    let mut host = Host::new();
    let mut mad = vendor_mad(Method::GET);
    mad.set_tid(Tid::from_halves(0xffff, 1));
    let request = Request::new(PEER, &mad).keep_low_tid();
    host.send(request);
    let tid = Tid::from_halves(host.agent.number(), 1);
    assert_eq!(host.last_sent().mad.tid(), tid);

    let room = host.stack.send_capacity();
    let elsewhere = Request::new(Address::general_services(Lid(9)), &mad).keep_low_tid();
    assert_eq!(
        host.stack.send(host.agent, elsewhere),
        Err(SendError::DuplicateTid)
    );
    assert_eq!(host.stack.send_capacity(), room);
    // The stack's own count would have reached the same TID.
    host.get(|r| r);
    assert_eq!(host.last_sent().mad.tid().low(), 2);
    // It is free as soon as its request ends, even before the outcome is taken.
    host.answer(0);
    host.send(request);
    host.send(request.keep_tid());
    assert_eq!(host.last_sent().mad.tid(), mad.tid());
}

#[test]
fn a_reply_cannot_end_a_request_that_has_not_been_sent() {
    let mut host = Host::with(Config::default().window(1), 8);
    host.get(|r| r);
    host.get(|r| r);
    let mut early = reply_to(host.last_sent());
    early.mad.set_tid(Tid(early.mad.tid().0 + 1));
    host.arrive(early);
    assert_eq!(host.outcomes(), []);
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
        successor.to_bits() | 1 << 48,
    ] {
        let stale = RequestId::from_bits(bits);
        assert_eq!(host.stack.cancel(stale), Err(UnknownRequest));
        assert_eq!(host.stack.modify(stale, ms(1)), Err(UnknownRequest));
    }
}

#[test]
fn modify_restarts_the_wait_and_keeps_the_retries() {
    let mut host = Host::new();
    let id = host.get(|r| r.retries(Retries(1)));
    host.run_until(at(150));
    host.stack.modify(id, ms(1000)).unwrap();
    host.run_to_end();
    assert_eq!(
        (host.send_times(), host.time),
        (vec![at(0), at(1150)], at(2150))
    );
}

#[test]
fn modify_before_transmission_does_not_skip_it() {
    let mut host = Host::new();
    let mad = vendor_mad(Method::GET);
    let id = host
        .stack
        .send(host.agent, Request::new(PEER, &mad))
        .unwrap();
    host.stack.modify(id, ms(10)).unwrap();
    host.run_to_end();
    assert_eq!(host.send_times(), [0, 10, 20, 30].map(at));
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
fn many_outstanding_requests_are_matched_in_any_order() {
    let mut host = Host::with(Config::default().receive_queue(0), 500);
    for context in 0..500u32 {
        let mut mad = vendor_mad(Method::GET);
        // Scattered TIDs make the index collide.
        mad.set_tid(Tid(context.pow(3).into()));
        host.send(
            Request::new(PEER, &mad)
                .keep_low_tid()
                .context(context.into()),
        );
    }
    for nth in (0..500).map(|n| n * 137 % 500) {
        host.answer(nth);
        assert_eq!(host.ended().context, nth as u64);
    }
}

#[test]
fn outstanding_requests_are_listed_with_their_age_and_attempts() {
    let mut host = Host::with(Config::default().window(1), 8);
    host.run_until(at(50));
    let first = host.get(|r| r);
    host.run_until(at(300));
    let second = host.get(|r| r);
    host.run_until(at(310));
    let mad = vendor_mad(Method::GET);
    let third = host
        .stack
        .send(host.agent, Request::new(PEER, &mad))
        .unwrap();

    let listed: Vec<_> = (host.stack.outstanding(host.now()))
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
    let dropped = mad_core::Failure::Undelivered(DropReason::ReceiveQueueFull);
    assert_eq!(Outcome::TimedOut.to_string(), "timed out");
    let text = "failed: the local port dropped it (receive_queue_full)";
    assert_eq!(Outcome::Failed(dropped).to_string(), text);
    let names = [Phase::Queued, Phase::Sending, Phase::Waiting].map(Phase::name);
    assert_eq!(names, ["queued", "sending", "waiting"]);
}
