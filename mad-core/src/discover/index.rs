//! An index by GUID, which is threaded through its entries.
//!
//! It is a binary tree that branches on the bits of the GUID's hash. So it stays shallow with no
//! balancing, and its storage can grow with no rebuilding.

use crate::wire::Guid;

/// 2^64 over the golden ratio. Multiplying by it spreads consecutive GUIDs evenly.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// What each entry holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branches<I>(Option<I>, Option<I>);

/// Which branch to take.
#[derive(Clone, Copy)]
pub(crate) struct Side(bool);

impl<I: Copy> Branches<I> {
    pub(crate) const NONE: Self = Self(None, None);

    pub(crate) fn at(&mut self, side: Side) -> &mut Option<I> {
        if side.0 { &mut self.1 } else { &mut self.0 }
    }

    /// Every entry that may have `guid`, oldest first. A new one goes on the given side of the last.
    pub(crate) fn search(
        root: Option<I>,
        guid: Guid,
        branches_of: impl Fn(I) -> Option<Self>,
    ) -> impl Iterator<Item = (I, Side)> {
        let (mut next, mut hash) = (root, guid.0.wrapping_mul(SPREAD));
        core::iter::from_fn(move || {
            hash = hash.rotate_left(1);
            let (entry, side) = (next?, Side(hash & 1 != 0));
            next = *branches_of(entry)?.at(side);
            Some((entry, side))
        })
    }
}
