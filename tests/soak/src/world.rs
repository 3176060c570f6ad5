//! One run: what all nodes share, the storm, and the calm after it.

use std::fmt;

use mad_core::wire::Class;

use crate::buffers::Audited;
use crate::network::Network;
use crate::node::{Node, Storage};
use crate::payload::{LONGEST, Label};
use crate::random::{Odds, Random};
use crate::{MILLISECOND, Mark, NEVER, Nanos, Tally};

/// How many things the nodes do before the faults stop.
const ACTIONS: usize = 10_000;
/// How many stacks a node may go through.
const LIVES: usize = 4;
/// Far more steps than any run needs. One that takes them all is stuck, or spinning.
const STEP_LIMIT: u64 = 50_000_000;

pub(crate) struct World {
    pub(crate) now: Nanos,
    pub(crate) random: Random,
    pub(crate) network: Network,
    pub(crate) tally: Tally,
    pub(crate) node_count: usize,
    /// The node that is running.
    pub(crate) current: usize,
    /// How early its timers may be.
    pub(crate) slack: Nanos,
    pub(crate) is_calm: bool,
    pub(crate) has_connections: bool,
    pub(crate) rmpp_class: Class,
    pub(crate) rmpp_share: Odds,
    /// How many messages of each RC stream have reached their receiver.
    pub(crate) delivered: Vec<u32>,
    labels: u32,
    is_traced: bool,
}

/// Runs one seed, and panics if a promise is broken. `is_traced` prints all that happens.
pub fn run(seed: u64, is_traced: bool) -> Tally {
    let world = &mut World::new(seed, is_traced);
    // The model of connections cannot follow a peer that forgets them.
    let lives = if world.has_connections { 1 } else { LIVES };
    let (random, stacks) = (&mut world.random, 0..world.node_count * lives);
    let mut storage: Vec<_> = stacks.clone().map(|_| Storage::new(random)).collect();
    let mut memory: Vec<_> = stacks.map(|_| rmpp_memory(random)).collect();
    let mut buffers: Vec<_> = memory
        .iter_mut()
        .map(|(memory, count)| Audited::new(memory, *count))
        .collect();
    let mut unused = storage
        .iter_mut()
        .zip(&mut buffers)
        .map(|(storage, buffers)| (storage, buffers as _));
    let mut nodes: Vec<_> = (0..world.node_count)
        .map(|number| Node::new(world, number, unused.by_ref().take(lives).collect()))
        .collect();

    world.storm(&mut nodes);
    world.drain(&mut nodes);
    let left: Vec<_> = nodes.into_iter().map(|node| node.finish(world)).collect();
    for (buffers, lives_left) in buffers.chunks(lives).zip(left) {
        buffers[lives - lives_left - 1].check_all_returned();
    }
    std::mem::take(&mut world.tally)
}

fn rmpp_memory(random: &mut Random) -> (Vec<u8>, usize) {
    let count = random.pick(&[0, 1, 2, 4, 8, 16, 16]);
    let size = random.pick(&[700, 2000, LONGEST + 64, LONGEST + 64]);
    (vec![0; count * size], count)
}

impl World {
    pub(crate) fn new(seed: u64, is_traced: bool) -> Self {
        let mut random = Random::new(seed);
        Self {
            now: 0,
            network: Network::new(&mut random),
            tally: Tally::default(),
            node_count: 2 + random.below(3),
            current: 0,
            slack: 0,
            is_calm: false,
            has_connections: random.one_in(4),
            rmpp_class: Class(random.pick(&[0x03, 0x06, 0x30])),
            rmpp_share: Odds::percent(random.pick(&[0, 2, 10, 70])),
            delivered: Vec::new(),
            labels: 0,
            is_traced,
            random,
        }
    }

    fn storm(&mut self, nodes: &mut [Node<'_>]) {
        let longest_pause = self.random.between(self.network.latency, 200 * MILLISECOND);
        let burst = self.random.pick(&[2, 8, 16, 40]);
        let mut done = 0;
        while done < ACTIONS {
            let next = self.now + self.random.bits() % longest_pause;
            while self.advance(nodes, next) {}
            let (node, actions) = (self.random.below(nodes.len()), 1 + self.random.below(burst));
            nodes[node].step(self, actions);
            done += actions;
        }
    }

    fn drain(&mut self, nodes: &mut [Node<'_>]) {
        self.trace(format_args!("the faults stop"));
        self.is_calm = true;
        self.network.calm();
        nodes.iter_mut().for_each(|node| node.calm(self));
        while self.network.next_arrival() != NEVER || !nodes.iter().all(|n| n.is_at_rest(self.now))
        {
            assert!(self.advance(nodes, NEVER), "a timer will never fire");
        }
    }

    /// Moves on to the next thing that happens, unless `limit` comes first.
    fn advance(&mut self, nodes: &mut [Node<'_>], limit: Nanos) -> bool {
        assert!(self.tally[Mark::Polls] < STEP_LIMIT, "the run never ends");
        let wakes = nodes.iter().map(|node| node.wakes_at);
        let next = wakes.fold(self.network.next_arrival(), Nanos::min);
        self.now = self.now.max(next.min(limit));
        if next >= limit {
            return false;
        }
        while let Some((node, cargo)) = self.network.take_arrival(self.now) {
            nodes[node].deliver(self.now, cargo);
        }
        for node in nodes {
            if node.wakes_at <= self.now {
                node.step(self, 0);
            }
        }
        true
    }

    pub(crate) fn next_label(&mut self, place: usize) -> Label {
        self.labels += 1;
        Label::new(self.labels, place)
    }

    pub(crate) fn happens(&mut self, odds: Odds, mark: Mark) -> bool {
        let happens = self.random.roll(odds);
        if happens {
            self.note(mark);
        }
        happens
    }

    pub(crate) fn note(&mut self, mark: Mark) {
        self.trace(format_args!("{mark:?}"));
        self.tally[mark] += 1;
    }

    #[inline]
    pub(crate) fn trace(&self, what: fmt::Arguments<'_>) {
        if self.is_traced {
            println!("{:>13} ns  LID {}  {what}", self.now, self.current + 1);
        }
    }
}
