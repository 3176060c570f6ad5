//! A target with no built-in OS port.

use core::ffi::c_void;

use crate::os::madstack_os;
use crate::status::Result;
use crate::status::madstack_status::MADSTACK_E_UNSUPPORTED;

pub(super) unsafe fn open(_: *mut c_void, _: usize, _: *mut madstack_os) -> Result {
    Err(MADSTACK_E_UNSUPPORTED)
}

pub(super) unsafe fn close(_: *mut c_void) -> Result {
    Err(MADSTACK_E_UNSUPPORTED)
}
