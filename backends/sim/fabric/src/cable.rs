//! Links coming up and going down.

use mad_core::attr::{CapabilityMasks, LinkRate, PhysicalState, PortState, RateSet};
use mad_core::perf::Counter;
use mad_core::wire::PortNumber;
use mad_faults::Probability;
use mad_topology::End;

use crate::build::start_port_0;
use crate::hardware::{Hardware, PortId};
use crate::{Fabric, FabricError};

impl Fabric {
    /// Pulls out the cable at `end`. Both of its ports go down, and switches raise trap 128.
    pub fn pull_cable(&mut self, end: End) -> Result<(), FabricError> {
        self.set_pulled(end, true)
    }

    /// Puts a pulled cable back. Its ports come up in Initialize, unless one is disabled.
    pub fn restore_cable(&mut self, end: End) -> Result<(), FabricError> {
        self.set_pulled(end, false)
    }

    /// The cables that are pulled, each by its lower end.
    pub fn pulled_cables(&self) -> impl Iterator<Item = End> {
        let cables = self.cables().map(|(_, port)| port);
        cables.filter_map(|port| port.is_pulled.then_some(port.end))
    }

    /// Joins two ports with a sound cable. Any cable that either had is taken away first.
    pub fn connect(&mut self, a: End, b: End) -> Result<(), FabricError> {
        let ids = [self.find(a)?, self.find(b)?];
        for end in [a, b] {
            if end.port == PortNumber::MANAGEMENT {
                return Err(self.no_cable(end));
            } else if a == b {
                return Err(FabricError::SamePort);
            }
        }
        for end in [a, b] {
            if self.hardware.topology.cable(end).is_some() {
                self.take_away(end)?;
            }
        }
        let [ours, theirs] = ids.map(|id| self.hardware[id].best);
        let rate = LinkRate::new(ours.width.min(theirs.width), ours.speed.min(theirs.speed));
        self.hardware.topology.connect(a, b, rate)?;
        self.hardware.plug(ids[0], ids[1], None);
        self.connected.insert(a.min(b));
        self.retrain(ids[0]);
        Ok(())
    }

    /// The cables that [`connect`](Self::connect) has added, each by its lower end.
    pub fn connected_cables(&self) -> impl Iterator<Item = End> {
        self.connected.iter().copied()
    }

    /// Has the link at `end` run at no more than `limit`, while its ports support what they did.
    /// `None` mends it. The link stays up, and a switch reports the change with trap 128.
    pub fn degrade(&mut self, end: End, limit: Option<LinkRate>) -> Result<(), FabricError> {
        let [a, b] = self.cable_at(end)?;
        let hardware = &mut self.hardware;
        let [ours, theirs] = [a, b].map(|id| hardware[id].best);
        let best = LinkRate::new(ours.width.min(theirs.width), ours.speed.min(theirs.speed));
        if let Some(rate) = limit.filter(|&rate| best.at_least(rate) != best) {
            return Err(FabricError::TooFast { rate, best });
        }
        if hardware[a].limit == limit {
            return Ok(());
        }
        hardware.plug(a, b, limit);
        match hardware.common_rate(a, b).filter(|_| hardware[a].is_up) {
            Some(rate) => {
                [a, b]
                    .into_iter()
                    .for_each(|id| hardware.show_rate(id, rate));
                self.report_change([a, b]);
            }
            None => self.retrain(a),
        }
        Ok(())
    }

    /// The ports at the two ends of a cable, starting with `end`.
    pub(crate) fn cable_at(&mut self, end: End) -> Result<[PortId; 2], FabricError> {
        let a = self.find(end)?;
        Ok([a, self.hardware[a].peer.ok_or_else(|| self.no_cable(end))?])
    }

    fn no_cable(&self, end: End) -> FabricError {
        FabricError::NoCable {
            node: self.name_of(end.node),
            port: end.port,
        }
    }

    fn set_pulled(&mut self, end: End, is_pulled: bool) -> Result<(), FabricError> {
        let [a, b] = self.cable_at(end)?;
        if self.hardware[a].is_pulled != is_pulled {
            self.hardware[a].is_pulled = is_pulled;
            self.hardware[b].is_pulled = is_pulled;
            self.retrain(a);
        }
        Ok(())
    }

    /// Removes a cable, and its faults with it.
    fn take_away(&mut self, end: End) -> Result<(), FabricError> {
        self.pull_cable(end)?;
        self.set_flapping(end, None)?;
        self.set_cable_loss(end, Probability::NEVER)?;
        for id in self.cable_at(end)? {
            let port = &mut self.hardware[id];
            (port.peer, port.limit, port.is_pulled) = (None, None, false);
            self.connected.remove(&port.end);
        }
        self.hardware.topology.disconnect(end);
        Ok(())
    }

    /// Acts on the Sets that took ports down.
    #[inline]
    pub(crate) fn restart_links(&mut self) {
        while let Some(port) = self.hardware.restarts.pop() {
            self.retrain(port);
        }
    }

    /// Takes the link at `a` down, and up again if it can come up.
    pub(crate) fn retrain(&mut self, a: PortId) {
        let hardware = &mut self.hardware;
        let End { node, port } = hardware[a].end;
        if port == PortNumber::MANAGEMENT {
            let is_enhanced = hardware.topology[node].enhanced_port_0;
            start_port_0(&mut hardware[a].info, is_enhanced);
        }
        let Some(b) = hardware[a].peer else {
            return;
        };
        let was_up = hardware[a].is_up;
        hardware.take_down(a);
        hardware.take_down(b);
        if let Some(rate) = hardware
            .common_rate(a, b)
            .filter(|_| hardware.can_train(a, b))
        {
            hardware.bring_up(a, b, rate);
        }
        if was_up || hardware[a].is_up {
            self.report_change([a, b]);
        }
    }

    fn report_change(&mut self, ports: [PortId; 2]) {
        for port in ports {
            self.with_agent(port, |agent, node| agent.link_changed(node));
            self.schedule_traps(port);
        }
    }
}

impl Hardware {
    pub(crate) fn bring_up(&mut self, a: PortId, b: PortId, rate: LinkRate) {
        for id in [a, b] {
            self.show_rate(id, rate);
            let port = &mut self[id];
            port.is_up = true;
            port.info.set_physical_state(PhysicalState::LINK_UP);
            port.info.set_state(PortState::INITIALIZE);
        }
    }

    /// What the topology does not know, the port does not make up.
    fn show_rate(&mut self, id: PortId, rate: LinkRate) {
        let known = self.topology.cable(self[id].end).map(|cable| cable.known);
        let info = &mut self[id].info;
        info.set_active_rate(rate);
        if known.is_some_and(|known| known.width.is_none()) {
            info.set_width_active(0);
        }
        if known.is_some_and(|known| known.speed.is_none()) {
            info.set_speed_active(0);
            info.set_extended_speed_active(0);
            info.set_extended_speed2_active(0);
        }
    }

    /// The best rate that both ports have enabled, and that their cable carries.
    fn common_rate(&self, a: PortId, b: PortId) -> Option<LinkRate> {
        let [ours, theirs] = [a, b].map(|id| self[id].info.enabled_rates(CapabilityMasks::ALL));
        ours.common(theirs)
            .common(self[a].limit.map_or(ours, RateSet::up_to))
            .best()
    }

    /// Whether the cable is whole, both nodes have power, one port calls and the other listens.
    fn can_train(&self, a: PortId, b: PortId) -> bool {
        let states = [a, b].map(|id| self[id].info.physical_state());
        let is_cut = self[a].is_pulled || self[a].is_flapped;
        let is_off = self.node_of(a).is_off || self.node_of(b).is_off;
        !(is_cut || is_off || states.contains(&PhysicalState::DISABLED))
            && states.contains(&PhysicalState::POLLING)
    }

    fn take_down(&mut self, id: PortId) {
        let port = &mut self[id];
        if std::mem::take(&mut port.is_up) {
            port.counters.count(Counter::LinkDowned);
        }
        port.info.set_state(PortState::DOWN);
        if port.info.physical_state() == PhysicalState::LINK_UP {
            let state = port.info.link_down_default_state();
            port.info.set_physical_state(state);
        }
    }
}
