//! How a record gives an MTU, a rate or a lifetime.

use crate::wire::field::wire_number;

/// For each code from 2, the rate in tenths of a gigabit a second.
const RATES: [u16; 23] = [
    25, 100, 300, 50, 200, 400, 600, 800, 1200, 140, 560, 1120, 1680, 250, 1000, 2000, 3000, 280,
    500, 4000, 6000, 8000, 12000,
];

wire_number! {
    /// How a query's value limits the answer. A reply has [`EXACTLY`](Self::EXACTLY).
    Selector(u8), "{}"
}

impl Selector {
    /// More than the value.
    pub const ABOVE: Self = Self(0);
    /// Less than the value.
    pub const BELOW: Self = Self(1);
    /// The value.
    pub const EXACTLY: Self = Self(2);
    /// The best that there is.
    pub const BEST: Self = Self(3);

    /// Whether `value` will do.
    pub const fn admits(self, limit: u16, value: u16) -> bool {
        match self {
            Self::ABOVE => value > limit,
            Self::BELOW => value < limit,
            Self::EXACTLY => value == limit,
            _ => true,
        }
    }

    /// The highest value up to `most` that will do.
    pub fn fit(self, limit: u16, most: u16) -> Option<u16> {
        let value = match self {
            Self::BELOW => most.min(limit.saturating_sub(1)),
            Self::EXACTLY => most.min(limit),
            _ => most,
        };
        self.admits(limit, value).then_some(value)
    }
}

/// The rate that a code stands for, in tenths of a gigabit a second. The codes are not in order of
/// rate. One that is reserved gives 0, or if it is high `u16::MAX`.
pub fn rate_of_code(code: u8) -> u16 {
    let index = usize::from(code).checked_sub(2);
    index.map_or(0, |index| RATES.get(index).copied().unwrap_or(u16::MAX))
}

/// The code of the highest rate that is not above this one.
pub fn code_of_rate(tenths_of_gigabits: u16) -> Option<u8> {
    let codes = (2..2 + RATES.len() as u8).filter(|&code| rate_of_code(code) <= tenths_of_gigabits);
    codes.max_by_key(|&code| rate_of_code(code))
}
