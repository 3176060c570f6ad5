//! Gives each end port a LID. Changing one breaks its port's connections, so a valid one is kept.

use super::plan::PortFlags;
use super::{LidSlot, Manager};
use crate::discover::PortId;
use crate::wire::Lid;

#[derive(Clone, Copy, Debug)]
pub(super) struct Assignment {
    pub(super) end_ports: u32,
    /// The highest LID that every switch, and our storage, can route.
    pub(super) limit: u16,
    /// How many ports still need one.
    wanted: u32,
    next_port: u32,
    /// It counts through the LIDs twice: for free ones, and then for those of absent ports.
    next_lid: u32,
}

impl Assignment {
    pub(super) const NEW: Self = Self {
        end_ports: 0,
        limit: Lid::LAST_UNICAST.0,
        wanted: 0,
        next_port: 0,
        next_lid: 0,
    };

    /// Each step passes a port or a LID.
    pub(super) fn steps(&self, ports: u32) -> u32 {
        if self.wanted == 0 {
            0
        } else {
            ports.saturating_add(2 * u32::from(self.limit))
        }
    }
}

impl Manager<'_> {
    /// Of two ports that show one LID, the first keeps it.
    pub(super) fn keep_lid(&mut self, id: PortId) -> Option<()> {
        self.needs_lid(id).then_some(())?;
        let shown = self.sweep.port(id)?.info()?.lid();
        if (1..=self.progress.lids.limit).contains(&shown.0) && self.plan.owner(shown).is_none() {
            return self.give(id, shown);
        }
        self.progress.lids.wanted += 1;
        Some(())
    }

    pub(super) fn assign_lids(&mut self) -> Option<()> {
        let Assignment {
            limit,
            next_port,
            next_lid,
            ..
        } = self.progress.lids;
        let id = PortId::at(next_port);
        if !self.needs_lid(id) {
            self.progress.lids.next_port += 1;
            return None;
        }
        self.progress.lids.next_lid += 1;
        let lid = Lid(next_lid.checked_rem(limit.into())? as u16 + 1);
        let is_free = self
            .plan
            .lids
            .get(usize::from(lid.0))
            .is_none_or(|slot| slot.0.is_none());
        if is_free || next_lid >= limit.into() && self.plan.owner(lid).is_none() {
            self.give(id, lid)?;
            self.progress.lids.wanted = self.progress.lids.wanted.saturating_sub(1);
            if self.progress.lids.wanted == 0 {
                self.progress.end_stage();
            }
        }
        Some(())
    }

    fn needs_lid(&self, id: PortId) -> bool {
        let plan = self.plan.port(id);
        plan.is_some_and(|plan| plan.is(PortFlags::END) && plan.lid == Lid::UNASSIGNED)
    }

    fn give(&mut self, id: PortId, lid: Lid) -> Option<()> {
        let index = usize::from(lid.0);
        self.plan.lids.extend_to(index + 1, &LidSlot::EMPTY)?;
        if let Some(absent) = self.plan.lids.get_mut(index)?.0.replace(id) {
            self.plan.port_mut(absent)?.lid = Lid::UNASSIGNED;
        }
        self.plan.port_mut(id)?.lid = lid;
        self.plan.note_change();
        if self.sweep.local_port().is_some_and(|port| port.id() == id) {
            self.election.lid = lid;
        }
        Some(())
    }
}
