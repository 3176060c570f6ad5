//! Two queue pairs on a wire that loses, repeats and reorders, from seeds.

use std::collections::BTreeMap;
use std::time::Duration;

use mad_core::rc::{Completion, DropReason, Failure, State};
use mad_core::timing::Psn;
use mad_core::wire::Syndrome;
use mad_osal::{Instant, earliest};
use proptest::prelude::RngExt as _;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::fixture::{End, MTU, Sent, recovery};

const MESSAGES: usize = 24;

/// One end, and what an observer of its packets and completions knows about it.
struct Side {
    end: End,
    messages: Vec<Vec<u8>>,
    posted: usize,
    sent: Vec<Result<(), Failure>>,
    received: Vec<Vec<u8>>,
    /// When it starts to post receive buffers.
    ready_at: Instant,
    unacknowledged: Psn,
    never_sent: Psn,
    /// Resends of `unacknowledged` since it became that.
    resends: u32,
    rnr_naks_before: u32,
}

impl Side {
    fn new(rng: &mut TestRng, first: Psn, retries: u8) -> Self {
        let mut message = || {
            let longest = [1, MTU + 2, 4 * MTU, 90 * MTU][rng.random_range(0..10) / 3];
            let mut message = vec![0; rng.random_range(0..longest)];
            rng.fill(&mut message[..]);
            message
        };
        Self {
            end: End::starting_at(first, recovery(retries, 7)),
            messages: (0..MESSAGES).map(|_| message()).collect(),
            posted: 0,
            sent: Vec::new(),
            received: Vec::new(),
            ready_at: Instant::from_nanos(rng.random_range(0..3_000_000)),
            unacknowledged: first,
            never_sent: first,
            resends: 0,
            rnr_naks_before: 0,
        }
    }

    fn step(&mut self, time: Instant) -> Vec<Sent> {
        self.end.time = time;
        self.collect();
        let qp = &mut self.end.qp;
        while self.posted < MESSAGES && qp.post_send(self.messages[self.posted].clone()).is_ok() {
            self.posted += 1;
        }
        while time >= self.ready_at && qp.post_receive(vec![0; 90 * MTU]).is_ok() {}
        let sent = self.end.poll();
        for packet in sent.iter().filter(|packet| packet.syndrome().is_none()) {
            match packet.bth.psn() {
                psn if psn == self.never_sent => self.never_sent = psn.plus(1),
                psn => self.resends += u32::from(psn == self.unacknowledged),
            }
        }
        self.collect();
        sent
    }

    fn collect(&mut self) {
        while let Some(completion) = self.end.qp.next_completion() {
            match completion {
                Completion::Sent(message, outcome) => {
                    assert!(message == self.messages[self.sent.len()], "out of order");
                    self.sent.push(outcome);
                }
                Completion::Received(data, Ok(got)) => self.received.push(data[..got.len].to_vec()),
                Completion::Received(_, Err(failure)) => assert_eq!(failure, Failure::Flushed),
            }
        }
    }

    fn deliver(&mut self, time: Instant, packet: &Sent) {
        self.end.time = time;
        let acknowledged = |syndrome: Syndrome| packet.bth.psn().plus(syndrome.is_ack().into());
        if let Some(end) = packet.syndrome().map(acknowledged)
            && end.is_after(self.unacknowledged)
            && self.end.qp.state() == State::Connected
        {
            (self.unacknowledged, self.resends) = (end, 0);
            self.rnr_naks_before = self.end.qp.counters().rnr_naks_received;
        }
        let _ = self.end.deliver(packet.bth, &packet.body);
    }

    /// Checks this side's messages against what `peer` got, and says whether all went.
    fn check(&self, peer: &Self, retries: u8) -> bool {
        let acknowledged = self.sent.iter().take_while(|sent| sent.is_ok()).count();
        assert_eq!(self.sent.len(), self.posted, "a message never completed");
        assert!(
            self.messages.starts_with(&peer.received),
            "not once and in order"
        );
        assert!(
            peer.received.len() >= acknowledged,
            "acknowledged but not received"
        );
        let Some((first, rest)) = self.sent[acknowledged..].split_first() else {
            assert_eq!(acknowledged, MESSAGES);
            return true;
        };
        assert_eq!(*first, Err(Failure::RetriesExceeded));
        assert!(rest.iter().all(|sent| *sent == Err(Failure::Flushed)));
        let rnr_naks = self.end.qp.counters().rnr_naks_received - self.rnr_naks_before;
        assert_eq!(self.resends - rnr_naks, u32::from(retries));
        false
    }
}

fn run(seed: u16) -> ([Side; 2], u8) {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(16));
    let retries = rng.random_range(0..=7);
    let loss = [0.0, 0.02, 0.1, 0.3][rng.random_range(0..4)];
    let first = Psn::MAX.minus(rng.random_range(0..20));
    let mut sides = [0, 1].map(|_| Side::new(&mut rng, first, retries));
    let (mut wire, mut time, mut serial) = (BTreeMap::new(), Instant::ZERO, 0);
    for _ in 0..1_000_000 {
        for (from, side) in sides.iter_mut().enumerate() {
            for packet in side.step(time) {
                let copies =
                    usize::from(!rng.random_bool(loss)) + usize::from(rng.random_bool(0.03));
                for _ in 0..copies {
                    // A straggler can outlast the ACK timeout of 4.2 ms.
                    let late = rng.random_bool(0.02).then(|| rng.random_range(0..6000));
                    let arrival =
                        time.saturating_add(Duration::from_micros(50 + late.unwrap_or(0)));
                    serial += 1;
                    wire.insert((arrival, serial), (1 - from, packet.clone()));
                }
            }
        }
        let arrival = wire.first_key_value().map(|(key, _)| key.0);
        let deadlines = sides.iter().map(|side| side.end.qp.deadline());
        let Some(next) = deadlines.fold(arrival, earliest) else {
            return (sides, retries);
        };
        time = time.max(next);
        if arrival == Some(time) {
            let (_, (to, packet)) = wire.pop_first().unwrap();
            sides[to].deliver(time, &packet);
        }
    }
    panic!("the connection never came to rest");
}

#[test]
fn every_message_arrives_once_and_in_order_or_exactly_the_retries_are_spent() {
    let mut seen = BTreeMap::new();
    for seed in 0..200 {
        println!("seed {seed}");
        let ([left, right], retries) = run(seed);
        for (side, peer) in [(&left, &right), (&right, &left)] {
            let (complete, counters) = (side.check(peer, retries), side.end.qp.counters());
            for (what, happened) in [
                (
                    "complete past the wrap",
                    complete && side.never_sent.value() < 1 << 23,
                ),
                ("failed", !complete),
                ("timeout", counters.timeouts > 0),
                ("sequence NAK", counters.sequence_naks_received > 0),
                ("RNR NAK", counters.rnr_naks_received > 0),
                ("duplicate", counters.drops.get(DropReason::Duplicate) > 0),
            ] {
                *seen.entry(what).or_insert(0) += u32::from(happened);
            }
        }
    }
    println!("{seen:?}");
    assert!(seen.values().all(|&runs| runs >= 40), "{seen:?}");
}
