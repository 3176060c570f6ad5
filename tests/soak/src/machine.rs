//! How a node runs the real driver: its polls, its blocking calls and its sleep.

use std::mem;
use std::time::Duration;

use mad_core::{Driver, Event, Stack};
use mad_osal::{ClockFault, Instant, Now, Wakeup, earliest};

use crate::clock::Clock;
use crate::connections::Connections;
use crate::link::Port;
use crate::node::Node;
use crate::world::World;
use crate::{MICROSECOND, MILLISECOND, Mark, NEVER};

/// A stack with a packet for a busy link asks to be polled sooner than this.
const BUSY_RETRY: Duration = Duration::from_millis(2);

pub(crate) type Machine = Driver<Clock, Port>;

pub(crate) fn boot(clock: Clock) -> Machine {
    let port = Port::new(clock.truth.clone());
    Driver::new(clock, port)
}

impl Node<'_> {
    /// Ends any wait, and reads the clock.
    pub(crate) fn read_clock(&mut self, world: &mut World) -> Now {
        let wait_ends = self.driver.os_mut().wait_ends.take();
        if wait_ends.is_some_and(|end| world.now >= end) {
            self.driver.waited(Wakeup::Elapsed);
        }
        self.on_true_time(world, |driver, _| driver.now())
    }

    /// Polls once. The thread may be preempted in reading its clocks, or just after.
    pub(crate) fn poll(&mut self, world: &mut World) -> Now {
        if world.happens(self.habits.preemption, Mark::PollPreempted) {
            let stall = world.random.between(MICROSECOND, 200 * MILLISECOND);
            if world.random.one_in(2) {
                self.driver.os_mut().stall = stall;
            } else {
                self.driver.link_mut().stall = stall;
            }
        }
        self.with_link(world, Driver::poll)
    }

    /// Runs the driver's own loop for a while. The other nodes get no turn meanwhile.
    pub(crate) fn block(&mut self, world: &mut World, now: Now) -> Option<Event> {
        let patience = world.random.between(MICROSECOND, 100 * MILLISECOND);
        let deadline = Some(now.deadline(Duration::from_nanos(patience)));
        self.driver.os_mut().blocks = true;
        let event = self.with_link(world, |driver, stack| {
            driver.next_event_until(stack, deadline)
        });
        self.driver.os_mut().blocks = false;
        event
    }

    pub(crate) fn upset_clock(&mut self, world: &mut World) {
        let was_seen_frozen = self.was_seen_frozen();
        self.driver.os_mut().upset(world, was_seen_frozen);
        self.ledger.slack = self.driver.os().slack();
    }

    pub(crate) fn was_seen_frozen(&self) -> bool {
        self.driver.clock_health().fault == Some(ClockFault::Frozen)
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        let connections = self.connections.as_ref().and_then(Connections::deadline);
        earliest(self.stack.deadline(), connections)
    }

    pub(crate) fn sleep(&mut self, world: &mut World) {
        let (now, deadline) = (self.read_clock(world), self.deadline());
        self.wakes_at = world.now;
        if self.stack.has_events() || deadline.is_some_and(|next| now.has_reached(next)) {
            return;
        }
        let far = now.deadline(BUSY_RETRY + Duration::from_nanos(world.slack));
        if self.stack.deadline().is_none_or(|next| next > far) {
            self.ledger.refused_since = [None; 2];
        }
        let due = self.ledger.due(world.now, self.driver.os().grace());

        let chatter = self.driver.os().chatter().filter(|_| deadline.is_some());
        let event = chatter.map_or(NEVER, |period| world.now + period);
        if chatter.is_some() && self.habits.only_polls {
            self.wakes_at = event;
            return world.tally[Mark::PolledWhileFrozen] += 1;
        }
        self.on_true_time(world, |driver, stack| driver.wait(stack, deadline));
        let wait_ends = self.driver.os().wait_ends.unwrap_or(world.now);
        world
            .tally
            .note_if(event < wait_ends, Mark::WokenWhileFrozen);
        self.wakes_at = wait_ends.min(event);

        // A retry that waits for a busy link has left no trace in the ledger.
        let tolerance = self.driver.os().tolerance();
        let tolerance = tolerance.filter(|_| self.ledger.refused_since == [None; 2]);
        let latest = due.saturating_add(tolerance.unwrap_or(NEVER));
        assert!(
            self.wakes_at <= latest,
            "it sleeps until {wait_ends}, past a timer at {due}"
        );
    }

    fn with_link<R>(
        &mut self,
        world: &mut World,
        work: impl FnOnce(&mut Machine, &mut Stack<'_>) -> R,
    ) -> R {
        world.tally[Mark::Polls] += 1;
        self.driver.os().truth.set(world.now);
        let port = self.driver.link_mut();
        port.exchange(&mut self.adapter, &mut self.ledger, world);
        let result = work(&mut self.driver, &mut self.stack);
        let port = self.driver.link_mut();
        port.exchange(&mut self.adapter, &mut self.ledger, world);
        self.regain_control(world);
        result
    }

    fn on_true_time<R>(
        &mut self,
        world: &mut World,
        work: impl FnOnce(&mut Machine, &Stack<'_>) -> R,
    ) -> R {
        self.driver.os().truth.set(world.now);
        let result = work(&mut self.driver, &self.stack);
        self.regain_control(world);
        result
    }

    fn regain_control(&mut self, world: &mut World) {
        let fault = self.driver.take_clock_fault();
        let health = self.driver.clock_health().fault;
        let is_news = mem::replace(&mut self.clock_fault, health) != health;
        let clock = self.driver.os_mut();
        world.now = clock.truth.get();
        world.slack = clock.slack();
        self.ledger.slack = clock.slack();
        world.tally[Mark::ClockWrapped] += mem::take(&mut clock.wraps);
        if mem::take(&mut clock.was_upset) || is_news {
            self.ledger.excuse_lateness();
        }
        if let Some(fault) = fault {
            assert!(!clock.is_flawless, "a good clock was called {fault:?}");
            world.tally[Mark::ClockFaultReported] += 1;
        }
    }
}
