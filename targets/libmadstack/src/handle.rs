//! The handle, and the two ways in that it gives.
//!
//! The owner's calls get the only `&mut` to `Owned`, behind a gate. Every other context gets
//! `&madstack`, whose inbox lies outside `Owned`, so an interrupt can deliver in mid-poll.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use mad_core::share::{Inbox, InboxSlot};
use mad_osal::Wake;

use crate::argument::checked;
use crate::gate::{self, Gate};
use crate::os::ForeignWaker;
use crate::owned::Owned;
use crate::status::Result;
use crate::status::madstack_status::*;

pub(crate) type PortInbox = Inbox<&'static mut [InboxSlot], ForeignWaker>;

/// The MAD layer of one port. It lives in the memory that `madstack_open` was given.
#[derive(Debug)]
pub struct madstack {
    /// Depends on the handle's address while it is open, so that a copy is stale too.
    seal: AtomicUsize,
    gate: Gate,
    woken: AtomicBool,
    waker: ForeignWaker,
    pub(crate) inbox: &'static PortInbox,
    owned: UnsafeCell<Owned>,
}

/// What marks the memory at `address` as open. It is never zero, because that address is aligned.
pub(crate) fn seal_for<T>(address: *const T) -> usize {
    !address.addr()
}

impl madstack {
    pub(crate) fn place(
        place: &'static mut MaybeUninit<Self>,
        inbox: &'static PortInbox,
        waker: ForeignWaker,
        owned: Owned,
    ) -> *mut Self {
        place.write(Self {
            seal: AtomicUsize::new(seal_for(place.as_ptr())),
            gate: Gate::new(),
            woken: AtomicBool::new(false),
            waker,
            inbox,
            owned: UnsafeCell::new(owned),
        })
    }

    /// The stack behind a handle, if it is open.
    pub(crate) unsafe fn get<'a>(handle: *mut Self) -> Result<&'a Self> {
        let handle = checked(handle)?;
        // SAFETY: the caller keeps the memory readable, and any bytes make a seal.
        let seal = unsafe { &(*handle.as_ptr()).seal };
        if seal.load(Ordering::Acquire) != seal_for(handle.as_ptr()) {
            return Err(MADSTACK_E_STALE);
        }
        // SAFETY: only `place` writes that seal. Nobody forms a `&mut` to the whole after it.
        Ok(unsafe { handle.as_ref() })
    }

    /// Does the work of one of the owner's calls, unless another is in progress.
    pub(crate) fn enter<T>(&self, work: impl FnOnce(&mut Owned) -> Result<T>) -> Result<T> {
        let _pass = self.gate.enter().ok_or(MADSTACK_E_REENTERED)?;
        // SAFETY: the pass is the only one, and it outlives the reference.
        work(unsafe { &mut *self.owned.get() })
    }

    pub(crate) fn unseal(&self) {
        self.seal.store(0, Ordering::Release);
    }

    pub(crate) fn wake(&self) {
        gate::swap(&self.woken, true);
        self.waker.wake();
    }

    pub(crate) fn take_wake(&self) -> bool {
        gate::swap(&self.woken, false)
    }
}
