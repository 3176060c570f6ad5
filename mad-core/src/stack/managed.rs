//! A slice that is borrowed or, on a host, owned.

use core::ops::{Deref, DerefMut};

#[derive(Debug)]
pub(super) enum Managed<'a, T: ?Sized> {
    Borrowed(&'a mut T),
    #[cfg(feature = "alloc")]
    Owned(alloc::boxed::Box<T>),
}

impl<'a, T: ?Sized> From<&'a mut T> for Managed<'a, T> {
    #[inline(always)]
    fn from(borrowed: &'a mut T) -> Self {
        Self::Borrowed(borrowed)
    }
}

impl<T: ?Sized> Deref for Managed<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        match self {
            Self::Borrowed(value) => value,
            #[cfg(feature = "alloc")]
            Self::Owned(value) => value,
        }
    }
}

impl<T: ?Sized> DerefMut for Managed<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        match self {
            Self::Borrowed(value) => value,
            #[cfg(feature = "alloc")]
            Self::Owned(value) => value,
        }
    }
}
