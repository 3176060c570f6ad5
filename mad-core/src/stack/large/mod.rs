//! Finds a slot by its TID or its timer, at a cost that does not grow with the table.

mod index;
mod wheel;
#[cfg(test)]
mod wheel_tests;

pub(super) use self::index::IndexEntry;
pub(super) use self::wheel::{Timer, Timers};
