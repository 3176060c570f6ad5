//! C's pointers, strings and errors.

use std::ffi::{CStr, c_char, c_int};

use mad_umad_engine::Error;

use crate::diagnostics;

/// Sets `errno`, and gives its negative.
pub(crate) fn fail(errno: c_int) -> c_int {
    errno::set_errno(errno::Errno(errno));
    -errno
}

/// Runs `call`. An error gives the negative of its `errno`.
pub(crate) fn or_errno(call: impl FnOnce() -> Result<c_int, Error>) -> c_int {
    call().unwrap_or_else(|error| {
        diagnostics::explain(&error);
        fail(error.errno())
    })
}

/// Runs `call`. An error gives `failure`, and leaves its cause in `errno`.
pub(crate) fn or_else(failure: c_int, call: impl FnOnce() -> Result<c_int, Error>) -> c_int {
    Some(or_errno(call))
        .filter(|&result| result >= 0)
        .unwrap_or(failure)
}

pub(crate) fn non_null<T>(pointer: *mut T) -> Result<*mut T, Error> {
    if pointer.is_null() {
        Err(Error::invalid("a pointer is null"))
    } else {
        Ok(pointer)
    }
}

/// # Safety
///
/// `pointer` is null or can be read.
pub(crate) unsafe fn read<T>(pointer: *mut T) -> Result<T, Error> {
    // SAFETY: it is not null, so it can be read.
    non_null(pointer).map(|pointer| unsafe { pointer.read_unaligned() })
}

/// # Safety
///
/// `pointer` is null or can be written.
pub(crate) unsafe fn write<T>(pointer: *mut T, value: T) -> Result<(), Error> {
    // SAFETY: it is not null, so it can be written.
    non_null(pointer).map(|pointer| unsafe { pointer.write_unaligned(value) })
}

/// # Safety
///
/// `pointer` is null, or a string that lasts for `'a`.
pub(crate) unsafe fn string<'a>(pointer: *const c_char) -> Option<&'a CStr> {
    // SAFETY: it is not null, so it is a string.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) })
}

/// As much of `text` as fits with a terminating zero.
pub(crate) fn field<const N: usize>(text: impl AsRef<[u8]>) -> [u8; N] {
    let mut field = [0; N];
    for (place, byte) in field.iter_mut().zip(text.as_ref()).take(N - 1) {
        *place = *byte;
    }
    field
}

/// A copy of `items` that C's `free` can release.
pub(crate) fn allocate<T: Copy>(items: &[T]) -> Result<*mut T, Error> {
    // SAFETY: any sizes may be asked for.
    let copy: *mut T = unsafe { libc::calloc(items.len().max(1), size_of::<T>()) }.cast();
    if copy.is_null() {
        return Err(Error::new(libc::ENOMEM, "out of memory"));
    }
    // SAFETY: the memory is new, large enough, and aligned for any C type.
    unsafe { copy.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
    Ok(copy)
}
