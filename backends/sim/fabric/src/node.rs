//! A simulated node, as the core's subnet management agent sees it.

use mad_core::attr::{
    Attribute, CapabilityMasks, ExtendedPortInfo, LinkSpeed, NodeDescription, NodeInfo, PortInfo,
    PortState, SwitchInfo,
};
use mad_core::sma::{self, Block};
use mad_core::wire::{Mad, PortNumber, SMP_DATA_LEN, Smp, Status};
use mad_topology::{End, NodeIndex};

use crate::build::{ADAPTER_P_KEYS, SWITCH_P_KEYS};
use crate::hardware::{Data, Hardware, PortId};

pub(crate) struct NodeView<'a> {
    pub(crate) hardware: &'a mut Hardware,
    pub(crate) end_port: PortId,
    /// Holds a port that has not been made, while a Get reads it. A Set has none.
    pub(crate) spare: Option<PortInfo>,
}

impl Hardware {
    pub(crate) fn node_info(&self, end: End) -> NodeInfo {
        let node = &self.topology[end.node];
        let mut info = NodeInfo::new(node.node_type, node.guid, node.port_count());
        info.set_system_guid(node.system_guid);
        info.set_port_guid(node.address_of(end.port).guid);
        info.set_partition_cap(if node.is_switch() {
            SWITCH_P_KEYS
        } else {
            ADAPTER_P_KEYS
        });
        info.set_device_id(node.device_id);
        info.set_vendor_id(node.vendor_id);
        info.set_local_port(end.port);
        info
    }
}

impl NodeView<'_> {
    fn index(&self) -> NodeIndex {
        self.hardware[self.end_port].end.node
    }

    fn extended_port_info(&self, modifier: u32) -> Option<ExtendedPortInfo> {
        let hardware = &*self.hardware;
        let end = match u8::try_from(modifier).ok()? {
            0 => hardware[self.end_port].end,
            number => self.index().port(number),
        };
        let is_capable = hardware.topology.cable(end).is_some_and(is_fdr10);
        let is_active = hardware.find(end).is_some_and(|id| {
            let port = &hardware[id];
            port.is_up
                && port.info.active_speed(CapabilityMasks::ALL) == Some(LinkSpeed::Qdr)
                && port.limit.is_none_or(|limit| limit.speed > LinkSpeed::Qdr)
        });
        let mut info = ExtendedPortInfo::ZERO;
        info.set_fdr10_supported(is_capable);
        info.set_fdr10_enabled(is_capable);
        info.set_fdr10_active(is_capable && is_active);
        hardware.has(end).then_some(info)
    }
}

fn is_fdr10(cable: mad_topology::Cable) -> bool {
    [cable.rate.speed, cable.best.speed].contains(&LinkSpeed::Fdr10)
}

impl sma::Node for NodeView<'_> {
    fn end_port(&self) -> PortNumber {
        self.hardware[self.end_port].end.port
    }

    fn node_info(&self) -> NodeInfo {
        self.hardware.node_info(self.hardware[self.end_port].end)
    }

    fn description(&self) -> NodeDescription {
        NodeDescription::new(&self.hardware.topology[self.index()].description)
    }

    fn port_info(&mut self, port: PortNumber) -> Option<&mut PortInfo> {
        let end = self.index().port(port.0);
        let id = match (self.hardware.find(end), &mut self.spare) {
            (Some(id), _) => id,
            (None, None) => self.hardware.make_port(end)?,
            (None, Some(spare)) => {
                *spare = self.hardware.info_at_power_on(end)?;
                return Some(spare);
            }
        };
        Some(&mut self.hardware[id].info)
    }

    fn switch_info(&mut self) -> Option<&mut SwitchInfo> {
        Some(&mut self.hardware.switch_mut(self.index())?.info)
    }

    fn restart_link(&mut self, port: PortNumber) {
        let id = self.hardware.sibling(self.end_port, port);
        self.hardware.restarts.extend(id);
    }

    fn neighbor_state(&self, port: PortNumber) -> Option<PortState> {
        let peer = self.hardware[self.hardware.find(self.index().port(port.0))?].peer?;
        Some(self.hardware[peer].state())
    }

    fn reregister(&mut self) {
        self.hardware[self.end_port].reregistrations += 1;
    }

    fn load(&mut self, block: Block) -> Option<Data> {
        let Block::Linear { index } = block else {
            return self.hardware.blocks.get(&(self.end_port, block)).copied();
        };
        let table = self.hardware.linear_table(self.index())?;
        let written = table.chunks(SMP_DATA_LEN).nth(index.into())?;
        let mut data = [Block::NO_PORT; SMP_DATA_LEN];
        data[..written.len()].copy_from_slice(written);
        Some(data)
    }

    fn store(&mut self, block: Block, data: &Data) -> Result<(), Status> {
        let Block::Linear { index } = block else {
            self.hardware.blocks.insert((self.end_port, block), *data);
            return Ok(());
        };
        let table = self
            .hardware
            .linear_table(self.index())
            .ok_or(Status::UNSUPPORTED)?;
        let start = usize::from(index) * SMP_DATA_LEN;
        let end = start + SMP_DATA_LEN;
        table.resize(table.len().max(end), Block::NO_PORT);
        table[start..end].copy_from_slice(data);
        Ok(())
    }

    fn vendor_attribute(&mut self, mad: &mut Mad) -> Option<Status> {
        let node = &self.hardware.topology[self.index()];
        // OpenSM and the diagnostics ask that maker's devices for it.
        let has_it = node.vendor_id == ExtendedPortInfo::MAKER
            || node.cables().any(|(_, cable)| is_fdr10(cable));
        if mad.attribute_id() != ExtendedPortInfo::ID || !has_it {
            return None;
        }
        let Some(info) = self.extended_port_info(mad.attribute_modifier()) else {
            return Some(Status::INVALID_FIELD);
        };
        *Smp::new(mad)?.data_mut() = *info.as_bytes();
        Some(Status::OK)
    }
}
