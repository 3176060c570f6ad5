//! The ports that have a probe to send. The queue is threaded through them, so it cannot overflow.

use super::Subnet;
use super::probe::Step;
use super::subnet::PortId;

#[derive(Debug, Default)]
pub(super) struct WorkQueue {
    first: Option<PortId>,
    last: Option<PortId>,
}

impl WorkQueue {
    /// The next probe. It stays until [`pop`](Self::pop), in case it cannot be sent yet.
    pub(super) fn peek(&self, subnet: &Subnet<'_>) -> Option<(PortId, Step)> {
        Some((self.first?, subnet.port_slot(self.first?)?.step?))
    }

    pub(super) fn pop(&mut self, subnet: &Subnet<'_>) {
        self.first = self.first.and_then(|id| subnet.port_slot(id)?.next_to_ask);
        self.last = self.first.and(self.last);
    }

    /// Queues a port that is not in the queue.
    pub(super) fn push(&mut self, subnet: &mut Subnet<'_>, id: PortId, step: Step) {
        if let Some(port) = subnet.port_mut(id) {
            (port.step, port.next_to_ask) = (Some(step), None);
        }
        match self.last.replace(id).and_then(|last| subnet.port_mut(last)) {
            Some(last) => last.next_to_ask = Some(id),
            None => self.first = Some(id),
        }
    }
}
