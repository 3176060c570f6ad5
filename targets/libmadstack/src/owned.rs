//! What only a stack's owner may touch, and the loop that its blocking calls share.

use core::ptr::NonNull;

use mad_core::link::Verdict;
use mad_core::share::{InboxLink, InboxSlot};
use mad_core::wire::Packet;
use mad_core::{AgentConfig, AgentId, Event, Interface, Message, Origin, Service, Stack};
use mad_osal::{ClockFault, Instant, Now, Osal, Wait};

use crate::link::ForeignLink;
use crate::os::{ForeignOs, ForeignWaker};
use crate::status::Result;

type PortLink = InboxLink<'static, ForeignLink, &'static mut [InboxSlot], ForeignWaker>;

#[derive(Debug)]
pub(crate) struct Owned {
    /// Its services are the manager, and that of the call in progress.
    pub(crate) ib: Interface<'static, ForeignOs, PortLink, (Borrowed, Borrowed)>,
    /// The message of the event that was taken last.
    pub(crate) last: Option<Message>,
    agent: Option<AgentId>,
}

impl Owned {
    pub(crate) fn new(ib: Interface<'static, ForeignOs, PortLink>) -> Self {
        let ib = ib.serving((Borrowed(None), Borrowed(None)));
        Self {
            ib,
            last: None,
            agent: None,
        }
    }

    /// The agent of the library's own requests.
    pub(crate) fn agent(&mut self) -> Result<AgentId> {
        match self.agent {
            Some(agent) => Ok(agent),
            None => Ok(*self
                .agent
                .insert(self.ib.register(AgentConfig::client().rmpp())?)),
        }
    }

    pub(crate) fn manager(&mut self) -> &mut Borrowed {
        &mut self.ib.services.0
    }

    /// Polls and sleeps until `check` has a result. It is told whether `deadline` has passed.
    pub(crate) fn run_until<T>(
        &mut self,
        deadline: Option<Instant>,
        mut check: impl FnMut(&mut Self, bool) -> Option<T>,
    ) -> T {
        self.last = None;
        self.ib.stack.release_last_message();
        loop {
            let is_late = deadline.is_some_and(|end| self.ib.driver.now().has_reached(end));
            let limit = self.poll(deadline);
            if let Some(result) = check(self, is_late) {
                return result;
            }
            if limit != Wait::Poll {
                let wakeup = self.ib.driver.os_mut().wait(limit);
                self.ib.driver.waited(wakeup);
            }
        }
    }

    #[inline(never)]
    pub(crate) fn poll(&mut self, deadline: Option<Instant>) -> Wait {
        self.ib.poll(deadline)
    }

    /// Runs `job` until it is finished.
    pub(crate) fn finish(&mut self, job: &mut dyn Service) {
        // SAFETY: only the lifetime changes, and the pointer is taken back before this returns.
        let job = unsafe {
            core::mem::transmute::<NonNull<dyn Service + '_>, NonNull<dyn Service>>(job.into())
        };
        self.ib.services.1.0 = Some(job);
        self.run_until(None, |owned, _| {
            owned.ib.services.1.is_finished().then_some(())
        });
        self.ib.services.1.0 = None;
    }
}

/// A service that lives elsewhere. Whoever puts one here keeps it valid, and uses it only between polls.
#[derive(Debug)]
pub(crate) struct Borrowed(pub(crate) Option<NonNull<dyn Service>>);

impl Borrowed {
    fn get(&self) -> Option<&dyn Service> {
        // SAFETY: it is valid, and only the stack's owner uses it.
        self.0.map(|service| unsafe { service.as_ref() })
    }

    fn get_mut(&mut self) -> Option<&mut (dyn Service + 'static)> {
        // SAFETY: it is valid, and no other reference to it lasts through a poll.
        self.0.map(|mut service| unsafe { service.as_mut() })
    }

    pub(crate) fn is_at<T>(&self, place: *const T) -> bool {
        self.0
            .is_some_and(|service| core::ptr::addr_eq(service.as_ptr(), place))
    }
}

#[deny(clippy::missing_trait_methods)]
impl Service for Borrowed {
    fn owns(&self, origin: Origin) -> bool {
        self.get().is_some_and(|service| service.owns(origin))
    }

    fn awaits(&self, origin: Origin) -> bool {
        self.get().is_some_and(|service| service.awaits(origin))
    }

    fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event) {
        if let Some(service) = self.get_mut() {
            service.handle_event(stack, event);
        }
    }

    fn work(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        self.get_mut()?.work(stack, now)
    }

    fn is_finished(&self) -> bool {
        self.get().is_none_or(Service::is_finished)
    }

    fn intercept(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.get_mut()
            .map_or(Verdict::NotMine, |service| service.intercept(now, packet))
    }

    /// The caller hears of it in an event.
    fn clock_failed(&mut self, _: ClockFault) {}
}
