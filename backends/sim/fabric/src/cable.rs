//! Links coming up and going down.

use mad_core::attr::{CapabilityMasks, LinkRate, PhysicalState, PortInfo, PortState, RateSet};
use mad_core::wire::PortNumber;
use mad_topology::End;

use crate::build::start_port_0;
use crate::counters::ErrorKind;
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
        let pulled = self.hardware.ports.iter().filter(|port| port.is_pulled);
        pulled.filter_map(|port| (port.end <= self.hardware[port.peer?].end).then_some(port.end))
    }

    fn set_pulled(&mut self, end: End, is_pulled: bool) -> Result<(), FabricError> {
        let a = self.find(end)?;
        let b = self.hardware[a].peer.ok_or_else(|| FabricError::NoCable {
            node: self.name_of(end.node),
            port: end.port,
        })?;
        if self.hardware[a].is_pulled != is_pulled {
            self.hardware[a].is_pulled = is_pulled;
            self.hardware[b].is_pulled = is_pulled;
            self.retrain(a);
        }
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
    fn retrain(&mut self, a: PortId) {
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
        let rate = negotiate(&hardware[a].info, &hardware[b].info, hardware[a].limit);
        if let Some(rate) = rate.filter(|_| !hardware[a].is_pulled) {
            hardware.bring_up(a, b, rate);
        }
        if was_up || hardware[a].is_up {
            for port in [a, b] {
                self.with_agent(port, |agent, node| agent.link_changed(node));
                self.schedule_traps(port);
            }
        }
    }
}

impl Hardware {
    pub(crate) fn bring_up(&mut self, a: PortId, b: PortId, rate: LinkRate) {
        for id in [a, b] {
            let known = self.topology.cable(self[id].end).map(|cable| cable.known);
            let port = &mut self[id];
            port.is_up = true;
            port.info.set_active_rate(rate);
            // What the topology does not know, the port does not make up.
            if known.is_some_and(|known| known.width.is_none()) {
                port.info.set_width_active(0);
            }
            if known.is_some_and(|known| known.speed.is_none()) {
                port.info.set_speed_active(0);
                port.info.set_extended_speed_active(0);
                port.info.set_extended_speed2_active(0);
            }
            port.info.set_physical_state(PhysicalState::LINK_UP);
            port.info.set_state(PortState::INITIALIZE);
        }
    }

    fn take_down(&mut self, id: PortId) {
        let port = &mut self[id];
        if std::mem::take(&mut port.is_up) {
            port.counters.count(ErrorKind::LinkDowned);
        }
        port.info.set_state(PortState::DOWN);
        if port.info.physical_state() == PhysicalState::LINK_UP {
            let state = port.info.link_down_default_state();
            port.info.set_physical_state(state);
        }
    }
}

/// The best rate that both ports have enabled, if one of them calls and the other listens.
fn negotiate(a: &PortInfo, b: &PortInfo, limit: Option<LinkRate>) -> Option<LinkRate> {
    let states = [a.physical_state(), b.physical_state()];
    if states.contains(&PhysicalState::DISABLED) || !states.contains(&PhysicalState::POLLING) {
        return None;
    }
    let [a, b] = [a, b].map(|port| port.enabled_rates(CapabilityMasks::ALL));
    a.common(b).common(limit.map_or(a, RateSet::up_to)).best()
}
