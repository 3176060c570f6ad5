//! Joins a stack to an operating system and a link.

use mad_osal::{ClockFault, ClockHealth, Instant, Now, Osal, Timebase, Wait, Wakeup, earliest};

use crate::link::Link;
use crate::{Event, Stack};

/// Polls a [`Stack`] and sleeps between polls. It is the only code in the core that calls the
/// [`Osal`], and a caller with a loop of its own can do without it.
#[derive(Debug)]
pub struct Driver<O, L> {
    os: O,
    link: L,
    time: Timebase,
    unreported: Option<ClockFault>,
}

impl<O: Osal, L: Link> Driver<O, L> {
    /// Starts the timebase. The link must raise the event of `os` when packets arrive, or else
    /// have a [`deadline`](Link::deadline).
    pub fn new(mut os: O, link: L) -> Self {
        Self {
            time: Timebase::new(&mut os),
            os,
            link,
            unreported: None,
        }
    }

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
        while !stack.has_events() {
            let now = self.poll(stack);
            if stack.has_events() || deadline.is_some_and(|deadline| now.has_reached(deadline)) {
                return;
            }
            // This reading follows all that the poll transmitted, so it saves a second poll.
            let now = self.now();
            stack.start_timers(now);
            let limit = self.plan_from(now, earliest(stack.deadline(), deadline));
            self.sleep(limit);
        }
    }

    /// Polls the stack once, and gives the time that it used.
    pub fn poll(&mut self, stack: &mut Stack<'_>) -> Now {
        let now = self.now();
        stack.poll(now, &mut self.link);
        now
    }

    /// Sleeps until the stack or the link has work, the event is raised, or `deadline` comes. It
    /// returns at once if the stack has an event, and may return early for no reason.
    // Inlined into a caller's loop, its frame would stay on the stack through every poll.
    #[inline(never)]
    pub fn wait(&mut self, stack: &Stack<'_>, deadline: Option<Instant>) {
        let limit = self.plan_wait(stack, deadline);
        self.sleep(limit);
    }

    /// How long [`wait`](Self::wait) would sleep, for a caller that sleeps elsewhere.
    pub fn plan_wait(&mut self, stack: &Stack<'_>, deadline: Option<Instant>) -> Wait {
        let deadline = earliest(stack.deadline(), deadline);
        if stack.has_events() || deadline == Some(Instant::ZERO) {
            return self.time.plan_wait(Some(Instant::ZERO));
        }
        let now = self.now();
        self.plan_from(now, deadline)
    }

    #[inline]
    fn plan_from(&mut self, now: Now, deadline: Option<Instant>) -> Wait {
        let deadline = earliest(deadline, self.link.deadline(now));
        self.time.plan_wait(deadline)
    }

    #[inline]
    fn sleep(&mut self, limit: Wait) {
        if limit != Wait::Poll {
            let wakeup = self.os.wait(limit);
            self.waited(wakeup);
        }
    }

    /// Records how the wait that was planned last ended. This keeps time if the clock is broken
    /// and the port has no timer.
    pub fn waited(&mut self, wakeup: Wakeup) {
        if wakeup == Wakeup::Elapsed {
            self.time.wait_elapsed();
        }
    }

    /// Reads the clock.
    pub fn now(&mut self) -> Now {
        let now = self.time.now(&mut self.os);
        if let Some(fault) = self.time.take_fault() {
            crate::logging::emit!(warn, "clock fault: {}", fault.name());
            self.unreported = Some(fault);
        }
        now
    }

    /// The state of the clock.
    pub fn clock_health(&self) -> ClockHealth {
        self.time.health()
    }

    /// Whether [`take_clock_fault`](Self::take_clock_fault) has something to give.
    pub fn has_clock_fault(&self) -> bool {
        self.unreported.is_some()
    }

    /// Gives a new fault of the clock once, so that the caller can warn of it.
    pub fn take_clock_fault(&mut self) -> Option<ClockFault> {
        self.unreported.take()
    }

    /// The operating system.
    pub fn os(&self) -> &O {
        &self.os
    }

    /// The operating system.
    pub fn os_mut(&mut self) -> &mut O {
        &mut self.os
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
