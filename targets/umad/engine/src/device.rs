//! The ports beneath the engine.

use std::time::Duration;

use mad_core::attr::{NodeInfo, PortInfo};
use mad_core::link::Link;
use mad_core::wire::PortNumber;
use mad_osal::{Instant, Now};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Names an adapter or a switch to the [`Ports`] that gave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub u32);

/// Names a port that can have a stack: any port of an adapter, or a switch's port 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PortId {
    /// Whose port it is.
    pub device: DeviceId,
    /// Which of its ports.
    pub number: PortNumber,
}

/// What the engine runs on. No method may wait for the network.
pub trait Ports {
    /// The usual port of the device that `node` names, or of the default device.
    fn find(&mut self, node: Option<&str>) -> Result<PortId, Error>;

    /// The present state of a device and its ports.
    fn describe(&mut self, device: DeviceId) -> Result<Device, Error>;

    /// Gets a port ready to carry packets, and gives a name for it. Once this has succeeded it is
    /// not called again for that port, and only then are the methods below.
    fn attach(&mut self, port: PortId) -> Result<String, Error>;

    /// Lends the port's link to `work`.
    fn with_link(&mut self, port: PortId, work: &mut dyn FnMut(&mut dyn Link));

    /// Sets or clears IsSM in the port's capabilities.
    fn set_is_sm(&mut self, port: PortId, is_sm: bool);

    /// For ports that run other people's code, which may itself call libibumad or wait for a thread
    /// that does: how long a call waits for them before it fails.
    fn patience(&self) -> Option<Duration> {
        None
    }

    /// Does the work that belongs to no one link. It is called before the stacks are polled.
    fn poll(&mut self, now: Now) {
        let _ = now;
    }

    /// When [`poll`](Self::poll) next has work.
    fn deadline(&mut self, now: Now) -> Option<Instant> {
        let _ = now;
        None
    }
}

/// What Linux shows of a device in sysfs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Device {
    /// 1 for an adapter, 2 for a switch and 3 for a router.
    pub node_type: u8,
    /// The node's GUID.
    pub node_guid: u64,
    /// The GUID of its chassis.
    pub system_guid: u64,
    /// The maker's number for it.
    pub device_id: u16,
    /// The maker's revision of it.
    pub revision: u32,
    /// The port of a program that names none. The engine fills it in.
    pub default_port: u8,
    /// The ports that can be opened.
    pub ports: Vec<PortAttributes>,
}

impl Device {
    /// The node that `info` describes.
    pub fn new(info: &NodeInfo, ports: Vec<PortAttributes>) -> Self {
        Self {
            node_type: info.node_type().0,
            node_guid: info.node_guid().0,
            system_guid: info.system_guid().0,
            device_id: info.device_id(),
            revision: info.revision(),
            default_port: 0,
            ports,
        }
    }
}

/// What Linux shows of a port in sysfs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "`PortInfo` describes each")]
pub struct PortAttributes {
    pub number: u8,
    pub guid: u64,
    pub gid_prefix: u64,
    pub lid: u16,
    pub lmc: u8,
    pub sm_lid: u16,
    pub sm_service_level: u8,
    pub state: u8,
    pub physical_state: u8,
    pub capabilities: u32,
    /// The link's rate in whole gigabits a second.
    pub gigabits: u32,
    /// The P_Key table.
    pub p_keys: Vec<u16>,
}

impl PortAttributes {
    /// The port that `node` was read through, and that `info` describes.
    pub fn new(node: &NodeInfo, info: &PortInfo, p_keys: Vec<u16>) -> Self {
        let rate = info.active_rate(info);
        Self {
            number: if node.is_switch() {
                0
            } else {
                node.local_port().0
            },
            guid: node.port_guid().0,
            gid_prefix: info.gid_prefix(),
            lid: info.lid().0,
            lmc: info.lmc(),
            sm_lid: info.sm_lid().0,
            sm_service_level: info.sm_service_level(),
            state: info.state().0,
            physical_state: info.physical_state().0,
            capabilities: info.capabilities().bits(),
            gigabits: rate.map_or(0, |rate| u32::from(rate.tenths_of_gigabits() / 10)),
            p_keys,
        }
    }
}
