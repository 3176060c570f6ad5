//! Between sweeps: traps, light sweeps, and when to sweep again.

use core::time::Duration;

use mad_osal::{Instant, Now};

use super::plan::PortFlags;
use super::stage::{Order, Reply, Stage};
use super::{Config, Manager};
use crate::attr::{Attribute, NodeInfo, Notice, PortInfo, SmInfo, SmState, SwitchInfo};
use crate::discover::PortId;
use crate::logging::emit;
use crate::wire::{DirectedSmp, Lid, Mad, Method, PortNumber, Smp, Status};
use crate::{Incoming, Stack};

/// The least time between sweeps, so that a flood of traps cannot take all of the processor.
const PAUSE: Duration = Duration::from_millis(100);
/// How often to look where no trap can tell of a change: at another master, or with no switch.
const POLL: Duration = Duration::from_secs(1);
/// After this many sweeps in a row that left something undone, the next waits for the interval.
const QUICK_TRIES: u8 = 3;

#[derive(Debug)]
pub(super) struct Schedule {
    /// Something has changed since the last sweep began.
    pub(super) wants_sweep: bool,
    /// The last sweep left something that another may mend.
    pub(super) has_work: bool,
    tries: u8,
    pause_ends: Instant,
    next_look: Instant,
}

impl Schedule {
    pub(super) const fn new() -> Self {
        Self {
            wants_sweep: false,
            has_work: false,
            tries: 0,
            pause_ends: Instant::ZERO,
            next_look: Instant::ZERO,
        }
    }

    pub(super) fn start_sweep(&mut self) {
        (self.wants_sweep, self.has_work) = (false, false);
    }
}

impl Manager<'_> {
    /// Whether a sweep has just ended, and the subnet is up or more sweeps at once would not help.
    pub fn is_settled(&self) -> bool {
        let report = &self.report;
        let is_blocked = report.shortage.is_some() || report.other_master.is_some();
        !self.progress.is_in_sweep
            && (report.is_up() || is_blocked || self.schedule.tries >= QUICK_TRIES)
    }

    /// Has it sweep as soon as it can, as it does for a trap.
    pub fn sweep_soon(&mut self) {
        self.schedule.wants_sweep = true;
    }

    pub(super) fn end_sweep(&mut self, now: Now) -> Stage {
        if let Some(own) = self.sweep.local_port().map(|port| port.id()) {
            self.sweep.set_manager_state(own, Some(self.election.state));
        }
        let report = &mut self.report;
        (self.tally.sweeps, self.tally.state) =
            (report.sweeps.wrapping_add(1), self.election.state);
        self.tally.other_master = self.election.watched.map(|other| other.guid);
        self.tally.failures += u32::from(self.sweep.has_local_problem());
        *report = self.tally;
        if let Some(shortage) = report.shortage {
            emit!(error, "{}", shortage);
        }
        let schedule = &mut self.schedule;
        schedule.has_work |= report.shortage.is_some() || self.sweep.has_local_problem();
        schedule.has_work &= report.other_master.is_none();
        let is_done = report.is_up() && !schedule.has_work || report.other_master.is_some();
        schedule.tries = if is_done {
            0
        } else {
            schedule.tries.saturating_add(1)
        };
        schedule.wants_sweep |=
            (1..QUICK_TRIES).contains(&schedule.tries) && report.shortage.is_none();
        schedule.pause_ends = now.deadline(PAUSE);
        self.plan_next_look(now);
        self.progress.is_in_sweep = false;
        Stage::Idle
    }

    fn plan_next_look(&mut self, now: Now) {
        let has_traps = self.report.switches > 0 && self.election.watched.is_none();
        let interval = self.config.interval;
        self.schedule.next_look = now.deadline(if has_traps {
            interval
        } else {
            interval.min(POLL)
        });
    }

    /// What to do now, or else when to ask again.
    pub(super) fn next_duty(&mut self, now: Now) -> Result<Stage, Option<Instant>> {
        let Schedule {
            wants_sweep,
            has_work,
            pause_ends,
            next_look,
            ..
        } = self.schedule;
        let is_in_charge =
            self.election.state == SmState::MASTER && self.election.watched.is_none();
        if self.election.state == SmState::NOT_ACTIVE {
            Err(None)
        } else if wants_sweep && now.has_reached(pause_ends) {
            Ok(Stage::Discover)
        } else if now.has_reached(next_look) {
            self.plan_next_look(now);
            Ok(match (has_work, is_in_charge) {
                (true, _) => Stage::Discover,
                (false, true) => Stage::Watch,
                (false, false) => Stage::Poll,
            })
        } else if is_in_charge && self.report.shortage.is_none() && self.groups.has_changed() {
            Ok(self.start_trees())
        } else {
            Err(Some(if wants_sweep {
                pause_ends.min(next_look)
            } else {
                next_look
            }))
        }
    }

    /// Each port is two items: itself, and then what lies beyond it or its switch.
    pub(super) fn watch(&self, item: u32) -> Option<Order> {
        let id = PortId::at(item / 2);
        let port = self.sweep.port(id).filter(|_| !self.schedule.wants_sweep)?;
        if item.is_multiple_of(2) {
            let own = self.sweep.local_port().filter(|own| own.id() == id);
            let own = own.map(|own| Order::get(id, PortInfo::ID, own.number().0.into()));
            own.or_else(|| self.ask_other_manager(id))
        } else if port.number() == PortNumber::MANAGEMENT {
            Some(Order::get(id, SwitchInfo::ID, 0))
        } else {
            let is_silent = port.info()?.is_linked() && port.peer().is_none();
            is_silent.then_some(Order {
                goes_beyond: true,
                ..Order::get(id, NodeInfo::ID, 0)
            })
        }
    }

    pub(super) fn learn_change(&mut self, reply: Reply) -> Option<()> {
        let id = PortId::at(reply.item / 2);
        let known = self.sweep.port(id)?.info()?;
        self.schedule.wants_sweep |= match (reply.attribute, reply.answer) {
            (NodeInfo::ID, answer) => answer.is_ok(),
            (SmInfo::ID, _) => self.other_manager(id, &reply).is_some_and(|other| {
                other.state == SmState::MASTER
                    || other.state != SmState::NOT_ACTIVE && self.yields_to(&other)
            }),
            (PortInfo::ID, Ok(data)) => {
                let standing = |info: &PortInfo| (info.lid(), info.sm_lid(), info.state());
                standing(&PortInfo::from_bytes(data)) != standing(known)
            }
            (_, Ok(data)) => {
                let info = SwitchInfo::from_bytes(data);
                info.port_state_change() || info.linear_top() != self.plan.top()
            }
            (_, Err(_)) => true,
        };
        Some(())
    }

    /// Learns from where another manager's SMP has come, and with what key.
    fn note_sender(&mut self, smp: &DirectedSmp<&Mad>, has_key: bool) -> Option<()> {
        let entries = smp.return_path().iter().skip(1);
        let mut entries = entries.take(smp.hop_count().into()).rev();
        let sender = entries.try_fold(self.sweep.local_port()?, |port, &entry| {
            port.node().port(PortNumber(entry))?.peer()
        });
        let Some(sender) = sender else {
            // That manager may have cleared the sign that its link came up.
            self.schedule.wants_sweep |=
                self.election.state == SmState::MASTER && !self.progress.is_in_sweep;
            return None;
        };
        let flags = &mut self.plan.port_mut(sender.end_port().id())?.flags;
        flags.set(PortFlags::KNOWS_M_KEY, has_key);
        Some(())
    }

    /// Answers a trap, or a request that the port's own agent has left to us.
    pub(super) fn answer_smp(&mut self, stack: &mut Stack<'_>, mut request: Incoming) {
        let mad = &request.message.mad;
        let (method, attribute, modifier) =
            (mad.method(), mad.attribute_id(), mad.attribute_modifier());
        let has_key = self.config.m_key == 0
            || Smp::new(mad).is_some_and(|smp| smp.m_key() == self.config.m_key);
        DirectedSmp::new(mad).and_then(|smp| self.note_sender(&smp, has_key));
        let Some(mut smp) = Smp::new(&mut request.message.mad) else {
            return;
        };
        let (mut status, sender) = (Status::OK, SmInfo::from_bytes(*smp.data()));
        if method == Method::TRAP {
            let notice = Notice::from_bytes(*smp.data());
            let is_change = match notice.trap_number() {
                Notice::CAPABILITIES_CHANGED => has_key || !notice.has_new_priority(),
                number => number == Notice::LINK_CHANGED,
            };
            self.schedule.wants_sweep |=
                is_change && notice.is_generic() && self.election.state == SmState::MASTER;
            smp.set_m_key(self.config.m_key);
            if request.message.peer.lid == Lid::UNASSIGNED {
                request.message.peer.lid = self.election.lid;
            }
        } else if attribute != SmInfo::ID {
            status = Status::UNSUPPORTED;
        } else if method == Method::SET && !has_key && !self.awaits_handover(modifier, &sender) {
            return;
        } else {
            if method == Method::SET {
                status = self.obey(stack, modifier, &sender);
            }
            let mut info = self.own_info(stack);
            // The default is no secret, and a manager that is not shown it would not stand by.
            if !has_key && info.sm_key() != Config::new().sm_key {
                info.set_sm_key(0);
            }
            *smp.data_mut() = *info.as_bytes();
        }
        if stack
            .send(request.agent, request.make_response(status))
            .is_err()
        {
            stack.count_unsent();
        }
    }
}
