//! One stack, and one run of a program, is not taken for another.

use mad_core::link::{Received, Sent};
use mad_core::wire::{Method, Tid};
use mad_core::{AgentConfig, AgentId, Config, Driver, Outcome, Request, RequestId, SendError};
use mad_os_virtual::VirtualOs;
use mad_osal::{ClockSpec, Stamp};

use crate::fixture::*;

/// The first TID of a program that starts when its counter reads `counter`.
fn first_tid(config: Config, counter: u64) -> Tid {
    let mut stack = new_stack(config, 2);
    let agent = stack.register(AgentConfig::client()).unwrap();
    let mad = vendor_mad(Method::GET);
    stack.send(agent, Request::new(PEER, &mad)).unwrap();
    let os = VirtualOs::new(ClockSpec::NANOSECONDS, Stamp(counter));
    let mut driver = Driver::new(os, TestLink::default());
    driver.poll(&mut stack);
    driver.link().sent[0].packet.mad.tid()
}

fn are_far_apart(a: u32, b: u32) -> bool {
    a.abs_diff(b) > 100_000
}

#[test]
fn tids_start_from_the_counter_and_repeat_when_it_does() {
    let [first, again, later] = [7, 7, 8].map(|counter| first_tid(Config::default(), counter));
    assert_eq!(first, again);
    assert!(are_far_apart(first.low(), later.low()));
}

#[test]
fn a_seed_moves_both_halves_and_leaves_the_top_two_bytes_clear() {
    let tids = [1, 2, 3, 4].map(|seed| first_tid(Config::default().seed(seed), 0));
    let [a, b, ..] = tids;
    assert!(are_far_apart(a.low(), b.low()) && a.high().abs_diff(b.high()) > 1000);
    assert_eq!(tids.map(|tid| tid.high() >> 16), [0; 4]);
}

#[test]
fn a_stack_refuses_anothers_ids() {
    let (mut ours, mut theirs) = (Host::new(), Host::new());
    let (own, foreign) = (ours.get(|r| r), theirs.get(|r| r));
    for id in [foreign, RequestId::from_bits(foreign.to_bits())] {
        assert!(ours.stack.cancel(id).is_err() && ours.stack.modify(id, ms(1)).is_err());
    }
    for agent in [theirs.agent, AgentId::from_bits(theirs.agent.to_bits())] {
        assert!(ours.stack.unregister(agent).is_err());
        let mad = vendor_mad(Method::GET);
        let refusal = ours.stack.send(agent, Request::new(PEER, &mad));
        assert_eq!(refusal, Err(SendError::UnknownAgent));
    }
    assert_eq!(ours.outcomes(), []);
    ours.stack
        .cancel(RequestId::from_bits(own.to_bits()))
        .unwrap();
    assert_eq!(ours.outcomes(), [Outcome::Cancelled]);
}

#[test]
fn a_stack_ignores_the_completions_of_the_one_before_it() {
    let [mut old, mut new] = [(); 2].map(|()| Host::whose_link(Ok(Sent::Pending)));
    old.get(|r| r.no_reply());
    new.get(|r| r.no_reply());
    new.report(Received::Completion(old.link.sent[0].token, Ok(())));
    assert_eq!(new.outcomes(), []);
}
