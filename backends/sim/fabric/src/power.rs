//! Nodes that lose power, and nodes that are replaced.

use mad_core::attr::{Capabilities, PhysicalState, PortState};
use mad_core::sma::{Block, PortAgent};
use mad_core::wire::{Guid, Lid};
use mad_topology::NodeIndex;

use crate::hardware::PortId;
use crate::{Fabric, FabricError, build};

impl Fabric {
    /// Takes all of a node's links down. It answers nothing, and forgets all that it was told.
    pub fn power_off(&mut self, node: NodeIndex) -> Result<(), FabricError> {
        self.node_mut(node)?.is_off = true;
        let ports = Vec::from_iter(self.hardware.ports_of(node));
        ports.iter().for_each(|&id| self.retrain(id));
        self.wipe(node, &ports);
        for id in ports {
            let info = &mut self.hardware[id].info;
            info.set_state(PortState::DOWN);
            info.set_physical_state(PhysicalState::DISABLED);
        }
        Ok(())
    }

    /// Starts a node that is off, with no LID, tables or counters. Its links come up in Initialize.
    pub fn power_on(&mut self, node: NodeIndex) -> Result<(), FabricError> {
        if std::mem::take(&mut self.node_mut(node)?.is_off) {
            let ports = Vec::from_iter(self.hardware.ports_of(node));
            self.wipe(node, &ports);
            for id in ports {
                // A cable between two of its own ports has come up at the first.
                if !self.hardware[id].is_up {
                    self.retrain(id);
                }
            }
        }
        Ok(())
    }

    /// Turns a node off and on.
    pub fn reboot(&mut self, node: NodeIndex) -> Result<(), FabricError> {
        self.power_off(node)?;
        self.power_on(node)
    }

    /// Replaces a node with one that has this GUID, and so reboots it. Its ports' GUIDs move by as
    /// much. Another node may have the same.
    pub fn set_guid(&mut self, node: NodeIndex, guid: Guid) -> Result<(), FabricError> {
        let was_off = self.node_mut(node)?.is_off;
        self.hardware.topology[node].set_guid(guid);
        self.replaced.insert(node);
        if was_off { Ok(()) } else { self.reboot(node) }
    }

    /// The nodes that are off.
    pub fn powered_off(&self) -> impl Iterator<Item = NodeIndex> {
        let nodes = (0..).map(NodeIndex).zip(&self.hardware.nodes);
        nodes.filter_map(|(index, node)| node.is_off.then_some(index))
    }

    /// The nodes that [`set_guid`](Self::set_guid) has replaced.
    pub fn replaced(&self) -> impl Iterator<Item = NodeIndex> {
        self.replaced.iter().copied()
    }

    fn wipe(&mut self, node: NodeIndex, ports: &[PortId]) {
        let hardware = &mut self.hardware;
        hardware.nodes[node.as_usize()].switch = build::switch(&hardware.topology[node]);
        for &id in ports {
            let Some(mut info) = hardware.info_at_power_on(hardware[id].end) else {
                continue;
            };
            // A manager's claim belongs to its program, which is not simulated.
            let claim = hardware[id].info.capabilities() & Capabilities::IS_SM;
            info.set_capabilities(info.capabilities() | claim);
            info.set_lid(Lid::UNASSIGNED);
            info.set_lmc(0);
            hardware[id].info = info;
            hardware[id].counters.restart(self.now);
            let first = (id, Block::Guids { index: 0 });
            let blocks = hardware
                .blocks
                .extract_if(first..(PortId(id.0 + 1), first.1), |_, _| true);
            blocks.for_each(drop);
            if let Some(agent) = self.agents.get_mut(hardware[id].agent as usize) {
                *agent = PortAgent::new();
            }
        }
        self.set_counters
            .retain(|(end, _), (_, is_rate)| end.node != node || *is_rate);
    }
}
