//! The dispatcher: gives each event to the service that owns it, and loses none.

use core::convert::Infallible;
use core::task::Poll;

use mad_osal::{Instant, Now, earliest};

use crate::client::Operation;
use crate::link::{Hook, Hooked, Link, Verdict};
use crate::stack::SlotWait;
use crate::wait_loop::Work;
use crate::wire::{Mad, Packet};
use crate::{AgentId, CallError, ClockFaults, Event, Origin, RequestId, SendError, Service, Stack};

/// What a run waits for, beside the resident services `S`.
pub(super) trait Goal<S> {
    type Output;

    /// Whether the data of the event that was taken last must outlast a poll.
    const KEEPS_MESSAGE: bool = false;

    /// Called after each turn of the services.
    fn check(&mut self, stack: &mut Stack<'_>, services: &S, now: Now) -> Option<Self::Output>;

    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// The send whose outcome is the goal's. It is cancelled if the run is dropped.
    fn send(&self) -> Option<RequestId> {
        None
    }
}

/// One run of a stack and its services.
pub(super) struct Dispatcher<'r, 'a, L, S, G: Goal<S>> {
    stack: &'r mut Stack<'a>,
    link: &'r mut L,
    services: S,
    goal: G,
    services_due: Option<Instant>,
}

impl<'r, 'a, L: Link, S: Service, G: Goal<S>> Dispatcher<'r, 'a, L, S, G> {
    pub(super) fn new(stack: &'r mut Stack<'a>, link: &'r mut L, services: S, goal: G) -> Self {
        Self {
            stack,
            link,
            services,
            goal,
            services_due: None,
        }
    }

    fn is_for_a_service(&self, origin: Origin) -> bool {
        let is_the_goals = origin
            .send
            .is_some_and(|(id, _)| Some(id) == self.goal.send());
        !is_the_goals && (self.services.awaits(origin) || self.services.owns(origin))
    }

    // Its frame holds an event, and must not stay on the stack through a poll.
    #[inline(never)]
    pub(super) fn deliver(&mut self) {
        for _ in self.stack.budget() {
            let Some(origin) = self.stack.new_event_origin() else {
                return;
            };
            if !self.is_for_a_service(origin) {
                self.stack.set_new_event_aside();
            } else if let Some(event) = self.stack.take_new_event() {
                self.services.handle_event(self.stack, event);
                self.stack.release_last_message();
            }
        }
    }
}

struct Intercepting<'s, S>(&'s mut S);

impl<S: Service> Hook for Intercepting<'_, S> {
    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.0.intercept(now, packet)
    }
}

impl<L: Link, S: Service, G: Goal<S>> Work for Dispatcher<'_, '_, L, S, G> {
    type Output = G::Output;

    fn poll(&mut self, now: Now, faults: &mut ClockFaults) -> Option<G::Output> {
        while let Some(fault) = faults.take_new_kind() {
            self.services.clock_failed(fault);
        }
        if !G::KEEPS_MESSAGE {
            self.stack.release_last_message();
        }
        let (link, hook) = (&mut *self.link, Intercepting(&mut self.services));
        self.stack.poll(now, &mut Hooked { link, hook });
        self.deliver();
        self.services_due = self.services.work(self.stack, now);
        self.goal.check(self.stack, &self.services, now)
    }

    fn deadline(&mut self, now: Now) -> Option<Instant> {
        if self.stack.new_event_origin().is_some() {
            return Some(Instant::ZERO);
        }
        let due = earliest(self.services_due, self.goal.deadline());
        earliest(self.stack.deadline_from(now, self.link), due)
    }
}

impl<L, S, G: Goal<S>> Drop for Dispatcher<'_, '_, L, S, G> {
    fn drop(&mut self) {
        if let Some(id) = self.goal.send() {
            // It may have ended already. Either way nobody is left to take the outcome.
            let _ = self.stack.cancel(id);
            self.stack.take_outcome(id);
            self.stack.release_last_message();
        }
    }
}

/// The end of a call.
pub(super) struct Calling<P> {
    operation: P,
    agent: AgentId,
    sent: Option<RequestId>,
    slot_wait: SlotWait,
    /// The deadline of a request that waits for a slot.
    deadline: Instant,
}

impl<P: Operation> Calling<P> {
    pub(super) fn new(agent: AgentId, operation: P) -> Self {
        Self {
            operation,
            agent,
            sent: None,
            slot_wait: SlotWait::NONE,
            deadline: Instant::NEVER,
        }
    }

    fn take_outcome(&mut self, stack: &mut Stack<'_>) -> Poll<Result<P::Output, CallError>> {
        let Some(ended) = self.sent.and_then(|id| stack.take_outcome(id)) else {
            return Poll::Pending;
        };
        self.sent = None;
        if ended.message.size() > Mad::LEN {
            self.operation.take_bytes(stack.bytes(&ended.message)?);
        }
        self.operation.finish(ended)
    }
}

impl<S, P: Operation> Goal<S> for Calling<P> {
    type Output = Result<P::Output, CallError>;

    #[inline(never)]
    fn check(&mut self, stack: &mut Stack<'_>, _: &S, now: Now) -> Option<Self::Output> {
        if let Poll::Ready(result) = self.take_outcome(stack) {
            return Some(result);
        }
        if self.sent.is_some() {
            return None;
        }
        let sent = self.operation.with_request(|request| {
            self.deadline = request.latest_end();
            stack.send(self.agent, request)
        });
        match sent {
            Ok(id) => (self.sent, self.slot_wait) = (Some(id), SlotWait::NONE),
            Err(SendError::Full) if now.has_reached(self.deadline) => {
                return Some(Err(CallError::TimedOut { attempts: 0 }));
            }
            Err(SendError::Full) if self.slot_wait.goes_on(stack) => {}
            Err(error) => return Some(Err(error.into())),
        }
        None
    }

    fn deadline(&self) -> Option<Instant> {
        (self.sent.is_none() && self.deadline != Instant::NEVER).then_some(self.deadline)
    }

    fn send(&self) -> Option<RequestId> {
        self.sent
    }
}

/// A condition on the second of two services.
pub(super) struct Until<F>(pub(super) F);

impl<R, S, F: FnMut(&S) -> bool> Goal<(R, &mut S)> for Until<F> {
    type Output = ();

    fn check(&mut self, _: &mut Stack<'_>, services: &(R, &mut S), _: Now) -> Option<()> {
        (self.0)(services.1).then_some(())
    }
}

/// An event that no service owns, or else a deadline.
pub(super) struct NextEvent(pub(super) Option<Instant>);

impl<S> Goal<S> for NextEvent {
    type Output = Option<Event>;

    fn check(&mut self, stack: &mut Stack<'_>, _: &S, now: Now) -> Option<Option<Event>> {
        let event = stack.take_event_set_aside();
        let is_late = self.0.is_some_and(|deadline| now.has_reached(deadline));
        (event.is_some() || is_late).then_some(event)
    }

    fn deadline(&self) -> Option<Instant> {
        self.0
    }
}

/// Nothing but a deadline for the sleep that follows.
pub(super) struct OneTurn(pub(super) Option<Instant>);

impl<S> Goal<S> for OneTurn {
    type Output = Infallible;

    const KEEPS_MESSAGE: bool = true;

    fn check(&mut self, _: &mut Stack<'_>, _: &S, _: Now) -> Option<Infallible> {
        None
    }

    fn deadline(&self) -> Option<Instant> {
        self.0
    }
}
