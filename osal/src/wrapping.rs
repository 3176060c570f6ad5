//! The one comparison of values that wrap.

use crate::Ticks;

/// The width of a wrapping counter: 16 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Width(u8);

impl Width {
    /// 16 bits.
    pub const U16: Self = Self(16);
    /// 24 bits, as in SysTick and packet sequence numbers.
    pub const U24: Self = Self(24);
    /// 32 bits.
    pub const U32: Self = Self(32);
    /// 64 bits.
    pub const U64: Self = Self(64);

    /// `None` unless `bits` is 16 to 64.
    pub const fn new(bits: u8) -> Option<Self> {
        match bits {
            16..=64 => Some(Self(bits)),
            _ => None,
        }
    }

    /// The number of bits.
    pub const fn bits(self) -> u8 {
        self.0
    }

    /// The last value before the counter wraps to zero.
    pub const fn max(self) -> Stamp {
        Stamp(u64::MAX >> (64 - self.0))
    }

    /// The value that `start` has after counting `ticks` more.
    pub const fn advance(self, start: Stamp, ticks: Ticks) -> Stamp {
        Stamp(start.0.wrapping_add(ticks.0) & self.max().0)
    }

    /// The value that `end` had `ticks` earlier.
    pub const fn rewind(self, end: Stamp, ticks: Ticks) -> Stamp {
        Stamp(end.0.wrapping_sub(ticks.0) & self.max().0)
    }

    /// How far the counter counts to get from `from` to `to`.
    pub const fn distance(self, from: Stamp, to: Stamp) -> Ticks {
        Ticks(to.0.wrapping_sub(from.0) & self.max().0)
    }

    pub(crate) const fn half_range(self) -> u64 {
        1 << (self.0 - 1)
    }
}

/// A value of a wrapping counter. Bits above the counter's width are ignored.
///
/// It is not `Ord`, because order on a circle is not transitive. Use [`time_after`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub u64);

/// Whether `a` is `b`, or less than half the range ahead of it.
///
/// Values exactly half the range apart are unordered: every comparison of them is false.
pub const fn time_after_eq(a: Stamp, b: Stamp, width: Width) -> bool {
    width.distance(b, a).0 < width.half_range()
}

/// Whether `a` is later than `b`.
///
/// ```
/// use mad_osal::{Stamp, Width, time_after};
/// assert!(time_after(Stamp(2), Stamp(0xfffe), Width::U16));
/// ```
pub const fn time_after(a: Stamp, b: Stamp, width: Width) -> bool {
    time_after_eq(a, b, width) && width.distance(b, a).0 != 0
}

/// Whether `a` is earlier than `b`.
pub const fn time_before(a: Stamp, b: Stamp, width: Width) -> bool {
    time_after(b, a, width)
}

/// Whether `a` is `b` or earlier.
pub const fn time_before_eq(a: Stamp, b: Stamp, width: Width) -> bool {
    time_after_eq(b, a, width)
}

/// Whether `a` is neither earlier than `first` nor later than `last`.
pub const fn time_in_range(a: Stamp, first: Stamp, last: Stamp, width: Width) -> bool {
    time_after_eq(a, first, width) && time_before_eq(a, last, width)
}
