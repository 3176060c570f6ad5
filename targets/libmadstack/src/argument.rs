//! Checks what C passes by pointer.
//!
//! Structs are copied in and out, so Rust holds no reference to one while a callback runs.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::slice;

use mad_core::attr::drives_terminals;

use crate::status::Result;
use crate::status::madstack_status::*;

/// A larger `size` was never set, and trusting it would overrun the struct.
const LARGEST_STRUCT: usize = 4096;

/// A struct that later releases may lengthen.
///
/// New fields must lie beyond the struct's old size, padding included, and zero in them must ask
/// for the old behaviour. They must bring no padding of their own, since C need not zero it.
///
/// # Safety
///
/// It is `repr(C)`, its first field is `size: u32`, and any bytes are a valid value of it.
pub unsafe trait Growable: Copy {
    /// Its size in the first release that had it.
    const FIRST_SIZE: usize = size_of::<Self>();
}

/// Refuses a null or misaligned pointer.
pub(crate) fn checked<T>(pointer: *const T) -> Result<NonNull<T>> {
    let pointer = NonNull::new(pointer.cast_mut()).ok_or(MADSTACK_E_NULL)?;
    pointer
        .is_aligned()
        .then_some(pointer)
        .ok_or(MADSTACK_E_ALIGN)
}

/// Refuses flags other than `known`, which a later release may have given a meaning.
pub(crate) fn check_flags(flags: u32, known: u32) -> Result {
    (flags & !known == 0)
        .then_some(())
        .ok_or(MADSTACK_E_UNSUPPORTED)
}

/// Refuses a count that the core cannot hold. C's fields are wider, so that no assignment cuts one
/// short unseen, and so that the limit can rise.
pub fn count(value: u32) -> Result<u16> {
    value.try_into().or(Err(MADSTACK_E_INVALID))
}

/// The caller's `length` bytes.
pub(crate) unsafe fn bytes<'a>(start: *const u8, length: usize) -> Result<&'a [u8]> {
    if length == 0 {
        return Ok(&[]);
    }
    isize::try_from(length).or(Err(MADSTACK_E_SIZE))?;
    // SAFETY: the pointer is not null, and the caller vouches for `length` bytes there.
    Ok(unsafe { slice::from_raw_parts(checked(start)?.as_ptr(), length) })
}

/// The caller's UTF-8 string, unless it is null.
pub unsafe fn text<'a>(start: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: the pointer is not null, so it is to a string that ends in a zero.
    let text = (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_str());
    text.transpose().or(Err(MADSTACK_E_INVALID))
}

/// As much of `text` as fits, and a zero. What could drive a terminal becomes `?`.
pub(crate) fn printable<const N: usize>(text: &str) -> [c_char; N] {
    let (mut bytes, mut at) = ([0; N], 0);
    for c in text
        .chars()
        .map(|c| if drives_terminals(c) { '?' } else { c })
    {
        let room = bytes
            .get_mut(at..N - 1)
            .and_then(|rest| rest.get_mut(..c.len_utf8()));
        let Some(room) = room else { break };
        at += c.encode_utf8(room).len();
    }
    bytes.map(|byte| byte as c_char)
}

/// Copies a struct whose size never changes, and for which any bytes are valid.
pub(crate) unsafe fn read_fixed<T: Copy>(pointer: *const T) -> Result<T> {
    // SAFETY: the pointer is aligned and not null, so it points to a whole `T`.
    Ok(unsafe { checked(pointer)?.read() })
}

/// Copies a struct from a caller of any release. Fields that it lacks are zero, and those that
/// this release lacks must be.
pub unsafe fn read<T: Growable>(pointer: *const T) -> Result<T> {
    // SAFETY: the pointer is null, or to a struct that starts with its size.
    let (start, size) = unsafe { measure(pointer) }?;
    let known = size.min(size_of::<T>());
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: the caller has `size` bytes, and any bytes make a `T`.
    unsafe {
        let unknown = bytes(start.add(known).as_ptr(), size - known)?;
        if unknown.iter().any(|&byte| byte != 0) {
            return Err(MADSTACK_E_UNSUPPORTED);
        }
        start
            .as_ptr()
            .copy_to_nonoverlapping(value.as_mut_ptr().cast(), known);
        Ok(value.assume_init())
    }
}

unsafe fn measure<T: Growable>(pointer: *const T) -> Result<(NonNull<u8>, usize)> {
    let pointer = checked(pointer)?;
    // SAFETY: the struct starts with its size.
    let size = unsafe { pointer.cast::<u32>().read() } as usize;
    // Any other size could end in the middle of a pointer.
    if (T::FIRST_SIZE..=LARGEST_STRUCT).contains(&size) && size.is_multiple_of(align_of::<T>()) {
        Ok((pointer.cast(), size))
    } else {
        Err(MADSTACK_E_SIZE)
    }
}

/// Where a result goes. It is checked before the call acts, so that a refusal loses nothing.
#[derive(Debug)]
pub struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// Checks the pointer.
    pub unsafe fn new(pointer: *mut T) -> Result<Self> {
        checked(pointer).map(Self)
    }

    /// For a result that the caller may decline with a null.
    pub(crate) unsafe fn optional(pointer: *mut T) -> Result<Option<Self>> {
        // SAFETY: passed on.
        (!pointer.is_null())
            .then(|| unsafe { Self::new(pointer) })
            .transpose()
    }

    /// Stores the result.
    pub fn write(self, value: T) {
        // SAFETY: the maker of `self` vouched for the pointer.
        unsafe { self.0.write(value) }
    }
}

/// Where a struct goes, for a caller of any release.
#[derive(Debug)]
pub struct GrowableOut<T> {
    start: NonNull<T>,
    size: usize,
}

impl<T: Growable> GrowableOut<T> {
    /// Checks the pointer and the size.
    pub unsafe fn new(pointer: *mut T) -> Result<Self> {
        // SAFETY: the pointer is null, or to a struct that starts with its size.
        let (start, size) = unsafe { measure(pointer) }?;
        let start = start.cast();
        Ok(Self { start, size })
    }

    /// Stores as much as the caller has room for, zeroes the rest, and keeps the caller's `size`.
    pub fn write(self, value: &T) {
        let (start, known) = (self.start.cast::<u8>(), self.size.min(size_of::<T>()));
        // SAFETY: the caller has `size` bytes, aligned for `T` and so for its first field.
        unsafe {
            start.copy_from_nonoverlapping(NonNull::from(value).cast(), known);
            start.add(known).write_bytes(0, self.size - known);
            start.cast().write(self.size as u32);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Size, a field of the first release, and one added since.
    type Grown = [u32; 3];

    // SAFETY: it is three integers.
    unsafe impl Growable for Grown {
        const FIRST_SIZE: usize = 8;
    }

    #[test]
    fn a_field_that_an_old_caller_lacks_reads_as_zero() {
        // SAFETY: the array is longer than its size says.
        assert_eq!(unsafe { read::<Grown>(&[8, 1, 99]) }, Ok([8, 1, 0]));
    }

    #[test]
    fn nothing_is_written_beyond_an_old_callers_struct() {
        let mut old: Grown = [8, 0, 99];
        // SAFETY: the array is longer than its size says.
        let out = unsafe { GrowableOut::new(&raw mut old) };
        out.unwrap().write(&[12, 1, 2]);
        assert_eq!(old, [8, 1, 99]);
    }
}
