//! Which reply ends which request.

use mad_core::wire::{Address, Class, Gid, Lid, Method, Tid};
use mad_core::{AgentConfig, Config, DropReason, Outcome, Request, Responder, SendError};

use crate::fixture::*;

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
fn the_responder_is_checked_unless_the_agent_takes_any() {
    let global = |byte| Address::global(Gid([byte; 16]));
    let stranger = Address::general_services(Lid(3));
    for (asked, other) in [(PEER, stranger), (global(1), global(2))] {
        for (policy, taken) in [
            (Responder::Any, 1),
            (Responder::Addressed, 0),
            (Responder::default(), 0),
        ] {
            let mut host = Host::new();
            host.agent = host
                .stack
                .register(AgentConfig::client().responder(policy))
                .unwrap();
            host.send(Request::new(asked, &vendor_mad(Method::GET)));
            let mut reply = reply_to(host.last_sent());
            reply.peer = other;
            host.arrive(reply);
            assert_eq!(host.outcomes().len(), taken);
            let refused = host.stack.counters().drops.get(DropReason::WrongResponder);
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
    host.smp(|r| r);
    host.smp(|r| r);
    let mut early = reply_to(host.last_sent());
    early.mad.set_tid(Tid(early.mad.tid().0 + 1));
    host.arrive(early);
    assert_eq!(host.outcomes(), []);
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
