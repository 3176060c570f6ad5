//! Reads the counters of every port.

use core::time::Duration;

use mad_osal::{Instant, Now};

use super::{CLASS_VERSION, Counter, Features, Layout, PortCounters, Totals};
use crate::attr::{ClassPortInfo, PortState};
use crate::discover::{Port, PortId, Problem, Subnet};
use crate::list::List;
use crate::wire::{Address, AttributeId, Class, Guid, Lid, Mad, Method, PortNumber};
use crate::{AgentId, Ended, Event, Origin, Request, Retries, Service, Stack};

/// The most ports that one turn visits.
const TURN: usize = 256;
/// Sets the context of a sweep's request apart.
const MARK: u64 = 0xc0;
/// An agent may send a request on to one that does so again, but not for ever.
const MOST_REDIRECTIONS: u8 = 3;

/// Room for one port's counters. A sweep needs as many as the [`Subnet`] has ports.
#[derive(Clone, Debug)]
pub struct CounterSlot {
    guid: Guid,
    number: PortNumber,
    /// The slot of the port that answers for this one, if this one is to be read.
    agent: Option<u32>,
    /// For a port that answers: where, and with what.
    address: Option<Address>,
    features: Features,
    problem: Option<Problem>,
    totals: Totals,
    /// This belongs to the place, and not to its port: the slots are also a hash table of LIDs.
    lid_holder: Option<u32>,
}

impl CounterSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        guid: Guid(0),
        number: PortNumber(0),
        agent: None,
        address: None,
        features: Features::empty(),
        problem: None,
        totals: Totals::NONE,
        lid_holder: None,
    };
}

/// The storage has fewer slots than the subnet has ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the subnet has more ports than the counter sweep has slots")]
pub struct TooFewSlots;

/// Each port is visited once for each of the first three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Features,
    Extended,
    Basic,
    Reset,
    Done,
}

/// One request, which travels in its context.
#[derive(Clone, Copy)]
struct Probe {
    step: Step,
    slot: u32,
    redirections: u8,
}

/// A [`Service`] that reads the counters of every port of a subnet, and keeps their [`Totals`].
///
/// ```
/// use mad_core::discover::{Discovery, NodeSlot, PortSlot};
/// use mad_core::perf::{Counter, CounterSlot, Sweep};
/// use mad_core::{AgentConfig, Interface, Resources};
/// # let (os, link) = (mad_os_virtual::VirtualOs::default(), mad_link_sim::SimLink::built_in());
///
/// let mut resources = Resources::<8>::new();
/// let mut ib = Interface::new(os, link, &mut resources);
/// let agent = ib.register(AgentConfig::client())?;
/// let (mut nodes, mut ports) = ([NodeSlot::EMPTY; 8], [PortSlot::EMPTY; 16]);
/// let mut subnet = Discovery::new(agent, &mut nodes, &mut ports);
/// ib.run(&mut subnet);
///
/// let mut slots = [CounterSlot::EMPTY; 16];
/// let mut counters = Sweep::new(agent, &mut slots);
/// counters.start(&subnet)?;
/// ib.run(&mut counters);
/// let own = counters.totals(subnet.local_port().unwrap()).unwrap();
/// assert_eq!(own.get(Counter::SymbolErrors), Some(0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Sweep<'a> {
    agent: AgentId,
    timeout: Duration,
    retries: Retries,
    window: u16,
    resets: bool,
    slots: List<'a, CounterSlot>,
    /// Tells this sweep's requests from those that the last has left.
    tag: u8,
    step: Step,
    next_slot: u32,
    outstanding: u16,
    unanswered: u32,
}

impl<'a> Sweep<'a> {
    /// It has nothing to do until it is [started](Self::start).
    pub fn new(agent: AgentId, slots: &'a mut [CounterSlot]) -> Self {
        Self::of(agent, List::in_slice(slots))
    }

    /// The same, in memory that grows with the subnet.
    #[cfg(feature = "alloc")]
    pub fn on_heap(agent: AgentId) -> Self {
        Self::of(agent, List::on_heap(usize::MAX))
    }

    fn of(agent: AgentId, slots: List<'a, CounterSlot>) -> Self {
        Self {
            agent,
            timeout: Request::DEFAULT_TIMEOUT,
            retries: Request::DEFAULT_RETRIES,
            window: 16,
            resets: false,
            slots,
            tag: 0,
            step: Step::Done,
            next_slot: 0,
            outstanding: 0,
            unanswered: 0,
        }
    }

    /// Sets the timeout of each request.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the retries of each request.
    #[must_use]
    pub fn retries(mut self, retries: Retries) -> Self {
        self.retries = retries;
        self
    }

    /// Keeps up to so many requests in flight, within half of the stack's send slots. The default is 16.
    #[must_use]
    pub fn window(mut self, requests: u16) -> Self {
        self.window = requests.max(1);
        self
    }

    /// Resets each narrow counter that is three quarters full, so that its total can go on. Other
    /// tools share the counters, so by default none is reset.
    #[must_use]
    pub fn resetting(mut self) -> Self {
        self.resets = true;
        self
    }

    /// Begins to read the ports that `subnet` has now. Counters are asked for by LID, so it leaves
    /// out those with no LID of their own, and adapters that are not Active.
    pub fn start(&mut self, subnet: &Subnet<'_>) -> Result<(), TooFewSlots> {
        (self.tag, self.step) = (self.tag.wrapping_add(1), Step::Done);
        (self.next_slot, self.outstanding) = (0, 0);
        self.slots
            .extend_to(subnet.used_ports() as usize, &CounterSlot::EMPTY)
            .ok_or(TooFewSlots)?;
        for slot in self.slots.iter_mut() {
            (slot.agent, slot.address) = (None, None);
            (slot.problem, slot.lid_holder) = (None, None);
        }
        for port in subnet.nodes().flat_map(|node| node.ports()) {
            let (guid, number) = (port.node().info().node_guid(), port.number());
            let slot = self.slots.get_mut(port.index()).ok_or(TooFewSlots)?;
            if (slot.guid, slot.number) != (guid, number) {
                *slot = CounterSlot {
                    guid,
                    number,
                    ..CounterSlot::EMPTY
                };
            }
            let (end, lid) = (port.end_port().index(), lid_to_ask(port));
            slot.address = lid
                .filter(|_| end == port.index())
                .map(Address::general_services);
            slot.agent = lid
                .filter(|_| number != PortNumber::MANAGEMENT)
                .map(|_| end as u32);
        }
        self.leave_out_shared_lids(subnet);
        if subnet.local_port().and_then(lid_to_ask).is_some() {
            self.step = Step::Features;
        } else {
            self.slots.iter_mut().for_each(|slot| slot.agent = None);
        }
        Ok(())
    }

    /// An answer from a LID that two ports have could be either's.
    fn leave_out_shared_lids(&mut self, subnet: &Subnet<'_>) -> Option<()> {
        let lid_at = |index| Some(subnet.port(PortId::at(index))?.info()?.lid());
        let len = self.slots.len();
        for index in 0..len as u32 {
            let Some(address) = self.slots.get(index as usize)?.address else {
                continue;
            };
            let first = usize::from(address.lid.0).checked_rem(len)?;
            let holder = (first..len).chain(0..first).find_map(|place| {
                let holder = *self.slots.get_mut(place)?.lid_holder.get_or_insert(index);
                (lid_at(holder) == Some(address.lid)).then_some(holder)
            })?;
            if holder != index {
                self.slots.get_mut(holder as usize)?.address = None;
                self.slots.get_mut(index as usize)?.address = None;
            }
        }
        Some(())
    }

    /// How many of its packets have been sent for requests that got no answer. A switch may have
    /// counted each as a discard or a relay error.
    pub fn unanswered(&self) -> u32 {
        self.unanswered
    }

    /// Has every total count from the last reading.
    pub fn zero(&mut self) {
        self.unanswered = 0;
        self.slots.iter_mut().for_each(|slot| slot.totals.zero());
    }

    /// How far it has got, and the end of that scale.
    pub fn progress(&self) -> (usize, usize) {
        let ports = self.slots.len();
        (
            (self.step as usize).min(3) * ports + self.next_slot as usize,
            3 * ports,
        )
    }

    /// A port's counters, if the last sweep has read them.
    pub fn totals(&self, port: Port<'_>) -> Option<&Totals> {
        let slot = self
            .slot_of(port)
            .filter(|_| self.problem(port).is_none())?;
        slot.totals.counters().next().map(|_| &slot.totals)
    }

    /// Why a port's counters could not be read.
    pub fn problem(&self, port: Port<'_>) -> Option<Problem> {
        let slot = self.slot_of(port)?;
        slot.problem
            .or(self.slots.get(slot.agent? as usize)?.problem)
    }

    fn slot_of(&self, port: Port<'_>) -> Option<&CounterSlot> {
        let slot = self.slots.get(port.index())?;
        self.slots.get(slot.agent? as usize)?.address?;
        ((slot.guid, slot.number) == (port.node().info().node_guid(), port.number()))
            .then_some(slot)
    }

    /// The slot of the port that a probe goes to.
    fn agent_of(&self, probe: Probe) -> Option<usize> {
        match probe.step {
            Step::Features => Some(probe.slot as usize),
            _ => Some(self.slots.get(probe.slot as usize)?.agent? as usize),
        }
    }

    fn ask(&mut self, stack: &mut Stack<'_>, probe: Probe) -> Option<()> {
        let (slot, agent) = (
            self.slots.get(probe.slot as usize)?,
            self.slots.get(self.agent_of(probe)?)?,
        );
        let address = agent
            .address
            .filter(|_| agent.problem.is_none() && slot.problem.is_none())?;
        let holds = |counter, layout| agent.features.layout_of(counter) == Some(layout);
        let get = |layout| PortCounters::new(layout, slot.number).to_mad(Method::GET);
        let mad = match probe.step {
            Step::Features => Mad::new(
                Class::PERFORMANCE,
                CLASS_VERSION,
                Method::GET,
                AttributeId::CLASS_PORT_INFO,
            ),
            Step::Extended if holds(Counter::TransmitData, Layout::Extended) => {
                get(Layout::Extended)
            }
            Step::Basic if holds(Counter::SymbolErrors, Layout::Basic) => get(Layout::Basic),
            Step::Reset => {
                // On some devices, resetting a narrow traffic counter resets the wide one too.
                let mut reset = PortCounters::new(Layout::Basic, slot.number);
                let is_nearly_full = |&counter: &Counter| {
                    let most = Layout::Basic
                        .most(counter)
                        .filter(|_| holds(counter, Layout::Basic));
                    most.is_some_and(|most| slot.totals.shown(counter) >= Some(most - most / 4))
                };
                let mut counters = Layout::Basic.counters().filter(is_nearly_full).peekable();
                counters.peek()?;
                counters.for_each(|counter| reset.select(counter));
                reset.to_mad(Method::SET)
            }
            _ => return None,
        };
        let head = MARK << 24
            | u64::from(self.tag) << 16
            | (probe.step as u64) << 8
            | u64::from(probe.redirections);
        let request = Request::new(address, &mad)
            .timeout(self.timeout)
            .retries(self.retries);
        match stack.send(
            self.agent,
            request.context(head << 32 | u64::from(probe.slot)),
        ) {
            Ok(_) => self.outstanding += 1,
            Err(error) => self.fail(probe, Problem::NotSent(error))?,
        }
        Some(())
    }

    fn learn(&mut self, stack: &mut Stack<'_>, probe: Probe, ended: &Ended) -> Option<()> {
        let mad = match ended.reply() {
            Ok(reply) => &reply.mad,
            Err(outcome) => {
                self.unanswered = self.unanswered.saturating_add(ended.attempts);
                return self.fail(probe, Problem::NoReply(outcome));
            }
        };
        let agent = self.agent_of(probe)?;
        let agent = self.slots.get_mut(agent)?;
        if mad.status().is_redirect() && probe.redirections < MOST_REDIRECTIONS {
            agent.address = Some(ClassPortInfo::of(mad).redirect(agent.address?));
            return self.ask(
                stack,
                Probe {
                    redirections: probe.redirections + 1,
                    ..probe
                },
            );
        } else if !mad.status().is_ok() {
            return self.fail(probe, Problem::Refused(mad.status()));
        } else if probe.step == Step::Features {
            agent.features = Features::of(&ClassPortInfo::of(mad));
            return Some(());
        }
        let (features, slot) = (agent.features, self.slots.get_mut(probe.slot as usize)?);
        match PortCounters::of(mad).filter(|read| read.port() == slot.number) {
            Some(read) => slot.totals.add(&read, features),
            None => return self.fail(probe, Problem::Malformed),
        }
        (self.resets && probe.step == Step::Basic).then_some(())?;
        self.ask(
            stack,
            Probe {
                step: Step::Reset,
                ..probe
            },
        )
    }

    /// An agent that is silent is not asked about its other ports.
    fn fail(&mut self, probe: Probe, problem: Problem) -> Option<()> {
        let slot = match problem {
            Problem::NoReply(_) => self.agent_of(probe)?,
            _ => probe.slot as usize,
        };
        self.slots.get_mut(slot)?.problem = Some(problem);
        Some(())
    }
}

fn lid_to_ask(port: Port<'_>) -> Option<Lid> {
    let info = port
        .end_port_info()
        .filter(|info| info.lid().is_unicast())?;
    let is_routed = match port.node().switch_info() {
        Some(switch) => switch.linear_top() >= info.lid(),
        None => info.state() >= PortState::ACTIVE,
    };
    is_routed.then_some(info.lid())
}

impl Service for Sweep<'_> {
    fn awaits(&self, origin: Origin) -> bool {
        origin.agent == self.agent
            && origin
                .send
                .is_some_and(|(_, context)| context >> 56 == MARK)
    }

    fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event) {
        let Event::Ended(ended) = event else { return };
        let [_, tag, step, redirections, ..] = ended.context.to_be_bytes();
        let steps = [Step::Features, Step::Extended, Step::Basic, Step::Reset];
        if let Some(&step) = steps
            .get(usize::from(step))
            .filter(|_| tag == self.tag && self.outstanding > 0)
        {
            self.outstanding -= 1;
            self.learn(
                stack,
                Probe {
                    step,
                    slot: ended.context as u32,
                    redirections,
                },
                &ended,
            );
        }
    }

    fn work(&mut self, stack: &mut Stack<'_>, _: Now) -> Option<Instant> {
        // Between two runs, `next_event` may have given its outcomes to someone else.
        if self.outstanding > 0 && !stack.owes_outcomes_to(self.agent) {
            (self.outstanding, self.next_slot) = (0, 0);
        }
        for _ in 0..TURN {
            let room = stack.send_capacity_for(self.agent).unwrap_or(usize::MAX);
            if self.step == Step::Done {
                return None;
            } else if (self.next_slot as usize) < self.slots.len() {
                if self.outstanding >= self.window || room <= self.outstanding.into() {
                    return None;
                }
                self.next_slot += 1;
                self.ask(
                    stack,
                    Probe {
                        step: self.step,
                        slot: self.next_slot - 1,
                        redirections: 0,
                    },
                );
            } else if self.outstanding > 0 {
                return None;
            } else {
                self.next_slot = 0;
                self.step = match self.step {
                    Step::Features => Step::Extended,
                    Step::Extended => Step::Basic,
                    _ => Step::Done,
                };
            }
        }
        Some(Instant::ZERO)
    }

    fn is_finished(&self) -> bool {
        self.step == Step::Done
    }
}
