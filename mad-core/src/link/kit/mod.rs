//! Checks a link against whatever is at the other end of its cable.
//!
//! It needs neither `std` nor a heap, so call it on the target, with an OS port that has passed
//! [its own kit](mad_osal::kit).
//!
//! ```
//! use mad_core::link::kit;
//! use mad_core::{Resources, Target};
//! # let (mut os, mut link) = (mad_os_virtual::VirtualOs::default(), mad_link_sim::SimLink::built_in());
//!
//! let neighbour = Target::from("0,1".parse::<mad_core::wire::DirectedPath>()?);
//! let get = kit::node_info(neighbour);
//! kit::check(&mut os, &mut link, &mut Resources::<8>::new(), neighbour.request(&get))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod failure;
mod spy;

use core::time::Duration;

use mad_osal::{Instant, Osal, Wakeup, earliest};

pub use self::failure::Failure;
use self::spy::Spy;
use super::{Link, Routing};
use crate::wire::{AttributeId, Class, Mad, Method, Packet};
use crate::{
    AgentConfig, AgentId, Driver, DropReason, Event, Outcome, Phase, Request, Retries, Stack,
    Storage, Target,
};

/// How long a reply or a completion may take.
const PATIENCE: Duration = Duration::from_secs(1);
/// A stalled host can make one reply look unannounced, but not this many in a row.
const TRIES: u32 = 3;
/// More calls than any link has packets waiting.
const DRAIN: u32 = 100_000;
/// How long to listen for repeats and stray completions.
const AFTERMATH: Duration = Duration::from_millis(50);

/// A Get that every node answers.
pub fn node_info(target: Target) -> Mad {
    target.smp(Method::GET, AttributeId::NODE_INFO, &[0; _])
}

/// Runs every check, and stops at the first failure.
///
/// The other end must answer `request`, with any status, over a cable that loses nothing. The
/// largest burst is as many requests as `storage` has slots for sends, and at most 16.
pub fn check<'a>(
    os: &mut impl Osal,
    link: &mut impl Link,
    storage: impl Into<Storage<'a>>,
    request: Request<'_>,
) -> Result<(), Failure> {
    let mut stack = Stack::in_storage(storage.into());
    let agent = stack
        .register(AgentConfig::client())
        .or(Err(Failure::NoRoom))?;
    let driver = Driver::new(os, Spy::new(link));
    let mut bench = Bench {
        stack,
        driver,
        agent,
    };
    let request = request.timeout(PATIENCE).retries(Retries(0));
    bench.falls_idle()?;
    bench.hook_leaves_others_alone()?;
    bench.announces_a_reply(request)?;
    bench.carries_a_burst(request)?;
    bench.answers_locally()?;
    bench.falls_idle()
}

struct Bench<'a, O, L> {
    stack: Stack<'a>,
    driver: Driver<O, Spy<L>>,
    agent: AgentId,
}

impl<O: Osal, L: Link> Bench<'_, O, L> {
    fn falls_idle(&mut self) -> Result<(), Failure> {
        let mut failure = Failure::NeverEmpty;
        for _ in 0..DRAIN {
            let (now, mut packet) = (self.driver.now(), Packet::EMPTY);
            let link = self.driver.link_mut();
            if link.receive(now, &mut packet).is_none() {
                if link.deadline(now).is_none_or(|at| !now.has_reached(at)) {
                    return link.result();
                }
                failure = Failure::DeadlineStaysPast;
            }
        }
        Err(failure)
    }

    fn hook_leaves_others_alone(&mut self) -> Result<(), Failure> {
        let (now, mut packet) = (self.driver.now(), Packet::EMPTY);
        packet.mad = Mad::new(Class(0x4f), 1, Method::GET, AttributeId(0xfffe));
        self.driver.link_mut().process_mad(now, &mut packet);
        self.driver.link().result()
    }

    fn announces_a_reply(&mut self, request: Request<'_>) -> Result<(), Failure> {
        for _ in 0..TRIES {
            let overdue = self.driver.now().deadline(PATIENCE / 2);
            if let Some(outcome) = self.exchange(request, 1)? {
                let dropped = self.stack.counters().drops.iter().next();
                return Err(dropped.map_or(Failure::NoReply(outcome), |(why, _)| {
                    Failure::ReplyDropped(why)
                }));
            }
            let is_prompt = !self.driver.now().has_reached(overdue);
            self.settle()?;
            if is_prompt {
                return Ok(());
            }
        }
        Err(Failure::ReplyNotAnnounced)
    }

    fn carries_a_burst(&mut self, request: Request<'_>) -> Result<(), Failure> {
        let burst = self.stack.send_capacity().min(spy::MOST_PENDING);
        if let Some(outcome) = self.exchange(request, burst)? {
            return Err(Failure::LostInBurst { burst, outcome });
        }
        self.settle()
    }

    fn answers_locally(&mut self) -> Result<(), Failure> {
        if self.driver.link().routing() == Routing::NoSubnetManagement {
            return Ok(());
        }
        let get = node_info(Target::LOCAL);
        let request = Target::LOCAL.timeout(PATIENCE).request(&get);
        self.stack
            .send(self.agent, request)
            .or(Err(Failure::NoRoom))?;
        match self.driver.next_event(&mut self.stack) {
            Event::Ended(ended) if ended.success().is_ok() => self.settle(),
            _ => Err(Failure::NoLocalAgent),
        }
    }

    /// Sends `count` requests at once, and gives the outcome of one that got no reply.
    fn exchange(&mut self, request: Request<'_>, count: usize) -> Result<Option<Outcome>, Failure> {
        for _ in 0..count {
            self.stack
                .send(self.agent, request)
                .or(Err(Failure::NoRoom))?;
        }
        let mut unanswered = None;
        while !self.stack.is_idle() {
            self.driver.poll(&mut self.stack);
            match self.stack.next_event() {
                Some(Event::Ended(ended)) => unanswered = unanswered.or(ended.reply().err()),
                Some(Event::Received(_)) => {}
                None => self.sleep(),
            }
        }
        self.driver.link().result().map(|()| unanswered)
    }

    /// A driver also wakes to check on its clock, and would find a reply that nothing announced.
    fn sleep(&mut self) {
        let Driver { wait_loop, link } = &mut self.driver;
        let now = wait_loop.now();
        let for_stack = self.stack.deadline_from(now, link);
        let only_waits = self
            .stack
            .outstanding(now)
            .all(|send| send.phase == Phase::Waiting);
        let until = if only_waits && for_stack != Some(Instant::ZERO) {
            earliest(link.deadline(now), Some(now.deadline(PATIENCE)))
        } else {
            for_stack
        };
        while until.is_some_and(|until| !wait_loop.now().has_reached(until)) {
            let limit = wait_loop.plan(until);
            let wakeup = wait_loop.os.wait(limit);
            wait_loop.waited(wakeup);
            if wakeup == Wakeup::Event {
                return;
            }
        }
    }

    /// Waits for what is still to come.
    fn settle(&mut self) -> Result<(), Failure> {
        let give_up = self.driver.now().deadline(PATIENCE);
        loop {
            let pause = self.driver.now().deadline(AFTERMATH);
            self.driver.next_event_until(&mut self.stack, Some(pause));
            self.driver.link().result()?;
            if self.stack.counters().drops.get(DropReason::Unmatched) > 0 {
                return Err(Failure::ReplyRepeated);
            } else if !self.driver.link().awaits_completion() {
                return Ok(());
            } else if self.driver.now().has_reached(give_up) {
                return Err(Failure::NoCompletion);
            }
        }
    }
}
