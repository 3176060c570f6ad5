//! Packets for a group, which each switch copies to the ports that its table marks.

use std::collections::BTreeSet;

use mad_core::perf::Counter;
use mad_core::sma::Block;
use mad_core::wire::{Address, Lid, Packet, PortNumber};
use mad_topology::End;

use crate::hardware::{Hardware, PortId};
use crate::partition::PKey;
use crate::{DropReason, Fabric, FabricError};

impl Fabric {
    /// Sends a packet in the default partition from `end` to a multicast LID, and gives the end port
    /// at which each copy arrives. [`drops`](Self::drops) counts the loops and the dead ends.
    ///
    /// A stack sends one by giving its link such a LID, and the stacks at those ports get it.
    pub fn send_multicast(&mut self, end: End, group: Lid) -> Result<Vec<End>, FabricError> {
        let from = self.find(end)?;
        let from = self.hardware[from].end_port;
        let copies = self.spread(from, &Address::general_services(group));
        let mut ends = Vec::from_iter(copies.iter().map(|&(id, _)| self.hardware[id].end));
        ends.sort();
        Ok(ends)
    }

    pub(crate) fn launch_multicast(&mut self, from: PortId, packet: &Packet) {
        for (id, peer) in self.spread(from, &packet.peer) {
            let mad = packet.mad.clone();
            if let Err(reason) = self.hand_to_stack(id, &Packet { peer, mad }) {
                self.drops.count(reason);
            }
        }
    }

    /// Each end port that gets a copy, with the sender's address as it is seen there.
    fn spread(&mut self, from: PortId, to: &Address) -> Vec<(PortId, Address)> {
        let (mut arrivals, mut entered) = (Vec::new(), BTreeSet::new());
        let Some(key) = self.hardware.p_keys(from).nth(to.p_key_index.into()) else {
            self.drops.count(DropReason::BadPKey);
            return arrivals;
        };
        let mut exits = if self.hardware[from].is_on_switch() {
            self.copy_at(from, to.lid)
        } else {
            vec![from]
        };
        while let Some(exit) = exits.pop() {
            let is_port_0 = self.hardware[exit].end.port == PortNumber::MANAGEMENT;
            let entry = if is_port_0 {
                Ok(exit)
            } else {
                self.hardware.cross_for_group(exit, key)
            };
            let outcome = entry.and_then(|entry| {
                if is_port_0 || !self.hardware[entry].is_on_switch() {
                    let mut source = *to;
                    let target =
                        self.hardware
                            .arrive_by_lid(from, entry, Some(key), &mut source)?;
                    arrivals.push((target, source));
                } else if entered.insert(entry) {
                    exits.extend(self.copy_at(entry, to.lid));
                } else {
                    return Err(DropReason::Loop);
                }
                Ok(())
            });
            outcome.unwrap_or_else(|reason| self.drops.count(reason));
        }
        self.report_link_errors();
        arrivals
    }

    /// The ports that the switch marks for a group, but for the one that the packet came by.
    fn copy_at(&mut self, entry: PortId, group: Lid) -> Vec<PortId> {
        let hardware = &mut self.hardware;
        let End {
            node,
            port: came_by,
        } = hardware[entry].end;
        let marked = hardware.marked_ports(node.port(0), group);
        let others = marked.into_iter().filter(|&port| port != came_by);
        let exits = Vec::from_iter(others.filter_map(|port| hardware.sibling(entry, port)));
        if exits.is_empty() {
            hardware[entry].counters.count(Counter::RelayErrors);
            self.drops.count(DropReason::NoRoute);
        }
        exits
    }
}

impl Hardware {
    fn cross_for_group(&mut self, exit: PortId, key: PKey) -> Result<PortId, DropReason> {
        let entry = self.cross(exit, Some(key))?;
        self[exit].counters.count(Counter::MulticastTransmitPackets);
        self[entry].counters.count(Counter::MulticastReceivePackets);
        Ok(entry)
    }

    fn marked_ports(&self, port_0: End, group: Lid) -> Vec<PortNumber> {
        let switch = self.nodes[port_0.node.as_usize()].switch.as_ref();
        let top = switch.map_or(Lid(0), |switch| switch.info.multicast_top());
        if !group.is_multicast() || top != Lid(0) && group > top {
            return Vec::new();
        }
        let entry = group.0 - Lid::FIRST_MULTICAST.0;
        let (index, at) = (entry / 32, 2 * usize::from(entry % 32));
        let is_marked = |port: &u8| {
            let position = port / 16;
            let data = self.block(port_0, Block::Multicast { index, position });
            u16::from_be_bytes([data[at], data[at + 1]]) >> (port % 16) & 1 != 0
        };
        let ports = 0..=self.topology[port_0.node].port_count();
        ports.filter(is_marked).map(PortNumber).collect()
    }
}
