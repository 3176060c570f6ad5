//! One leg of a packet's trip: over a cable, or through forwarding tables to a LID.

use mad_core::attr::PortState;
use mad_core::perf::Counter;
use mad_core::wire::{Address, Class, Gid, Lid, Packet, PortNumber, Qpn};

use crate::DropReason;
use crate::hardware::{Hardware, PortId};
use crate::partition::PKey;

/// More cables than any route without a loop crosses, in a subnet that directed routes can reach.
const MAX_HOPS: usize = 128;

impl Hardware {
    /// Carries `packet` from an end port to the next that looks at it, and turns its address from
    /// the destination into the source.
    #[inline]
    pub(crate) fn carry(
        &mut self,
        from: PortId,
        packet: &mut Packet,
    ) -> Result<PortId, DropReason> {
        let peer = &mut packet.peer;
        if packet.mad.class() != Class::SUBNET_DIRECTED || peer.lid != Lid::PERMISSIVE {
            return self.carry_by_lid(from, packet);
        }
        let exit = self.sibling(from, peer.port).ok_or(DropReason::BadRoute)?;
        let entry = self.cross(exit, None)?;
        *peer = Address::DIRECTED;
        peer.port = self[entry].end.port;
        Ok(self[entry].end_port)
    }

    /// Crosses the cable at `exit`. An SMP has no `key`, and needs no Active link.
    #[inline]
    pub(crate) fn cross(&mut self, exit: PortId, key: Option<PKey>) -> Result<PortId, DropReason> {
        let Some(entry) = self[exit].peer.filter(|_| self[exit].is_up) else {
            self.discard(exit);
            return Err(DropReason::PortDown);
        };
        if let Some(key) = key {
            if self[exit].state() < PortState::ACTIVE || self[entry].state() < PortState::ARMED {
                self.discard(exit);
                return Err(DropReason::PortNotActive);
            }
            self.enforce(exit, entry, key)?;
        }
        self[exit].counters.sent += 1;
        if self[entry].noise.is_some() {
            self.meet_noise(entry)?;
        }
        self[entry].counters.received += 1;
        Ok(entry)
    }

    #[cold]
    fn discard(&mut self, exit: PortId) {
        self[exit].counters.count(Counter::TransmitDiscards);
        self[exit].counters.count(Counter::InactiveDiscards);
    }

    fn carry_by_lid(&mut self, from: PortId, packet: &mut Packet) -> Result<PortId, DropReason> {
        let to = packet.peer;
        let key = match (packet.mad.class().is_subnet_management(), to.qpn) {
            (true, Qpn::SUBNET_MANAGEMENT) => None,
            (false, Qpn::GENERAL_SERVICES) => {
                let key = self.p_keys(from).nth(to.p_key_index.into());
                Some(key.ok_or(DropReason::BadPKey)?)
            }
            _ => return Err(DropReason::Malformed),
        };
        let entry = self.forward(from, to.lid, key)?;
        self.arrive_by_lid(from, entry, key, &mut packet.peer)
    }

    /// Turns the address of a packet that has come to its last node into that of its source.
    pub(crate) fn arrive_by_lid(
        &mut self,
        from: PortId,
        entry: PortId,
        key: Option<PKey>,
        source: &mut Address,
    ) -> Result<PortId, DropReason> {
        let (to, target) = (*source, self[entry].end_port);
        source.lid = Lid(self[from].info.lid().0 | u16::from(to.path_bits & self.path_mask(from)));
        source.path_bits = to.lid.0 as u8 & self.path_mask(target);
        source.port = self[entry].end.port;
        source.p_key_index = key.map_or(Ok(0), |key| self.admit(target, key))?;
        if let Some(global) = &mut source.global {
            global.gid = Gid::from_parts(self[from].info.gid_prefix(), self.guid(from));
            global.gid_index = 0;
        }
        Ok(target)
    }

    /// Follows the forwarding tables, and gives the port by which the packet enters its last node.
    fn forward(&mut self, from: PortId, lid: Lid, key: Option<PKey>) -> Result<PortId, DropReason> {
        let mut at = from;
        for hops in 0..MAX_HOPS {
            let port = &self[at];
            if self[port.end_port].info.has_lid(lid) || port.is_board && hops > 0 {
                return Ok(at);
            }
            let exit = if port.is_on_switch() {
                self.relay(at, lid)?
            } else if hops == 0 {
                at
            } else {
                return Err(DropReason::WrongLid);
            };
            at = self.cross(exit, key)?;
        }
        Err(DropReason::Loop)
    }

    fn relay(&mut self, entry: PortId, lid: Lid) -> Result<PortId, DropReason> {
        match self.exit_for(self[entry].end.node, lid) {
            Some(exit) if self[exit].end.port != PortNumber::MANAGEMENT => Ok(exit),
            _ => {
                self[entry].counters.count(Counter::RelayErrors);
                self[entry].counters.count(Counter::LidMappingErrors);
                Err(DropReason::NoRoute)
            }
        }
    }

    fn path_mask(&self, port: PortId) -> u8 {
        (1 << self[port].info.lmc()) - 1
    }
}
