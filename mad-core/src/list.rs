//! A list that grows in the caller's slice or, on a host, on the heap.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

#[derive(Debug)]
pub(crate) enum List<'a, T> {
    /// The storage, and how much of it is in use.
    Borrowed(&'a mut [T], usize),
    /// The items, and the most that there may be.
    #[cfg(feature = "alloc")]
    Owned(Vec<T>, usize),
}

impl<'a, T: Clone> List<'a, T> {
    pub(crate) const fn in_slice(storage: &'a mut [T]) -> Self {
        Self::Borrowed(storage, 0)
    }

    #[cfg(feature = "alloc")]
    pub(crate) const fn on_heap(capacity: usize) -> Self {
        Self::Owned(Vec::new(), capacity)
    }

    pub(crate) fn capacity(&self) -> usize {
        match self {
            Self::Borrowed(storage, _) => storage.len(),
            #[cfg(feature = "alloc")]
            Self::Owned(_, capacity) => *capacity,
        }
    }

    /// Adds copies of `item` until there are at least `len`. `None` means that there is no room.
    pub(crate) fn extend_to(&mut self, len: usize, item: &T) -> Option<()> {
        if len > self.len() {
            match self {
                Self::Borrowed(storage, used) => {
                    let added = storage.get_mut(*used..len)?;
                    added.iter_mut().for_each(|place| place.clone_from(item));
                    *used = len;
                }
                #[cfg(feature = "alloc")]
                Self::Owned(items, capacity) => {
                    (len <= *capacity).then_some(())?;
                    items.try_reserve(len - items.len()).ok()?;
                    items.resize(len, item.clone());
                }
            }
        }
        Some(())
    }

    pub(crate) fn clear(&mut self) {
        match self {
            Self::Borrowed(_, used) => *used = 0,
            #[cfg(feature = "alloc")]
            Self::Owned(items, _) => items.clear(),
        }
    }
}

impl<T> Deref for List<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(storage, used) => storage.get(..*used).unwrap_or_default(),
            #[cfg(feature = "alloc")]
            Self::Owned(items, _) => items,
        }
    }
}

impl<T> DerefMut for List<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Borrowed(storage, used) => storage.get_mut(..*used).unwrap_or_default(),
            #[cfg(feature = "alloc")]
            Self::Owned(items, _) => items,
        }
    }
}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self::Borrowed(&mut [], 0)
    }
}
