//! The timer wheel is private to the core, so its source is compiled here too, with stand-ins for
//! what it imports.

#![allow(dead_code, reason = "only arming and cancelling are measured")]

#[path = "../../../mad-core/src/stack/managed.rs"]
#[expect(unexpected_cfgs, reason = "the feature is the core's")]
mod managed;
#[path = "../../../mad-core/src/stack/table.rs"]
mod table;
#[path = "../../../mad-core/src/stack/large/wheel.rs"]
mod wheel;

mod timers {
    pub(super) enum Step {
        Expired(super::table::SlotIndex),
        Moved,
    }
}

/// The field that the wheel uses, in a record as large as the core's.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    timer: wheel::Timer,
    rest: [u8; size_of::<mad_core::Slot>() - size_of::<wheel::Timer>()],
}

impl Slot {
    const EMPTY: Self = Self {
        timer: wheel::Timer::STOPPED,
        rest: [0; _],
    };
}

/// The core's wheel, with its slots.
pub(crate) struct Wheel<'a>(wheel::Timers, table::Table<'a>);

impl<'a> Wheel<'a> {
    pub(crate) fn new(slots: &'a mut Vec<Slot>, timers: usize) -> Option<Self> {
        u16::try_from(timers).ok()?;
        slots.resize(timers, Slot::EMPTY);
        Some(Self(
            wheel::Timers::EMPTY,
            table::Table::new(slots.as_mut_slice().into()),
        ))
    }

    #[inline]
    pub(crate) fn arm(&mut self, timer: u16, expiry: mad_osal::Instant) {
        self.0.arm(&mut self.1, table::SlotIndex(timer), expiry);
    }
}
