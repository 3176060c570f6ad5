//! Bit fields at fixed places in big-endian byte arrays.
//!
//! Places are checked against the array's length at compile time, so no accessor can panic.

use crate::timing::{
    AckDelay, AckTimeout, CmRetries, CmTimeout, PacketLifetime, Psn, RetryCount, RnrRetry, RnrTimer,
};

/// A value that a field of up to 64 bits can hold.
pub(crate) trait Field: Copy {
    fn from_field(bits: u64) -> Self;
    fn into_field(self) -> u64;
}

impl Field for bool {
    #[inline]
    fn from_field(bits: u64) -> Self {
        bits != 0
    }

    #[inline]
    fn into_field(self) -> u64 {
        self.into()
    }
}

macro_rules! integer_fields {
    ($($integer:ty),*) => {$(
        impl Field for $integer {
            #[inline]
            fn from_field(bits: u64) -> Self {
                bits as Self
            }

            #[inline]
            fn into_field(self) -> u64 {
                self as u64
            }
        }
    )*};
}
integer_fields!(u8, u16, u32, u64);

/// For types whose `MAX` is all ones.
macro_rules! code_fields {
    ($integer:ty: $($code:ty),*) => {$(
        impl Field for $code {
            #[inline]
            fn from_field(bits: u64) -> Self {
                Self(bits as $integer & Self::MAX.0)
            }

            #[inline]
            fn into_field(self) -> u64 {
                self.0.into()
            }
        }
    )*};
}
code_fields!(u8: AckDelay, AckTimeout, CmRetries, CmTimeout, PacketLifetime);
code_fields!(u8: RetryCount, RnrRetry, RnrTimer);
code_fields!(u32: Psn);

/// `LEN` bytes from byte `AT`.
#[inline]
pub(crate) fn bytes<const AT: usize, const LEN: usize, const N: usize>(
    array: &[u8; N],
) -> &[u8; LEN] {
    const { assert!(AT + LEN <= N) };
    match array.split_at(AT).1.first_chunk() {
        Some(chunk) => chunk,
        None => unreachable!("checked at compile time"),
    }
}

/// `LEN` bytes from byte `AT`.
#[inline]
pub(crate) fn bytes_mut<const AT: usize, const LEN: usize, const N: usize>(
    array: &mut [u8; N],
) -> &mut [u8; LEN] {
    const { assert!(AT + LEN <= N) };
    match array.split_at_mut(AT).1.first_chunk_mut() {
        Some(chunk) => chunk,
        None => unreachable!("checked at compile time"),
    }
}

/// `BITS` bits, starting `BIT` bits into byte `AT`. Bit 0 is the most significant, as in the
/// tables of the InfiniBand specification.
pub(crate) struct Place<const AT: usize, const BIT: usize, const BITS: usize>;

/// A loop of at most eight turns, written out. A build for size neither unrolls a real loop nor
/// inlines a slice copy, and each accessor would be several times larger.
macro_rules! for_each_byte {
    ($n:ident < $len:expr => $body:expr) => {
        for_each_byte!($n < $len => $body; 0 1 2 3 4 5 6 7)
    };
    ($n:ident < $len:expr => $body:expr; $($turn:literal)*) => {$(
        let $n: usize = $turn;
        if $n < $len {
            $body;
        }
    )*};
}

#[allow(clippy::indexing_slicing, reason = "checked at compile time")]
impl<const AT: usize, const BIT: usize, const BITS: usize> Place<AT, BIT, BITS> {
    const LEN: usize = (BIT + BITS).div_ceil(8);
    const SHIFT: usize = Self::LEN * 8 - BIT - BITS;
    const MASK: u64 = u64::MAX >> (64 - BITS);

    #[inline(always)]
    fn word<const N: usize>(array: &[u8; N]) -> u64 {
        const { assert!(AT + Self::LEN <= N && Self::LEN <= 8) };
        let mut word = 0;
        for_each_byte!(n < Self::LEN => word = word << 8 | u64::from(array[AT + n]));
        word
    }

    #[inline(always)]
    pub(crate) fn get<const N: usize>(array: &[u8; N]) -> u64 {
        Self::word(array) >> Self::SHIFT & Self::MASK
    }

    #[inline(always)]
    pub(crate) fn set<const N: usize>(array: &mut [u8; N], value: u64) {
        let others = Self::word(array) & !(Self::MASK << Self::SHIFT);
        let word = others | (value & Self::MASK) << Self::SHIFT;
        for_each_byte!(n < Self::LEN => array[AT + n] = (word >> (8 * (Self::LEN - 1 - n))) as u8);
    }
}

/// Makes a getter and a setter for each `name, set_name: Type = (byte, first bit, bits);`.
///
/// The type must have `as_bytes` and `as_bytes_mut` methods that give an array. A setter keeps
/// only the low bits of a value that is too wide.
macro_rules! fields {
    ($(
        $(#[$doc:meta])*
        $vis:vis $get:ident, $set:ident: $type:ty = ($at:expr, $bit:expr, $bits:expr);
    )*) => {$(
        $(#[$doc])*
        #[inline]
        $vis fn $get(&self) -> $type {
            let bits = $crate::wire::field::Place::<{ $at }, { $bit }, { $bits }>::get(self.as_bytes());
            $crate::wire::field::Field::from_field(bits)
        }

        #[doc = concat!("Sets [`", stringify!($get), "`](Self::", stringify!($get), ").")]
        #[inline]
        $vis fn $set(&mut self, value: $type) {
            let bits = $crate::wire::field::Field::into_field(value);
            $crate::wire::field::Place::<{ $at }, { $bit }, { $bits }>::set(self.as_bytes_mut(), bits);
        }
    )*};
}
pub(crate) use fields;

/// Makes a type that is so many bytes, for `fields!`. Its `Debug` shows the given getters.
macro_rules! layout {
    ($(#[$doc:meta])* $name:ident[$len:expr], debug [$($shown:ident),*]) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name([u8; $len]);

        impl $name {
            /// All zeros.
            pub const ZERO: Self = Self([0; $len]);

            /// Reads it from the start of `bytes`, if there are enough.
            pub fn from_prefix(bytes: &[u8]) -> Option<Self> {
                bytes.first_chunk().copied().map(Self)
            }

            /// The bytes, as on the wire.
            #[inline]
            pub const fn as_bytes(&self) -> &[u8; $len] {
                &self.0
            }

            #[inline]
            fn as_bytes_mut(&mut self) -> &mut [u8; $len] {
                &mut self.0
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name))
                    $(.field(stringify!($shown), &self.$shown()))*
                    .finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use layout;

/// Makes a number with a name of its own, which can be a field and is shown in the given format.
macro_rules! wire_number {
    ($(#[$doc:meta])* $name:ident($integer:ty), $format:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub struct $name(pub $integer);

        impl $crate::wire::field::Field for $name {
            #[inline]
            fn from_field(bits: u64) -> Self {
                Self(bits as $integer)
            }

            #[inline]
            fn into_field(self) -> u64 {
                self.0 as u64
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, $format, self.0)
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}
pub(crate) use wire_number;
