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

pub(crate) struct Dice(pub(crate) fastrand::Rng);

impl Dice {
    pub(crate) fn one_in(&mut self, n: u32) -> bool {
        self.0.u32(..n) == 0
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        // `usize` would draw differently on a 32-bit machine.
        self.0.u32(..limit as u32) as usize
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A value that is about as likely to have one order of magnitude as another.
    pub(crate) fn between(&mut self, least: Nanos, most: Nanos) -> Nanos {
        let floor = 1u64 << self.0.u32(least.ilog2()..=most.ilog2());
        (floor + self.0.u64(..floor)).clamp(least, most)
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
        odds.0 != 0 && self.0.u16(..) < odds.0
    }
}
