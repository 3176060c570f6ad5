//! One machine: a stack, its clock, its link, and the loop that runs them.

use std::time::Duration;
use std::{mem, vec};

use mad_core::cm::ConnectionSlot;
use mad_core::rmpp::{self, Buffers};
use mad_core::{AgentSlot, Config, RequestId, Slot, Stack};
use mad_osal::ClockFault;

use crate::clock::Clock;
use crate::connections::Connections;
use crate::ledger::{Ledger, Limits};
use crate::link::{Adapter, Faults};
use crate::machine::{Machine, boot};
use crate::network::Cargo;
use crate::random::{Odds, Random};
use crate::stream::Queues;
use crate::workload::{Agent, register_agents};
use crate::world::World;
use crate::{MILLISECOND, Mark, Nanos, SECOND};

/// The memory of one stack. A node takes another each time that it restarts.
pub(crate) type Life<'a> = (&'a mut Storage, &'a mut dyn Buffers);

pub(crate) struct Storage {
    slots: Vec<Slot>,
    agents: [AgentSlot; 6],
    connections: [ConnectionSlot; 4],
    queues: [Queues; 2],
}

impl Storage {
    pub(crate) fn new(random: &mut Random) -> Self {
        Self {
            slots: vec![Slot::EMPTY; random.pick(&[1, 2, 4, 8, 16, 32, 32, 64, 64, 200])],
            agents: [AgentSlot::EMPTY; 6],
            connections: [ConnectionSlot::EMPTY; 4],
            queues: [Queues::EMPTY; 2],
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Habits {
    pub(crate) preemption: Odds,
    blocking: Odds,
    clock_fault: Odds,
    outage: Odds,
    restart: Odds,
    /// Leaving events in the stack, where they hold slots.
    neglect: Odds,
    /// Never waiting, on a frozen counter.
    pub(crate) only_polls: bool,
}

pub(crate) struct Node<'a> {
    pub(crate) stack: Stack<'a>,
    pub(crate) adapter: Adapter,
    pub(crate) ledger: Ledger,
    pub(crate) agents: [Agent; 5],
    pub(crate) last_ended: Option<RequestId>,
    pub(crate) connections: Option<Connections<'a>>,
    pub(crate) wakes_at: Nanos,
    pub(crate) driver: Machine,
    /// What the driver last made of its clock.
    pub(crate) clock_fault: Option<ClockFault>,
    pub(crate) habits: Habits,
    pub(crate) lives: vec::IntoIter<Life<'a>>,
    pub(crate) has_restarted: bool,
    /// An id that the stack before this one gave out.
    pub(crate) foreign_id: Option<RequestId>,
    pub(crate) repairs: bool,
    /// Outcomes of the connection manager's sends, which the ledger does not follow.
    pub(crate) cm_outcomes: u64,
}

impl<'a> Node<'a> {
    pub(crate) fn new(world: &mut World, number: usize, lives: Vec<Life<'a>>) -> Self {
        let habits = Habits {
            preemption: world.random.odds(2),
            blocking: world.random.odds(10),
            clock_fault: world.random.odds(5),
            outage: world.random.odds(2),
            restart: world.random.odds(2),
            neglect: world.random.odds(60),
            only_polls: world.random.one_in(2),
        };
        let (adapter, clock) = (Adapter::new(number, &mut world.random), Clock::new(world));
        Self::start(world, (adapter, clock, habits), lives.into_iter())
    }

    fn start(
        world: &mut World,
        (adapter, clock, habits): (Adapter, Clock, Habits),
        mut lives: vec::IntoIter<Life<'a>>,
    ) -> Self {
        let (storage, buffers) = lives.next().unwrap();
        let limits = limits(&mut world.random, storage.slots.len());
        let config = Config::new()
            .window(limits.window as u16)
            .receive_queue(limits.receive_slots as u16)
            .poll_budget(world.random.pick(&[1, 2, 5, 64, 64, 64]))
            .link_patience(Duration::from_nanos(limits.link_patience));
        let mut stack = Stack::new(config, &mut storage.slots, &mut storage.agents).unwrap();
        let limit = Duration::from_nanos(limits.transfer_limit);
        let mut rmpp = rmpp::Config::default()
            .transfer_limit(limit)
            .without_fast_repair();
        let repairs = world.random.one_in(2);
        if repairs {
            let probe = world
                .random
                .between(world.network.latency, 50 * MILLISECOND);
            rmpp = rmpp.fast_repair(Duration::from_nanos(probe));
        }
        stack.set_rmpp(rmpp, buffers).unwrap();
        world.trace(format_args!("{config:?} {rmpp:?} {limits:?}"));
        let (slots, queues) = (&mut storage.connections, &mut storage.queues);
        Self {
            agents: register_agents(&mut stack, world),
            connections: world
                .has_connections
                .then(|| Connections::new(world, adapter.node, &mut stack, slots, queues)),
            stack,
            adapter,
            ledger: Ledger::new(limits),
            last_ended: None,
            wakes_at: 0,
            driver: boot(clock),
            clock_fault: None,
            habits,
            lives,
            has_restarted: false,
            foreign_id: None,
            repairs,
            cm_outcomes: 0,
        }
    }

    /// Forgets all, while the network still carries what the last stack sent. The counter starts
    /// where it did before, so the new stack may well choose the same TIDs.
    fn restart(&mut self, world: &mut World) {
        world.note(Mark::Restarted);
        self.tally_counters(world);
        let foreign_id = self.ledger.any(world).map(|record| record.id);
        let clock = self.driver.os().rebooted(world.now);
        let hardware = (
            mem::take(&mut self.adapter),
            clock,
            mem::take(&mut self.habits),
        );
        *self = Self::start(world, hardware, mem::take(&mut self.lives));
        (self.has_restarted, self.foreign_id) = (true, foreign_id);
    }

    pub(crate) fn deliver(&mut self, now: Nanos, cargo: Cargo) {
        if let Cargo::Mad(packet) = &cargo {
            self.ledger.delivered(now, packet);
        }
        match (cargo, &mut self.connections) {
            (Cargo::Rc(datagram), Some(connections)) => connections.inbox.push(datagram),
            (cargo, _) => self.adapter.inbox.push_back(cargo),
        }
        self.wakes_at = now;
    }

    /// Wakes, does `actions` things, polls, and plans its next wait.
    pub(crate) fn step(&mut self, world: &mut World, actions: usize) {
        world.current = self.adapter.node;
        if actions > 0 {
            self.upset(world);
        }
        let now = self.read_clock(world);
        (0..actions).for_each(|_| self.act(world, now));
        if world.happens(self.habits.blocking, Mark::Blocked) {
            if let Some(event) = self.block(world, now) {
                self.take(world, event);
            }
        } else {
            self.poll(world);
        }
        let now = self.read_clock(world);
        if world.random.roll(self.habits.neglect) && self.stack.has_events() {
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
        self.sleep(world);
    }

    pub(crate) fn slots_of_cm(&self) -> usize {
        (self.stack.counters().requests - self.ledger.accepted - self.cm_outcomes) as usize
    }

    pub(crate) fn free_slots(&self) -> usize {
        let held = self.ledger.len() - self.ledger.borrowed + self.slots_of_cm();
        self.ledger.limits.send_slots - held
    }

    /// Stops the faults. A frozen clock may stay so, since that must be survived.
    pub(crate) fn calm(&mut self, world: &mut World) {
        (self.habits, self.adapter.faults) = (Habits::default(), Faults::default());
        self.agents
            .iter_mut()
            .for_each(|agent| agent.revive(&mut self.stack));
        if !world.random.one_in(4) {
            let was_seen_frozen = self.was_seen_frozen();
            self.driver.os_mut().thaw(world, was_seen_frozen);
        }
        self.wakes_at = world.now;
    }

    pub(crate) fn is_at_rest(&self, now: Nanos) -> bool {
        self.wakes_at > now && self.deadline().is_none()
    }

    fn upset(&mut self, world: &mut World) {
        // A node that has just restarted often does so again, as its first replies are coming.
        let is_new = self.has_restarted && self.ledger.accepted < 50;
        let restarts = world.random.roll(self.habits.restart) || is_new && world.random.one_in(2);
        if restarts && self.lives.len() > 0 {
            self.restart(world);
        }
        if world.random.roll(self.habits.clock_fault) {
            if !self.driver.os().has_timer() {
                self.read_clock(world);
            }
            self.upset_clock(world);
        }
        if world.random.roll(self.habits.outage) {
            let until = world.now + world.random.between(MILLISECOND, 3 * SECOND);
            match world.random.below(4) {
                qp @ (0 | 1) => {
                    self.adapter.faults.busy_until[qp] = until;
                    world.note(Mark::OneQueuePairBusy);
                }
                2 => self.adapter.faults.busy_until = [until; 2],
                _ => {
                    world.network.partition_until(until);
                    world.note(Mark::Partition);
                }
            }
        }
    }
}

fn limits(random: &mut Random, slots: usize) -> Limits {
    let receive_slots = random.pick(&[slots / 2, slots / 2, slots / 4, slots.min(2) - 1]);
    Limits {
        send_slots: slots - receive_slots,
        receive_slots,
        window: random.pick(&[0, 0, 0, 1, 4, 16]),
        link_patience: random.between(MILLISECOND, 2 * SECOND),
        transfer_limit: random.between(20 * MILLISECOND, 40 * SECOND),
    }
}
