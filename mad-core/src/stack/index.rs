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
        debug_assert!(!slot.is_indexed());
        (slot.chain_next, slot.home) = (next, Anchor::to(home));
    }

    /// Does nothing if the slot is not in the index.
    #[inline]
    pub(super) fn remove_from_index(&mut self, index: SlotIndex) {
        let slot = &mut self[index];
        let Some(home) = core::mem::replace(&mut slot.home, Anchor::NONE).get() else {
            return;
        };
        let after = slot.chain_next;
        let mut link = &mut self[home].chain_head;
        while let Some(other) = link.get().filter(|&other| other != index) {
            link = &mut self[other].chain_next;
        }
        *link = after;
    }

    /// A slot with the TID and class of `mad` that is also `wanted`.
    #[inline]
    pub(super) fn find(&self, mad: &Mad, wanted: impl Fn(&Slot) -> bool) -> Option<SlotIndex> {
        let mut next = self[self.home(mad.tid())].chain_head;
        loop {
            let index = next.get()?;
            let slot = &self[index];
            let ours = &slot.packet.mad;
            if ours.tid() == mad.tid() && ours.class() == mad.class() && wanted(slot) {
                return Some(index);
            }
            next = slot.chain_next;
        }
    }

    #[inline]
    fn home(&self, tid: Tid) -> SlotIndex {
        let mixed = tid.low().wrapping_add(tid.high().wrapping_mul(SPREAD));
        let hash = mixed.wrapping_mul(SPREAD);
        SlotIndex(((u64::from(hash) * u64::from(self.len())) >> 32) as u16)
    }
}
