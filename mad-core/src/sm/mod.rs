//! A subnet manager and administrator, in the caller's storage.
//!
//! [`Manager`] is a [`Service`]. It gives each port a LID, routes the switches with no credit loop,
//! takes the links to Active, and then keeps them so. It shares a subnet with other managers, and
//! answers the queries that hosts need for IPoIB and RDMA-CM.
//!
//! ```
//! use mad_core::{Interface, Resources, sm};
//! # let topology = mad_topology::Topology::built_in();
//! # let from = topology.attachment_point(None)?;
//! # let mut link = mad_link_sim::SimLink::new(mad_link_sim::Fabric::new(topology), from)?;
//! # let os = mad_os_virtual::VirtualOs::default();
//!
//! link.set_is_sm(true);
//! let mut resources = Resources::<12>::new();
//! let mut ib = Interface::new(os, link, &mut resources);
//! let mut subnet = sm::Resources::<16, 64>::new();
//! let mut manager = sm::Manager::new(&mut ib.stack, sm::Config::default(), &mut subnet)?;
//! ib.run_until(&mut manager, sm::Manager::is_settled);
//! assert!(manager.report().is_up());
//! assert_eq!(manager.report().active_ports, 14);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Other managers find this one by its port's IsSM capability, which only the port's driver can set.

mod admin;
mod config;
mod election;
mod groups;
mod lids;
mod plan;
mod ports;
mod report;
mod routing;
mod stage;
mod storage;
mod survey;
mod tables;
mod trees;
mod watch;

use mad_osal::{Instant, Now, earliest};

pub use self::admin::QuerySlot;
pub use self::config::Config;
use self::election::Election;
use self::groups::Groups;
pub use self::groups::{GroupSlot, MemberSlot};
use self::plan::Plan;
pub use self::plan::{BlockSlot, LidSlot, LinkSlot, PlanSlot, SwitchSlot};
pub use self::report::{Report, Shortage};
use self::routing::Router;
use self::stage::Progress;
pub use self::storage::{Resources, Slices, Storage};
use self::watch::Schedule;
use crate::attr::SmState;
use crate::discover::{Discovery, Subnet};
use crate::list::List;
use crate::wire::{Class, Method, SMP_CLASS_VERSION};
use crate::{
    AgentConfig, AgentId, Claim, Event, MethodMask, Origin, RegisterError, Service, Stack, sa,
};

/// The requests that a manager serves. A link that leads to another MAD layer must claim them there.
pub fn claims() -> [Claim; 3] {
    let (get, set) = (Method::GET, Method::SET);
    let of_sa = [
        get,
        set,
        Method::GET_TABLE,
        Method::GET_TRACE_TABLE,
        Method::GET_MULTI,
        Method::DELETE,
    ];
    [
        Claim::new(
            Class::SUBNET_DIRECTED,
            SMP_CLASS_VERSION,
            MethodMask::of(&[get, set]),
        ),
        Claim::new(
            Class::SUBNET_LID_ROUTED,
            SMP_CLASS_VERSION,
            MethodMask::of(&[get, set, Method::TRAP]),
        ),
        Claim::new(
            Class::SUBNET_ADMIN,
            sa::CLASS_VERSION,
            MethodMask::of(&of_sa),
        ),
    ]
}

/// A subnet manager. It is never finished: run it for good, or until it [is settled](Self::is_settled).
///
/// It keeps the stack's [window](crate::Config::window) full, within half of the send slots.
#[derive(Debug)]
pub struct Manager<'a> {
    config: Config,
    /// It also makes the manager's own requests.
    directed: AgentId,
    lid_routed: AgentId,
    administrator: AgentId,
    sweep: Discovery<'a>,
    plan: Plan<'a>,
    groups: Groups<'a>,
    queries: List<'a, QuerySlot>,
    /// The query whose turn comes first.
    next_query: usize,
    router: Router,
    election: Election,
    progress: Progress,
    schedule: Schedule,
    /// That of the sweep in progress, and that of the last.
    tally: Report,
    report: Report,
}

impl<'a> Manager<'a> {
    /// Registers three agents. The first sweep begins when it is first run.
    pub fn new(
        stack: &mut Stack<'_>,
        config: Config,
        storage: impl Into<Storage<'a>>,
    ) -> Result<Self, RegisterError> {
        let agents = claims().map(|claim| stack.register(AgentConfig::server(claim)));
        let [Ok(directed), Ok(lid_routed), Ok(administrator)] = agents else {
            for agent in agents.into_iter().flatten() {
                stack.unregister(agent).ok();
            }
            return Err(agents
                .into_iter()
                .find_map(Result::err)
                .unwrap_or(RegisterError::Full));
        };
        let Storage {
            subnet,
            plan,
            groups,
            queries,
        } = storage.into();
        Ok(Self {
            config,
            directed,
            lid_routed,
            administrator,
            sweep: Discovery::of(directed, subnet)
                .timeout(config.timeout)
                .retries(config.retries)
                .m_key(config.m_key),
            plan,
            groups,
            queries,
            next_query: 0,
            router: Router::new(),
            election: Election::new(),
            progress: Progress::new(),
            schedule: Schedule::new(),
            tally: Report::NONE,
            report: Report::NONE,
        })
    }

    /// Unregisters its agents, which ends its requests. The fabric stays as it is. Do not run it again.
    pub fn stop(&self, stack: &mut Stack<'_>) {
        for agent in [self.directed, self.lid_routed, self.administrator] {
            stack.unregister(agent).ok();
        }
    }

    /// Whether it is the master.
    pub fn state(&self) -> SmState {
        self.election.state
    }

    /// The result of the last sweep.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The subnet as it is known now, with what the manager has written to its ports and switches.
    pub fn subnet(&self) -> &Subnet<'a> {
        &self.sweep
    }
}

impl Service for Manager<'_> {
    fn owns(&self, origin: Origin) -> bool {
        [self.directed, self.lid_routed, self.administrator].contains(&origin.agent)
    }

    fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event) {
        match event {
            _ if self.sweep.awaits(event.origin()) => self.sweep.handle_event(stack, event),
            Event::Ended(ended) => self.take_outcome(stack, &ended),
            Event::Received(request) if request.agent == self.administrator => {
                self.administer(stack, request);
            }
            Event::Received(request) => self.answer_smp(stack, request),
        }
    }

    fn work(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        earliest(self.serve_queries(stack, now), self.run_stages(stack, now))
    }
}
