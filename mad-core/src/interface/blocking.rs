//! The calls, on an OS that blocks.

use mad_osal::{Instant, Osal};

use super::Interface;
use super::dispatch::{Calling, Dispatcher, NextEvent, Until};
use crate::attr::Attribute;
use crate::client::{Access, ForData, ForOutcome, Operation, Update};
use crate::link::Link;
use crate::{CallError, Driver, Ended, Event, Request, Service, Target};

impl<O: Osal, L: Link, S: Service> Interface<'_, O, L, S> {
    /// Reads an attribute.
    pub fn get<A: Attribute>(&mut self, target: impl Into<Target>) -> Result<A, CallError> {
        self.perform(Access::get(target.into()))
    }

    /// Writes an attribute exactly as it is given, and gives what the node has now. To change some
    /// fields of it, use [`update`](Self::update).
    pub fn set<A: Attribute>(
        &mut self,
        target: impl Into<Target>,
        value: &A,
    ) -> Result<A, CallError> {
        self.perform(Access::set(target.into(), value))
    }

    /// Reads an attribute, has `change` edit it, writes it back, and gives what the node has now.
    ///
    /// Only what `change` changes takes effect. A port's states, widths and speeds are otherwise written
    /// as "no change", and bits that act when they are written, such as PortStateChange, are shown to
    /// `change` as clear. If it changes nothing, nothing is written.
    ///
    /// A lost reply does no harm. If the Set is refused or times out, the attribute is read again, with
    /// the new M_Key if there is one, and the call succeeds if the change is there. So change a LID
    /// by directed route: at the old LID, nobody is left to ask. A command such as ClientReregister
    /// leaves no trace, so if it is all that changed, a timeout stays a timeout.
    pub fn update<A: Attribute>(
        &mut self,
        target: impl Into<Target>,
        change: impl FnOnce(&mut A),
    ) -> Result<A, CallError> {
        self.perform(Update::new(target.into(), change))
    }

    /// Makes a request of any class, and copies the data of its reply to the start of `buffer`. A
    /// reply of several packets also needs a buffer in the [storage](crate::Resources).
    pub fn call<'b>(
        &mut self,
        request: Request<'_>,
        buffer: &'b mut [u8],
    ) -> Result<&'b [u8], CallError> {
        self.perform(ForData::new(request, buffer))
    }

    /// Sends anything, and gives its outcome, whatever that is.
    pub fn send(&mut self, request: Request<'_>) -> Result<Ended, CallError> {
        self.perform(ForOutcome(request))
    }

    /// Runs `service`, beside the interface's own, until it is finished.
    pub fn run<J: Service>(&mut self, service: &mut J) {
        self.run_until(service, J::is_finished);
    }

    /// Runs `service` until `is_done`, which is asked after every poll. It can be run again later.
    pub fn run_until<J: Service>(&mut self, service: &mut J, is_done: impl FnMut(&J) -> bool) {
        self.stack.renew_events();
        let (Driver { wait_loop, link }, services) =
            (&mut self.driver, (&mut self.services, service));
        wait_loop.run(Dispatcher::new(
            &mut self.stack,
            link,
            services,
            Until(is_done),
        ));
    }

    /// Runs the services until there is an event that none of them owns. That may be never.
    pub fn next_event(&mut self) -> Event {
        loop {
            if let Some(event) = self.next_event_until(None) {
                return event;
            }
        }
    }

    /// Like [`next_event`](Self::next_event), but only until `deadline`. Take that from
    /// [`Driver::now`].
    pub fn next_event_until(&mut self, deadline: Option<Instant>) -> Option<Event> {
        let Driver { wait_loop, link } = &mut self.driver;
        wait_loop.run(Dispatcher::new(
            &mut self.stack,
            link,
            &mut self.services,
            NextEvent(deadline),
        ))
    }

    fn perform<P: Operation>(&mut self, operation: P) -> Result<P::Output, CallError> {
        let goal = Calling::new(self.agent()?, operation);
        let Driver { wait_loop, link } = &mut self.driver;
        wait_loop.run(Dispatcher::new(
            &mut self.stack,
            link,
            &mut self.services,
            goal,
        ))
    }
}
