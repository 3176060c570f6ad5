//! Faults by their spelling, and those that belong to a node or a counter.

use mad_core::attr::CapabilityMasks;
use mad_core::perf::{Counter, Layout};
use mad_core::wire::AttributeId;
use mad_faults::{Amount, Fault, FaultKind, PortName, Probability};
use mad_topology::{Action, End, NodeIndex};

use crate::counters::Cause;
use crate::hardware::{Port, PortId};
use crate::{Fabric, FabricError};

impl Fabric {
    /// Decides which packets bad cables lose. The default is 1.
    pub fn set_seed(&mut self, seed: u64) {
        self.hardware.random = oorandom::Rand32::new(seed);
    }

    /// Applies a fault that [is of the fabric](FaultKind::is_of_the_fabric).
    pub fn set_fault(&mut self, fault: Fault<'_>) -> Result<(), FabricError> {
        let node = |name| self.topology().find(name);
        let end = |PortName { node: name, port }| node(name).map(|node| End { node, port });
        match fault {
            Fault::Mute(name) => self.set_muted(node(name)?, true),
            Fault::Overrun(limit) => {
                self.set_overrun(Some(limit));
                Ok(())
            }
            Fault::Counter(port, counter, Amount::Value(value)) => {
                self.set_counter(end(port)?, counter, value)
            }
            Fault::Counter(port, counter, Amount::PerSecond(rate)) => {
                self.set_counter_rate(end(port)?, counter, rate)
            }
            Fault::BadCable(port, loss) => self.set_cable_loss(end(port)?, loss),
            Fault::Degrade(port, rate) => self.degrade(end(port)?, Some(rate)),
            Fault::Flap(port, period) => self.set_flapping(end(port)?, Some(period)),
            Fault::DropAttribute(name, id) => self.set_attribute_dropped(node(name)?, id, true),
            other => Err(FabricError::NotOfTheFabric(other.kind())),
        }
    }

    /// Ends the faults of one kind. Counters keep the values that they have.
    pub fn clear_faults(&mut self, kind: FaultKind) {
        let cables = Vec::from_iter(self.cables().map(|(_, port)| port.end));
        // Each port has just been named by the fabric, so none is refused.
        let _ = match kind {
            FaultKind::BadCable => cables.into_iter().try_for_each(|end| {
                match self
                    .hardware
                    .find(end)
                    .filter(|&id| self.hardware[id].noise.is_some())
                {
                    Some(_) => self.set_cable_loss(end, Probability::NEVER),
                    None => Ok(()),
                }
            }),
            FaultKind::Degrade => cables
                .into_iter()
                .try_for_each(|end| self.degrade(end, None)),
            FaultKind::Flap => cables
                .into_iter()
                .try_for_each(|end| self.set_flapping(end, None)),
            FaultKind::Counter => {
                let mut counters = std::mem::take(&mut self.set_counters).into_keys();
                counters.try_for_each(|(end, counter)| self.set_counter_rate(end, counter, 0))
            }
            _ => Ok(()),
        };
        for node in &mut self.hardware.nodes {
            node.is_muted &= kind != FaultKind::Mute;
            node.dropped_attributes
                .retain(|_| kind != FaultKind::DropAttribute);
        }
        self.backlog.limit.take_if(|_| kind == FaultKind::Overrun);
    }

    /// The faults in force. A link that its file gives as degraded is among them.
    pub fn faults(&self) -> Vec<Fault<'_>> {
        let name = |node| self.topology().name_of(node);
        let port_name = |End { node, port }| PortName {
            node: name(node),
            port,
        };
        let mut faults = Vec::from_iter(self.muted().map(|node| Fault::Mute(name(node))));
        faults.extend(self.overrun().map(Fault::Overrun));
        for (&(end, counter), &(number, is_rate)) in &self.set_counters {
            let amount = if is_rate {
                Amount::PerSecond(number)
            } else {
                Amount::Value(number)
            };
            faults.push(Fault::Counter(port_name(end), counter, amount));
        }
        for (id, port) in self.cables() {
            let at = || port_name(port.end);
            let flap = self.flaps.cables.get(&id.min(port.peer.unwrap_or(id)));
            faults.extend(
                port.noise
                    .as_ref()
                    .map(|noise| Fault::BadCable(at(), noise.loss)),
            );
            faults.extend(port.limit.map(|rate| Fault::Degrade(at(), rate)));
            faults.extend(flap.map(|&(period, _)| Fault::Flap(at(), period)));
        }
        for (index, node) in (0..).map(NodeIndex).zip(&self.hardware.nodes) {
            let dropped = node.dropped_attributes.iter();
            faults.extend(dropped.map(|&id| Fault::DropAttribute(name(index), id)));
        }
        faults
    }

    /// The ports that a Set has disabled.
    pub fn disabled_ports(&self) -> impl Iterator<Item = End> {
        let is_disabled = |port: &&Port| {
            port.info.physical_state() == mad_core::attr::PhysicalState::DISABLED
                && !self.hardware.nodes[port.end.node.as_usize()].is_off
        };
        self.hardware
            .ports
            .iter()
            .filter(is_disabled)
            .map(|port| port.end)
    }

    /// The ports that a Set has limited to less than they support, each with the best that is left.
    pub fn slowed_ports(&self) -> impl Iterator<Item = (End, mad_core::attr::LinkRate)> {
        self.hardware.ports.iter().filter_map(|port| {
            let enabled = port.info.enabled_rates(CapabilityMasks::ALL).best()?;
            let supported = port.info.supported_rates(CapabilityMasks::ALL).best()?;
            (enabled != supported).then_some((port.end, enabled))
        })
    }

    /// Makes a node drop every request to it, or stop doing so. A muted switch still forwards.
    pub fn set_muted(&mut self, node: NodeIndex, is_muted: bool) -> Result<(), FabricError> {
        self.node_mut(node)?.is_muted = is_muted;
        Ok(())
    }

    /// The nodes that are muted.
    pub fn muted(&self) -> impl Iterator<Item = NodeIndex> {
        let nodes = (0..).map(NodeIndex).zip(&self.hardware.nodes);
        nodes.filter_map(|(index, node)| node.is_muted.then_some(index))
    }

    /// Makes a node drop the requests for one attribute, of any class, or stop doing so.
    pub fn set_attribute_dropped(
        &mut self,
        node: NodeIndex,
        id: AttributeId,
        is_dropped: bool,
    ) -> Result<(), FabricError> {
        let dropped = &mut self.node_mut(node)?.dropped_attributes;
        dropped.retain(|&other| other != id);
        dropped.extend(is_dropped.then_some(id));
        Ok(())
    }

    /// With a limit, each SMP Get or Set from the wire waits a millisecond at its node, and a node
    /// drops those that find `limit` waiting. With none, nodes answer at once.
    pub fn set_overrun(&mut self, limit: Option<u32>) {
        self.backlog.limit = limit;
    }

    /// The limit that [`set_overrun`](Self::set_overrun) gave.
    pub fn overrun(&self) -> Option<u32> {
        self.backlog.limit
    }

    /// Gives a port's counter a value, from which it counts on. It stops any rise.
    pub fn set_counter(
        &mut self,
        end: End,
        counter: Counter,
        value: u64,
    ) -> Result<(), FabricError> {
        self.set_counter_rate(end, counter, 0)?;
        let id = self.find(end)?;
        for layout in [Layout::Basic, Layout::Extended] {
            self.hardware[id]
                .counters
                .set(counter, layout, value, self.now);
        }
        self.set_counters.insert((end, counter), (value, false));
        Ok(())
    }

    /// Has a port's counter rise by so many a second. A rate of 0 stops it.
    pub fn set_counter_rate(
        &mut self,
        end: End,
        counter: Counter,
        per_second: u64,
    ) -> Result<(), FabricError> {
        let id = self.find(end)?;
        self.hardware[id]
            .counters
            .set_rate(counter, Cause::Asked, per_second, self.now);
        self.set_counters.remove(&(end, counter));
        self.set_counters
            .extend((per_second > 0).then_some(((end, counter), (per_second, true))));
        Ok(())
    }

    /// Does what the `do` lines of the topology's file say.
    pub(crate) fn act(&mut self) {
        for action in Vec::from_iter(self.topology().actions()) {
            // A later line may have moved the cable that an action names.
            let _ = match action {
                Action::Pull(end) => self.pull_cable(end),
                Action::Mute(node) => self.set_muted(node, true),
                Action::DropAttribute(node, id) => self.set_attribute_dropped(node, id, true),
                Action::BadCable(end, percent) => {
                    self.set_cable_loss(end, Probability::percent(percent))
                }
                Action::SetCounter(end, counter, value) => self.set_counter(end, counter, value),
            };
        }
    }

    /// Each cable once, by its lower end.
    pub(crate) fn cables(&self) -> impl Iterator<Item = (PortId, &Port)> {
        let ports = (0..).map(PortId).zip(&self.hardware.ports);
        ports.filter(|(_, port)| {
            port.peer
                .is_some_and(|peer| port.end <= self.hardware[peer].end)
        })
    }
}
