//! The order of a manager's work.
//!
//! A stage visits each of its items, and may send one request for each. The next stage begins when
//! all of those have ended. So a request needs to carry only the number of its item.

use mad_osal::{Instant, Now};

use super::{Manager, Report};
use crate::attr::SmState;
use crate::discover::{Answer, PortId, Problem, answer};
use crate::wire::{Address, AttributeId, Method, SMP_DATA_LEN, Smp};
use crate::{Ended, Request, Service, Stack};

/// The most items that one turn visits. An item is a port, a block or one switch's part in a route.
const TURN: usize = 1024;
/// Sets the context of a stage's request apart.
const MARK: u64 = 0x5e << 56;
const IS_SET: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Discover,
    /// Asks the other managers who they are.
    Elect,
    HandOver,
    /// Compares what was found with the plan.
    Survey,
    KeepLids,
    AssignLids,
    Configure,
    SetKeys,
    ReadTables,
    /// Makes the graph that routing works on.
    Connect,
    Route,
    WriteTables,
    /// These three make the trees of one block of groups.
    Climb,
    Descend,
    WriteTrees,
    SetSwitches,
    Arm,
    Activate,
    Count,
    Idle,
    /// A master's light sweep.
    Watch,
    /// A standby's look at the master.
    Poll,
}

#[derive(Debug)]
pub(super) struct Progress {
    pub(super) stage: Stage,
    next_item: u32,
    items: u32,
    outstanding: u32,
    /// The stages of multicast also run between sweeps.
    pub(super) is_in_sweep: bool,
    /// The manager's state has changed, so the rest of the sweep no longer applies.
    pub(super) is_interrupted: bool,
    /// The last discovery was not acted on, and this one is in its place.
    is_second_try: bool,
    /// How many probes of the last discovery got no reply.
    silences: u32,
    /// This sweep has found cables that the routes do not yet allow for.
    pub(super) is_recabled: bool,
    /// The plan is to be forgotten at the next sweep.
    pub(super) starts_afresh: bool,
    /// The administrator has a subnet to answer about.
    pub(super) is_serving: bool,
    pub(super) lids: super::lids::Assignment,
    /// The blocks of groups whose trees have yet to be made.
    pub(super) group_blocks: u32,
    /// The LIDs of the block that is being written that lead nowhere.
    pub(super) unrouted: u64,
}

impl Progress {
    pub(super) const fn new() -> Self {
        Self {
            stage: Stage::Discover,
            next_item: 0,
            items: 0,
            outstanding: 0,
            is_in_sweep: true,
            is_interrupted: false,
            is_second_try: false,
            silences: 0,
            is_recabled: false,
            starts_afresh: false,
            is_serving: false,
            lids: super::lids::Assignment::NEW,
            group_blocks: 0,
            unrouted: 0,
        }
    }

    /// Passes over the items that are left.
    pub(super) fn end_stage(&mut self) {
        self.items = 0;
    }

    /// Whether the forwarding tables may be half made, or not fit the cables.
    pub(super) fn is_routing(&self) -> bool {
        use Stage::*;
        match self.stage {
            Survey | KeepLids | AssignLids | Configure | SetKeys => self.is_recabled,
            ReadTables | Connect | Route => true,
            _ => false,
        }
    }
}

/// A request to the node that has a port.
pub(super) struct Order {
    pub(super) port: PortId,
    /// It is for the node at the far end of the port's cable instead.
    pub(super) goes_beyond: bool,
    pub(super) attribute: AttributeId,
    pub(super) modifier: u32,
    /// A Get has none.
    pub(super) data: Option<[u8; SMP_DATA_LEN]>,
}

impl Order {
    pub(super) const fn get(port: PortId, attribute: AttributeId, modifier: u32) -> Self {
        Self {
            port,
            goes_beyond: false,
            attribute,
            modifier,
            data: None,
        }
    }

    pub(super) const fn set(
        port: PortId,
        attribute: AttributeId,
        modifier: u32,
        data: &[u8; SMP_DATA_LEN],
    ) -> Self {
        Self {
            data: Some(*data),
            ..Self::get(port, attribute, modifier)
        }
    }
}

/// How an item's request ended.
pub(super) struct Reply {
    pub(super) item: u32,
    pub(super) attribute: AttributeId,
    pub(super) is_to_set: bool,
    pub(super) answer: Answer,
}

impl Manager<'_> {
    pub(super) fn run_stages(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        // Between two runs, `next_event` may have given its outcomes to someone else.
        if self.progress.outstanding > 0 && !stack.owes_outcomes_to(self.directed) {
            (self.progress.outstanding, self.progress.is_interrupted) = (0, true);
        }
        for _ in 0..TURN {
            let Progress {
                stage,
                next_item,
                items,
                ..
            } = self.progress;
            if next_item < items && !self.progress.is_interrupted {
                if stack.invites_smp(self.directed) == Ok(false) {
                    return None;
                }
                self.progress.next_item += 1;
                let order = self.visit(next_item);
                self.send(stack, next_item, order);
                continue;
            }
            let next = match stage {
                _ if self.progress.outstanding > 0 => return None,
                Stage::Discover if !self.sweep.is_finished() => {
                    let due = self.sweep.work(stack, now);
                    return if self.sweep.is_finished() {
                        Some(Instant::ZERO)
                    } else {
                        due
                    };
                }
                _ if self.progress.is_interrupted => Stage::Discover,
                Stage::Route if !self.router.run(&mut self.plan, TURN) => break,
                Stage::Idle => match self.next_duty(now) {
                    Ok(stage) => stage,
                    Err(due) => return due,
                },
                _ => self.stage_after(stack, stage, now),
            };
            self.enter(next);
            // Whoever runs the manager sees each report.
            if stage == Stage::Count {
                break;
            }
        }
        Some(Instant::ZERO)
    }

    fn visit(&mut self, item: u32) -> Option<Order> {
        let port = PortId::at(item);
        match self.progress.stage {
            Stage::Elect => return self.ask_other_manager(port),
            Stage::HandOver => return self.hand_over(),
            Stage::Configure => return self.configure(port),
            Stage::SetKeys => return self.read_keys(port),
            Stage::ReadTables => return self.read_block(item),
            Stage::WriteTables => return self.write_block(item),
            Stage::WriteTrees => return self.read_tree(item),
            Stage::SetSwitches => return self.set_switch(item),
            Stage::Arm => return self.arm(port),
            Stage::Activate => return self.activate(port),
            Stage::Watch => return self.watch(item),
            Stage::Poll => return self.poll_master(),
            Stage::Survey => self.survey(port),
            Stage::KeepLids => self.keep_lid(port),
            Stage::AssignLids => self.assign_lids(),
            Stage::Connect => self.connect(port),
            Stage::Climb => self.climb(item),
            Stage::Descend => self.descend(item),
            Stage::Count => self.count_node(item),
            Stage::Discover | Stage::Route | Stage::Idle => None,
        };
        None
    }

    /// Gives the request that follows from a reply.
    fn learn(&mut self, stack: &mut Stack<'_>, reply: Reply) -> Option<Order> {
        match self.progress.stage {
            Stage::Configure | Stage::Arm | Stage::Activate => return self.learn_port(reply),
            Stage::SetKeys => return self.learn_keys(reply),
            Stage::WriteTrees => return self.learn_tree(reply),
            Stage::SetSwitches => return self.learn_switch(reply),
            Stage::Elect => self.learn_other_manager(reply),
            Stage::HandOver => self.learn_handover(reply),
            Stage::ReadTables | Stage::WriteTables => self.learn_block(reply),
            Stage::Watch => self.learn_change(reply),
            Stage::Poll => self.learn_master(stack, reply),
            _ => None,
        };
        None
    }

    fn stage_after(&mut self, stack: &mut Stack<'_>, stage: Stage, now: Now) -> Stage {
        match stage {
            Stage::Discover => self.review_sweep(),
            Stage::Elect => self.decide(stack),
            Stage::HandOver if self.election.state != SmState::MASTER => Stage::Count,
            Stage::HandOver => Stage::Survey,
            Stage::Survey => self.check_room(),
            Stage::KeepLids => Stage::AssignLids,
            Stage::AssignLids => Stage::Configure,
            Stage::Configure => Stage::SetKeys,
            Stage::SetKeys => Stage::ReadTables,
            Stage::ReadTables => Stage::Connect,
            Stage::Connect if self.router.start() => {
                self.plan.note_change();
                self.groups.mark_all();
                Stage::Route
            }
            Stage::Connect | Stage::Route => Stage::WriteTables,
            Stage::WriteTables => self.start_trees(),
            Stage::Climb => Stage::Descend,
            Stage::Descend => Stage::WriteTrees,
            Stage::WriteTrees => self.next_trees(),
            Stage::SetSwitches if self.progress.is_in_sweep => Stage::Arm,
            Stage::Arm => Stage::Activate,
            Stage::Activate => Stage::Count,
            Stage::Count => self.end_sweep(now),
            Stage::SetSwitches | Stage::Idle | Stage::Watch | Stage::Poll => Stage::Idle,
        }
    }

    /// Nodes that have fallen silent are tried by another way before their routes are taken away.
    fn review_sweep(&mut self) -> Stage {
        let before = core::mem::replace(&mut self.progress.silences, self.sweep.silences());
        let is_worse = self.progress.is_serving && self.progress.silences > before;
        self.progress.is_second_try =
            self.sweep.avoid_doubtful_cable() && is_worse && !self.progress.is_second_try;
        if self.progress.is_second_try {
            Stage::Discover
        } else {
            Stage::Elect
        }
    }

    fn enter(&mut self, stage: Stage) {
        let (ports, switches) = (self.sweep.used_ports(), self.plan.switches.len() as u32);
        let items = match stage {
            Stage::Discover => {
                self.start_sweep();
                0
            }
            Stage::Route | Stage::Idle => 0,
            Stage::HandOver | Stage::Poll => 1,
            Stage::Survey => {
                self.start_survey();
                ports
            }
            Stage::Activate => {
                self.progress.is_serving = true;
                ports
            }
            Stage::Elect
            | Stage::KeepLids
            | Stage::Configure
            | Stage::SetKeys
            | Stage::Connect
            | Stage::Arm => ports,
            Stage::AssignLids => self.progress.lids.steps(ports),
            Stage::ReadTables => self.lay_out_tables(),
            Stage::WriteTables => self.plan.blocks.len() as u32,
            Stage::Climb | Stage::Descend => self.router.ranked().into(),
            Stage::WriteTrees => switches.saturating_mul(super::trees::POSITIONS),
            Stage::SetSwitches => switches,
            Stage::Count => self.sweep.used_nodes(),
            Stage::Watch => ports.saturating_mul(2),
        };
        (
            self.progress.stage,
            self.progress.next_item,
            self.progress.items,
        ) = (stage, 0, items);
    }

    fn start_sweep(&mut self) {
        self.sweep.restart();
        self.election.start();
        self.schedule.start_sweep();
        self.tally = Report::NONE;
        (self.progress.is_in_sweep, self.progress.is_interrupted) = (true, false);
    }

    fn send(&mut self, stack: &mut Stack<'_>, item: u32, mut order: Option<Order>) {
        // A request that cannot be sent ends at once, and a Set may then be followed by a Get.
        while let Some(next) = order.take() {
            let (attribute, is_to_set) = (next.attribute, next.data.is_some());
            match self.submit(stack, item, &next) {
                Ok(()) => {
                    self.progress.outstanding += 1;
                    self.tally.writes = self.tally.writes.saturating_add(is_to_set.into());
                }
                Err(problem) => {
                    order = self.learn(
                        stack,
                        Reply {
                            item,
                            attribute,
                            is_to_set,
                            answer: Err(problem),
                        },
                    );
                }
            }
        }
    }

    fn submit(&self, stack: &mut Stack<'_>, item: u32, order: &Order) -> Result<(), Problem> {
        let port = self.sweep.port(order.port).ok_or(Problem::Malformed)?;
        let mut route = port.route();
        if order.goes_beyond {
            route = route.then(port.number()).map_err(|_| Problem::TooFar)?;
        }
        let (method, flag) = match order.data {
            Some(_) => (Method::SET, IS_SET),
            None => (Method::GET, 0),
        };
        let mut smp = Smp::directed(method, order.attribute, order.modifier, &route);
        smp.set_m_key(self.config.m_key);
        *smp.data_mut() = order.data.unwrap_or([0; _]);
        let mad = smp.into_inner();
        let context = MARK | u64::from(order.attribute.0) << 40 | flag | u64::from(item);
        let request = Request::new(Address::DIRECTED, &mad)
            .timeout(self.config.timeout)
            .retries(self.config.retries)
            .context(context);
        stack
            .send(self.directed, request)
            .map(drop)
            .map_err(Problem::NotSent)
    }

    pub(super) fn take_outcome(&mut self, stack: &mut Stack<'_>, ended: &Ended) {
        if ended.context >> 56 != MARK >> 56 || self.progress.outstanding == 0 {
            return;
        }
        self.progress.outstanding -= 1;
        let (item, attribute) = (
            ended.context as u32,
            AttributeId((ended.context >> 40) as u16),
        );
        let (is_to_set, answer) = (ended.context & IS_SET != 0, answer(attribute, ended));
        if !self.progress.is_interrupted {
            let order = self.learn(
                stack,
                Reply {
                    item,
                    attribute,
                    is_to_set,
                    answer,
                },
            );
            self.send(stack, item, order);
        }
    }
}
