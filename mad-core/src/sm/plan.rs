//! What the manager has decided for each port, switch and LID. It lasts from sweep to sweep.

use core::num::NonZeroU16;
use core::ops::Range;

use super::groups::{MAX_GROUP_BLOCKS, MemberId};
use crate::discover::{Branches, PortId, Problem};
use crate::list::List;
use crate::sma::Block;
use crate::wire::{AttributeId, Guid, Lid, PortNumber, SMP_DATA_LEN};

pub(super) const LIDS_PER_BLOCK: usize = SMP_DATA_LEN;

/// A switch's place among the switches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SwitchId(NonZeroU16);

impl SwitchId {
    pub(super) const fn at(index: u16) -> Self {
        Self(NonZeroU16::MIN.saturating_add(index))
    }

    pub(super) const fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct PortFlags: u8 {
        /// It is an end port, and the last sweep read it.
        const END = 1;
        /// The switches have routes to its LID.
        const ROUTED = 1 << 1;
        /// It has the default P_Key.
        const HAS_KEY = 1 << 2;
        /// Its users must register with the administrator again.
        const REREGISTER = 1 << 3;
        /// It would not become Active, so no route uses its link.
        const STUCK = 1 << 4;
        /// Its last question to us showed our M_Key.
        const KNOWS_M_KEY = 1 << 5;
    }
}

/// Room for what a manager knows of one port.
#[derive(Clone, Debug)]
pub struct PlanSlot {
    /// An end port's, and its place in the index by GUID.
    pub(super) guid: Guid,
    branches: Branches<PortId>,
    /// An end port keeps its LID while it is absent, unless another needs it.
    pub(super) lid: Lid,
    pub(super) flags: PortFlags,
    /// The switch that it belongs to.
    pub(super) switch: Option<SwitchId>,
    /// The far end of its cable, as of the last whole sweep.
    pub(super) peer: Option<PortId>,
    pub(super) first_member: Option<MemberId>,
    /// Which of 32 groups leave by it, while their trees are made.
    pub(super) marks: u32,
    /// The first request of this sweep that failed.
    pub(super) failure: Option<(AttributeId, Problem)>,
}

impl PlanSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        guid: Guid(0),
        branches: Branches::NONE,
        lid: Lid::UNASSIGNED,
        flags: PortFlags::empty(),
        switch: None,
        peer: None,
        first_member: None,
        marks: 0,
        failure: None,
    };

    pub(super) fn is(&self, flags: PortFlags) -> bool {
        self.flags.contains(flags)
    }
}

/// Room for what routing knows of one port. It is apart, and small, because routing reads it most.
#[derive(Clone, Copy, Debug)]
pub struct LinkSlot {
    /// The routes that leave by it.
    pub(super) load: u32,
    /// The switch that it leads to, or the LID.
    pub(super) far: Option<SwitchId>,
    pub(super) lid: Lid,
    /// A switch's first slots list the ports that lead to the present target, each with its far end.
    pub(super) exit: (u8, u16),
}

impl LinkSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        load: 0,
        far: None,
        lid: Lid::UNASSIGNED,
        exit: (0, 0),
    };
}

/// How our copy of a switch's forwarding table stands to the real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Table {
    Unknown,
    /// The switch has been reset, and our copy is still what it should have.
    Lost,
    Known,
}

/// Room for one switch.
#[derive(Clone, Debug)]
pub struct SwitchSlot {
    pub(super) guid: Guid,
    pub(super) port_0: PortId,
    pub(super) port_count: u8,
    /// It is present, and has not failed in this sweep.
    pub(super) is_usable: bool,
    pub(super) table: Table,
    /// No route uses it until it has taken this block.
    pub(super) refused_block: Option<u16>,
    pub(super) route: super::routing::Scratch,
    pub(super) tree: super::trees::Scratch,
    /// Of what was last written to each block of its multicast table, or 0.
    pub(super) digests: [u64; MAX_GROUP_BLOCKS],
}

impl SwitchSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        guid: Guid(0),
        port_0: PortId::at(0),
        port_count: 0,
        is_usable: false,
        table: Table::Unknown,
        refused_block: None,
        route: super::routing::Scratch::EMPTY,
        tree: super::trees::Scratch::EMPTY,
        digests: [0; _],
    };

    /// The places of its ports' slots.
    pub(super) fn ports(&self) -> Range<usize> {
        let first = self.port_0.index() as usize;
        first..first.wrapping_add(usize::from(self.port_count) + 1)
    }

    pub(super) fn port(&self, number: PortNumber) -> Option<PortId> {
        let id = PortId::at(self.port_0.index().wrapping_add(number.0.into()));
        (number.0 <= self.port_count).then_some(id)
    }
}

/// Room for 64 entries of one switch's forwarding table.
#[derive(Clone, Debug)]
pub struct BlockSlot {
    pub(super) exits: [u8; LIDS_PER_BLOCK],
    /// The switch may hold something else.
    pub(super) is_dirty: bool,
}

impl BlockSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        exits: [Block::NO_PORT; _],
        is_dirty: true,
    };

    #[inline]
    pub(super) fn set(&mut self, entry: usize, exit: u8) {
        if let Some(old) = self.exits.get_mut(entry).filter(|old| **old != exit) {
            (*old, self.is_dirty) = (exit, true);
        }
    }
}

/// Room for one LID.
#[derive(Clone, Copy, Debug)]
pub struct LidSlot(pub(super) Option<PortId>);

impl LidSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self(None);
}

#[derive(Debug)]
pub(super) struct Plan<'a> {
    pub(super) ports: List<'a, PlanSlot>,
    pub(super) links: List<'a, LinkSlot>,
    pub(super) switches: List<'a, SwitchSlot>,
    /// Each switch's table in turn.
    pub(super) blocks: List<'a, BlockSlot>,
    pub(super) blocks_per_switch: usize,
    /// Up to the highest that has been given.
    pub(super) lids: List<'a, LidSlot>,
    by_guid: Option<PortId>,
    /// It changes whenever the administrator's records may have.
    pub(super) edition: u32,
}

impl<'a> Plan<'a> {
    pub(super) const fn new(
        ports: List<'a, PlanSlot>,
        links: List<'a, LinkSlot>,
        switches: List<'a, SwitchSlot>,
        blocks: List<'a, BlockSlot>,
        lids: List<'a, LidSlot>,
    ) -> Self {
        Self {
            ports,
            links,
            switches,
            blocks,
            blocks_per_switch: 0,
            lids,
            by_guid: None,
            edition: 0,
        }
    }

    pub(super) fn clear(&mut self) {
        self.ports.clear();
        self.links.clear();
        self.switches.clear();
        self.blocks.clear();
        self.lids.clear();
        (self.blocks_per_switch, self.by_guid) = (0, None);
        self.note_change();
    }

    pub(super) fn note_change(&mut self) {
        self.edition = self.edition.wrapping_add(1);
    }

    pub(super) fn port(&self, id: PortId) -> Option<&PlanSlot> {
        self.ports.get(id.index() as usize)
    }

    pub(super) fn port_mut(&mut self, id: PortId) -> Option<&mut PlanSlot> {
        self.ports.get_mut(id.index() as usize)
    }

    pub(super) fn switch(&self, id: SwitchId) -> Option<&SwitchSlot> {
        self.switches.get(id.index())
    }

    pub(super) fn switch_mut(&mut self, id: SwitchId) -> Option<&mut SwitchSlot> {
        self.switches.get_mut(id.index())
    }

    /// The switch that has this port.
    pub(super) fn switch_of(&self, id: PortId) -> Option<&SwitchSlot> {
        self.switch(self.port(id)?.switch?)
    }

    /// The port that holds this port's LID.
    pub(super) fn end_port(&self, id: PortId) -> PortId {
        self.switch_of(id).map_or(id, |switch| switch.port_0)
    }

    pub(super) fn lid_of(&self, id: PortId) -> Lid {
        self.port(self.end_port(id))
            .map_or(Lid::UNASSIGNED, |port| port.lid)
    }

    pub(super) fn top(&self) -> Lid {
        Lid(self.lids.len().saturating_sub(1) as u16)
    }

    /// The port that has this LID, if it is present.
    pub(super) fn owner(&self, lid: Lid) -> Option<PortId> {
        let owner = self.lids.get(usize::from(lid.0))?.0?;
        self.port(owner)?.is(PortFlags::END).then_some(owner)
    }

    /// The end port that has this GUID, if it is present and has a LID.
    pub(super) fn find(&self, guid: Guid) -> Option<PortId> {
        let has_it =
            |port: &PlanSlot| port.guid == guid && port.is(PortFlags::END) && port.lid.is_unicast();
        Branches::search(self.by_guid, guid, |id| Some(self.port(id)?.branches))
            .map(|(id, _)| id)
            .find(|&id| self.port(id).is_some_and(has_it))
    }

    /// Adds a port to the index by GUID. It must not be there.
    pub(super) fn index(&mut self, id: PortId, guid: Guid) -> Option<()> {
        match Branches::search(self.by_guid, guid, |id| Some(self.port(id)?.branches)).last() {
            Some((last, side)) => *self.port_mut(last)?.branches.at(side) = Some(id),
            None => self.by_guid = Some(id),
        }
        self.port_mut(id)?.guid = guid;
        Some(())
    }

    pub(super) fn block_index(&self, switch: SwitchId, block: usize) -> usize {
        switch
            .index()
            .wrapping_mul(self.blocks_per_switch)
            .wrapping_add(block)
    }

    /// Where a switch sends `lid`.
    pub(super) fn exit(&self, switch: SwitchId, lid: Lid) -> Option<PortId> {
        let (block, entry) = place_of(lid);
        let index = (block < self.blocks_per_switch).then(|| self.block_index(switch, block))?;
        let exit = *self.blocks.get(index)?.exits.get(entry)?;
        self.switch(switch)?.port(PortNumber(exit))
    }

    /// Whether nothing more should be asked of a port in this sweep.
    pub(super) fn has_failed(&self, id: PortId) -> bool {
        self.port(id).is_none_or(|port| port.failure.is_some())
            || self.switch_of(id).is_some_and(|switch| !switch.is_usable)
    }

    /// Notes a failed request. Silence, or any failure of port 0, is the whole switch's.
    pub(super) fn fail(
        &mut self,
        id: PortId,
        attribute: AttributeId,
        problem: Problem,
    ) -> Option<()> {
        let is_first = !self.has_failed(id);
        let port = self.port_mut(id).filter(|_| is_first)?;
        port.failure = Some((attribute, problem));
        let switch = port.switch?;
        let switch = self.switch_mut(switch)?;
        switch.is_usable &= id != switch.port_0 && matches!(problem, Problem::Refused(_));
        Some(())
    }
}

/// The block of a forwarding table that has `lid`, and the entry.
#[inline]
pub(super) fn place_of(lid: Lid) -> (usize, usize) {
    (
        usize::from(lid.0) / LIDS_PER_BLOCK,
        usize::from(lid.0) % LIDS_PER_BLOCK,
    )
}
