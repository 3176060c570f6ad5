//! What a sweep did, and what it could not.

use super::Manager;
use crate::attr::{PortState, SmState};
use crate::discover::{Node, NodeId, Port, Problem, Unreachable};
use crate::wire::{Guid, PortNumber};

/// Why a subnet cannot be managed. Nothing is written while this holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Shortage {
    /// There are too few slots for nodes or ports.
    #[error("the subnet has more nodes or ports than the manager has storage for")]
    NodesOrPorts,
    /// There are too few slots for switches.
    #[error("the subnet has more switches than the manager has storage for")]
    Switches,
    /// The storage, a switch's table or the address space holds too few LIDs.
    #[error(
        "the subnet needs {needed} LIDs, and the manager's storage and the switches allow {room}"
    )]
    Lids {
        /// How many end ports there are.
        needed: u32,
        /// The highest LID that can be routed.
        room: u16,
    },
}

/// The result of a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Report {
    /// How many sweeps have ended, this one included.
    pub sweeps: u32,
    /// What the manager was at its end.
    pub state: SmState,
    /// The port of the master, or of the manager that is to become it, if that is another.
    pub other_master: Option<Guid>,
    /// The nodes that answered.
    pub nodes: u32,
    /// The switches among them.
    pub switches: u32,
    /// The ports that have a link.
    pub linked_ports: u32,
    /// Those of them that are Active.
    pub active_ports: u32,
    /// How many [`Manager::failures`] there are.
    pub failures: u32,
    /// The Sets that it sent, not counting retries.
    pub writes: u32,
    /// Why it wrote nothing.
    pub shortage: Option<Shortage>,
}

impl Report {
    pub(super) const NONE: Self = Self {
        sweeps: 0,
        state: SmState::DISCOVERING,
        other_master: None,
        nodes: 0,
        switches: 0,
        linked_ports: 0,
        active_ports: 0,
        failures: 0,
        writes: 0,
        shortage: None,
    };

    /// Whether there is a subnet, nothing failed, and every linked port is Active.
    pub fn is_up(&self) -> bool {
        self.linked_ports + self.switches > 0
            && self.active_ports == self.linked_ports
            && self.failures == 0
            && self.shortage.is_none()
    }
}

impl Manager<'_> {
    /// What the last sweep could not reach, read or write. Read it between sweeps, such as when
    /// [`Report::sweeps`] has just risen: the next one starts the list afresh.
    pub fn failures(&self) -> impl Iterator<Item = Unreachable<'_>> {
        let of_writes = self.sweep.nodes().flat_map(|node| self.failed_writes(node));
        self.sweep.unreachable().chain(of_writes)
    }

    fn failed_writes<'m>(&'m self, node: Node<'m>) -> impl Iterator<Item = Unreachable<'m>> {
        node.ports().filter_map(move |port| {
            let (attribute, problem) = self.plan.port(port.id())?.failure?;
            Some(Unreachable {
                route: port.route(),
                attribute,
                node: Some(node),
                port: Some(port).filter(|port| port.number() != PortNumber::MANAGEMENT),
                problem,
                twin: None,
            })
        })
    }

    pub(super) fn count_node(&mut self, index: u32) -> Option<()> {
        let node = self.sweep.node(NodeId::at(index))?;
        let state = |port: Port<'_>| port.info().map_or(PortState::DOWN, |info| info.state());
        let mut tally = self.tally;
        tally.nodes += 1;
        tally.switches += u32::from(node.info().is_switch());
        for port in node
            .ports()
            .filter(|port| port.number() != PortNumber::MANAGEMENT)
        {
            tally.linked_ports += u32::from(state(port) > PortState::DOWN);
            tally.active_ports += u32::from(state(port) >= PortState::ACTIVE);
            self.schedule.has_work |= port.peer().is_some() && state(port) < PortState::ACTIVE;
        }
        let mut has_work = false;
        for gap in node.gaps().chain(self.failed_writes(node)) {
            tally.failures += 1;
            has_work |= !is_silent_link(&gap);
        }
        self.schedule.has_work |= has_work;
        self.tally = tally;
        Some(())
    }
}

/// A light sweep can watch such a link, so it needs no full one.
fn is_silent_link(gap: &Unreachable<'_>) -> bool {
    gap.attribute == crate::wire::AttributeId::NODE_INFO
        && matches!(gap.problem, Problem::NoReply(_))
}
