//! The one shape of everything that runs on a stack.

use mad_osal::{ClockFault, Instant, Now, earliest};

use crate::link::Verdict;
use crate::wire::Packet;
use crate::{AgentId, Event, Origin, Stack};

/// Something that an [`Interface`](crate::Interface) runs: it takes its own events, does bounded
/// work, and names its next deadline.
///
/// [`Discovery`](crate::discover::Discovery) and [`Sma`](crate::sma::Sma) are services. An SA query,
/// the connection manager and an agent of your own become one when they are given a closure:
/// see `sa::Query::each`, `cm::Cm::with_handler` and [`Handler`]. A tuple of up to six services is
/// a service too.
///
/// No method may block.
pub trait Service {
    /// Whether an event is this service's because of its agent.
    fn owns(&self, origin: Origin) -> bool {
        let _ = origin;
        false
    }

    /// Whether an event is the outcome of a send that this service made itself. It then gets the
    /// event even if another service owns the agent, so services can share one.
    fn awaits(&self, origin: Origin) -> bool {
        let _ = origin;
        false
    }

    /// Takes in one of its events. The data of a long message lasts until this returns.
    fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event);

    /// Sends what is due, and says when to call it again if no event comes first. It is called after
    /// every poll of the stack.
    fn work(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        let _ = (stack, now);
        None
    }

    /// Whether it has done its job. One that serves for good never has.
    fn is_finished(&self) -> bool {
        false
    }

    /// Has the first look at every MAD for the port, as a [`Hook`](crate::link::Hook) does.
    fn intercept(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        let _ = (now, packet);
        Verdict::NotMine
    }

    /// Hears of each kind of clock fault once, as soon as it is found.
    fn clock_failed(&mut self, fault: ClockFault) {
        let _ = fault;
    }
}

/// A service that gives each event of one agent to a closure.
#[derive(Debug)]
pub struct Handler<F> {
    agent: AgentId,
    handle: F,
}

impl<F: FnMut(&mut Stack<'_>, Event)> Handler<F> {
    /// `handle` gets what `agent` has claimed, and the outcomes of its sends, responses included.
    pub const fn new(agent: AgentId, handle: F) -> Self {
        Self { agent, handle }
    }
}

impl<F: FnMut(&mut Stack<'_>, Event)> Service for Handler<F> {
    fn owns(&self, origin: Origin) -> bool {
        origin.agent == self.agent
    }

    fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event) {
        (self.handle)(stack, event);
    }
}

#[deny(clippy::missing_trait_methods)]
impl<S: Service + ?Sized> Service for &mut S {
    fn owns(&self, origin: Origin) -> bool {
        S::owns(self, origin)
    }

    fn awaits(&self, origin: Origin) -> bool {
        S::awaits(self, origin)
    }

    fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event) {
        S::handle_event(self, stack, event);
    }

    fn work(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        S::work(self, stack, now)
    }

    fn is_finished(&self) -> bool {
        S::is_finished(self)
    }

    fn intercept(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        S::intercept(self, now, packet)
    }

    fn clock_failed(&mut self, fault: ClockFault) {
        S::clock_failed(self, fault);
    }
}

/// No service at all.
impl Service for () {
    fn handle_event(&mut self, _: &mut Stack<'_>, _: Event) {}

    fn is_finished(&self) -> bool {
        true
    }
}

macro_rules! tuples {
    ($(($($name:ident $field:tt),*))*) => {$(
        /// An event goes to the first that awaits it, or else owns it. The tuple is finished when all are.
        #[deny(clippy::missing_trait_methods)]
        impl<$($name: Service),*> Service for ($($name,)*) {
            fn owns(&self, origin: Origin) -> bool {
                $(self.$field.owns(origin))||*
            }

            fn awaits(&self, origin: Origin) -> bool {
                $(self.$field.awaits(origin))||*
            }

            fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event) {
                let origin = event.origin();
                let is_awaited = self.awaits(origin);
                $(if self.$field.awaits(origin) || !is_awaited && self.$field.owns(origin) {
                    self.$field.handle_event(stack, event);
                })else*
            }

            fn work(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
                [$(self.$field.work(stack, now)),*].into_iter().fold(None, earliest)
            }

            fn is_finished(&self) -> bool {
                $(self.$field.is_finished())&&*
            }

            fn intercept(&mut self, now: Now, packet: &mut Packet) -> Verdict {
                $(match self.$field.intercept(now, packet) {
                    Verdict::NotMine => {}
                    verdict => return verdict,
                })*
                Verdict::NotMine
            }

            fn clock_failed(&mut self, fault: ClockFault) {
                $(self.$field.clock_failed(fault);)*
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
