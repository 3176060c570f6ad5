//! Keeps a backend in the caller's memory, behind C callbacks.

use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::time::Duration;

use mad_osal::{ClockSpec, Osal, Ticks, Wait, Wake, Wakeup};

use super::MADSTACK_OS_WORDS;
use super::backend::{Objects, Os, open_objects, open_os};
use crate::arena::Arena;
use crate::argument::{GrowableOut, checked};
use crate::handle::seal_for;
use crate::os::madstack_wakeup::*;
use crate::os::{MADSTACK_WAIT_FOREVER, madstack_os};
use crate::status::Result;
use crate::status::madstack_status::*;

/// `wake` runs during `wait`, so each callback borrows one field and never the whole.
#[repr(C)]
struct Resident {
    seal: usize,
    objects: NonNull<Objects>,
    os: Os,
    waker: <Os as Osal>::Waker,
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
    let (clock, timer) = (os.clock(), os.timer());
    // Each built-in OS port counts at a whole number of hertz.
    let hertz = |spec: ClockSpec| spec.rate().ticks_within(Duration::from_secs(1)).0;
    let resident = place.write(Resident {
        seal: seal_for(memory),
        objects,
        waker: os.waker(),
        os,
    });
    out.write(&madstack_os {
        size: 0,
        counter_bits: clock.width().bits().into(),
        rate_ticks: hertz(clock),
        rate_seconds: 1,
        step: clock.step().0,
        context: ptr::from_mut(resident).cast(),
        ticks: Some(ticks),
        wait: Some(wait),
        wake: Some(wake),
        timer_ticks: timer.and(Some(timer_ticks)),
        timer_bits: timer.map_or(0, |timer| timer.width().bits().into()),
        timer_rate_seconds: 1,
        timer_rate_ticks: timer.map_or(0, hertz),
        timer_step: timer.map_or(0, |timer| timer.step().0),
    });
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

unsafe extern "C" fn ticks(resident: *mut c_void) -> u64 {
    // SAFETY: the context is what `open` gave, and only the stack's owner calls this.
    unsafe { (*resident.cast::<Resident>()).os.ticks().0 }
}

unsafe extern "C" fn timer_ticks(resident: *mut c_void) -> u64 {
    // SAFETY: the context is what `open` gave, and only the stack's owner calls this.
    unsafe { (*resident.cast::<Resident>()).os.timer_ticks().0 }
}

unsafe extern "C" fn wait(resident: *mut c_void, limit: u64) -> i32 {
    // SAFETY: the context is what `open` gave, and only the stack's owner calls this.
    let os = unsafe { &mut (*resident.cast::<Resident>()).os };
    let longest = os.clock().longest_wait();
    let wakeup = os.wait(match limit {
        0 => Wait::Poll,
        MADSTACK_WAIT_FOREVER => Wait::Forever,
        ticks => Wait::For(Ticks(ticks).min(longest)),
    });
    (match wakeup {
        Wakeup::Event => MADSTACK_WAKEUP_EVENT,
        Wakeup::Elapsed if Ticks(limit) <= longest => MADSTACK_WAKEUP_ELAPSED,
        Wakeup::Elapsed | Wakeup::Spurious => MADSTACK_WAKEUP_SPURIOUS,
    }) as i32
}

unsafe extern "C" fn wake(resident: *mut c_void) {
    // SAFETY: the context is what `open` gave, and a waker is for every context.
    unsafe { (*resident.cast::<Resident>()).waker.wake() }
}
