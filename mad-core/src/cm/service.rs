//! The connection manager as a service.

use mad_osal::{Instant, Now};

use super::{Cm, Event};
use crate::{Origin, Service, Stack};

/// A [`Cm`] that gives its events to a closure, so that it can run beside other services.
#[derive(Debug)]
pub struct Connections<'a, F> {
    /// The manager, for connecting and listening.
    pub cm: Cm<'a>,
    handle: F,
}

impl<'a> Cm<'a> {
    /// Makes it a [`Service`]. `handle` gets each of its events, and may accept, confirm or disconnect.
    pub fn with_handler<F: FnMut(&mut Cm<'a>, &mut Stack<'_>, Event<'_>)>(
        self,
        handle: F,
    ) -> Connections<'a, F> {
        Connections { cm: self, handle }
    }
}

impl<'a, F: FnMut(&mut Cm<'a>, &mut Stack<'_>, Event<'_>)> Service for Connections<'a, F> {
    fn owns(&self, origin: Origin) -> bool {
        origin.agent == self.cm.agent()
    }

    fn handle_event(&mut self, stack: &mut Stack<'_>, event: crate::Event) {
        if let Some(event) = self.cm.handle(stack, &event) {
            (self.handle)(&mut self.cm, stack, event);
        }
    }

    fn work(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        if let Some(event) = self.cm.poll(now) {
            (self.handle)(&mut self.cm, stack, event);
        }
        self.cm.deadline()
    }
}
