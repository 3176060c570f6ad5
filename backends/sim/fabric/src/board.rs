//! A node that is not simulated: real firmware, at the far end of some line.

use mad_core::attr::{Attribute, PortInfo};
use mad_core::wire::{Method, Packet, Smp};
use mad_topology::End;

use crate::hardware::{Hardware, PortId};
use crate::{Attachment, Fabric, FabricError};

impl Fabric {
    /// Like [`attach`](Self::attach), but the link is the bare cable of an adapter's port. Every packet
    /// that comes down the cable is received as it is, and the simulated node does nothing.
    ///
    /// The other side must follow directed routes, and answer SMPs. The fabric learns its LID from
    /// the PortInfo that it sends, and takes its port to be Active.
    pub fn attach_board(&mut self, end: End) -> Result<Attachment, FabricError> {
        let [id, _] = self.cable_at(end)?;
        if self.hardware[id].is_on_switch() {
            return Err(FabricError::BoardIsASwitch(self.name_of(end.node)));
        }
        self.hardware[id].is_board = true;
        self.attach(end)
    }
}

impl Hardware {
    /// A packet names only its destination, so a board's own LID has to be overheard. A managed node
    /// gives it in its answers, and a manager in its Sets.
    #[cold]
    pub(crate) fn overhear(&mut self, board: PortId, packet: &Packet) {
        let mad = &packet.mad;
        let smp =
            Smp::new(mad).filter(|_| mad.attribute_id() == PortInfo::ID && mad.status().is_ok());
        let Some(info) = smp.map(|smp| PortInfo::from_bytes(*smp.data())) else {
            return;
        };
        let port = &mut self[board].info;
        match mad.method() {
            Method::GET_RESPONSE if info.lid().is_unicast() => {
                port.set_lid(info.lid());
                port.set_lmc(info.lmc());
            }
            Method::SET if info.sm_lid().is_unicast() => port.set_lid(info.sm_lid()),
            _ => {}
        }
    }
}
