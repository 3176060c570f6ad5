//! Decides which of a subnet's managers is the master.

use core::cmp::Reverse;

use super::plan::PortFlags;
use super::stage::{Order, Reply, Stage};
use super::{Manager, PlanSlot};
use crate::attr::{Attribute, Capabilities, Notice, SmInfo, SmState};
use crate::discover::PortId;
use crate::wire::{Address, Guid, Lid, Method, PortNumber, Smp, Status};
use crate::{Request, Retries, Stack};

/// The modifiers of a Set of SMInfo.
const HAND_OVER: u32 = 1;
const ACKNOWLEDGE: u32 = 2;
const DISABLE: u32 = 3;
const STAND_BY: u32 = 4;
const DISCOVER: u32 = 5;
/// How many other managers the administrator has records of.
const LISTED: usize = 8;

/// Another manager.
#[derive(Clone, Copy, Debug)]
pub(super) struct Other {
    pub(super) port: PortId,
    pub(super) guid: Guid,
    pub(super) activity: u32,
    pub(super) priority: u8,
    pub(super) state: SmState,
}

impl Other {
    fn merit(&self) -> (u8, Reverse<Guid>) {
        (self.priority, Reverse(self.guid))
    }
}

#[derive(Debug)]
pub(super) struct Election {
    pub(super) state: SmState,
    /// Our port's, once we have assigned it.
    pub(super) lid: Lid,
    /// The best master that this sweep has found, and the best other that we would yield to.
    master: Option<Other>,
    candidate: Option<Other>,
    /// The manager that we defer to, or wait for.
    pub(super) watched: Option<Other>,
    pub(super) others: [Option<Other>; LISTED],
}

impl Election {
    pub(super) const fn new() -> Self {
        Self {
            state: SmState::DISCOVERING,
            lid: Lid::UNASSIGNED,
            master: None,
            candidate: None,
            watched: None,
            others: [None; _],
        }
    }

    pub(super) fn start(&mut self) {
        (self.master, self.candidate) = (None, None);
    }
}

impl Manager<'_> {
    pub(super) fn own_info(&self, stack: &Stack<'_>) -> SmInfo {
        let mut info = self.standing();
        info.set_activity(stack.counters().requests as u32);
        info
    }

    fn standing(&self) -> SmInfo {
        let mut info = SmInfo::ZERO;
        info.set_guid(
            self.sweep
                .local_port()
                .and_then(|port| port.guid())
                .unwrap_or(Guid(0)),
        );
        info.set_sm_key(self.config.sm_key);
        info.set_priority(self.config.priority);
        info.set_state(self.election.state);
        info
    }

    pub(super) fn is_outranked_by(&self, other: &Other) -> bool {
        other.merit() > (self.config.priority, Reverse(self.standing().guid()))
    }

    /// A standby that lacks our M_Key could write to no port, however high its priority.
    pub(super) fn yields_to(&self, other: &Other) -> bool {
        let knows_key = |port: &PlanSlot| port.is(PortFlags::KNOWS_M_KEY);
        self.is_outranked_by(other)
            && (self.config.m_key == 0
                || other.state != SmState::STANDBY
                || self.plan.port(other.port).is_some_and(knows_key))
    }

    pub(super) fn ask_other_manager(&self, id: PortId) -> Option<Order> {
        let port = self
            .sweep
            .port(id)
            .filter(|port| port.end_port().id() == id)?;
        let is_other = self.sweep.local_port()?.id() != id;
        (is_other && port.info()?.capabilities().contains(Capabilities::IS_SM))
            .then(|| Order::get(id, SmInfo::ID, 0))
    }

    /// A manager with another key, or one that speaks for another port, does not count.
    pub(super) fn other_manager(&self, port: PortId, reply: &Reply) -> Option<Other> {
        let info = SmInfo::from_bytes(reply.answer.ok()?);
        let is_sound = info.sm_key() == self.config.sm_key
            && Some(info.guid()) == self.sweep.port(port)?.guid();
        is_sound.then_some(Other {
            port,
            guid: info.guid(),
            activity: info.activity(),
            priority: info.priority(),
            state: info.state(),
        })
    }

    pub(super) fn learn_other_manager(&mut self, reply: Reply) -> Option<()> {
        let port = PortId::at(reply.item);
        let other = self.other_manager(port, &reply);
        self.sweep
            .set_manager_state(port, other.map(|other| other.state));
        let is_rival = other.is_some_and(|other| self.yields_to(&other));
        let election = &mut self.election;
        let is_stale = |old: &mut Other| old.port == port || self.sweep.port(old.port).is_none();
        for place in &mut election.others {
            place.take_if(is_stale);
        }
        if let Some(place) = election.others.iter_mut().find(|place| place.is_none()) {
            *place = other;
        }
        let best = match other?.state {
            SmState::MASTER => &mut election.master,
            SmState::STANDBY | SmState::DISCOVERING if is_rival => &mut election.candidate,
            _ => return None,
        };
        *best = best.iter().copied().chain(other).max_by_key(Other::merit);
        Some(())
    }

    pub(super) fn decide(&mut self, stack: &mut Stack<'_>) -> Stage {
        let is_master = self.election.state == SmState::MASTER;
        let is_cut_off = self.sweep.local_port().is_some_and(|own| {
            own.number() != PortNumber::MANAGEMENT
                && own.info().is_some_and(|info| !info.is_linked())
        });
        self.election.watched = None;
        match (self.election.master, self.election.candidate) {
            _ if self.sweep.local_port().is_none()
                || self.election.state == SmState::NOT_ACTIVE =>
            {
                Stage::Count
            }
            // The LID that it gave itself would clash with one in the subnet that it later joins.
            _ if is_cut_off && !is_master => {
                self.election.state = SmState::DISCOVERING;
                Stage::Count
            }
            (Some(master), _) => {
                self.election.watched = Some(master);
                if is_master && self.is_outranked_by(&master) {
                    return Stage::HandOver;
                }
                // A worse master hands over when it hears of us. Until then, two must not write.
                self.announce_to(stack, &master);
                if !is_master {
                    self.election.state = SmState::STANDBY;
                }
                Stage::Count
            }
            (None, Some(better)) if better.state == SmState::STANDBY => {
                self.election.watched = Some(better);
                self.become_master();
                Stage::HandOver
            }
            (None, Some(better)) if !is_master => {
                (self.election.watched, self.election.state) = (Some(better), SmState::STANDBY);
                Stage::Count
            }
            _ => {
                self.become_master();
                Stage::Survey
            }
        }
    }

    /// Whatever an earlier term as master has left may be out of date.
    fn become_master(&mut self) {
        if self.election.state != SmState::MASTER {
            self.election.state = SmState::MASTER;
            (self.progress.starts_afresh, self.progress.is_serving) = (true, false);
        }
    }

    pub(super) fn hand_over(&self) -> Option<Order> {
        Some(Order::set(
            self.election.watched?.port,
            SmInfo::ID,
            HAND_OVER,
            self.standing().as_bytes(),
        ))
    }

    /// If a standby does not take the subnet, we keep it.
    pub(super) fn learn_handover(&mut self, reply: Reply) -> Option<()> {
        if reply.answer.is_ok() || self.election.watched?.state == SmState::MASTER {
            self.election.state = SmState::STANDBY;
        } else {
            self.election.watched = None;
        }
        Some(())
    }

    pub(super) fn poll_master(&mut self) -> Option<Order> {
        self.schedule.wants_sweep |= self.election.watched.is_none();
        Some(Order::get(self.election.watched?.port, SmInfo::ID, 0))
    }

    /// A sweep follows silence, so a master that has only moved is found again.
    pub(super) fn learn_master(&mut self, stack: &mut Stack<'_>, reply: Reply) -> Option<()> {
        let other = self.other_manager(self.election.watched?.port, &reply);
        let is_standby = self.election.state == SmState::STANDBY;
        match other {
            Some(other) if other.state == SmState::MASTER => self.announce_to(stack, &other)?,
            Some(other)
                if other.state == SmState::DISCOVERING
                    && is_standby
                    && self.is_outranked_by(&other) => {}
            _ => self.schedule.wants_sweep = true,
        }
        Some(())
    }

    /// Sends a master that we outrank the trap that makes it look for managers.
    fn announce_to(&self, stack: &mut Stack<'_>, master: &Other) -> Option<()> {
        let own = self
            .sweep
            .local_port()
            .filter(|_| !self.is_outranked_by(master))?;
        let (info, to) = (own.info()?, self.sweep.port(master.port)?.info()?.lid());
        let mut notice = Notice::ZERO;
        notice.set_is_generic(true);
        notice.set_kind(Notice::INFORMATIONAL);
        notice.set_producer(own.node().info().node_type().0.into());
        notice.set_trap_number(Notice::CAPABILITIES_CHANGED);
        notice.set_issuer_lid(info.lid());
        notice.set_subject_lid(info.lid());
        notice.set_capabilities(info.capabilities());
        notice.set_has_other_changes(true);
        notice.set_has_new_priority(true);
        let mut trap = Smp::lid_routed(Method::TRAP, Notice::ID, 0);
        trap.set_m_key(self.config.m_key);
        *trap.data_mut() = *notice.as_bytes();
        let trap = trap.into_inner();
        let request = Request::new(Address::subnet_management(to), &trap).retries(Retries(0));
        // Two subnets that have just been joined may share LIDs.
        (to.is_unicast() && to != info.lid())
            .then(|| stack.send(self.lid_routed, request))?
            .ok()
            .map(drop)
    }

    /// Whether a Set of SMInfo is the handover that we have asked for. That needs no M_Key.
    pub(super) fn awaits_handover(&self, modifier: u32, sender: &SmInfo) -> bool {
        let is_sender =
            |master: Other| master.guid == sender.guid() && !self.is_outranked_by(&master);
        modifier == HAND_OVER && self.election.watched.is_some_and(is_sender)
    }

    /// Obeys another manager's Set of SMInfo.
    pub(super) fn obey(&mut self, stack: &mut Stack<'_>, modifier: u32, sender: &SmInfo) -> Status {
        let needed = if modifier == ACKNOWLEDGE {
            SmState::STANDBY
        } else {
            SmState::MASTER
        };
        if sender.sm_key() != self.config.sm_key || sender.state() != needed {
            return Status::INVALID_FIELD;
        }
        let state = match (modifier, self.election.state) {
            (ACKNOWLEDGE, _) | (DISABLE, SmState::NOT_ACTIVE) => return Status::OK,
            (HAND_OVER, SmState::NOT_ACTIVE) => return Status::INVALID_FIELD,
            (HAND_OVER, _) => {
                self.acknowledge(stack, sender.guid());
                (self.progress.starts_afresh, self.progress.is_serving) = (true, false);
                SmState::MASTER
            }
            (DISABLE, SmState::STANDBY) => SmState::NOT_ACTIVE,
            (STAND_BY, SmState::NOT_ACTIVE | SmState::STANDBY) => SmState::STANDBY,
            (DISCOVER, SmState::STANDBY | SmState::DISCOVERING) => SmState::DISCOVERING,
            _ => return Status::INVALID_FIELD,
        };
        (self.election.state, self.progress.is_interrupted) = (state, true);
        Status::OK
    }

    /// OpenSM steps down without this, but the specification has a master wait for it.
    fn acknowledge(&self, stack: &mut Stack<'_>, master: Guid) -> Option<()> {
        let watched = self
            .election
            .watched
            .filter(|watched| watched.guid == master)?;
        let route = self.sweep.port(watched.port)?.route();
        let mut set = Smp::directed(Method::SET, SmInfo::ID, ACKNOWLEDGE, &route);
        let mut info = self.standing();
        info.set_state(SmState::STANDBY);
        set.set_m_key(self.config.m_key);
        *set.data_mut() = *info.as_bytes();
        let set = set.into_inner();
        stack
            .send(self.lid_routed, Request::new(Address::DIRECTED, &set))
            .ok()
            .map(drop)
    }
}
