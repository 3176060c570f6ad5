//! A simulated node, as the core's subnet management agent sees it.

use mad_core::attr::{LinkSpeed, NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use mad_core::sma::{self, Block};
use mad_core::wire::{AttributeId, Mad, Oui, PortNumber, SMP_DATA_LEN, Smp, Status};
use mad_topology::NodeIndex;

use crate::build::{ADAPTER_P_KEYS, SWITCH_P_KEYS};
use crate::hardware::{Data, Hardware, PortId};

const MELLANOX: Oui = Oui(0x0002c9);
/// Mellanox's ExtendedPortInfo, the only place where FDR10 shows. OpenSM and the diagnostics ask
/// that maker's devices for it.
const EXTENDED_PORT_INFO: AttributeId = AttributeId(0xff90);
/// Where it says whether FDR10 is supported, enabled and active.
const FDR10_FLAGS: [usize; 3] = [7, 11, 15];

pub(crate) struct NodeView<'a> {
    pub(crate) hardware: &'a mut Hardware,
    pub(crate) end_port: PortId,
}

impl Hardware {
    pub(crate) fn node_info(&self, port: PortId) -> NodeInfo {
        let end = self[port].end;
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

    fn extended_port_info(&self, modifier: u32, data: &mut Data) -> Option<()> {
        let id = match u8::try_from(modifier).ok()? {
            0 => self.end_port,
            number => self.hardware.sibling(self.end_port, PortNumber(number))?,
        };
        let port = &self.hardware[id];
        let is_capable = self.hardware.topology.cable(port.end).is_some_and(is_fdr10);
        let is_active = port.is_up && port.info.speed_active() == LinkSpeed::Fdr10.base_bit();
        data.fill(0);
        for (at, flag) in FDR10_FLAGS.into_iter().zip([true, true, is_active]) {
            data[at] = (is_capable && flag).into();
        }
        Some(())
    }
}

fn is_fdr10(cable: mad_topology::Cable) -> bool {
    cable.rate.speed == LinkSpeed::Fdr10
}

impl sma::Node for NodeView<'_> {
    fn end_port(&self) -> PortNumber {
        self.hardware[self.end_port].end.port
    }

    fn node_info(&self) -> NodeInfo {
        self.hardware.node_info(self.end_port)
    }

    fn description(&self) -> NodeDescription {
        NodeDescription::new(&self.hardware.topology[self.index()].description)
    }

    fn port_info(&mut self, port: PortNumber) -> Option<&mut PortInfo> {
        let id = self.hardware.sibling(self.end_port, port)?;
        Some(&mut self.hardware[id].info)
    }

    fn switch_info(&mut self) -> Option<&mut SwitchInfo> {
        Some(&mut self.hardware.switch_mut(self.index())?.info)
    }

    fn restart_link(&mut self, port: PortNumber) {
        let id = self.hardware.sibling(self.end_port, port);
        self.hardware.restarts.extend(id);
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
        let has_it = node.vendor_id == MELLANOX || node.cables().any(|(_, cable)| is_fdr10(cable));
        if mad.attribute_id() != EXTENDED_PORT_INFO || !has_it {
            return None;
        }
        let modifier = mad.attribute_modifier();
        let served = self.extended_port_info(modifier, Smp::new(mad)?.data_mut());
        Some(served.map_or(Status::INVALID_FIELD, |()| Status::OK))
    }
}
