//! Cuts the caller's memory into Rust values.

use core::ffi::c_void;
use core::mem::{self, MaybeUninit};
use core::slice;

use crate::argument::checked;
use crate::status::Result;
use crate::status::madstack_status::MADSTACK_E_SIZE;

pub(crate) const WORD: usize = size_of::<u64>();

/// Whether a `T` fits in so many words. Callers compile such figures in, so it must fit for good.
pub(crate) const fn fits<T>(words: usize) -> bool {
    size_of::<T>() <= words * WORD
}

/// The sum of each count times its words.
pub(crate) fn total(terms: &[(usize, usize)]) -> usize {
    let add = |sum: usize, &(count, words): &(usize, usize)| {
        sum.saturating_add(count.saturating_mul(words))
    };
    terms.iter().fold(0, add)
}

/// What is left of the memory. `'static` stands for "until the caller closes it".
pub(crate) struct Arena(&'static mut [MaybeUninit<u8>]);

impl Arena {
    /// The memory must be aligned like `uint64_t`, and be the arena's alone.
    pub(crate) unsafe fn new(memory: *mut c_void, bytes: usize) -> Result<Self> {
        let start = checked(memory.cast::<u64>())?.cast().as_ptr();
        isize::try_from(bytes).or(Err(MADSTACK_E_SIZE))?;
        // SAFETY: the caller gives up these `bytes` bytes until it closes what is made in them.
        Ok(Self(unsafe { slice::from_raw_parts_mut(start, bytes) }))
    }

    /// Holds callers to the header's figure even if less would do, so that later releases can use it.
    pub(crate) fn require(&self, words: usize) -> Result {
        (self.0.len() / WORD >= words)
            .then_some(())
            .ok_or(MADSTACK_E_SIZE)
    }

    /// Room for one value.
    pub(crate) fn reserve<T>(&mut self) -> Result<&'static mut MaybeUninit<T>> {
        self.reserve_many(1)?.first_mut().ok_or(MADSTACK_E_SIZE)
    }

    /// `count` copies of `value`.
    pub(crate) fn fill<T: Clone>(&mut self, count: usize, value: &T) -> Result<&'static mut [T]> {
        let places = self.reserve_many(count)?;
        for place in &mut *places {
            place.write(value.clone());
        }
        // SAFETY: each was written just now.
        Ok(unsafe { places.assume_init_mut() })
    }

    fn reserve_many<T>(&mut self, count: usize) -> Result<&'static mut [MaybeUninit<T>]> {
        let padding = self.0.as_ptr().addr().wrapping_neg() % align_of::<T>();
        let bytes = size_of::<T>().saturating_mul(count).saturating_add(padding);
        let (taken, rest) = mem::take(&mut self.0)
            .split_at_mut_checked(bytes)
            .ok_or(MADSTACK_E_SIZE)?;
        self.0 = rest;
        // SAFETY: after its padding, `taken` is aligned for `T` and has room for `count` of them.
        Ok(unsafe { slice::from_raw_parts_mut(taken.as_mut_ptr().add(padding).cast(), count) })
    }
}
