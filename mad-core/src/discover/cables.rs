//! Turns what lies beyond each port into nodes and cables.
//!
//! Answers are taken in the order of a breadth-first search, whatever order they came in. So every
//! node gets a shortest route, and the same one in every sweep of the same fabric. Only a manager
//! departs from that order, to go round a cable that loses packets.
//!
//! A node that answers with a known GUID may be another one. A cable to it is believed unless the
//! known node, asked by its own route, says that its port leads elsewhere or is down.

use super::probe::Step;
use super::subnet::{Finding, NodeId, PortId, Witness, port_numbers};
use super::{Discovery, Problem};
use crate::attr::NodeInfo;
use crate::wire::PortNumber;

impl Discovery<'_> {
    /// Settles the next port's cable, or after the sweep forgets what one node has lost. `None`
    /// means that there is nothing to do until another answer comes.
    pub(super) fn settle_next(&mut self) -> Option<()> {
        if let Some(id) = self.next_to_settle() {
            let step = self.subnet.port_slot(id)?.step;
            if step.is_some_and(|step| step <= Step::Beyond) {
                return None;
            }
            match self.avoided.iter().position(|&port| port == Some(id)) {
                Some(place) => *self.deferred.get_mut(place)? = Some(id),
                None => drop(self.settle(id)),
            }
            self.last_settled = Some(id);
        } else if self.has_probed_all() && self.deferred != [None; _] {
            let oldest = self.deferred.iter_mut().rev().find_map(Option::take)?;
            self.settle(oldest);
        } else if self.has_probed_all() && self.pruned < self.subnet.used_nodes() {
            self.prune(NodeId::at(self.pruned));
            self.pruned += 1;
        } else {
            return None;
        }
        Some(())
    }

    /// Every port of a switch is settled, and of another node the port by which it was reached.
    pub(super) fn next_to_settle(&self) -> Option<PortId> {
        let next = match self.last_settled {
            None => self.last_found.and(self.subnet.local)?,
            Some(last) => {
                let port = self.subnet.port_slot(last)?;
                let node = self.subnet.node_slot(port.node)?;
                if node.info.is_switch() && port.number.0 < node.info.port_count() {
                    return node.port(PortNumber(port.number.0 + 1));
                }
                node.next_found?
            }
        };
        let node = self.subnet.node_slot(next)?;
        node.port(node.own_port())
    }

    fn settle(&mut self, id: PortId) -> Option<()> {
        let port = self.subnet.port_mut(id)?;
        match port.finding {
            Finding::Answer(data) => {
                let info = NodeInfo::from_record(&data);
                let finding = self.meet(&info, id).err().unwrap_or(Finding::Nothing);
                self.subnet.port_mut(id)?.finding = finding;
            }
            // It is down, or it is port 0.
            Finding::Nothing if port.witness != Witness::Itself => self.clear_cable(id)?,
            _ => {}
        }
        if self.subnet.port_slot(id)?.witness == Witness::Nobody {
            self.unplug(id);
        }
        Some(())
    }

    pub(super) fn meet_local(&mut self, info: &NodeInfo) -> Result<(), Problem> {
        // A local switch is free in what it gives as its port.
        if !info.is_switch() && !has_cable_port(info) {
            return Err(Problem::Malformed);
        }
        let known = self.subnet.find(info.node_guid());
        self.subnet.local = Some(self.place(info, known, None).ok_or(Problem::NoRoom)?);
        Ok(())
    }

    /// Records the node that answered out of `near`, and the cable to it.
    fn meet(&mut self, info: &NodeInfo, near: PortId) -> Result<(), Finding> {
        if !has_cable_port(info) {
            return Err(Finding::NoPeer(Problem::Malformed));
        }
        let known = self.subnet.find(info.node_guid());
        let slot = known.and_then(|id| self.subnet.node_slot(id));
        let is_placed = slot.is_some_and(|slot| slot.sweep == self.sweep);
        let far = slot.filter(|slot| is_same_model(&slot.info, info));
        let far = far.and_then(|slot| slot.port(info.local_port()));
        if far.is_none() || self.subnet.port_slot(near).map(|port| port.peer) != Some(far) {
            self.clear_cable(near);
        }
        match known.filter(|_| is_placed) {
            Some(node) => far
                .and_then(|far| self.join_again(info, near, far))
                .ok_or(Finding::Twin(node)),
            None => self
                .place(info, known, Some(near))
                .map(drop)
                .ok_or(Finding::NoPeer(Problem::NoRoom)),
        }
    }

    /// Makes a node the next one found, and queues its probes. `None` means that there is no room.
    fn place(
        &mut self,
        info: &NodeInfo,
        known: Option<NodeId>,
        parent: Option<PortId>,
    ) -> Option<NodeId> {
        let fits = |&id: &NodeId| {
            let slot = self.subnet.node_slot(id);
            slot.is_some_and(|slot| is_same_model(&slot.info, info))
        };
        let id = known.filter(fits).or_else(|| self.subnet.add(info))?;
        let node = self.subnet.node_mut(id)?;
        (node.info, node.parent, node.sweep, node.next_found) = (*info, parent, self.sweep, None);
        (node.description.problem, node.switch_info.problem) = (None, None);
        node.lacks_fdr10 = false;
        let (ports, entry) = (node.ports(), node.port(info.local_port()));
        if !core::mem::replace(&mut node.is_present, true) {
            self.subnet.present += 1;
        }
        if let Some(last) = self.last_found.replace(id) {
            self.subnet.node_mut(last)?.next_found = Some(id);
        }
        for id in ports {
            let port = self.subnet.port_mut(id)?;
            (port.witness, port.finding, port.step) = (Witness::Nobody, Finding::Nothing, None);
            if info.is_switch() || Some(id) == entry {
                port.guid = info.port_guid();
                self.queue.push(&mut self.subnet, id, Step::Info);
            }
        }
        if let Some((near, far)) = parent.zip(entry) {
            self.join(near, far, Witness::Itself);
        }
        Some(id)
    }

    /// Adds a cable to a node that this sweep has reached before, unless something contradicts it.
    fn join_again(&mut self, info: &NodeInfo, near: PortId, far: PortId) -> Option<()> {
        let near_node = self.subnet.port_slot(near)?.node;
        let port = self.subnet.port_mut(far)?;
        let witness = port.witness;
        // Its own answer may have named `near` while a false claim held that.
        let agrees = port.peer == Some(near)
            || port.peer.is_none() && port.finding == Finding::Twin(near_node);
        if witness != Witness::Nobody && !agrees && far != near {
            return None;
        }
        if !info.is_switch() && port.step.is_none() && witness == Witness::Nobody {
            port.guid = info.port_guid();
            self.queue.push(&mut self.subnet, far, Step::Sibling);
        }
        let witness = match witness {
            Witness::Nobody => Witness::FarEnd,
            other => other,
        };
        self.join(near, far, witness)
    }

    fn join(&mut self, near: PortId, far: PortId, far_witness: Witness) -> Option<()> {
        if self.subnet.port_slot(far)?.peer != Some(near) {
            self.unplug(far);
        }
        for (id, peer, witness) in [(far, near, far_witness), (near, far, Witness::Itself)] {
            let port = self.subnet.port_mut(id)?;
            (port.peer, port.witness) = (Some(peer), witness);
        }
        Some(())
    }

    /// The port has shown that its cable does not go where it was thought to.
    fn clear_cable(&mut self, id: PortId) -> Option<()> {
        if self.subnet.port_slot(id)?.witness == Witness::FarEnd {
            self.disprove_cable(id);
        }
        self.unplug(id);
        self.subnet.port_mut(id)?.witness = Witness::Itself;
        Some(())
    }

    /// What the far end took for this port was a port of another node with the same GUID.
    pub(super) fn disprove_cable(&mut self, id: PortId) -> Option<()> {
        let port = self.subnet.port_mut(id)?;
        port.witness = Witness::Nobody;
        let (node, peer) = (port.node, port.peer?);
        self.subnet.port_mut(peer)?.finding = Finding::Twin(node);
        self.unplug(id)
    }

    fn unplug(&mut self, id: PortId) -> Option<()> {
        let peer = self.subnet.port_mut(id)?.peer.take()?;
        self.subnet.port_mut(peer)?.peer = None;
        Some(())
    }

    /// Forgets what only earlier sweeps have seen of a node.
    fn prune(&mut self, id: NodeId) -> Option<()> {
        let node = self.subnet.node_mut(id)?;
        let (is_gone, ports) = (node.sweep != self.sweep, node.ports());
        let (is_switch, own) = (node.info.is_switch(), node.port(node.own_port()));
        if is_gone && core::mem::take(&mut node.is_present) {
            self.subnet.present = self.subnet.present.saturating_sub(1);
        }
        for id in ports {
            let port = self.subnet.port_mut(id)?;
            if is_gone || !is_switch && port.witness == Witness::Nobody && Some(id) != own {
                port.info = None;
                self.unplug(id);
            }
        }
        Some(())
    }
}

fn has_cable_port(info: &NodeInfo) -> bool {
    let port = info.local_port();
    port != PortNumber::MANAGEMENT && port_numbers(info).contains(&port.0)
}

fn is_same_model(a: &NodeInfo, b: &NodeInfo) -> bool {
    let model = |info: &NodeInfo| (info.node_type(), info.port_count(), info.system_guid());
    model(a) == model(b)
}
