//! Packet sequence numbers.

use core::fmt;

use mad_osal::{Stamp, Ticks, Width, time_after};

use super::RangeError;

const WIDTH: Width = Width::U24;

/// A 24-bit packet sequence number. It wraps, so it is not `Ord`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Psn(pub(crate) u32);

impl Psn {
    /// The last number before the wrap.
    pub const MAX: Self = Self::from_stamp(WIDTH.max());

    /// Refuses a number of more than 24 bits.
    pub const fn new(value: u32) -> Result<Self, RangeError> {
        if value > Self::MAX.0 {
            return Err(RangeError {
                setting: "PSN",
                value,
                max: Self::MAX.0,
            });
        }
        Ok(Self(value))
    }

    /// The low 24 bits of `bits`, such as those of a random number.
    pub const fn truncating(bits: u32) -> Self {
        Self(bits & Self::MAX.0)
    }

    /// The number, as on the wire.
    pub const fn value(self) -> u32 {
        self.0
    }

    /// The number `packets` later.
    pub const fn plus(self, packets: u32) -> Self {
        Self::from_stamp(WIDTH.advance(self.stamp(), Ticks(packets as u64)))
    }

    /// The number `packets` earlier.
    pub const fn minus(self, packets: u32) -> Self {
        Self::from_stamp(WIDTH.rewind(self.stamp(), Ticks(packets as u64)))
    }

    /// How many packets it takes to count from `earlier` up to this.
    pub const fn since(self, earlier: Self) -> u32 {
        WIDTH.distance(earlier.stamp(), self.stamp()).0 as u32
    }

    /// Whether this is 1 to 2²³ − 1 packets ahead of `other`.
    pub const fn is_after(self, other: Self) -> bool {
        time_after(self.stamp(), other.stamp(), WIDTH)
    }

    const fn stamp(self) -> Stamp {
        Stamp(self.0 as u64)
    }

    const fn from_stamp(stamp: Stamp) -> Self {
        Self(stamp.0 as u32)
    }
}

impl fmt::Display for Psn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
