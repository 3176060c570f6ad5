//! The calls that any context may make on a stack. None passes its gate.

use mad_core::link::SendToken;

use crate::handle::madstack;
use crate::link::completion;
use crate::packet::{self, madstack_packet};
use crate::status::{madstack_status, status_of};

// SAFETY: the header declares these for the program that defines them.
#[allow(dead_code, reason = "only some builds call them")]
unsafe extern "C" {
    /// The program defines this on bare metal and on an RTOS but QNX. It holds off every interrupt, task
    /// and processor that may call the library, and returns what `madstack_critical_leave` needs
    /// to restore. A section copies one packet at most, and calls nothing back.
    ///
    /// Context: any.
    pub fn madstack_critical_enter() -> usize;

    /// The program defines this too. It undoes `madstack_critical_enter`.
    ///
    /// Context: any.
    pub fn madstack_critical_leave(state: usize);
}

/// Queues a copy of a packet that has arrived, and raises the OS's event. If the inbox is full
/// the packet is counted and dropped, with `MADSTACK_E_FULL`.
///
/// Context: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_deliver(
    stack: *mut madstack,
    packet: *const madstack_packet,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null or a handle, and `packet` is null or a whole packet.
        let (handle, packet) = unsafe { (madstack::get(stack)?, packet::read(packet)?) };
        Ok(handle.inbox.deliver(&packet)?)
    })
}

/// Reports the end of a transmission that was `MADSTACK_TRANSMIT_PENDING`. `error` is 0, or the
/// driver's own number. A report takes a place in the inbox, as a packet does. If none gets
/// through, the send ends with `MADSTACK_E_STALLED`.
///
/// Context: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_complete(
    stack: *mut madstack,
    token: u64,
    error: i32,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null, or a handle whose memory is still in place.
        let handle = unsafe { madstack::get(stack) }?;
        Ok(handle.inbox.complete(SendToken(token), completion(error))?)
    })
}

/// Raises the OS's event, and makes `madstack_run` return as soon as it has no event to give.
/// This is how another thread tells the owner that it has work.
///
/// Context: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_wake(stack: *mut madstack) -> madstack_status {
    // SAFETY: `stack` is null, or a handle whose memory is still in place.
    status_of(|| unsafe { madstack::get(stack) }.map(madstack::wake))
}
