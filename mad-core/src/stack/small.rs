//! Finds a slot by its TID or its timer by looking at every slot, which suits a table of dozens.

use mad_osal::Instant;

use super::Slot;
use super::slot::Flags;
use super::table::{SlotIndex, Table};
use super::timers::Step;
use crate::wire::{Mad, Tid};

/// A flag is all that a slot needs in order to be found.
#[derive(Clone, Copy, Debug)]
pub(super) struct IndexEntry;

impl IndexEntry {
    pub(super) const ABSENT: Self = Self;
}

impl Slot {
    pub(super) fn is_indexed(&self) -> bool {
        self.is(Flags::INDEXED)
    }
}

impl Table<'_> {
    pub(super) fn add_to_index(&mut self, index: SlotIndex, _: Tid) {
        if let Some(slot) = self.get_mut(index) {
            slot.flags.insert(Flags::INDEXED);
        }
    }

    pub(super) fn remove_from_index(&mut self, index: SlotIndex) {
        if let Some(slot) = self.get_mut(index) {
            slot.flags.remove(Flags::INDEXED);
        }
    }

    /// A slot with the TID and class of `mad` that is also `wanted`.
    pub(super) fn find(
        &self,
        mad: &Mad,
        mut wanted: impl FnMut(&Slot) -> bool,
    ) -> Option<SlotIndex> {
        let mut is_it =
            |slot: &Slot| slot.is(Flags::INDEXED) && slot.shares_transaction(mad) && wanted(slot);
        self.iter()
            .find(|(_, slot)| is_it(slot))
            .map(|(index, _)| index)
    }
}

/// When a slot's timer expires.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timer(Instant);

impl Timer {
    pub(super) const STOPPED: Self = Self(Instant::NEVER);

    pub(super) fn is_running(&self) -> bool {
        self.0 != Instant::NEVER
    }
}

#[derive(Debug)]
pub(super) struct Timers;

impl Timers {
    pub(super) const EMPTY: Self = Self;

    /// Replaces the slot's timer. [`Instant::NEVER`] leaves it with none.
    pub(super) fn arm(&mut self, table: &mut Table<'_>, index: SlotIndex, expiry: Instant) {
        if let Some(slot) = table.get_mut(index) {
            slot.timer = Timer(expiry);
        }
    }

    pub(super) fn cancel(&mut self, table: &mut Table<'_>, index: SlotIndex) {
        self.arm(table, index, Instant::NEVER);
    }

    /// Expires the first timer, if it is due.
    pub(super) fn step(&mut self, table: &mut Table<'_>, now: Instant) -> Option<Step> {
        let (index, expiry) = first(table);
        (expiry <= now).then(|| {
            self.cancel(table, index);
            Step::Expired(index)
        })
    }

    /// The first expiry, or [`Instant::NEVER`].
    pub(super) fn deadline(&self, table: &Table<'_>) -> Instant {
        first(table).1
    }
}

fn first(table: &Table<'_>) -> (SlotIndex, Instant) {
    let mut first = (SlotIndex::NONE, Instant::NEVER);
    for (index, slot) in table.iter() {
        if slot.timer.0 < first.1 {
            first = (index, slot.timer.0);
        }
    }
    first
}
