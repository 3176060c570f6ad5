//! The handle that most programs hold.

mod asynchronous;
mod blocking;
mod dispatch;
mod polling;

use crate::link::Link;
use crate::{
    AgentConfig, AgentId, Config, Driver, RegisterError, Service, Stack, Storage, StorageError,
    TimeSource,
};

/// One port: a stack in its storage, with the OS and the link beneath it and the services `S` on it.
///
/// On an [`Osal`](mad_osal::Osal) its calls block. On an [`Async`](crate::Async) port the same
/// calls are futures, and dropping one cancels its request. To call from several tasks at once, have
/// the interface serve a [`Desk`](crate::share::Desk).
///
/// ```
/// use mad_core::attr::{PortInfo, PortState};
/// use mad_core::discover::{Discovery, NodeSlot, PortSlot};
/// use mad_core::wire::{DirectedPath, Lid};
/// use mad_core::{AgentConfig, Interface, Resources};
/// use {mad_link_sim::SimLink, mad_os_virtual::VirtualOs};
///
/// let mut resources = Resources::<8>::new();
/// let mut ib = Interface::new(VirtualOs::default(), SimLink::built_in(), &mut resources);
///
/// let route: DirectedPath = "0,1,3".parse()?;
/// let port = ib.update(route, |port: &mut PortInfo| port.set_lid(Lid(42)))?;
/// assert_eq!((port.lid(), port.state()), (Lid(42), PortState::ACTIVE));
///
/// let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 16], [PortSlot::EMPTY; 64]);
/// let mut sweep = Discovery::new(ib.register(AgentConfig::client())?, &mut nodes, &mut ports);
/// ib.run(&mut sweep);
/// assert_eq!(sweep.node_count(), 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # No event is lost
///
/// The stack runs only during a call, and then all the services run too. An event that none of them
/// owns stays in its slot until `next_event` takes it, so take those of every agent that you use
/// without a service.
#[derive(Debug)]
pub struct Interface<'a, O, L, S = ()> {
    /// The stack, for sending without waiting and for its counters.
    pub stack: Stack<'a>,
    /// The OS, the link and the clock.
    pub driver: Driver<O, L>,
    /// The services that run during every call.
    pub services: S,
    /// It is registered at the first call, so that a slot is kept for it only if there are calls.
    agent: Option<AgentId>,
}

impl<'a, O: TimeSource, L: Link> Interface<'a, O, L> {
    /// Makes a stack with the default configuration. The link must raise the event of `os` when
    /// packets arrive, or else have a [`deadline`](Link::deadline).
    pub fn new(os: O, link: L, storage: impl Into<Storage<'a>>) -> Self {
        Self::of_parts(Stack::in_storage(storage.into()), Driver::new(os, link))
    }

    /// Like [`new`](Self::new), with a configuration.
    pub fn with_config(
        os: O,
        link: L,
        storage: impl Into<Storage<'a>>,
        config: Config,
    ) -> Result<Self, StorageError> {
        Ok(Self::of_parts(
            Stack::with_storage(config, storage)?,
            Driver::new(os, link),
        ))
    }

    /// Joins a stack and a driver that are made already.
    pub fn of_parts(stack: Stack<'a>, driver: Driver<O, L>) -> Self {
        Self {
            stack,
            driver,
            services: (),
            agent: None,
        }
    }

    /// Has `services` run during every call from now on. Give a tuple for more than one.
    pub fn serving<S: Service>(mut self, services: S) -> Interface<'a, O, L, S> {
        self.stack.renew_events();
        self.driver.wait_loop.faults.renew();
        Interface {
            stack: self.stack,
            driver: self.driver,
            services,
            agent: self.agent,
        }
    }
}

impl<O, L, S> Interface<'_, O, L, S> {
    /// Adds an agent, as [`Stack::register`] does.
    pub fn register(&mut self, config: AgentConfig) -> Result<AgentId, RegisterError> {
        self.stack.register(config)
    }

    fn agent(&mut self) -> Result<AgentId, RegisterError> {
        match self.agent {
            Some(agent) => Ok(agent),
            None => Ok(*self
                .agent
                .insert(self.stack.register(AgentConfig::FOR_CALLS)?)),
        }
    }
}
