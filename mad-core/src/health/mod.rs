//! The rules that say whether a subnet is well, and how it differs from another.
//!
//! They read a [`Subnet`] and send nothing. A sweep of it should [ask its managers](crate::discover::Discovery::asking_managers),
//! unless it is a manager's own.

mod compare;

use crate::attr::{LinkRate, PortState, SmState};
use crate::discover::{Node, Port, Problem, Subnet, Unreachable};
use crate::perf::{Counter, Sweep};
use crate::wire::{AttributeId, Lid, PortNumber, Status};

pub use self::compare::{Change, Comparison, PairSlot};

/// Something that is wrong. Each cause gives one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Finding<'s> {
    /// A sweep could not reach or read this. A node that fails for several ports is given for the first.
    Unreachable(Unreachable<'s>),
    /// The counters of this port could not be read, nor perhaps those of its node's later ports. Of the
    /// nodes that gave no answer only the first is given, and none if another finding may be the cause.
    UnreadCounters(Port<'s>, Problem),
    /// The port's link is not Active. Only the local port is given if it has no link at all.
    InactiveLink(Port<'s>, Extent),
    /// The port's link runs at the first rate, and both its ends support the second.
    DegradedLink(Port<'s>, LinkRate, LinkRate),
    /// A counter at one end of the port's cable is past its [limit](Limits).
    Errors(Port<'s>),
    /// The node beyond a port has another's GUID. It is given for each of its cables.
    DuplicateGuid(Unreachable<'s>),
    /// The second port has a LID of the first's.
    DuplicateLid(Port<'s>, Port<'s>, Lid),
    /// No subnet manager is the master, and no node that might have one is hidden.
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

    /// A port's counters that are past theirs, with their totals. One that is full can show no growth,
    /// so it is among them. What the sweep's own packets may have added is allowed for.
    pub fn excesses<'c>(
        self,
        counters: &'c Sweep<'_>,
        port: Port<'_>,
    ) -> impl Iterator<Item = (Counter, u64)> + use<'c> {
        let own = counters.unanswered().into();
        counters.totals(port).into_iter().flat_map(move |totals| {
            totals.counters().filter_map(move |counter| {
                let may_be_ours =
                    matches!(counter, Counter::TransmitDiscards | Counter::RelayErrors);
                let limit = self.of(counter)? + if may_be_ours { own } else { 0 };
                let total = totals.get(counter)?;
                (total > limit || totals.is_full(counter) && counter != Counter::TransmitWait)
                    .then_some((counter, total))
            })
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
    let own_port = subnet.local_port();
    let unplugged = own_port.filter(|own| {
        own.number() != PortNumber::MANAGEMENT && own.info().is_some_and(|info| !info.is_linked())
    });
    if let Some(own) = unplugged {
        return report(Finding::InactiveLink(own, Extent::Link));
    }
    let (mut last, mut is_whole, mut is_routable) = (None, true, true);
    for gap in subnet.unreachable() {
        is_whole &= !matches!(
            gap.attribute,
            AttributeId::NODE_INFO | AttributeId::PORT_INFO
        );
        let own = gap
            .node
            .filter(|_| gap.attribute != AttributeId::NODE_INFO)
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
        (None, _) if is_whole && subnet.node_count() > 0 => explain(Finding::NoManager),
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
    if let Some((counters, limits)) = counters {
        let is_lossy = judge_errors(subnet, counters, limits, &mut report);
        if is_routable {
            judge_unread(subnet, counters, is_lossy || !is_whole, &mut report);
        }
    }
}

/// Says whether there are any.
fn judge_errors<'s>(
    subnet: &'s Subnet<'_>,
    counters: &Sweep<'_>,
    limits: Limits,
    report: &mut impl FnMut(Finding<'s>),
) -> bool {
    let has_errors = |port: Port<'_>| limits.excesses(counters, port).next().is_some();
    let ports = subnet.nodes().flat_map(Node::ports);
    let cables = ports.filter(|port| port.peer().is_none_or(|peer| port.index() <= peer.index()));
    let sick = cables.filter(|&port| has_errors(port) || port.peer().is_some_and(has_errors));
    sick.map(|port| report(Finding::Errors(port))).count() > 0
}

/// One broken route or lossy cable silences many nodes, so silence is one finding at most.
fn judge_unread<'s>(
    subnet: &'s Subnet<'_>,
    counters: &Sweep<'_>,
    mut is_silence_explained: bool,
    report: &mut impl FnMut(Finding<'s>),
) {
    for node in subnet.nodes().filter(|node| node.gaps().next().is_none()) {
        let unread = node.ports().find_map(|port| match counters.problem(port)? {
            // A node that says it keeps no counters is not sick.
            Problem::Refused(Status::UNSUPPORTED) => None,
            problem @ Problem::NoReply(_) if !is_silence_explained => {
                is_silence_explained = true;
                Some(Finding::UnreadCounters(port.end_port(), problem))
            }
            Problem::NoReply(_) => None,
            problem => Some(Finding::UnreadCounters(port, problem)),
        });
        unread.map(&mut *report);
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
