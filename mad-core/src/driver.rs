//! Joins a stack to an operating system and a link.

use mad_osal::{ClockFault, ClockHealth, Instant, Now, Osal, Wait, Wakeup, earliest};

use crate::link::Link;
use crate::wait_loop::Work;
use crate::{ClockFaults, Event, Stack, TimeSource, WaitLoop};

/// Polls a [`Stack`] and sleeps between polls, for a caller that takes every event itself.
/// [`Interface`](crate::Interface) adds storage, calls and services to it.
#[derive(Debug)]
pub struct Driver<O, L> {
    pub(crate) wait_loop: WaitLoop<O>,
    pub(crate) link: L,
}

/// Runs a stack until it has an event, or until a deadline.
struct UntilEvent<'r, 'a, L> {
    stack: &'r mut Stack<'a>,
    link: &'r mut L,
    deadline: Option<Instant>,
}

impl<L: Link> Work for UntilEvent<'_, '_, L> {
    type Output = ();

    #[inline]
    fn poll(&mut self, now: Now, _: &mut ClockFaults) -> Option<()> {
        self.stack.poll(now, self.link);
        let is_late = self
            .deadline
            .is_some_and(|deadline| now.has_reached(deadline));
        (self.stack.has_events() || is_late).then_some(())
    }

    #[inline]
    fn deadline(&mut self, now: Now) -> Option<Instant> {
        earliest(self.stack.deadline_from(now, self.link), self.deadline)
    }
}

impl<O: Osal, L: Link> Driver<O, L> {
    /// Runs the stack until it has an event. With nothing outstanding, that may be never.
    #[inline]
    pub fn next_event(&mut self, stack: &mut Stack<'_>) -> Event {
        loop {
            self.run_until(stack, None);
            if let Some(event) = stack.next_event() {
                return event;
            }
        }
    }

    /// Runs the stack until it has an event, or until `deadline`.
    #[inline]
    pub fn next_event_until(
        &mut self,
        stack: &mut Stack<'_>,
        deadline: Option<Instant>,
    ) -> Option<Event> {
        self.run_until(stack, deadline);
        stack.next_event()
    }

    fn run_until(&mut self, stack: &mut Stack<'_>, deadline: Option<Instant>) {
        if !stack.has_events() {
            let link = &mut self.link;
            self.wait_loop.run(UntilEvent {
                stack,
                link,
                deadline,
            });
        }
    }

    /// Sleeps until the stack or the link has work, the event is raised, or `deadline` comes. It
    /// returns at once if the stack has an event, and may return early for no reason.
    // Inlined into a caller's loop, its frame would stay on the stack through every poll.
    #[inline(never)]
    pub fn wait(&mut self, stack: &Stack<'_>, deadline: Option<Instant>) {
        let limit = self.plan_wait(stack, deadline);
        self.wait_loop.sleep(limit);
    }
}

impl<O: TimeSource, L: Link> Driver<O, L> {
    /// Starts the timebase. The link must raise the event of `os` when packets arrive, or else
    /// have a [`deadline`](Link::deadline).
    pub fn new(os: O, link: L) -> Self {
        let wait_loop = WaitLoop::new(os);
        Self { wait_loop, link }
    }

    /// Polls the stack once, and gives the time that it used.
    pub fn poll(&mut self, stack: &mut Stack<'_>) -> Now {
        let now = self.now();
        stack.poll(now, &mut self.link);
        now
    }

    /// How long [`wait`](Self::wait) would sleep, for a caller that sleeps elsewhere.
    pub fn plan_wait(&mut self, stack: &Stack<'_>, deadline: Option<Instant>) -> Wait {
        let deadline = earliest(stack.deadline(), deadline);
        if stack.has_events() || deadline == Some(Instant::ZERO) {
            return self.wait_loop.plan(Some(Instant::ZERO));
        }
        let now = self.now();
        self.wait_loop
            .plan(earliest(deadline, self.link.deadline(now)))
    }

    /// Records how the wait that was planned last ended. This keeps time if the clock is broken
    /// and the port has no timer.
    pub fn waited(&mut self, wakeup: Wakeup) {
        self.wait_loop.waited(wakeup);
    }

    /// Reads the clock.
    pub fn now(&mut self) -> Now {
        self.wait_loop.now()
    }

    /// The state of the clock.
    pub fn clock_health(&self) -> ClockHealth {
        self.wait_loop.clock_health()
    }

    /// Whether [`take_clock_fault`](Self::take_clock_fault) has something to give.
    pub fn has_clock_fault(&self) -> bool {
        self.wait_loop.faults.has_some()
    }

    /// Gives a new fault of the clock once, so that the caller can warn of it.
    pub fn take_clock_fault(&mut self) -> Option<ClockFault> {
        self.wait_loop.faults.take()
    }

    /// The operating system.
    pub fn os(&self) -> &O {
        &self.wait_loop.os
    }

    /// The operating system.
    pub fn os_mut(&mut self) -> &mut O {
        &mut self.wait_loop.os
    }

    /// The link.
    pub fn link(&self) -> &L {
        &self.link
    }

    /// The link.
    pub fn link_mut(&mut self) -> &mut L {
        &mut self.link
    }
}
