//! Keeps a backend in the caller's memory, behind C callbacks.

use core::ffi::c_void;
use core::ptr::NonNull;

use super::MADSTACK_OS_WORDS;
use super::backend::{Objects, Os, open_objects, open_os};
use crate::arena::Arena;
use crate::argument::{GrowableOut, checked};
use crate::handle::seal_for;
use crate::os::{Exported, madstack_os};
use crate::status::Result;
use crate::status::madstack_status::*;

#[repr(C)]
struct Resident {
    seal: usize,
    objects: NonNull<Objects>,
    port: Exported<Os>,
}

const BYTES: usize = MADSTACK_OS_WORDS * size_of::<u64>();
const _: () =
    assert!(size_of::<Resident>() + size_of::<Objects>() + align_of::<Objects>() <= BYTES);
const _: () = assert!(align_of::<Resident>() <= align_of::<u64>());

pub(super) unsafe fn open(memory: *mut c_void, bytes: usize, out: *mut madstack_os) -> Result {
    // SAFETY: `memory` is null or has `bytes` bytes, and `out` is null or has `size` bytes.
    let (mut arena, out) = unsafe { (Arena::new(memory, bytes)?, GrowableOut::new(out)?) };
    if bytes < BYTES {
        return Err(MADSTACK_E_SIZE);
    }
    let (place, objects) = (arena.reserve::<Resident>()?, arena.reserve()?);
    let objects = NonNull::from(objects.write(open_objects().ok_or(MADSTACK_E_SYSTEM)?));
    // SAFETY: the objects stay until `close`, which ends every use of the port.
    let os = open_os(unsafe { objects.as_ref() }).ok_or(MADSTACK_E_SYSTEM)?;
    let resident = place.write(Resident {
        seal: seal_for(memory),
        objects,
        port: Exported::new(os),
    });
    out.write(&resident.port.describe());
    Ok(())
}

pub(super) unsafe fn close(memory: *mut c_void) -> Result {
    let resident = checked(memory.cast::<Resident>())?.as_ptr();
    // SAFETY: the caller keeps the memory readable, and only `open` writes that seal.
    unsafe {
        if (*resident).seal != seal_for(memory) {
            return Err(MADSTACK_E_STALE);
        }
        (*resident).seal = 0;
        (*resident).objects.drop_in_place();
    }
    Ok(())
}
