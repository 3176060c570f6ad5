//! Finds slots by TID in constant time: a hash table whose chains run through the slots.

use core::mem;

use crate::stack::Slot;
use crate::stack::table::{SlotIndex, Table};
use crate::wire::{Mad, Tid};

/// 2^32 over the golden ratio. Multiplying by it spreads consecutive TIDs evenly.
const SPREAD: u32 = 0x9e37_79b9;

/// A slot's part in the index.
#[derive(Clone, Copy, Debug)]
pub(in crate::stack) struct IndexEntry {
    /// The head of one chain. It belongs to the place, not to its occupant.
    head: SlotIndex,
    next: SlotIndex,
    /// The place that heads the occupant's chain, while it is in the index.
    home: SlotIndex,
}

impl IndexEntry {
    pub(in crate::stack) const ABSENT: Self = Self {
        head: SlotIndex::NONE,
        next: SlotIndex::NONE,
        home: SlotIndex::NONE,
    };
}

impl Slot {
    #[inline]
    pub(in crate::stack) fn is_indexed(&self) -> bool {
        self.entry.home != SlotIndex::NONE
    }
}

impl Table<'_> {
    /// Makes a slot findable by its `tid`, which must not change until it is taken out again.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(in crate::stack) fn add_to_index(&mut self, index: SlotIndex, tid: Tid) {
        let home = self.home(tid);
        let next = self
            .get_mut(home)
            .map(|home| mem::replace(&mut home.entry.head, index));
        if let Some((slot, next)) = self.get_mut(index).zip(next) {
            debug_assert!(!slot.is_indexed());
            (slot.entry.next, slot.entry.home) = (next, home);
        }
    }

    /// Does nothing if the slot is not in the index.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(in crate::stack) fn remove_from_index(&mut self, index: SlotIndex) {
        let Some(Slot { entry, .. }) = self.get_mut(index) else {
            return;
        };
        let (home, after) = (mem::replace(&mut entry.home, SlotIndex::NONE), entry.next);
        let mut link = self.get_mut(home).map(|home| &mut home.entry.head);
        while let Some(&mut other) = link {
            if other == index {
                break;
            }
            link = self.get_mut(other).map(|slot| &mut slot.entry.next);
        }
        if let Some(link) = link {
            *link = after;
        }
    }

    /// A slot with the TID and class of `mad` that is also `wanted`.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(in crate::stack) fn find(
        &self,
        mad: &Mad,
        mut wanted: impl FnMut(&Slot) -> bool,
    ) -> Option<SlotIndex> {
        let mut index = self.get(self.home(mad.tid()))?.entry.head;
        loop {
            let slot = self.get(index)?;
            if slot.shares_transaction(mad) && wanted(slot) {
                return Some(index);
            }
            index = slot.entry.next;
        }
    }

    #[inline]
    fn home(&self, tid: Tid) -> SlotIndex {
        let mixed = tid.low().wrapping_add(tid.high().wrapping_mul(SPREAD));
        let hash = mixed.wrapping_mul(SPREAD);
        SlotIndex(((u64::from(hash) * u64::from(self.len())) >> 32) as u16)
    }
}
