//! A running ibsim as ports. Each node in use takes one of its ten slots until the server ends.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use mad_core::attr::NodeInfo;
use mad_core::link::Link;
use mad_core::wire::{Lid, PortNumber};
use mad_link_ibsim::{IbsimError, IbsimLink};
use mad_umad_engine::{Device, DeviceId, Error, PortAttributes, PortId, Ports};
use mad_umad_server::Backend;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::io::Errno;

use crate::console;
use crate::link::ibsim::connect;

pub(super) struct IbsimPorts {
    name: Option<String>,
    /// The first is the default.
    nodes: Vec<Node>,
    by_name: HashMap<String, usize>,
    /// Gathers the descriptors of the links that have stacks.
    sources: OwnedFd,
}

struct Node {
    link: IbsimLink,
    info: NodeInfo,
    /// As it was when a program last asked. Asking for each packet would be too slow.
    lid: Lid,
}

impl IbsimPorts {
    pub(super) fn connect(name: Option<String>, from: Option<&str>) -> Result<Self, Error> {
        let mut ports = Self {
            name,
            nodes: Vec::new(),
            by_name: HashMap::new(),
            sources: epoll::create(CreateFlags::CLOEXEC)?,
        };
        ports.add(from)?;
        Ok(ports)
    }

    /// A node has one link, under however many names.
    fn add(&mut self, name: Option<&str>) -> Result<usize, Error> {
        let link = connect(self.name.as_deref(), name).map_err(no_device)?;
        let info = link.node_info().map_err(no_device)?;
        let known = self
            .nodes
            .iter()
            .position(|node| node.info.node_guid() == info.node_guid());
        let index = known.unwrap_or_else(|| {
            let lid = Lid::UNASSIGNED;
            self.nodes.push(Node { link, info, lid });
            self.nodes.len() - 1
        });
        self.by_name.extend(name.map(|name| (name.into(), index)));
        Ok(index)
    }

    fn node(&mut self, device: DeviceId) -> &mut Node {
        &mut self.nodes[device.0 as usize]
    }
}

impl Node {
    fn port(&self) -> PortNumber {
        if self.info.is_switch() {
            PortNumber::MANAGEMENT
        } else {
            self.info.local_port()
        }
    }
}

fn no_device(error: IbsimError) -> Error {
    Error::new(Errno::NODEV.raw_os_error(), error.to_string())
}

impl Ports for IbsimPorts {
    fn find(&mut self, node: Option<&str>) -> Result<PortId, Error> {
        let known = node.map_or(Some(0), |name| self.by_name.get(name).copied());
        let index = known.map_or_else(|| self.add(node), Ok)?;
        Ok(PortId {
            device: DeviceId(index as u32),
            number: self.nodes[index].port(),
        })
    }

    fn describe(&mut self, device: DeviceId) -> Result<Device, Error> {
        let node = self.node(device);
        let port = node.link.port_info().map_err(no_device)?;
        let p_keys = node.link.p_keys().map_err(no_device)?;
        node.lid = port.lid();
        let port = PortAttributes::new(&node.info, &port, p_keys.into());
        Ok(Device::new(&node.info, vec![port]))
    }

    fn attach(&mut self, port: PortId) -> Result<String, Error> {
        let node = &self.nodes[port.device.0 as usize];
        if port.number != node.port() {
            return Err(Error::invalid("ibsim offers only a node's first port"));
        }
        epoll::add(
            &self.sources,
            &node.link,
            EventData::new_u64(0),
            EventFlags::IN,
        )?;
        Ok(node.info.node_guid().to_string())
    }

    fn with_link(&mut self, port: PortId, work: &mut dyn FnMut(&mut dyn Link)) {
        work(&mut self.node(port.device).link);
    }

    fn set_is_sm(&mut self, port: PortId, is_sm: bool) {
        self.node(port.device)
            .link
            .set_is_sm(is_sm)
            .unwrap_or_else(console::warn);
    }
}

impl Backend for IbsimPorts {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.sources.as_fd())
    }

    fn lid(&self, port: PortId) -> Lid {
        self.nodes[port.device.0 as usize].lid
    }
}
