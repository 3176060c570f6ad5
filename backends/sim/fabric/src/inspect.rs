//! Reading a port's attributes with no packet, as a host reads those of its own adapter.

use mad_core::attr::{NodeInfo, PortInfo};
use mad_core::wire::{Lid, PortNumber};
use mad_topology::{End, NodeIndex, Topology};

use crate::{Attachment, Fabric};

impl Fabric {
    /// What the fabric was built from. Sets and faults do not change it, but
    /// [`connect`](Self::connect) and [`set_guid`](Self::set_guid) do.
    pub fn topology(&self) -> &Topology {
        &self.hardware.topology
    }

    /// The port that the attachment is on, in the fabric that made it.
    pub fn end_of(&self, attachment: Attachment) -> End {
        attachment.end
    }

    /// The node's identity as seen through `end`, if there is such a port.
    pub fn node_info(&self, end: End) -> Option<NodeInfo> {
        self.hardware.has(end).then(|| self.hardware.node_info(end))
    }

    /// The port's present LIDs, GID prefix, state and capabilities, if there is such a port.
    pub fn port_info(&self, end: End) -> Option<PortInfo> {
        let made = self.hardware.find(end).map(|id| self.hardware[id].info);
        let mut info = made.or_else(|| self.hardware.info_at_power_on(end))?;
        info.set_local_port(end.port);
        Some(info)
    }

    /// The port by which a switch's table sends `lid`, if it has an entry.
    pub fn exit_port(&self, switch: NodeIndex, lid: Lid) -> Option<PortNumber> {
        self.hardware.exit_port(switch, lid)
    }

    /// How often a Set with ClientReregister has reached the port.
    pub fn reregistrations(&self, end: End) -> u32 {
        self.hardware
            .find(end)
            .map_or(0, |id| self.hardware[id].reregistrations)
    }

    /// The port's whole P_Key table, which is empty if there is no such port.
    pub fn p_keys(&self, end: End) -> impl Iterator<Item = u16> {
        let port = self.hardware.has(end).then_some(end).into_iter();
        port.flat_map(|end| self.hardware.p_keys_at(end))
            .map(|key| key.0)
    }
}
