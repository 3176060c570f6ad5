//! The rules that say whether a subnet is well, and how it differs from another.
//!
//! They read a [`Subnet`] and send nothing. A sweep of it should [ask its managers](crate::discover::Discovery::asking_managers),
//! unless it is a manager's own.

mod compare;

use crate::attr::{LinkRate, PortState, SmState};
use crate::discover::{Node, Port, Problem, Subnet, Unreachable};
use crate::perf::{Counter, Sweep, Totals};
use crate::wire::{Lid, PortNumber, Status};

pub use self::compare::{Change, Comparison, PairSlot};

/// Something that is wrong. Each cause gives one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Finding<'s> {
    /// A sweep could not reach or read this. A node that fails for several ports is given for the first.
    Unreachable(Unreachable<'s>),
    /// The counters of this port could not be read, nor perhaps those of its node's later ports.
    UnreadCounters(Port<'s>, Problem),
    /// The port's link is not Active.
    InactiveLink(Port<'s>, Extent),
    /// The port's link runs at the first rate, and both its ends support the second.
    DegradedLink(Port<'s>, LinkRate, LinkRate),
    /// A counter at one end of the port's cable is past its [limit](Limits).
    Errors(Port<'s>),
    /// The node beyond a port has another's GUID.
    DuplicateGuid(Unreachable<'s>),
    /// The second port has a LID of the first's.
    DuplicateLid(Port<'s>, Port<'s>, Lid),
    /// No subnet manager is the master.
    NoManager,
    /// These are two of the managers that are.
    SeveralMasters(Port<'s>, Port<'s>),
}

/// How many links a finding stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// One.
    Link,
    /// All those of the port's switch.
    Switch,
    /// All.
    Subnet,
}

impl<'s> Finding<'s> {
    /// Its name, such as `degraded_link`.
    pub const fn kind(&self) -> &'static str {
        match self {
            Self::Unreachable(_) | Self::UnreadCounters(..) => "unreachable",
            Self::InactiveLink(..) => "inactive_link",
            Self::DegradedLink(..) => "degraded_link",
            Self::Errors(_) => "errors",
            Self::DuplicateGuid(_) => "duplicate_guid",
            Self::DuplicateLid(..) => "duplicate_lid",
            Self::NoManager => "no_manager",
            Self::SeveralMasters(..) => "several_masters",
        }
    }

    /// The ports that it is about: the ends of a cable as far as they are known, or two that clash.
    pub fn ports(&self) -> [Option<Port<'s>>; 2] {
        let port = match *self {
            Self::DuplicateLid(a, b, _) | Self::SeveralMasters(a, b) => return [Some(a), Some(b)],
            Self::NoManager => None,
            Self::Unreachable(gap) | Self::DuplicateGuid(gap) => {
                gap.port.or(gap.node.and_then(Node::own_port))
            }
            Self::UnreadCounters(port, _)
            | Self::InactiveLink(port, _)
            | Self::DegradedLink(port, ..)
            | Self::Errors(port) => Some(port),
        };
        [port, port.and_then(Port::peer)]
    }
}

/// How many errors a port may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limits {
    /// The sample thresholds of infiniband-diags, for counts since the last reset.
    Usual,
    /// None, for totals that have been [zeroed](Sweep::zero). Waiting is no damage, and keeps its limit.
    NoGrowth,
}

impl Limits {
    /// The most that a counter may show, if it is judged.
    pub const fn of(self, counter: Counter) -> Option<u64> {
        use Counter::*;
        let usual = match counter {
            TransmitWait => return Some(1000),
            SymbolErrors | LinkRecoveries | LinkDowned | ReceiveErrors | IntegrityErrors
            | ExcessiveOverruns => 10,
            RemotePhysicalErrors
            | RelayErrors
            | TransmitDiscards
            | TransmitConstraintErrors
            | ReceiveConstraintErrors
            | Vl15Dropped => 100,
            _ => return None,
        };
        Some(if matches!(self, Self::Usual) {
            usual
        } else {
            0
        })
    }

    /// The counters that are past theirs, with their totals. One that is full can show no growth, so
    /// it is among them.
    pub fn excesses(self, totals: &Totals) -> impl Iterator<Item = (Counter, u64)> {
        totals.counters().filter_map(move |counter| {
            let (limit, total) = (self.of(counter)?, totals.get(counter)?);
            (total > limit || totals.is_full(counter) && counter != Counter::TransmitWait)
                .then_some((counter, total))
        })
    }
}

/// Gives `report` each finding. `scratch` is for finding LIDs that are shared: the subnet is read once
/// for every so many LIDs as it has places.
pub fn judge<'s>(
    subnet: &'s Subnet<'_>,
    counters: Option<(&Sweep<'_>, Limits)>,
    scratch: &mut [u32],
    mut report: impl FnMut(Finding<'s>),
) {
    let (mut last, mut is_routable) = (None, true);
    for gap in subnet.unreachable() {
        let own = gap
            .node
            .filter(|_| gap.attribute != crate::wire::AttributeId::NODE_INFO)
            .map(Node::index);
        if gap.problem == Problem::DuplicateGuid {
            report(Finding::DuplicateGuid(gap));
        } else if own.is_none() || core::mem::replace(&mut last, own) != own {
            report(Finding::Unreachable(gap));
        }
    }
    let mut explain = |finding| {
        is_routable = false;
        report(finding);
    };
    judge_states(subnet, &mut explain);
    judge_lids(subnet, scratch, &mut explain);
    let is_master = |port: &Port<'_>| port.manager_state() == Some(SmState::MASTER);
    let mut masters = subnet.nodes().flat_map(Node::ports).filter(is_master);
    match (masters.next(), masters.next()) {
        (None, _) if subnet.node_count() > 0 => explain(Finding::NoManager),
        (Some(first), Some(second)) => explain(Finding::SeveralMasters(first, second)),
        _ => {}
    }
    for (port, _) in subnet.links() {
        if let Some((rate, best)) = port
            .rate()
            .zip(port.best_rate())
            .filter(|(rate, best)| rate != best)
        {
            report(Finding::DegradedLink(port, rate, best));
        }
    }
    let Some((counters, limits)) = counters else {
        return;
    };
    let has_errors = |port: Port<'_>| {
        counters
            .totals(port)
            .is_some_and(|totals| limits.excesses(totals).next().is_some())
    };
    for node in subnet.nodes() {
        // A node that says it keeps no counters is not sick.
        let problem = |port| {
            counters
                .problem(port)
                .filter(|&problem| problem != Problem::Refused(Status::UNSUPPORTED))
        };
        let unread = node
            .ports()
            .find_map(|port| Some(Finding::UnreadCounters(port, problem(port)?)));
        // Otherwise the cause has been given.
        unread
            .filter(|_| is_routable && node.gaps().next().is_none())
            .map(&mut report);
        for port in node
            .ports()
            .filter(|port| port.peer().is_none_or(|peer| port.index() <= peer.index()))
        {
            if has_errors(port) || port.peer().is_some_and(has_errors) {
                report(Finding::Errors(port));
            }
        }
    }
}

fn judge_states<'s>(subnet: &'s Subnet<'_>, report: &mut impl FnMut(Finding<'s>)) {
    let waits = |port: Port<'_>| {
        port.info()
            .is_some_and(|info| info.state() < PortState::ACTIVE)
    };
    let is_inactive = |port: Port<'_>| port.peer().is_some_and(|peer| waits(port) || waits(peer));
    let cabled = |node: Node<'s>| node.ports().filter(|port| port.peer().is_some());
    let is_idle_switch = |node: Node<'s>| {
        node.info().is_switch() && cabled(node).nth(1).is_some() && cabled(node).all(is_inactive)
    };
    if subnet.links().all(|(port, _)| is_inactive(port)) {
        if let Some((port, _)) = subnet.links().next() {
            report(Finding::InactiveLink(port, Extent::Subnet));
        }
        return;
    }
    for node in subnet.nodes() {
        if is_idle_switch(node) {
            if let Some(port) = cabled(node).next() {
                report(Finding::InactiveLink(port, Extent::Switch));
            }
            continue;
        }
        for port in cabled(node).filter(|&port| is_inactive(port)) {
            if port
                .peer()
                .is_some_and(|peer| port.index() <= peer.index() && !is_idle_switch(peer.node()))
            {
                report(Finding::InactiveLink(port, Extent::Link));
            }
        }
    }
}

fn judge_lids<'s>(
    subnet: &'s Subnet<'_>,
    scratch: &mut [u32],
    report: &mut impl FnMut(Finding<'s>),
) {
    let lids_of = |port: Port<'_>| {
        let is_end = port.number() == PortNumber::MANAGEMENT || !port.node().info().is_switch();
        let info = port
            .info()
            .filter(|info| is_end && info.lid().is_unicast())?;
        Some(usize::from(info.lid().0)..usize::from(info.lid().0) + (1 << info.lmc()))
    };
    let ports = || {
        subnet
            .nodes()
            .flat_map(Node::ports)
            .filter_map(|port| Some((port, lids_of(port)?)))
    };
    let (mut start, end) = (0, ports().map(|(_, lids)| lids.end).max().unwrap_or(0));
    while start < end && !scratch.is_empty() {
        scratch.fill(u32::MAX);
        for (port, lids) in ports() {
            let mut first = None;
            for lid in lids {
                if let Some(owner) = lid
                    .checked_sub(start)
                    .and_then(|place| scratch.get_mut(place))
                {
                    let earlier = subnet
                        .port(crate::discover::PortId::at(*owner))
                        .filter(|_| *owner != u32::MAX);
                    *owner = earlier.unwrap_or(port).index() as u32;
                    first = first.or(earlier
                        .map(|earlier| Finding::DuplicateLid(earlier, port, Lid(lid as u16))));
                }
            }
            first.map(&mut *report);
        }
        start += scratch.len();
    }
}
