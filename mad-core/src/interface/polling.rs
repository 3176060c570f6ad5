//! The interface in a loop that sleeps elsewhere.

use core::ops::ControlFlow;

use mad_osal::{Instant, Wait};

use super::Interface;
use super::dispatch::{Dispatcher, OneTurn};
use crate::link::Link;
use crate::{Driver, Event, Service, TimeSource};

impl<O: TimeSource, L: Link, S: Service> Interface<'_, O, L, S> {
    /// Runs the stack and the services once, and says how long to sleep: until they need it, or
    /// until `deadline`. Tell [`Driver::waited`] how the sleep ended.
    ///
    /// Events that wait to be [taken](Self::take_event) do not shorten the sleep.
    pub fn poll(&mut self, deadline: Option<Instant>) -> Wait {
        let Driver { wait_loop, link } = &mut self.driver;
        let mut work =
            Dispatcher::new(&mut self.stack, link, &mut self.services, OneTurn(deadline));
        let ControlFlow::Continue(limit) = wait_loop.turn(&mut work);
        limit
    }

    /// Gives the services all their events, and does not run the stack.
    pub fn deliver_events(&mut self) {
        while self.stack.new_event_origin().is_some() {
            Dispatcher::new(
                &mut self.stack,
                &mut self.driver.link,
                &mut self.services,
                OneTurn(None),
            )
            .deliver();
        }
    }

    /// Does that, and takes the oldest event that is left.
    pub fn take_event(&mut self) -> Option<Event> {
        self.stack.release_last_message();
        self.deliver_events();
        self.stack.take_event_set_aside()
    }
}
