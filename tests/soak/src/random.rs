//! The only source of chance.

use crate::Nanos;

/// A probability, in 65,536ths.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Odds(u16);

impl Odds {
    pub(crate) fn percent(percent: u16) -> Self {
        Self(percent * 655)
    }
}

pub(crate) struct Random(oorandom::Rand32);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(oorandom::Rand32::new(seed))
    }

    pub(crate) fn bits(&mut self) -> u64 {
        u64::from(self.0.rand_u32()) << 32 | u64::from(self.0.rand_u32())
    }

    pub(crate) fn byte(&mut self, range: std::ops::Range<u32>) -> u8 {
        self.0.rand_range(range) as u8
    }

    pub(crate) fn one_in(&mut self, n: u32) -> bool {
        self.0.rand_range(0..n) == 0
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0.rand_range(0..limit as u32) as usize
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A value that is about as likely to have one order of magnitude as another.
    pub(crate) fn between(&mut self, least: Nanos, most: Nanos) -> Nanos {
        let floor = 1u64 << self.0.rand_range(least.ilog2()..most.ilog2() + 1);
        (floor + self.bits() % floor).clamp(least, most)
    }

    /// Nil in half of all runs, since one fault can hide another. Otherwise up to `percent`.
    pub(crate) fn odds(&mut self, percent: u64) -> Odds {
        if self.one_in(2) {
            Odds(0)
        } else {
            Odds(self.between(64, percent * 655) as u16)
        }
    }

    pub(crate) fn roll(&mut self, odds: Odds) -> bool {
        odds.0 != 0 && (self.0.rand_u32() as u16) < odds.0
    }
}
