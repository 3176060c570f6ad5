//! What a poll does when it comes after the timers that it finds.

use mad_core::link::{Received, TransmitError};
use mad_core::wire::{Method, Packet};
use mad_core::{Config, DropReason, Outcome, Request, Retries};

use crate::fixture::*;

fn noise(count: usize) -> Vec<(Received, Packet)> {
    vec![(Received::Damaged, Packet::EMPTY); count]
}

#[test]
fn every_reply_that_has_arrived_beats_its_timeout_and_its_deadline() {
    for noise_ahead in [0, 1000] {
        let mut host = Host::with(Config::default(), 400);
        for n in 0..300 {
            let deadline = at(100 + n % 2 * 1000);
            host.get(|r| r.retries(Retries(0)).deadline(deadline));
        }
        host.link.arriving.extend(noise(noise_ahead));
        let replies = host
            .link
            .sent
            .iter()
            .rev()
            .map(|sent| reply_to(&sent.packet));
        host.link
            .arriving
            .extend(replies.map(|reply| (Received::Packet, reply)));
        host.time = at(500);
        host.settle();
        assert_eq!(host.outcomes(), [Outcome::Answered; 300]);
    }
}

#[test]
fn a_flood_holds_a_timeout_off_only_until_the_links_backlog_has_been_read() {
    for (config, backlog) in [
        (Config::default(), 1024),
        (Config::default().link_backlog(64), 64),
    ] {
        let mut host = Host::with(config, 4);
        host.get(|r| r.retries(Retries(0)));
        host.link.arriving.extend(noise(10_000));
        host.time = at(200);
        while !host.stack.has_events() {
            assert_eq!(
                host.stack.deadline().map(|next| next <= host.time),
                Some(true)
            );
            host.poll();
        }
        let read = host.stack.counters().drops.get(DropReason::Damaged);
        assert!((backlog..=backlog + 128).contains(&read), "{read}");
        assert_eq!(host.outcomes(), [Outcome::TimedOut]);
    }
}

#[test]
fn a_request_is_not_transmitted_after_its_deadline() {
    let set = vendor_mad(Method::SET);
    let request = Request::new(PEER, &set).deadline(at(10));

    let mut unseen = Host::new();
    unseen.stack.send(unseen.agent, request).unwrap();
    let mut refused = Host::whose_link(Err(TransmitError::Busy));
    refused.send(request);
    refused.link = TestLink::default();
    let mut queued = Host::with(Config::default().window(1), 4);
    let ahead = queued.smp(|r| r);
    queued.smp(|r| r.deadline(at(10)));
    queued.stack.cancel(ahead).unwrap();
    queued.events();
    queued.link.sent.clear();

    for mut host in [unseen, refused, queued] {
        host.time = at(10);
        host.settle();
        let ended = host.ended();
        assert_eq!((ended.outcome, ended.attempts), (Outcome::TimedOut, 0));
        assert_eq!(host.link.sent.len(), 0);
    }
}

#[test]
fn a_retry_is_not_transmitted_after_the_deadline_and_a_waiting_reply_still_counts() {
    let mut host = Host::new();
    host.get(|r| r.deadline(at(250)));
    host.time = at(200);
    host.poll();
    host.time = at(300);
    host.answer(0);
    assert_eq!(
        (host.outcomes(), host.link.sent.len()),
        (vec![Outcome::Answered], 1)
    );
}
