//! The caller's slots, and the lists that are threaded through them.

use super::Slot;
use super::managed::Managed;

/// A place in the table. No table has a place [`NONE`](Self::NONE), so one comparison serves as both
/// the check of bounds and the test for the end of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SlotIndex(pub(super) u16);

impl SlotIndex {
    pub(super) const NONE: Self = Self(u16::MAX);
}

#[derive(Debug)]
pub(super) struct Table<'a>(Managed<'a, [Slot]>);

impl<'a> Table<'a> {
    /// Wipes `slots`, of which there are 1 to 65,535.
    pub(super) fn new(mut slots: Managed<'a, [Slot]>) -> Self {
        for slot in &mut *slots {
            *slot = Slot::EMPTY;
        }
        Self(slots)
    }

    /// The same slots. Several steps on a local table cost less than on one that is behind a pointer,
    /// which the compiler must read again after each write.
    #[inline]
    pub(super) fn reborrow(&mut self) -> Table<'_> {
        Table(From::from(&mut *self.0))
    }

    #[inline]
    pub(super) fn len(&self) -> u16 {
        self.0.len() as u16
    }

    #[inline]
    pub(super) fn get(&self, index: SlotIndex) -> Option<&Slot> {
        self.0.get(usize::from(index.0))
    }

    #[inline]
    pub(super) fn get_mut(&mut self, index: SlotIndex) -> Option<&mut Slot> {
        self.0.get_mut(usize::from(index.0))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (SlotIndex, &Slot)> {
        self.0
            .iter()
            .enumerate()
            .map(|(index, slot)| (SlotIndex(index as u16), slot))
    }
}

/// A slot's neighbours in a [`List`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Links {
    pub(super) next: SlotIndex,
    pub(super) previous: SlotIndex,
}

impl Links {
    pub(super) const NONE: Self = Self {
        next: SlotIndex::NONE,
        previous: SlotIndex::NONE,
    };
}

/// A doubly linked list of slots. Its methods are told which of a slot's links are this list's.
#[derive(Clone, Copy, Debug)]
pub(super) struct List {
    front: SlotIndex,
    back: SlotIndex,
}

impl List {
    pub(super) const EMPTY: Self = Self {
        front: SlotIndex::NONE,
        back: SlotIndex::NONE,
    };

    #[inline]
    pub(super) fn front(self) -> Option<SlotIndex> {
        (self.front != SlotIndex::NONE).then_some(self.front)
    }

    #[inline]
    pub(super) fn first<'t>(self, table: &'t mut Table<'_>) -> Option<(SlotIndex, &'t mut Slot)> {
        Some((self.front, table.get_mut(self.front)?))
    }

    #[inline]
    pub(super) fn push_back(
        &mut self,
        table: &mut Table<'_>,
        index: SlotIndex,
        links: impl Fn(&mut Slot) -> &mut Links,
    ) {
        let Some(slot) = table.get_mut(index) else {
            return;
        };
        let (next, previous) = (SlotIndex::NONE, core::mem::replace(&mut self.back, index));
        *links(slot) = Links { next, previous };
        match table.get_mut(previous) {
            Some(slot) => links(slot).next = index,
            None => self.front = index,
        }
    }

    /// Closes the gap that a slot with these neighbours leaves.
    #[inline]
    pub(super) fn remove(
        &mut self,
        table: &mut Table<'_>,
        Links { next, previous }: Links,
        links: impl Fn(&mut Slot) -> &mut Links,
    ) {
        match table.get_mut(previous) {
            Some(slot) => links(slot).next = next,
            None => self.front = next,
        }
        match table.get_mut(next) {
            Some(slot) => links(slot).previous = previous,
            None => self.back = previous,
        }
    }
}
