//! Packets that are kept back, in a binary heap over the caller's slice.

use mad_core::wire::Packet;
use mad_osal::Instant;

use crate::Direction;

/// Room for one delayed or duplicated packet.
#[derive(Clone, Debug)]
pub struct HeldSlot {
    pub(crate) due: Instant,
    /// Packets that are due together keep their order.
    pub(crate) order: u64,
    pub(crate) direction: Direction,
    pub(crate) packet: Packet,
}

impl HeldSlot {
    /// Unused room.
    pub const EMPTY: Self = Self {
        due: Instant::ZERO,
        order: 0,
        direction: Direction::Out,
        packet: Packet::EMPTY,
    };
}

#[derive(Debug)]
pub(crate) struct HeldQueue<S> {
    storage: S,
    len: usize,
    pushed: u64,
}

impl<S: AsMut<[HeldSlot]>> HeldQueue<S> {
    pub(crate) const fn new(storage: S) -> Self {
        Self {
            storage,
            len: 0,
            pushed: 0,
        }
    }

    pub(crate) const fn len(&self) -> usize {
        self.len
    }

    /// Returns whether there was room.
    pub(crate) fn push(&mut self, due: Instant, direction: Direction, packet: &Packet) -> bool {
        let Some(room) = self.storage.as_mut().get_mut(self.len) else {
            return false;
        };
        self.pushed = self.pushed.wrapping_add(1);
        *room = HeldSlot {
            due,
            order: self.pushed,
            direction,
            packet: packet.clone(),
        };
        let mut child = self.len;
        self.len += 1;
        while child > 0 && self.put_in_order((child - 1) / 2, child) {
            child = (child - 1) / 2;
        }
        true
    }

    /// The packet that is due first.
    pub(crate) fn first(&mut self) -> Option<&HeldSlot> {
        self.heap().first()
    }

    pub(crate) fn remove_first(&mut self) {
        if let [first, .., last] = self.heap() {
            first.clone_from(last);
        }
        self.len = self.len.saturating_sub(1);
        self.sink_first();
    }

    pub(crate) fn postpone_first(&mut self, due: Instant) {
        if let Some(first) = self.heap().first_mut() {
            first.due = due;
        }
        self.sink_first();
    }

    fn sink_first(&mut self) {
        let mut parent = 0;
        loop {
            let (left, right) = (2 * parent + 1, 2 * parent + 2);
            let child = match (self.key(left), self.key(right)) {
                (Some(first), Some(second)) if second < first => right,
                _ => left,
            };
            if !self.put_in_order(parent, child) {
                return;
            }
            parent = child;
        }
    }

    /// Returns whether the two had to change places.
    fn put_in_order(&mut self, parent: usize, child: usize) -> bool {
        match self.heap().get_disjoint_mut([parent, child]) {
            Ok([parent, child]) if (child.due, child.order) < (parent.due, parent.order) => {
                core::mem::swap(parent, child);
                true
            }
            _ => false,
        }
    }

    fn key(&mut self, index: usize) -> Option<(Instant, u64)> {
        self.heap().get(index).map(|held| (held.due, held.order))
    }

    fn heap(&mut self) -> &mut [HeldSlot] {
        self.storage
            .as_mut()
            .get_mut(..self.len)
            .unwrap_or_default()
    }
}
