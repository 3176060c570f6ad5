//! The simulated fabric as ports.

use mad_core::link::Link;
use mad_core::wire::{Lid, PortNumber};
use mad_link_sim::{Attachment, Fabric};
use mad_osal::{Instant, Now};
use mad_topology::{End, NodeIndex, Topology};
use mad_umad_engine::{Device, DeviceId, Error, PortAttributes, PortId, Ports};

use super::{Backend, invalid};

pub(crate) struct Simulated {
    fabric: Fabric,
    default: End,
    attachments: Vec<(PortId, Attachment)>,
}

impl Simulated {
    pub(crate) fn new(topology: Topology, from: Option<&str>, seed: u64) -> Result<Self, Error> {
        let default = topology.attachment_point(from);
        let mut fabric = Fabric::new(topology);
        fabric.set_seed(seed);
        Ok(Self {
            default: default.map_err(|error| Error::invalid(format!("--from: {error}")))?,
            fabric,
            attachments: Vec::new(),
        })
    }

    fn attachment(&self, port: PortId) -> Option<Attachment> {
        let found = self.attachments.iter().find(|(id, _)| *id == port);
        found.map(|&(_, attachment)| attachment)
    }

    /// The ports of a node that can have a stack.
    fn end_ports(&self, index: NodeIndex) -> impl Iterator<Item = End> + use<> {
        let node = &self.fabric.topology()[index];
        let numbers = if node.is_switch() {
            0..=0
        } else {
            1..=node.port_count()
        };
        numbers.map(move |number| index.port(number))
    }
}

pub(super) fn end_of(port: PortId) -> End {
    NodeIndex(port.device.0).port(port.number.0)
}

impl Ports for Simulated {
    fn find(&mut self, node: Option<&str>) -> Result<PortId, Error> {
        let topology = self.fabric.topology();
        let end = node.map_or(Ok(self.default), |_| topology.attachment_point(node));
        let end = end.map_err(|error| Error::new(libc::ENODEV, error.to_string()))?;
        Ok(PortId {
            device: DeviceId(end.node.0),
            number: if topology[end.node].is_switch() {
                PortNumber::MANAGEMENT
            } else {
                end.port
            },
        })
    }

    fn describe(&mut self, device: DeviceId) -> Result<Device, Error> {
        let fabric = &self.fabric;
        let describe = |end| {
            let (node, port) = (fabric.node_info(end)?, fabric.port_info(end)?);
            Some(PortAttributes::new(
                &node,
                &port,
                fabric.p_keys(end).collect(),
            ))
        };
        let ends = || self.end_ports(NodeIndex(device.0));
        let node = ends()
            .find_map(|end| fabric.node_info(end))
            .ok_or_else(|| Error::new(libc::ENODEV, "the node has no ports"))?;
        Ok(Device::new(&node, ends().filter_map(describe).collect()))
    }

    fn attach(&mut self, port: PortId) -> Result<String, Error> {
        let end = end_of(port);
        if !self.end_ports(end.node).any(|other| other == end) {
            return Err(Error::invalid(format!(
                "the device has no port {}",
                end.port
            )));
        }
        self.attachments
            .push((port, self.fabric.attach(end).map_err(invalid)?));
        Ok(self.fabric.topology()[end.node].description.clone())
    }

    fn with_link(&mut self, port: PortId, work: &mut dyn FnMut(&mut dyn Link)) {
        if let Some(attachment) = self.attachment(port) {
            work(&mut self.fabric.port(attachment));
        }
    }

    fn set_is_sm(&mut self, port: PortId, is_sm: bool) {
        if let Some(attachment) = self.attachment(port) {
            self.fabric.set_is_sm(attachment, is_sm);
        }
    }

    fn poll(&mut self, now: Now) {
        self.fabric.poll(now);
    }

    fn deadline(&mut self, _: Now) -> Option<Instant> {
        self.fabric.deadline()
    }
}

impl Backend for Simulated {
    fn simulated(&mut self) -> Option<&mut Fabric> {
        Some(&mut self.fabric)
    }

    fn lid(&self, port: PortId) -> Lid {
        self.fabric
            .port_info(end_of(port))
            .unwrap_or_default()
            .lid()
    }
}
