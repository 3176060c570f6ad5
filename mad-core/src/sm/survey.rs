//! Brings the plan up to date with what a sweep has found.

use super::lids::Assignment;
use super::plan::{LIDS_PER_BLOCK, PortFlags, SwitchId, Table};
use super::stage::Stage;
use super::{LinkSlot, Manager, PlanSlot, Shortage, SwitchSlot};
use crate::attr::PortState;
use crate::discover::{Port, PortId};
use crate::wire::{Lid, PortNumber};

impl Manager<'_> {
    pub(super) fn start_survey(&mut self) {
        if core::mem::take(&mut self.progress.starts_afresh) {
            self.plan.clear();
            self.router = super::Router::new();
            self.groups.clear();
            self.progress.is_serving = false;
        }
        self.groups.start_sweep();
        (self.progress.lids, self.progress.is_recabled) = (Assignment::NEW, false);
        self.tally.shortage = self.sweep.is_full().then_some(Shortage::NodesOrPorts);
    }

    pub(super) fn survey(&mut self, id: PortId) -> Option<()> {
        let len = id.index() as usize + 1;
        let plans = self.plan.ports.extend_to(len, &PlanSlot::EMPTY);
        if plans
            .and(self.plan.links.extend_to(len, &LinkSlot::EMPTY))
            .is_none()
        {
            self.tally.shortage = Some(Shortage::NodesOrPorts);
        }
        self.survey_switch(id);

        let found = self.sweep.port(id);
        let peer = found.and_then(Port::peer).map(Port::id);
        let info = found.and_then(Port::info);
        let end = found.filter(|port| port.end_port().id() == id && info.is_some());
        let guid = end.and_then(Port::guid).filter(|guid| guid.0 != 0);
        let plan = self.plan.port_mut(id)?;
        let (was_end, old_guid) = (plan.is(PortFlags::END), plan.guid);
        let has_changed = (plan.peer, was_end) != (peer, end.is_some());
        (plan.peer, plan.failure) = (peer, None);
        plan.flags.set(PortFlags::END, end.is_some());
        let state = info.map_or(PortState::DOWN, |info| info.state());
        if state == PortState::DOWN || state >= PortState::ACTIVE {
            plan.flags.remove(PortFlags::STUCK);
        }

        // A port that has been away, down or under another manager knows nothing of us.
        let is_ours =
            info.is_some_and(|info| (info.lid(), info.sm_lid()) == (plan.lid, self.election.lid));
        if !(was_end && end.is_some() && is_ours && state > PortState::INITIALIZE) {
            plan.flags.remove(PortFlags::HAS_KEY);
            plan.flags.insert(PortFlags::REREGISTER);
            self.groups.leave_all(plan);
        }
        if has_changed {
            self.progress.is_recabled = true;
            self.plan.note_change();
        }
        self.progress.lids.end_ports += u32::from(end.is_some());
        match guid {
            Some(guid) if old_guid.0 == 0 => self.plan.index(id, guid)?,
            Some(guid) if guid != old_guid => self.start_afresh(),
            _ => {}
        }
        Some(())
    }

    /// A switch's port 0 comes before its others.
    fn survey_switch(&mut self, id: PortId) -> Option<()> {
        let Some(port) = self.sweep.port(id) else {
            let switch = self.plan.port(id)?.switch?;
            let switch = self.plan.switch_mut(switch)?;
            switch.is_usable = false;
            return None;
        };
        let node = Some(port.node()).filter(|node| node.info().is_switch())?;
        if port.number() != PortNumber::MANAGEMENT {
            self.plan.port_mut(id)?.switch = self.plan.port(port.end_port().id())?.switch;
            return Some(());
        }
        if self.plan.port(id)?.switch.is_none() {
            let index = self.plan.switches.len();
            let has_id = index < usize::from(Lid::LAST_UNICAST.0);
            if !has_id
                || self
                    .plan
                    .switches
                    .extend_to(index + 1, &SwitchSlot::EMPTY)
                    .is_none()
            {
                self.tally.shortage = Some(Shortage::Switches);
                return None;
            }
            self.plan.port_mut(id)?.switch = Some(SwitchId::at(index as u16));
        }
        let (top, plan) = (self.plan.top(), self.plan.port(id)?);
        let (lid, switch) = (plan.lid, plan.switch?);
        let switch = self.plan.switch_mut(switch)?;
        (switch.guid, switch.port_0) = (node.info().node_guid(), id);
        switch.port_count = node.info().port_count();
        let read = node
            .switch_info()
            .filter(|info| info.linear_cap() > 0)
            .zip(port.info());
        switch.is_usable = read.is_some();
        let (info, port_0) = read?;
        let is_ours =
            (port_0.lid(), port_0.sm_lid(), info.linear_top()) == (lid, self.election.lid, top);
        if !is_ours {
            let is_reset = switch.table != Table::Unknown && info.linear_top() == Lid(0);
            switch.table = if is_reset {
                Table::Lost
            } else {
                Table::Unknown
            };
            switch.digests = [0; _];
            self.groups.mark_all();
        }
        let lids = &mut self.progress.lids;
        lids.limit = lids.limit.min(info.linear_cap() - 1);
        if info.multicast_cap() > 0 {
            self.groups.limit_to(info.multicast_cap());
        }
        Some(())
    }

    /// Goes on if everything fits. If it does not, nodes that have gone give up their slots first.
    pub(super) fn check_room(&mut self) -> Stage {
        let per_switch = self
            .plan
            .blocks
            .capacity()
            .checked_div(self.plan.switches.len());
        let routable = per_switch
            .unwrap_or(usize::MAX)
            .saturating_mul(LIDS_PER_BLOCK);
        let highest = routable.min(self.plan.lids.capacity()).saturating_sub(1);
        let lids = &mut self.progress.lids;
        lids.limit = usize::from(lids.limit).min(highest) as u16;
        if lids.end_ports > lids.limit.into() {
            let (needed, room) = (lids.end_ports, lids.limit);
            self.tally
                .shortage
                .get_or_insert(Shortage::Lids { needed, room });
        }
        let has_absent_nodes = self.sweep.used_nodes() as usize > self.sweep.node_count();
        match self.tally.shortage {
            Some(_) if has_absent_nodes => {
                self.sweep.clear();
                self.start_afresh();
                self.progress.is_serving = false;
                Stage::Discover
            }
            Some(_) => Stage::Count,
            None if self.plan.top().0 > lids.limit => {
                self.start_afresh();
                Stage::Discover
            }
            None => Stage::KeepLids,
        }
    }

    /// Forgets the plan, and so takes the LIDs and routes from the fabric again.
    pub(super) fn start_afresh(&mut self) {
        (self.progress.starts_afresh, self.progress.is_interrupted) = (true, true);
    }

    /// Gives routing one port's link: the switch that it leads to, or the LID.
    pub(super) fn connect(&mut self, id: PortId) -> Option<()> {
        let plan = &self.plan;
        let (port, end) = (plan.port(id)?, plan.end_port(id));
        let usable_switch = |id| {
            let switch = plan.port(id)?.switch?;
            plan.switch(switch)?.is_usable.then_some(switch)
        };
        let carries = |id| {
            let is_read = self.sweep.port(id).and_then(Port::info).is_some();
            is_read
                && !plan.has_failed(id)
                && plan.port(id).is_some_and(|port| !port.is(PortFlags::STUCK))
        };
        let own = usable_switch(id);
        let far = port
            .peer
            .filter(|&peer| carries(id) && carries(peer))
            .and_then(usable_switch);
        let far = far.filter(|&far| own.is_some_and(|own| own != far));
        let reached = match port.peer {
            _ if own.is_none() => None,
            _ if end == id => Some(id),
            peer => peer.filter(|&peer| plan.end_port(peer) == peer),
        };
        let lid = reached.map_or(Lid::UNASSIGNED, |id| plan.lid_of(id));
        let is_routed = end == id && own.or_else(|| usable_switch(port.peer?)).is_some();

        self.plan
            .port_mut(id)?
            .flags
            .set(PortFlags::ROUTED, is_routed);
        let link = self.plan.links.get_mut(id.index() as usize)?;
        if (link.far, link.lid) != (far, lid) {
            self.router.note_change(far.is_some());
            (link.far, link.lid) = (far, lid);
        }
        Some(())
    }
}
