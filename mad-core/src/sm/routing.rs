//! Up/down routing, which has no credit loop on any topology and needs one virtual lane.
//!
//! The switches are ranked by a breadth-first search from a root. A hop to a lower rank is up, and no
//! route goes up after it has gone down. A table cannot tell how a packet came, so a switch that can
//! reach a target by going only down must do that. Among the shortest such ways, each LID takes the
//! one that carries the fewest routes so far.
//!
//! One step deals with one switch, so the work can stop anywhere.

use core::cmp::Reverse;

use super::plan::{Plan, SwitchId, place_of};
use super::{BlockSlot, LinkSlot, SwitchSlot};
use crate::sma::Block;
use crate::wire::Lid;

/// The rank of a switch that has none, and the distance to a target that cannot be reached.
const NONE: u16 = u16::MAX;

/// What routing keeps in each switch's slot.
#[derive(Clone, Debug)]
pub(super) struct Scratch {
    rank: u16,
    /// The port that leads toward the root, or 0 on a root.
    pub(super) parent_port: u8,
    adapters: u8,
    /// For the present target: the hops to it, whether they all go down, and how many ports begin them.
    distance: u16,
    goes_down: bool,
    exits: u8,
    /// For the present LID: the port and the switch chosen, the routes on that way, and those that
    /// pass through here.
    choice: (u8, u16),
    cost: u64,
    flow: u32,
    /// These two belong to the place, and not to the switch in it: the switch that has this rank,
    /// and the one whose distance was found in this turn. That comes after all that it leads to.
    pub(super) with_rank: u16,
    in_turn: u16,
}

impl Scratch {
    pub(super) const EMPTY: Self = Self {
        rank: NONE,
        parent_port: 0,
        adapters: 0,
        distance: NONE,
        goes_down: false,
        exits: 0,
        choice: (0, 0),
        cost: 0,
        flow: 0,
        with_rank: 0,
        in_turn: 0,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// Writes nothing, and counts the routes that will stay, so that new ones can avoid them.
    Count,
    /// An entry stays if it is still one of the shortest ways.
    Keep,
    /// There are no entries, or a link has been added and would stay idle if they stayed.
    Balance,
    /// Looks for the root that an earlier run made the switches' tables with, and writes nothing.
    Recognise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Reset,
    Rank,
    Down,
    Up,
    NextLid,
    Choose,
    Flow,
    Done,
}

#[derive(Debug)]
pub(super) struct Router {
    phase: Phase,
    mode: Mode,
    /// How many switches this phase has dealt with.
    at: u16,
    /// Another would move routes, so it stays unless it fails or a balancing finds one far better.
    root: Option<SwitchId>,
    /// The switch with the most adapters. As the root, it lets every leaf use every spine.
    best_root: Option<SwitchId>,
    ranked: u16,
    /// No switch before this one is left for another root, if the subnet is in pieces.
    next_root: u16,
    turns: u16,
    target: u16,
    targets_done: u16,
    next_port: u16,
    lid: Lid,
    /// Every switch so far keeps its entry for that LID.
    is_kept: bool,
    /// While recognising: the next root to try, and how many more targets may be tried in all.
    next_guess: u16,
    patience: u32,
    is_stale: bool,
    has_new_link: bool,
    has_old_routes: bool,
    has_routed: bool,
}

struct Graph<'g> {
    switches: &'g mut [SwitchSlot],
    links: &'g mut [LinkSlot],
    blocks: &'g mut [BlockSlot],
    blocks_per_switch: usize,
}

impl Router {
    pub(super) const fn new() -> Self {
        Self {
            phase: Phase::Done,
            mode: Mode::Keep,
            at: 0,
            root: None,
            best_root: None,
            ranked: 0,
            next_root: 0,
            turns: 0,
            target: 0,
            targets_done: 0,
            next_port: 0,
            lid: Lid::UNASSIGNED,
            is_kept: true,
            next_guess: 0,
            patience: 0,
            is_stale: false,
            has_new_link: false,
            has_old_routes: false,
            has_routed: false,
        }
    }

    pub(super) fn note_change(&mut self, is_new_link: bool) {
        self.is_stale = true;
        self.has_new_link |= is_new_link;
    }

    /// A table has been read from its switch.
    pub(super) fn note_old_routes(&mut self) {
        self.has_old_routes = true;
    }

    /// How many switches have a rank.
    pub(super) fn ranked(&self) -> u16 {
        self.ranked
    }

    /// Says whether there is anything to do.
    pub(super) fn start(&mut self) -> bool {
        self.mode = match (self.has_routed, self.has_new_link, self.has_old_routes) {
            (true, true, _) | (false, _, false) => Mode::Balance,
            (false, _, true) => Mode::Recognise,
            (true, false, _) => Mode::Count,
        };
        self.root.take_if(|_| !self.has_routed);
        (self.next_guess, self.patience, self.target) = (0, 0, 0);
        if self.is_stale {
            self.enter(Phase::Reset);
        }
        self.is_stale
    }

    /// Says whether it has finished.
    pub(super) fn run(&mut self, plan: &mut Plan<'_>, steps: usize) -> bool {
        let graph = &mut Graph {
            switches: &mut plan.switches,
            links: &mut plan.links,
            blocks: &mut plan.blocks,
            blocks_per_switch: plan.blocks_per_switch,
        };
        for _ in 0..steps {
            let at = self.at;
            self.at = at.wrapping_add(1);
            match self.phase {
                Phase::Reset if usize::from(at) < graph.switches.len() => self.reset(graph, at),
                Phase::Reset => self.plant_root(graph),
                Phase::Rank if at < self.ranked => self.rank_neighbours(graph, at),
                Phase::Rank => self.find_next_root(graph),
                Phase::Down if at < self.ranked => self.measure(graph, self.ranked - 1 - at, true),
                Phase::Down => self.enter(Phase::Up),
                Phase::Up if at < self.ranked => self.measure(graph, at, false),
                Phase::Up | Phase::NextLid => self.next_lid(graph),
                Phase::Choose if at < self.turns && self.mode == Mode::Recognise => {
                    self.check(graph, at)
                }
                Phase::Choose if at < self.turns => self.choose(graph, at),
                Phase::Choose if self.adds_load() => self.enter(Phase::Flow),
                Phase::Flow if at < self.turns => graph.add_flow(self.turns - 1 - at),
                Phase::Choose | Phase::Flow => self.enter(Phase::NextLid),
                Phase::Done => {
                    (self.is_stale, self.has_new_link, self.has_routed) = (false, false, true);
                    return true;
                }
            };
        }
        false
    }

    /// Each LID is counted once. Routes to a switch's own carry too little to count.
    fn adds_load(&self) -> bool {
        self.next_port > 1
            && match self.mode {
                Mode::Count => self.is_kept,
                Mode::Keep => !self.is_kept,
                Mode::Balance => true,
                Mode::Recognise => false,
            }
    }

    fn enter(&mut self, phase: Phase) -> Option<()> {
        (self.phase, self.at) = (phase, 0);
        Some(())
    }

    fn reset(&mut self, graph: &mut Graph<'_>, at: u16) -> Option<()> {
        self.best_root.take_if(|_| at == 0);
        let switch = graph.switches.get_mut(usize::from(at))?;
        let links = graph.links.get_mut(switch.ports())?;
        links.iter_mut().for_each(|link| link.load = 0);
        let adapters = links
            .iter()
            .skip(1)
            .filter(|link| link.lid.is_unicast())
            .count();
        (switch.route.rank, switch.route.adapters) = (NONE, adapters as u8);
        let merit = |id: SwitchId| {
            let switch = graph
                .switches
                .get(id.index())
                .filter(|switch| switch.is_usable)?;
            Some((switch.route.adapters, Reverse(switch.guid)))
        };
        if merit(SwitchId::at(at)) > self.best_root.and_then(merit) {
            self.best_root = Some(SwitchId::at(at));
        }
        Some(())
    }

    fn plant_root(&mut self, graph: &mut Graph<'_>) -> Option<()> {
        let adapters = |id: Option<SwitchId>| {
            let switch = graph.switches.get(id?.index())?;
            switch.is_usable.then_some(switch.route.adapters)
        };
        let least = adapters(self.best_root)
            .filter(|_| self.mode == Mode::Balance)
            .map_or(0, |most| most.div_ceil(2));
        if adapters(self.root) < Some(least) {
            self.root = self.best_root;
        }
        (self.ranked, self.next_root, self.targets_done) = (0, 0, 0);
        self.enter(Phase::Rank);
        self.give_rank(graph, self.root?)
    }

    fn give_rank(&mut self, graph: &mut Graph<'_>, id: SwitchId) -> Option<()> {
        let switch = graph.switches.get_mut(id.index());
        let route = &mut switch
            .filter(|switch| switch.is_usable && switch.route.rank == NONE)?
            .route;
        route.rank = self.ranked;
        graph
            .switches
            .get_mut(usize::from(self.ranked))?
            .route
            .with_rank = id.index() as u16;
        self.ranked += 1;
        Some(())
    }

    /// Also finds this switch's own way up, which is its first port to the lowest rank.
    fn rank_neighbours(&mut self, graph: &mut Graph<'_>, rank: u16) -> Option<()> {
        let (index, mut parent) = (graph.with_rank(rank)?, (rank, 0));
        for (number, port) in graph.switches.get(index)?.ports().enumerate() {
            if let Some(far) = graph.links.get(port)?.far {
                self.give_rank(graph, far);
                parent = parent.min((graph.switches.get(far.index())?.route.rank, number as u8));
            }
        }
        graph.switches.get_mut(index)?.route.parent_port = parent.1;
        Some(())
    }

    fn find_next_root(&mut self, graph: &mut Graph<'_>) -> Option<()> {
        if usize::from(self.next_root) >= graph.switches.len() {
            return self.next_target(graph);
        }
        (self.at, self.next_root) = (self.ranked, self.next_root + 1);
        self.give_rank(graph, SwitchId::at(self.next_root - 1))
    }

    fn next_target(&mut self, graph: &Graph<'_>) -> Option<()> {
        (self.turns, self.next_port) = (0, 0);
        if self.targets_done >= self.ranked {
            match self.mode {
                Mode::Recognise => {
                    self.mode = Mode::Count;
                    return self.enter(Phase::Reset);
                }
                Mode::Count if self.ranked > 0 => (self.mode, self.targets_done) = (Mode::Keep, 0),
                _ => return self.enter(Phase::Done),
            }
        }
        self.enter(Phase::Down);
        if self.mode == Mode::Recognise {
            return self.next_witness(graph);
        }
        self.targets_done += 1;
        self.target = graph.with_rank(self.targets_done - 1)? as u16;
        Some(())
    }

    /// The target that ruled out the last root is the likeliest to rule out this one, so it is first.
    fn next_witness(&mut self, graph: &Graph<'_>) -> Option<()> {
        let last = graph.switches.get(usize::from(self.target))?.route.rank;
        let rank = last.saturating_add((self.targets_done > 0).into());
        (self.targets_done, self.patience) = (self.targets_done + 1, self.patience + 1);
        self.target = graph.with_rank(if rank < self.ranked { rank } else { 0 })? as u16;
        Some(())
    }

    /// Finds a switch's distance to the target and the ports that lead there, going one way first.
    fn measure(&mut self, graph: &mut Graph<'_>, rank: u16, is_down: bool) -> Option<()> {
        let index = graph.with_rank(rank)?;
        let (switch, target) = (graph.switches.get(index)?, usize::from(self.target));
        if !is_down && switch.route.goes_down {
            return Some(());
        }
        let (mut distance, mut exits) = (if index == target { 0 } else { NONE }, 0);
        if !is_down || rank < graph.switches.get(target)?.route.rank {
            let links = graph.links.get_mut(switch.ports())?;
            for number in 1..links.len() {
                let Some(far) = links.get(number)?.far else {
                    continue;
                };
                let next = &graph.switches.get(far.index())?.route;
                let may_follow = if is_down {
                    next.rank > rank && next.goes_down
                } else {
                    next.rank < rank
                };
                let length = next.distance.saturating_add(1);
                if may_follow && length <= distance && length != NONE {
                    exits = if length < distance { 1 } else { exits + 1 };
                    distance = length;
                    links.get_mut(exits - 1)?.exit = (number as u8, far.index() as u16);
                }
            }
        }
        let route = &mut graph.switches.get_mut(index)?.route;
        (route.distance, route.exits) = (distance, exits as u8);
        route.goes_down = is_down && distance != NONE;
        if route.goes_down || !is_down {
            graph
                .switches
                .get_mut(usize::from(self.turns))?
                .route
                .in_turn = index as u16;
            self.turns += 1;
        }
        Some(())
    }

    fn next_lid(&mut self, graph: &Graph<'_>) -> Option<()> {
        let links = graph.switches.get(usize::from(self.target));
        let links = links
            .and_then(|switch| graph.links.get(switch.ports()))
            .unwrap_or_default();
        let Some(link) = links.get(usize::from(self.next_port)) else {
            return self.next_target(graph);
        };
        (self.lid, self.next_port, self.is_kept) = (link.lid, self.next_port + 1, true);
        self.enter(if link.lid.is_unicast() {
            Phase::Choose
        } else {
            Phase::NextLid
        })
    }

    #[inline]
    fn choose(&mut self, graph: &mut Graph<'_>, turn: u16) -> Option<()> {
        let index = graph.in_turn(turn)?;
        let (block, entry) = graph.place(index, self.lid);
        let switch = graph.switches.get(index)?;
        let links = graph.links.get(switch.ports())?;
        let mut exits = links.get(..switch.route.exits.into())?;
        let old = *graph.blocks.get(block)?.exits.get(entry)?;
        if self.mode != Mode::Balance {
            match exits.iter().find(|link| link.exit.0 == old) {
                Some(kept) => exits = core::slice::from_ref(kept),
                None => {
                    self.is_kept &=
                        exits.is_empty() && (old != Block::NO_PORT || index != self.target.into())
                }
            }
        }
        let (mut choice, mut cost) = ((Block::NO_PORT, NONE), u64::MAX);
        if index == usize::from(self.target) {
            (choice.0, cost) = (self.next_port.wrapping_sub(1) as u8, 0);
        }
        for &LinkSlot { exit, .. } in exits {
            let beyond = graph.switches.get(usize::from(exit.1))?.route.cost;
            let total = beyond.wrapping_add(links.get(usize::from(exit.0))?.load.into());
            if total < cost {
                (choice, cost) = (exit, total);
            }
        }
        if self.mode != Mode::Count {
            graph.blocks.get_mut(block)?.set(entry, choice.0);
        }
        let route = &mut graph.switches.get_mut(index)?.route;
        (route.choice, route.cost, route.flow) = (choice, cost, route.adapters.into());
        Some(())
    }

    /// A root is ruled out by an entry that leads to a switch, and that we would not have chosen.
    fn check(&mut self, graph: &Graph<'_>, turn: u16) -> Option<()> {
        let index = graph.in_turn(turn)?;
        let (switch, (block, entry)) = (graph.switches.get(index)?, graph.place(index, self.lid));
        let links = graph.links.get(switch.ports())?;
        let old = *graph.blocks.get(block)?.exits.get(entry)?;
        links.get(usize::from(old))?.far?;
        if links
            .get(..switch.route.exits.into())?
            .iter()
            .any(|link| link.exit.0 == old)
        {
            return Some(());
        }
        // Another manager's tables fit no root, and must not take long to show it.
        let switches = graph.switches.len() as u32;
        self.root = Some(SwitchId::at(self.next_guess));
        if u32::from(self.next_guess) >= switches || self.patience > 4 * switches + 256 {
            (self.mode, self.root) = (Mode::Count, None);
        }
        self.next_guess = self.next_guess.saturating_add(1);
        self.enter(Phase::Reset)
    }
}

impl Graph<'_> {
    fn with_rank(&self, rank: u16) -> Option<usize> {
        Some(self.switches.get(usize::from(rank))?.route.with_rank.into())
    }

    fn in_turn(&self, turn: u16) -> Option<usize> {
        Some(self.switches.get(usize::from(turn))?.route.in_turn.into())
    }

    fn place(&self, switch: usize, lid: Lid) -> (usize, usize) {
        let (block, entry) = place_of(lid);
        (
            switch
                .wrapping_mul(self.blocks_per_switch)
                .wrapping_add(block),
            entry,
        )
    }

    /// Counts the routes that leave a switch for the present LID.
    #[inline]
    fn add_flow(&mut self, turn: u16) -> Option<()> {
        let switch = self.switches.get(self.in_turn(turn)?)?;
        let ((port, far), flow) = (switch.route.choice, switch.route.flow);
        let first = switch.ports().start;
        let next = &mut self.switches.get_mut(usize::from(far))?.route;
        next.flow = next.flow.saturating_add(flow);
        let link = self.links.get_mut(first.wrapping_add(port.into()))?;
        link.load = link.load.saturating_add(flow);
        Some(())
    }
}
