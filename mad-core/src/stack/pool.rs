//! Moves slots between states.

use core::mem;

use mad_osal::Instant;

use super::Slot;
use super::lookup::Timers;
use super::slot::{Flags, State};
use super::table::{Links, List, SlotIndex, Table};

#[derive(Debug)]
pub(super) struct Pool<'a> {
    pub(super) table: Table<'a>,
    pub(super) timers: Timers,
    queues: Queues,
}

#[derive(Debug)]
struct Queues {
    lists: [List; State::QUEUES],
    /// The free slots, last freed first: that one is the most likely to be in the cache.
    free: SlotIndex,
}

#[inline]
fn links(slot: &mut Slot) -> &mut Links {
    &mut slot.links
}

impl Queues {
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn enter(&mut self, table: &mut Table<'_>, index: SlotIndex, state: State) {
        let Some(slot) = table.get_mut(index) else {
            return;
        };
        let (left, neighbours) = (mem::replace(&mut slot.state, state), slot.links);
        if state == State::Free {
            slot.links.next = mem::replace(&mut self.free, index);
        }
        if let Some(list) = self.lists.get_mut(left as usize) {
            list.remove(table, neighbours, links);
        }
        if let Some(list) = self.lists.get_mut(state as usize) {
            list.push_back(table, index, links);
        }
    }
}

impl<'a> Pool<'a> {
    pub(super) fn new(mut table: Table<'a>, first_generation: u32) -> Self {
        let mut index = 0;
        while let Some(slot) = table.get_mut(SlotIndex(index)) {
            // The last slot's successor is beyond the table, which ends the list.
            index += 1;
            (slot.links.next, slot.generation) = (SlotIndex(index), first_generation);
        }
        Self {
            table,
            timers: Timers::EMPTY,
            queues: Queues {
                lists: [List::EMPTY; _],
                free: SlotIndex(0),
            },
        }
    }

    #[inline]
    pub(super) fn get(&self, index: SlotIndex) -> Option<&Slot> {
        self.table.get(index)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, index: SlotIndex) -> Option<&mut Slot> {
        self.table.get_mut(index)
    }

    /// The slot that has been longest in `state`.
    #[inline]
    pub(super) fn first(&self, state: State) -> Option<SlotIndex> {
        self.queues.lists.get(state as usize)?.front()
    }

    /// The same, with the slot itself.
    #[inline]
    pub(super) fn first_mut(&mut self, state: State) -> Option<(SlotIndex, &mut Slot)> {
        self.queues
            .lists
            .get(state as usize)?
            .first(&mut self.table)
    }

    #[inline]
    pub(super) fn holds(&self, state: State) -> bool {
        self.first(state).is_some()
    }

    /// Puts the slot at the back of the queue of `state`, even if it is in that state already.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn enter(&mut self, index: SlotIndex, state: State) {
        self.queues.enter(&mut self.table.reborrow(), index, state);
    }

    /// Has the slot wait until `expiry`, or until its overall deadline if that is sooner.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn wait(&mut self, index: SlotIndex, state: State, expiry: Instant) {
        let table = &mut self.table.reborrow();
        if let Some(&Slot { deadline, .. }) = table.get(index) {
            self.queues.enter(table, index, state);
            self.timers.arm(table, index, expiry.min(deadline));
        }
    }

    /// Makes the slot an event, which no timer and no packet can find.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn end(&mut self, index: SlotIndex) {
        let table = &mut self.table.reborrow();
        self.timers.cancel(table, index);
        table.remove_from_index(index);
        self.queues.enter(table, index, State::Done);
    }

    /// Takes a slot, with no timer and no deadline, and queues it. The shares ensure that there is one.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn allocate(
        &mut self,
        flags: Flags,
        state: State,
    ) -> Option<(SlotIndex, &mut Slot)> {
        if self.table.get(self.queues.free).is_none() {
            self.forget_oldest_transfer();
        }
        let (index, table) = (self.queues.free, &mut self.table);
        self.queues.free = table.get(index)?.links.next;
        self.queues
            .lists
            .get_mut(state as usize)?
            .push_back(table, index, links);
        let slot = table.get_mut(index)?;
        (slot.state, slot.flags, slot.attempts) = (state, flags, 0);
        slot.generation = slot.generation.wrapping_add(1).max(1);
        slot.deadline = Instant::NEVER;
        Some((index, slot))
    }

    /// Stops the slot's timer, and stops packets from finding it.
    pub(super) fn detach(&mut self, index: SlotIndex) {
        self.timers.cancel(&mut self.table, index);
        self.table.remove_from_index(index);
    }

    /// Sets the slot's timer to `expiry`, or to its overall deadline if that is sooner.
    pub(super) fn arm(&mut self, index: SlotIndex, expiry: Instant) {
        if let Some(&Slot { deadline, .. }) = self.table.get(index) {
            self.timers
                .arm(&mut self.table, index, expiry.min(deadline));
        }
    }

    /// Enters a state in which only the overall deadline runs.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn enter_untimed(&mut self, index: SlotIndex, state: State) {
        if self
            .table
            .get(index)
            .is_some_and(|slot| slot.timer.is_running())
        {
            self.run_to_deadline(index);
        }
        self.enter(index, state);
    }

    /// Has the slot wait its turn to send.
    pub(super) fn make_ready(&mut self, index: SlotIndex) {
        if let Some(state) = self.table.get(index).map(Slot::ready_state) {
            self.run_to_deadline(index);
            self.enter(index, state);
        }
    }

    /// Replaces the slot's timer with its overall deadline, if it has one.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    pub(super) fn run_to_deadline(&mut self, index: SlotIndex) {
        self.arm(index, Instant::NEVER);
    }
}
