//! One machine: a stack, its clock, its link, and the loop that runs them.

use std::time::Duration;

use mad_core::cm::ConnectionSlot;
use mad_core::rmpp;
use mad_core::{AgentSlot, Config, RequestId, Slot, Stack};
use mad_osal::{Instant, Now, earliest};

use crate::buffers::Audited;
use crate::clock::Clock;
use crate::connections::Connections;
use crate::dice::{Dice, Odds};
use crate::ledger::{Ledger, Limits};
use crate::link::{Adapter, Faults, Port};
use crate::network::Cargo;
use crate::stream::Queues;
use crate::workload::{Agent, register_agents};
use crate::world::World;
use crate::{MICROSECOND, MILLISECOND, Mark, NEVER, Nanos, SECOND};

/// A stack with a packet for a busy link asks to be polled sooner than this.
const BUSY_RETRY: Duration = Duration::from_millis(2);

pub(crate) struct Storage {
    slots: Vec<Slot>,
    agents: [AgentSlot; 6],
    connections: [ConnectionSlot; 4],
    queues: [Queues; 2],
}

impl Storage {
    pub(crate) fn new(dice: &mut Dice) -> Self {
        Self {
            slots: vec![Slot::EMPTY; dice.pick(&[1, 2, 4, 8, 16, 32, 32, 64, 64, 200])],
            agents: [AgentSlot::EMPTY; 6],
            connections: [ConnectionSlot::EMPTY; 4],
            queues: [Queues::EMPTY; 2],
        }
    }
}

#[derive(Debug, Default)]
struct Habits {
    preemption: Odds,
    clock_fault: Odds,
    outage: Odds,
    /// Leaving events in the stack, where they hold slots.
    neglect: Odds,
}

pub(crate) struct Node<'a> {
    pub(crate) stack: Stack<'a>,
    pub(crate) adapter: Adapter,
    pub(crate) ledger: Ledger,
    pub(crate) agents: [Agent; 5],
    pub(crate) last_ended: Option<RequestId>,
    pub(crate) connections: Option<Connections<'a>>,
    pub(crate) wakes_at: Nanos,
    pub(crate) clock: Clock,
    habits: Habits,
    pub(crate) repairs: bool,
    /// Outcomes of the connection manager's sends, which the ledger does not follow.
    pub(crate) cm_outcomes: u64,
}

impl<'a> Node<'a> {
    pub(crate) fn new(
        world: &mut World,
        number: usize,
        storage: &'a mut Storage,
        buffers: &'a mut Audited<'_>,
    ) -> Self {
        let limits = limits(&mut world.dice, storage.slots.len());
        let config = Config::new()
            .window(limits.window as u16)
            .receive_queue(limits.receive_slots as u16)
            .poll_budget(world.dice.pick(&[1, 2, 5, 64, 64, 64]))
            .link_patience(Duration::from_nanos(limits.link_patience));
        let mut stack = Stack::new(config, &mut storage.slots, &mut storage.agents).unwrap();
        let limit = Duration::from_nanos(limits.transfer_limit);
        let mut rmpp = rmpp::Config::default().transfer_limit(limit);
        let repairs = world.dice.one_in(2);
        if repairs {
            let probe = world.dice.between(world.network.latency, 50 * MILLISECOND);
            rmpp = rmpp.fast_repair(Duration::from_nanos(probe));
        }
        stack.set_rmpp(rmpp, buffers).unwrap();
        world.trace(format_args!("{config:?} {rmpp:?} {limits:?}"));
        let (slots, queues) = (&mut storage.connections, &mut storage.queues);
        Self {
            agents: register_agents(&mut stack, world),
            connections: (world.has_connections)
                .then(|| Connections::new(world, number, &mut stack, slots, queues)),
            stack,
            adapter: Adapter::new(number, &mut world.dice),
            ledger: Ledger::new(limits),
            last_ended: None,
            wakes_at: 0,
            clock: Clock::new(world),
            habits: Habits {
                preemption: world.dice.odds(2),
                clock_fault: world.dice.odds(5),
                outage: world.dice.odds(2),
                neglect: world.dice.odds(60),
            },
            repairs,
            cm_outcomes: 0,
        }
    }

    pub(crate) fn deliver(&mut self, now: Nanos, cargo: Cargo) {
        match (cargo, &mut self.connections) {
            (Cargo::Rc(datagram), Some(connections)) => connections.inbox.push(datagram),
            (cargo, _) => self.adapter.inbox.push_back(cargo),
        }
        self.wakes_at = now;
    }

    /// Wakes, does `actions` things, polls once, and plans its next wait.
    pub(crate) fn step(&mut self, world: &mut World, actions: usize) {
        world.current = self.adapter.node;
        let now = self.clock.read(world);
        if actions > 0 {
            self.upset(world);
            (0..actions).for_each(|_| self.act(world, now));
        }
        if world.happens(self.habits.preemption, Mark::PollPreempted) {
            world.now += world.dice.between(MICROSECOND, 200 * MILLISECOND);
        }
        self.poll(world, now);
        if world.dice.roll(self.habits.neglect) && self.stack.has_events() {
            self.note_ends(world, now);
        } else {
            while let Some(event) = self.stack.next_event() {
                self.take(world, event);
            }
        }
        if let Some(connections) = &mut self.connections {
            connections.step(world, now, (&mut self.stack, &self.adapter), actions > 0);
        }
        self.ledger.check_window(world);
        assert_eq!(self.stack.send_capacity(), self.free_slots(), "send slots");
        self.sleep(world);
    }

    pub(crate) fn free_slots(&self) -> usize {
        let of_cm = self.stack.counters().requests - self.ledger.accepted - self.cm_outcomes;
        self.ledger.limits.send_slots - self.ledger.len() - of_cm as usize
    }

    /// Stops the faults. A frozen clock may stay so, since that must be survived.
    pub(crate) fn calm(&mut self, world: &mut World) {
        (self.habits, self.adapter.faults) = (Habits::default(), Faults::default());
        (self.agents.iter_mut()).for_each(|agent| agent.revive(&mut self.stack));
        if !world.dice.one_in(4) {
            self.clock.thaw(world);
        }
        self.wakes_at = world.now;
    }

    pub(crate) fn is_at_rest(&self, now: Nanos) -> bool {
        self.wakes_at > now && self.deadline().is_none()
    }

    fn upset(&mut self, world: &mut World) {
        if world.dice.roll(self.habits.clock_fault) {
            self.clock.upset(world);
        }
        if world.dice.roll(self.habits.outage) {
            let until = world.now + world.dice.between(MILLISECOND, 3 * SECOND);
            match world.dice.one_in(2) {
                true => self.adapter.faults.busy_until = until,
                false => {
                    world.network.partition_until(until);
                    world.note(Mark::Partition);
                }
            }
        }
    }

    pub(crate) fn poll(&mut self, world: &mut World, now: Now) {
        world.tally[Mark::Polls] += 1;
        let (adapter, ledger) = (&mut self.adapter, &mut self.ledger);
        let mut port = Port {
            adapter,
            ledger,
            world,
        };
        self.stack.poll(now, &mut port);
    }

    fn deadline(&self) -> Option<Instant> {
        let connections = self.connections.as_ref().and_then(Connections::deadline);
        earliest(self.stack.deadline(), connections)
    }

    fn sleep(&mut self, world: &mut World) {
        let (now, deadline) = (self.clock.read(world), self.deadline());
        if self.stack.has_events() || deadline.is_some_and(|next| now.has_reached(next)) {
            self.wakes_at = world.now;
            return;
        }
        self.wakes_at = self.clock.sleep(world.now, deadline);
        if (self.stack.deadline()).is_none_or(|next| next > now.deadline(BUSY_RETRY)) {
            self.ledger.refused_since = None;
        }
        let due = self.ledger.due(world.now);
        // A retry that waits for a busy link has left no trace in the ledger.
        let tolerance = (self.clock.tolerance()).filter(|_| self.ledger.refused_since.is_none());
        let latest = due.saturating_add(tolerance.unwrap_or(NEVER));
        assert!(self.wakes_at <= latest, "it sleeps past a timer at {due}");
    }
}

fn limits(dice: &mut Dice, slots: usize) -> Limits {
    let receive_slots = dice.pick(&[slots / 2, slots / 2, slots / 4, slots.min(2) - 1]);
    Limits {
        send_slots: slots - receive_slots,
        receive_slots,
        window: dice.pick(&[0, 0, 0, 1, 4, 16]),
        link_patience: dice.between(MILLISECOND, 2 * SECOND),
        transfer_limit: dice.between(20 * MILLISECOND, 40 * SECOND),
    }
}
