//! What each answer adds to the graph, and which probes it raises.

use super::probe::Probe;
use super::records::{End, port_numbers};
use super::{Discovery, Problem};
use crate::attr::{Attribute, NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use crate::wire::{PortNumber, SMP_DATA_LEN};

pub(super) type Answer = Result<[u8; SMP_DATA_LEN], Problem>;

impl Discovery<'_> {
    pub(super) fn learn(&mut self, probe: Probe, answer: Answer) {
        match probe {
            Probe::LocalNode => {
                let met = answer.and_then(|bytes| self.meet(&NodeInfo::from_bytes(bytes), None));
                self.local_problem = met.err();
            }
            Probe::Beyond(near) => {
                let met = answer.and_then(|b| self.meet(&NodeInfo::from_bytes(b), Some(near)));
                if let Some(port) = self.graph.port_mut(near) {
                    port.beyond = met.err();
                }
            }
            Probe::Port(end) => self.learn_port(end, answer.map(PortInfo::from_bytes)),
            Probe::Description(node) => {
                if let Some(node) = self.graph.node_mut(node) {
                    node.description = Some(answer.map(NodeDescription::from_bytes));
                }
            }
            Probe::Switch(node) => {
                if let Some(node) = self.graph.node_mut(node) {
                    node.switch_info = Some(answer.map(SwitchInfo::from_bytes));
                }
            }
        }
    }

    fn learn_port(&mut self, end: End, info: Result<PortInfo, Problem>) {
        let Some(port) = self.graph.port_mut(end) else {
            return;
        };
        port.info = Some(info);
        // An adapter's ports are asked about only once their cables are known, but for the local
        // one. So this never tries to go through an adapter.
        let leads_on = end.port != PortNumber::MANAGEMENT && port.peer.is_none();
        if leads_on && info.is_ok_and(|info| info.is_linked()) {
            self.queue.push(&mut self.graph, end);
        }
    }

    /// Records the node that answered out of `near`, and the cable to it.
    fn meet(&mut self, info: &NodeInfo, near: Option<End>) -> Result<(), Problem> {
        let port = info.local_port();
        let by_cable = port != PortNumber::MANAGEMENT;
        // A local switch is free in what it gives as its port.
        let port_matters = near.is_some() || !info.is_switch();
        if port_matters && !(by_cable && port_numbers(info).contains(&port.0)) {
            return Err(Problem::Malformed);
        }
        let node = match self.graph.find(info.node_guid()) {
            Some(node) => node,
            None => self.add_node(info, near)?,
        };
        let far = End { node, port };
        if let Some(near) = near {
            self.check_cable(info, near, far)?;
            for (end, peer) in [(near, far), (far, near)] {
                self.graph.port_mut(end).ok_or(Problem::Malformed)?.peer = Some(peer);
            }
        }
        if !info.is_switch()
            && let Some(slot) = self.graph.port_mut(far)
            && slot.guid.replace(info.port_guid()).is_none()
        {
            self.queue.push(&mut self.graph, far);
        }
        Ok(())
    }

    fn add_node(&mut self, info: &NodeInfo, parent: Option<End>) -> Result<u32, Problem> {
        let node = self.graph.add(info, parent).ok_or(Problem::NoRoom)?;
        if info.is_switch() {
            for port in port_numbers(info).map(PortNumber) {
                self.queue.push(&mut self.graph, End { node, port });
            }
        }
        Ok(node)
    }

    /// A GUID that is seen twice belongs to one node only if the rest agrees.
    fn check_cable(&self, info: &NodeInfo, near: End, far: End) -> Result<(), Problem> {
        let shape = |info: &NodeInfo| (info.node_type(), info.port_count(), info.system_guid());
        let same_node = self
            .graph
            .node(far.node)
            .is_some_and(|n| shape(&n.info) == shape(info));
        let leads_to = |end, expected| {
            self.graph
                .port(end)
                .is_some_and(|port| port.peer.is_none_or(|peer| peer == expected))
        };
        if same_node && leads_to(near, far) && leads_to(far, near) {
            Ok(())
        } else {
            Err(Problem::DuplicateGuid)
        }
    }
}
