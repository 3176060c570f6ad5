//! The `overrun` fault: nodes that take time over SMPs, and have little room for those waiting.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use mad_core::wire::Packet;
use mad_osal::{Instant, Now};
use mad_topology::NodeIndex;

use crate::hardware::PortId;

/// Long enough for a real program's window to fill behind an SMP.
const SERVICE_TIME: Duration = Duration::from_millis(1);
/// The most SMPs waiting, over all nodes.
const CAPACITY: usize = 65_536;

#[derive(Debug)]
struct Waiting {
    node: NodeIndex,
    at: PortId,
    /// Set at the next poll, because the time of the last one may be long past.
    due: Option<Instant>,
    packet: Packet,
}

#[derive(Debug, Default)]
pub(crate) struct Backlog {
    pub(crate) limit: Option<u32>,
    queue: VecDeque<Waiting>,
    lengths: HashMap<NodeIndex, u32>,
}

impl Backlog {
    /// Whether there was room.
    pub(crate) fn push(&mut self, node: NodeIndex, at: PortId, packet: &Packet) -> bool {
        let length = self.lengths.entry(node).or_default();
        if self.limit.is_some_and(|limit| *length >= limit) || self.queue.len() == CAPACITY {
            return false;
        }
        *length += 1;
        let packet = packet.clone();
        self.queue.push_back(Waiting {
            node,
            at,
            due: None,
            packet,
        });
        true
    }

    pub(crate) fn start_timers(&mut self, now: Now) {
        let newest_first = self.queue.iter_mut().rev();
        for waiting in newest_first.take_while(|waiting| waiting.due.is_none()) {
            waiting.due = Some(now.deadline(SERVICE_TIME));
        }
    }

    pub(crate) fn pop_due(&mut self, now: Now) -> Option<(PortId, Packet)> {
        let is_due = |waiting: &mut Waiting| waiting.due.is_some_and(|due| now.has_reached(due));
        let waiting = self.queue.pop_front_if(is_due)?;
        self.lengths
            .entry(waiting.node)
            .and_modify(|length| *length -= 1);
        Some((waiting.at, waiting.packet))
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        match self.queue.back()?.due {
            None => Some(Instant::ZERO),
            Some(_) => self.queue.front()?.due,
        }
    }
}
