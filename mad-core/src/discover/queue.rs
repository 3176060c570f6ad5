//! What a sweep has yet to ask. The queue is threaded through the graph, so it cannot overflow.

use super::probe::Probe;
use super::records::{End, Graph};

#[derive(Debug, Default)]
pub(super) struct WorkQueue {
    asked_local: bool,
    /// The first node whose own attributes have not all been asked for.
    node: u32,
    asked_description: bool,
    /// The ports to ask about or, once their PortInfo is here, to look beyond.
    first_port: Option<End>,
    last_port: Option<End>,
}

impl WorkQueue {
    /// The next probe. It stays until [`pop`](Self::pop), in case it cannot be sent yet.
    pub(super) fn peek(&self, graph: &Graph<'_>) -> Option<Probe> {
        if !self.asked_local {
            Some(Probe::LocalNode)
        } else if self.node < graph.node_count() {
            Some(if !self.asked_description {
                Probe::Description(self.node)
            } else {
                Probe::Switch(self.node)
            })
        } else {
            let end = self.first_port?;
            Some(match graph.port(end)?.info {
                None => Probe::Port(end),
                Some(_) => Probe::Beyond(end),
            })
        }
    }

    pub(super) fn pop(&mut self, graph: &mut Graph<'_>, probe: Probe) {
        match probe {
            Probe::LocalNode => self.asked_local = true,
            Probe::Description(node) if graph.node(node).is_some_and(|n| n.info.is_switch()) => {
                self.asked_description = true;
            }
            Probe::Description(_) | Probe::Switch(_) => {
                (self.node, self.asked_description) = (self.node + 1, false);
            }
            Probe::Port(end) | Probe::Beyond(end) => {
                self.first_port = graph.port_mut(end).and_then(|port| port.next_to_ask.take());
                self.last_port = self.first_port.and(self.last_port);
            }
        }
    }

    /// Queues a port that is not in the queue.
    pub(super) fn push(&mut self, graph: &mut Graph<'_>, end: End) {
        match self.last_port.replace(end).and_then(|l| graph.port_mut(l)) {
            Some(last) => last.next_to_ask = Some(end),
            None => self.first_port = Some(end),
        }
    }
}
