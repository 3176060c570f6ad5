//! Reads decisions from a fuzzer's bytes. Past their end everything is zero.

use std::time::Duration;

pub(crate) struct Input<'a>(pub(crate) &'a [u8]);

impl<'a> Input<'a> {
    /// Which of `count` actions comes next, unless the script is over.
    pub(crate) fn action(&mut self, count: u8) -> Option<u8> {
        (!self.0.is_empty()).then(|| self.below(count))
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub(crate) fn below(&mut self, limit: u8) -> u8 {
        self.byte() % limit
    }

    pub(crate) fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    pub(crate) fn rarely(&mut self) -> bool {
        self.below(8) == 7
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.byte()) % choices.len()]
    }

    /// Usually within two of `expected`, and otherwise anything.
    pub(crate) fn near(&mut self, expected: u32) -> u32 {
        match self.below(16) {
            0..10 => expected,
            step @ 10..15 => expected.wrapping_add(step.into()).wrapping_sub(12),
            _ => u32::from_le_bytes(std::array::from_fn(|_| self.byte())),
        }
    }

    /// From a microsecond to two minutes.
    pub(crate) fn duration(&mut self) -> Duration {
        Duration::from_micros(1 << self.below(28))
    }

    pub(crate) fn take(&mut self, len: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(len.min(self.0.len()));
        self.0 = rest;
        taken
    }

    /// Overwrites a few runs of `bytes`, or none.
    pub(crate) fn patch(&mut self, bytes: &mut [u8]) {
        for _ in 0..self.below(8).saturating_sub(3) {
            let at = usize::from(self.byte()) + usize::from(self.rarely()) * 256;
            let len = self.pick(&[1, 1, 1, 2, 4, 8, 64]);
            for (to, from) in bytes.iter_mut().skip(at).zip(self.take(len)) {
                *to = *from;
            }
        }
    }
}
