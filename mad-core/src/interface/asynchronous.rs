//! The calls, as futures.

use mad_osal::{AsyncOsal, Instant};

use super::Interface;
use super::dispatch::{Calling, Dispatcher, NextEvent, Until};
use crate::attr::Attribute;
use crate::client::{Access, ForData, ForOutcome, Operation, Update};
use crate::link::Link;
use crate::{Async, CallError, Driver, Ended, Event, Request, Service, Target};

/// Each call is as the blocking one of its name. Dropping its future cancels its request.
impl<T: AsyncOsal, L: Link, S: Service> Interface<'_, Async<'_, T>, L, S> {
    /// Reads an attribute.
    pub async fn get<A: Attribute>(&mut self, target: impl Into<Target>) -> Result<A, CallError> {
        self.perform(Access::get(target.into())).await
    }

    /// Writes an attribute exactly as it is given.
    pub async fn set<A: Attribute>(
        &mut self,
        target: impl Into<Target>,
        value: &A,
    ) -> Result<A, CallError> {
        self.perform(Access::set(target.into(), value)).await
    }

    /// Reads an attribute, has `change` edit it, and writes it back.
    pub async fn update<A: Attribute>(
        &mut self,
        target: impl Into<Target>,
        change: impl FnOnce(&mut A),
    ) -> Result<A, CallError> {
        self.perform(Update::new(target.into(), change)).await
    }

    /// Makes a request of any class, and copies the data of its reply to `buffer`.
    pub async fn call<'b>(
        &mut self,
        request: Request<'_>,
        buffer: &'b mut [u8],
    ) -> Result<&'b [u8], CallError> {
        self.perform(ForData::new(request, buffer)).await
    }

    /// Sends anything, and gives its outcome.
    pub async fn send(&mut self, request: Request<'_>) -> Result<Ended, CallError> {
        self.perform(ForOutcome(request)).await
    }

    /// Runs `service` until it is finished. If the future is dropped, it can be run again.
    pub async fn run<J: Service>(&mut self, service: &mut J) {
        self.run_until(service, J::is_finished).await;
    }

    /// Runs `service` until `is_done`.
    pub async fn run_until<J: Service>(
        &mut self,
        service: &mut J,
        is_done: impl FnMut(&J) -> bool,
    ) {
        self.stack.renew_events();
        let (Driver { wait_loop, link }, services) =
            (&mut self.driver, (&mut self.services, service));
        wait_loop
            .run(Dispatcher::new(
                &mut self.stack,
                link,
                services,
                Until(is_done),
            ))
            .await;
    }

    /// Runs the services until there is an event that none of them owns.
    pub async fn next_event(&mut self) -> Event {
        loop {
            if let Some(event) = self.next_event_until(None).await {
                return event;
            }
        }
    }

    /// The same, but only until `deadline`.
    pub async fn next_event_until(&mut self, deadline: Option<Instant>) -> Option<Event> {
        let Driver { wait_loop, link } = &mut self.driver;
        wait_loop
            .run(Dispatcher::new(
                &mut self.stack,
                link,
                &mut self.services,
                NextEvent(deadline),
            ))
            .await
    }

    async fn perform<P: Operation>(&mut self, operation: P) -> Result<P::Output, CallError> {
        let goal = Calling::new(self.agent()?, operation);
        let Driver { wait_loop, link } = &mut self.driver;
        wait_loop
            .run(Dispatcher::new(
                &mut self.stack,
                link,
                &mut self.services,
                goal,
            ))
            .await
    }
}
