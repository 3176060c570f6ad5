//! What a node's agents do, and what each call must return.

use std::time::Duration;

use mad_core::route::RouteError;
use mad_core::wire::{
    Address, AttributeId, Class, DirectedPath, DirectedSmp, Mad, Method, Oui, PortNumber, Smp, Tid,
};
use mad_core::{
    AgentConfig, AgentId, Claim, Failure, Incoming, MethodMask, Outcome, Request, Responder,
    Retries, SendError, Stack,
};
use mad_osal::Now;

use crate::link::lid_of;
use crate::node::Node;
use crate::payload::{self, Label};
use crate::record::{Record, Terms};
use crate::world::World;
use crate::{MICROSECOND, MILLISECOND, Mark, NEVER, Nanos, SECOND};

const OUI: Oui = Oui(0x1405);
/// Keeps chosen TIDs apart from those that the stack allocates.
const CHOSEN_TID: u64 = 1 << 31;
const CLIENTS: usize = 2;
const PERFORMANCE_SERVER: usize = 2;

pub(crate) struct Agent {
    config: AgentConfig,
    id: AgentId,
    is_registered: bool,
    /// How many of the slots for sends it holds.
    held: usize,
}

/// The clients, and then a server for each class.
pub(crate) fn register_agents(stack: &mut Stack<'_>, world: &World) -> [Agent; 5] {
    let methods = MethodMask::of(&[Method::GET, Method::SET, Method::SEND]);
    let server = |class| AgentConfig::server(Claim::new(class, 1, methods).oui(OUI));
    [
        AgentConfig::client().rmpp(),
        AgentConfig::client().responder(Responder::Addressed).rmpp(),
        server(Class::PERFORMANCE),
        server(Class::SUBNET_DIRECTED),
        server(world.rmpp_class).rmpp(),
    ]
    .map(|config| Agent {
        config,
        id: stack.register(config).unwrap(),
        is_registered: true,
        held: 0,
    })
}

impl Agent {
    pub(crate) fn revive(&mut self, stack: &mut Stack<'_>) {
        if !std::mem::replace(&mut self.is_registered, true) {
            (self.id, self.held) = (stack.register(self.config).unwrap(), 0);
        }
    }
}

impl Node<'_> {
    pub(crate) fn act(&mut self, world: &mut World, now: Now) {
        match world.random.below(1000) {
            0..30 => self.cancel(world),
            30..70 => self.modify(world),
            70 => self.unregister(world),
            71..80 => self
                .agents
                .iter_mut()
                .for_each(|agent| agent.revive(&mut self.stack)),
            80..85 => self.repeat_tid(world),
            _ if self.free_slots() == 0 && !world.random.one_in(8) => {}
            _ => self.ask(world, now),
        }
    }

    pub(crate) fn serve(&mut self, world: &mut World, incoming: Incoming) {
        let Incoming { agent, message, .. } = incoming;
        let (peer, mut mad) = (message.peer.for_reply(), message.mad);
        if mad.method() == Method::SEND || !world.is_calm && world.random.one_in(16) {
            return;
        }
        let data = payload::make_response(&mut mad);
        let mut terms = self.terms(world, agent, &mad, data);
        terms.timeout = terms
            .timeout
            .filter(|_| data.is_some() && world.random.one_in(2));
        payload::set_place(&mut mad, self.ledger.next_place());
        self.submit(world, Request::new(peer, &mad), terms, data);
    }

    fn ask(&mut self, world: &mut World, now: Now) {
        let (peer, mut mad) = question(world);
        let place = self.ledger.next_place();
        let label = world.next_label(place);
        let is_long = mad.class().has_rmpp() && world.random.one_in(2);
        let data = payload::make_request(&mut mad, label, is_long);
        payload::set_place(&mut mad, place);
        mad.set_tid(Tid(CHOSEN_TID | u64::from(label.0)));

        let client = world.random.below(CLIENTS);
        let mut terms = self.terms(world, self.agents[client].id, &mad, data);
        if mad.method() == Method::SEND && !world.random.one_in(8) {
            terms.timeout = None;
        }
        let mut request = Request::new(peer, &mad);
        if world.random.one_in(8) {
            let allowed = timeout(world);
            let due_by = now.deadline(Duration::from_nanos(allowed));
            request = request.deadline(due_by);
            (terms.deadline, terms.due_by) = (world.now + allowed, Some(due_by));
            terms.timeout = terms.timeout.map(|t| world.random.pick(&[t, t, NEVER]));
        }
        if chooses_tid(label) {
            request = request.keep_low_tid();
        }
        self.submit(world, request, terms, data);
    }

    fn terms(&self, world: &mut World, agent: AgentId, mad: &Mad, data: Option<&[u8]>) -> Terms {
        let route = DirectedSmp::new(mad);
        let first_port = route.as_ref().map(|route| route.initial_path()[1]);
        Terms {
            label: Label::of(mad),
            class: mad.class(),
            agent,
            is_response: mad.is_response(),
            is_local: route.is_some_and(|route| route.hop_count() == 0),
            borrows_slot: false,
            timeout: Some(timeout(world)),
            retries: world.random.below(4) as u32,
            doublings: world.random.pick(&[0, 0, 1, 3]),
            deadline: NEVER,
            due_by: None,
            segments: data.map(|data| data.len().div_ceil(mad.data().len()).max(1) as u32),
            doom: match first_port {
                Some(_) if !self.adapter.has_qp0 => Some(Failure::NoSubnetManagement),
                Some(port @ 2..) => Some(Failure::Route(RouteError::BadPort(PortNumber(port)))),
                _ => None,
            },
        }
    }

    fn submit<'r>(
        &mut self,
        world: &mut World,
        request: Request<'r>,
        mut terms: Terms,
        data: Option<&'r [u8]>,
    ) {
        let request = match terms.timeout {
            Some(NEVER) => request.timeout(Duration::MAX),
            Some(timeout) => request.timeout(Duration::from_nanos(timeout)),
            None => request.no_reply(),
        };
        let request = data
            .map_or(request, |data| request.data(data))
            .retries(Retries(terms.retries as u16))
            .backoff(terms.doublings as u8)
            .context(self.ledger.next_place() as u64);
        let (is_known, has_room) = (self.is_registered(terms.agent), self.has_room(terms.agent));
        let result = self.stack.send(terms.agent, request);
        world.trace(format_args!("sends {terms:?}: {result:?}"));
        let mark = match result {
            Ok(id) if is_known && (has_room || terms.is_response) => {
                terms.borrows_slot = !has_room;
                world.tally.note_if(!has_room, Mark::ReplyBorrowedSlot);
                self.hold_slot(&terms);
                self.ledger.open(terms, id);
                Mark::Requests
            }
            Err(SendError::UnknownAgent) if !is_known => Mark::StaleIdRefused,
            // A server can always reply.
            Err(SendError::Full) if !has_room && !terms.is_response => match self.free_slots() {
                0 => Mark::SlotsFull,
                _ => Mark::SlotKeptForAnother,
            },
            Err(SendError::NoBuffer) if terms.segments > Some(1) => Mark::RmppNoBuffer,
            Err(SendError::DuplicateTid) if self.is_answering(world, &terms) => {
                Mark::DuplicateTidRefused
            }
            _ => panic!("{result:?} is wrong for {terms:?}"),
        };
        world.tally[mark] += 1;
    }

    /// An agent may take a slot if it holds none, or else if one is left for each that holds none.
    fn has_room(&self, id: AgentId) -> bool {
        let idle = || {
            self.agents
                .iter()
                .filter(|agent| agent.is_registered && agent.held == 0)
        };
        let idle_cm = self.connections.is_some() && self.slots_of_cm() == 0;
        let kept = idle().count() + usize::from(idle_cm);
        let is_idle = idle().any(|agent| agent.id == id);
        self.free_slots() > if is_idle { 0 } else { kept }
    }

    fn hold_slot(&mut self, terms: &Terms) {
        self.holder(terms).into_iter().for_each(|held| *held += 1);
    }

    pub(crate) fn release_slot(&mut self, record: &Record) {
        self.holder(&record.terms)
            .into_iter()
            .for_each(|held| *held -= 1);
    }

    fn holder(&mut self, terms: &Terms) -> Option<&mut usize> {
        let agent = self
            .agents
            .iter_mut()
            .find(|agent| agent.id == terms.agent)?;
        (!terms.borrows_slot).then_some(&mut agent.held)
    }

    /// Leaves no slot kept for any other agent, and checks that all of those for sends are there.
    pub(crate) fn keep_only_the_performance_server(&mut self) {
        let kept = self.agents[PERFORMANCE_SERVER].id;
        for agent in self.agents.iter().filter(|agent| agent.id != kept) {
            self.stack.unregister(agent.id).unwrap();
        }
        assert_eq!(self.stack.send_capacity(), self.ledger.limits.send_slots);
    }

    fn cancel(&mut self, world: &mut World) {
        if let Some(id) = self.foreign_id {
            assert!(
                self.stack.cancel(id).is_err(),
                "another stack's {id:?} was taken"
            );
            world.tally[Mark::ForeignIdRefused] += 1;
        }
        if let Some(id) = self.last_ended {
            assert!(self.stack.cancel(id).is_err(), "{id:?} was cancelled late");
        }
        if let Some(record) = self.ledger.any(world) {
            world.trace(format_args!("cancels {:?}", record.terms.label));
            let was_live = self.stack.cancel(record.id).is_ok();
            assert_eq!(was_live, record.ended_at.is_none(), "cancel: {record:?}");
            if was_live {
                (record.fate, record.ended_at) = (Some(Outcome::Cancelled), Some(world.now));
            }
        }
    }

    fn modify(&mut self, world: &mut World) {
        if let Some(record) = self.ledger.any(world) {
            let timeout = timeout(world);
            world.trace(format_args!("gives {:?} {timeout} ns", record.terms.label));
            let result = self.stack.modify(record.id, Duration::from_nanos(timeout));
            assert_eq!(result.is_ok(), record.ended_at.is_none(), "{record:?}");
            if result.is_ok() {
                record.modified(world.now, timeout);
                world.tally[Mark::Modified] += 1;
            }
        }
    }

    fn unregister(&mut self, world: &mut World) {
        let agent = &mut self.agents[world.random.below(self.agents.len())];
        let was_registered = std::mem::take(&mut agent.is_registered);
        assert_eq!(self.stack.unregister(agent.id).is_ok(), was_registered);
        for record in self
            .ledger
            .unfinished()
            .filter(|record| record.terms.agent == agent.id)
        {
            (record.fate, record.ended_at) = (Some(Outcome::Cancelled), Some(world.now));
        }
        world.note(Mark::Unregistered);
    }

    fn repeat_tid(&mut self, world: &mut World) {
        let live = |record: &&mut Record| {
            record.ended_at.is_none() && record.wants_reply() && chooses_tid(record.terms.label)
        };
        if let Some(record) = self.ledger.any(world).filter(live) {
            let mut mad = Mad::new(record.terms.class, 1, Method::GET, AttributeId(0));
            let tid = CHOSEN_TID | u64::from(record.terms.label.0);
            mad.set_tid(Tid(tid));
            let request = Request::new(Address::default(), &mad).keep_low_tid();
            let result = self.stack.send(record.terms.agent, request);
            assert!(result.is_err(), "its TID was used again: {record:?}");
        }
    }

    pub(crate) fn is_registered(&self, id: AgentId) -> bool {
        self.agents
            .iter()
            .any(|agent| agent.id == id && agent.is_registered)
    }

    /// A client that has restarted may use a TID again for another question.
    fn is_answering(&mut self, world: &World, terms: &Terms) -> bool {
        let may_share_tid = |other: &Terms| {
            other.label == terms.label
                || other.class == terms.class && world.tally[Mark::Restarted] > 0
        };
        let mut unfinished = self.ledger.unfinished();
        terms.is_response && unfinished.any(|r| r.terms.is_response && may_share_tid(&r.terms))
    }
}

fn chooses_tid(label: Label) -> bool {
    label.0.is_multiple_of(5)
}

fn question(world: &mut World) -> (Address, Mad) {
    let random = &mut world.random;
    let method = random.pick(&[Method::GET, Method::GET, Method::SET, Method::SEND]);
    if random.one_in(4) {
        let ports: &[u8] = random.pick(&[&[][..], &[], &[], &[1], &[1], &[1], &[1], &[2]]);
        let smp = Smp::directed(
            Method::GET,
            AttributeId(0),
            0,
            &DirectedPath::new(ports).unwrap(),
        );
        return (Address::DIRECTED, smp.into_inner());
    }
    let class = if random.roll(world.rmpp_share) {
        world.rmpp_class
    } else {
        Class::PERFORMANCE
    };
    let mut mad = Mad::new(class, 1, method, AttributeId(0));
    mad.set_oui(OUI);
    let peer = lid_of(random.below(world.node_count));
    (Address::general_services(peer), mad)
}

fn timeout(world: &mut World) -> Nanos {
    match world.random.below(64) {
        0 => 0,
        1 => world.random.between(MICROSECOND, 3 * SECOND),
        _ => world
            .random
            .between(world.network.latency, 100 * MILLISECOND),
    }
}
