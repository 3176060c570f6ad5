//! Memory-mapped registers.

use core::ptr;

/// A device's register.
#[derive(Clone, Copy)]
pub struct Register<T = u32>(*mut T);

impl<T: Copy> Register<T> {
    /// The register at `address`.
    ///
    /// # Safety
    ///
    /// The board must have a register of this size there, and no access to it may alter memory.
    pub const unsafe fn at(address: usize) -> Self {
        Self(ptr::with_exposed_provenance_mut(address))
    }

    /// Reads it.
    pub fn get(self) -> T {
        // SAFETY: the caller of `at` vouched for the address.
        unsafe { self.0.read_volatile() }
    }

    /// Writes it.
    pub fn set(self, value: T) {
        // SAFETY: the caller of `at` vouched for the address.
        unsafe { self.0.write_volatile(value) }
    }
}

/// Names a board's registers: `unsafe { NAME: type = address; }`. See [`Register::at`].
#[macro_export]
macro_rules! registers {
    (unsafe { $($name:ident: $type:ty = $address:expr;)* }) => {$(
        // SAFETY: the macro's caller vouches for the address.
        const $name: $crate::Register<$type> = unsafe { $crate::Register::at($address) };
    )*};
}
