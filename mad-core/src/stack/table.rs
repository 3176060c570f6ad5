//! The caller's slots, and the lists that are threaded through them.

use core::ops::{Index, IndexMut};

use super::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SlotIndex(pub(super) u16);

/// The slots. There is at least one, which lets indexing be total and so free of panics.
#[derive(Debug)]
pub(super) struct Table<'a> {
    rest: &'a mut [Slot],
    last: &'a mut Slot,
}

impl<'a> Table<'a> {
    /// Wipes `slots`. `None` unless there are 1 to 65,535.
    pub(super) fn new(slots: &'a mut [Slot]) -> Option<Self> {
        u16::try_from(slots.len()).ok()?;
        slots.fill(Slot::EMPTY);
        let (last, rest) = slots.split_last_mut()?;
        Some(Self { rest, last })
    }

    #[inline]
    pub(super) fn len(&self) -> u16 {
        self.rest.len() as u16 + 1
    }

    pub(super) fn indices(&self) -> impl DoubleEndedIterator<Item = SlotIndex> + use<> {
        (0..self.len()).map(SlotIndex)
    }
}

impl Index<SlotIndex> for Table<'_> {
    type Output = Slot;

    #[inline]
    fn index(&self, index: SlotIndex) -> &Slot {
        debug_assert!(index.0 < self.len());
        self.rest.get(usize::from(index.0)).unwrap_or(self.last)
    }
}

impl IndexMut<SlotIndex> for Table<'_> {
    #[inline]
    fn index_mut(&mut self, index: SlotIndex) -> &mut Slot {
        debug_assert!(index.0 < self.len());
        self.rest.get_mut(usize::from(index.0)).unwrap_or(self.last)
    }
}

/// An `Option<SlotIndex>` in two bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Anchor(u16);

impl Anchor {
    pub(super) const NONE: Self = Self(0);

    #[inline]
    pub(super) fn to(index: SlotIndex) -> Self {
        Self(index.0 + 1)
    }

    #[inline]
    pub(super) fn get(self) -> Option<SlotIndex> {
        self.0.checked_sub(1).map(SlotIndex)
    }
}

/// A slot's neighbours in a [`Ring`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Links {
    next: SlotIndex,
    previous: SlotIndex,
}

impl Links {
    pub(super) const NONE: Self = Self {
        next: SlotIndex(0),
        previous: SlotIndex(0),
    };
}

/// The queue of one state.
pub(super) type Queue = Ring<false>;
/// The timers of one bucket of the wheel.
pub(super) type Bucket = Ring<true>;

/// A circular, doubly linked list of slots. A slot can be in one queue and one bucket at once.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring<const TIMERS: bool> {
    front: Anchor,
}

impl<const TIMERS: bool> Ring<TIMERS> {
    pub(super) const EMPTY: Self = Self {
        front: Anchor::NONE,
    };

    #[inline]
    pub(super) fn front(self) -> Option<SlotIndex> {
        self.front.get()
    }

    #[inline]
    pub(super) fn push_back(&mut self, table: &mut Table<'_>, index: SlotIndex) {
        let (next, previous) = match self.front() {
            Some(front) => {
                let back = core::mem::replace(&mut Self::links(table, front).previous, index);
                Self::links(table, back).next = index;
                (front, back)
            }
            None => {
                self.front = Anchor::to(index);
                (index, index)
            }
        };
        *Self::links(table, index) = Links { next, previous };
    }

    /// `index` must be in this ring.
    #[inline]
    pub(super) fn remove(&mut self, table: &mut Table<'_>, index: SlotIndex) {
        let Links { next, previous } = *Self::links(table, index);
        if next == index {
            self.front = Anchor::NONE;
            return;
        }
        Self::links(table, previous).next = next;
        Self::links(table, next).previous = previous;
        if self.front() == Some(index) {
            self.front = Anchor::to(next);
        }
    }

    pub(super) fn iter<'t>(self, table: &'t Table<'_>) -> impl Iterator<Item = SlotIndex> + 't {
        core::iter::successors(self.front(), move |&index| {
            let [queue, timer] = table[index].links;
            let next = if TIMERS { timer.next } else { queue.next };
            (Some(next) != self.front()).then_some(next)
        })
    }

    #[inline]
    fn links<'t>(table: &'t mut Table<'_>, index: SlotIndex) -> &'t mut Links {
        let [queue, timer] = &mut table[index].links;
        if TIMERS { timer } else { queue }
    }
}
