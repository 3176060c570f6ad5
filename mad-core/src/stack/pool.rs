//! Moves slots between states, and keeps each use of them within its share.

use core::mem;
use core::ops::{Index, IndexMut};

use mad_osal::Instant;

use super::slot::{Kind, State};
use super::table::{Anchor, Queue, SlotIndex, Table};
use super::wheel::Wheel;
use super::{RequestId, Slot};

#[derive(Debug)]
pub(super) struct Pool<'a> {
    pub(super) table: Table<'a>,
    pub(super) wheel: Wheel,
    queues: [Queue; State::COUNT],
    /// The free slots, last freed first: that one is the most likely to be in the cache.
    free: Anchor,
    /// The two shares are apart, so a flood of MADs cannot take the room for an outcome.
    send_room: u16,
    receive_room: u16,
}

#[allow(clippy::indexing_slicing, reason = "there is a queue for each state")]
impl<'a> Pool<'a> {
    pub(super) fn new(mut table: Table<'a>, send_room: u16, receive_room: u16) -> Self {
        let mut free = Anchor::NONE;
        for index in table.indices().rev() {
            table[index].chain_next = mem::replace(&mut free, Anchor::to(index));
        }
        Self {
            table,
            wheel: Wheel::EMPTY,
            queues: [Queue::EMPTY; State::COUNT],
            free,
            send_room,
            receive_room,
        }
    }

    #[inline]
    pub(super) fn send_room(&self) -> u16 {
        self.send_room
    }

    /// The slot that has been longest in `state`.
    #[inline]
    pub(super) fn first(&self, state: State) -> Option<SlotIndex> {
        self.queues[state as usize].front()
    }

    /// Puts the slot at the back of the queue of `state`, even if it is in that state already.
    #[inline]
    pub(super) fn enter(&mut self, index: SlotIndex, state: State) {
        let left = mem::replace(&mut self.table[index].state, state);
        if left.has_queue() {
            self.queues[left as usize].remove(&mut self.table, index);
        }
        if state.has_queue() {
            self.queues[state as usize].push_back(&mut self.table, index);
        } else if state == State::Free {
            self.table[index].chain_next = mem::replace(&mut self.free, Anchor::to(index));
        }
    }

    /// Takes a slot from the share of `kind`, with no timer and no deadline, and queues it.
    #[inline]
    pub(super) fn allocate(&mut self, kind: Kind, state: State) -> Option<SlotIndex> {
        let room = self.room(kind);
        *room = room.checked_sub(1)?;
        #[cfg(feature = "rmpp")]
        if let (None, Some(oldest)) = (self.free.get(), self.first(State::Lingering)) {
            self.forget_transfer(oldest);
        }
        let index = self.free.get()?;
        self.queues[state as usize].push_back(&mut self.table, index);
        let slot = &mut self.table[index];
        (self.free, slot.state) = (slot.chain_next, state);
        slot.kind = kind;
        slot.generation = slot.generation.wrapping_add(1).max(1);
        slot.deadline = Instant::NEVER;
        (slot.attempts, slot.has_timeout, slot.is_local) = (0, false, false);
        Some(index)
    }

    /// Gives a slot back to its share.
    #[inline]
    pub(super) fn release(&mut self, index: SlotIndex) {
        *self.room(self.table[index].kind) += 1;
        #[cfg(feature = "rmpp")]
        if self.table[index].is_indexed() {
            return self.enter(index, State::Lingering);
        }
        self.enter(index, State::Free);
    }

    /// Stops the slot's timer, and stops packets from finding it.
    #[inline]
    pub(super) fn detach(&mut self, index: SlotIndex) {
        self.wheel.cancel(&mut self.table, index);
        self.table.remove_from_index(index);
    }

    /// Sets the slot's timer to `expiry`, or to its overall deadline if that is sooner.
    #[inline]
    pub(super) fn arm(&mut self, index: SlotIndex, expiry: Instant) {
        let expiry = expiry.min(self.table[index].deadline);
        self.wheel.arm(&mut self.table, index, expiry);
    }

    /// Enters a state in which only the overall deadline runs.
    #[inline]
    pub(super) fn enter_untimed(&mut self, index: SlotIndex, state: State) {
        let slot = &self.table[index];
        if slot.bucket.is_some() || slot.deadline != Instant::NEVER {
            self.arm(index, Instant::NEVER);
        }
        self.enter(index, state);
    }

    #[inline]
    pub(super) fn id(&self, index: SlotIndex) -> RequestId {
        let generation = self.table[index].generation;
        RequestId { index, generation }
    }

    /// The slot that `id` names, if its occupant has not yet ended.
    pub(super) fn live(&self, id: RequestId) -> Option<SlotIndex> {
        let index = Some(id.index).filter(|index| index.0 < self.table.len())?;
        (self.id(index) == id && self.table[index].state.is_live()).then_some(index)
    }

    #[inline]
    fn room(&mut self, kind: Kind) -> &mut u16 {
        match kind {
            Kind::Send => &mut self.send_room,
            Kind::Incoming | Kind::Internal => &mut self.receive_room,
        }
    }
}

impl Index<SlotIndex> for Pool<'_> {
    type Output = Slot;

    #[inline]
    fn index(&self, index: SlotIndex) -> &Slot {
        &self.table[index]
    }
}

impl IndexMut<SlotIndex> for Pool<'_> {
    #[inline]
    fn index_mut(&mut self, index: SlotIndex) -> &mut Slot {
        &mut self.table[index]
    }
}
