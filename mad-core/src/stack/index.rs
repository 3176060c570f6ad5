//! Finds slots by TID in constant time: a hash table whose chains run through the slots.

use super::Slot;
use super::table::{Anchor, SlotIndex, Table};
use crate::wire::{Mad, Tid};

/// 2^32 over the golden ratio. Multiplying by it spreads consecutive TIDs evenly.
const SPREAD: u32 = 0x9e37_79b9;

impl Table<'_> {
    /// Makes a slot findable. Its TID must not change until it is taken out again.
    #[inline]
    pub(super) fn add_to_index(&mut self, index: SlotIndex) {
        let home = self.home(self[index].packet.mad.tid());
        let next = core::mem::replace(&mut self[home].chain_head, Anchor::to(index));
        let slot = &mut self[index];
        debug_assert!(!slot.is_indexed);
        (slot.chain_next, slot.is_indexed) = (next, true);
    }

    /// Does nothing if the slot is not in the index.
    #[inline]
    pub(super) fn remove_from_index(&mut self, index: SlotIndex) {
        if !core::mem::take(&mut self[index].is_indexed) {
            return;
        }
        let (tid, after) = (self[index].packet.mad.tid(), self[index].chain_next);
        let before = self.chain(tid).take_while(|&other| other != index).last();
        match before {
            Some(before) => self[before].chain_next = after,
            None => {
                let home = self.home(tid);
                self[home].chain_head = after;
            }
        }
    }

    /// A slot with the TID and class of `mad` that is also `wanted`.
    #[inline]
    pub(super) fn find(&self, mad: &Mad, wanted: impl Fn(&Slot) -> bool) -> Option<SlotIndex> {
        self.chain(mad.tid()).find(|&index| {
            let slot = &self[index];
            let ours = &slot.packet.mad;
            ours.tid() == mad.tid() && ours.class() == mad.class() && wanted(slot)
        })
    }

    #[inline]
    fn chain(&self, tid: Tid) -> impl Iterator<Item = SlotIndex> {
        let first = self[self.home(tid)].chain_head.get();
        core::iter::successors(first, |&index| self[index].chain_next.get())
    }

    #[inline]
    fn home(&self, tid: Tid) -> SlotIndex {
        let mixed = tid.low().wrapping_add(tid.high().wrapping_mul(SPREAD));
        let hash = mixed.wrapping_mul(SPREAD);
        SlotIndex(((u64::from(hash) * u64::from(self.len())) >> 32) as u16)
    }
}
