//! Sends, modifies and cancels.

use core::ffi::c_void;

use mad_core::wire::Packet;
use mad_core::{AgentId, Request, RequestId, Retries, Stack};

use self::madstack_send_flag::*;
use crate::agent::madstack_agent_id;
use crate::argument::{self, Growable, Out};
use crate::handle::madstack;
use crate::open::millis;
use crate::packet::{self, madstack_packet};
use crate::status::madstack_status::*;
use crate::status::{Result, madstack_status, status_of};

/// Names a send to the stack that accepted it. It is never zero.
pub type madstack_request_id = u64;

/// Options of a send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_send_flag {
    /// Sends `data` by RMPP, after the MAD's headers and in place of its own data.
    MADSTACK_SEND_RMPP = 1,
    /// Waits for no reply, as for a trap that is not to be repeated. `timeout_ms` must be zero.
    MADSTACK_SEND_NO_REPLY = 2,
    /// Keeps the lower half of a request's TID, as libibumad does. By default the stack chooses
    /// the whole. A response always keeps its own.
    MADSTACK_SEND_KEEP_LOW_TID = 4,
    /// Keeps the whole TID, as a CM message that echoes its peer's must.
    MADSTACK_SEND_KEEP_TID = 8,
}

/// A request or a response to send. Everything is copied.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_request {
    /// `sizeof(madstack_request)`.
    pub size: u32,
    /// Any `madstack_send_flag`s.
    pub flags: u32,
    /// The caller's own value, given back in the event.
    pub context: u64,
    /// What to send, and where.
    pub packet: *const madstack_packet,
    /// With `MADSTACK_SEND_RMPP`: the message's data.
    pub data: *const c_void,
    /// Its length, which may be zero.
    pub data_bytes: usize,
    /// How long to wait for a reply after each transmission. Default: 200 for a request, while a
    /// response or a Send waits for none.
    pub timeout_ms: u32,
    /// How many times to send it again. For RMPP they apply afresh each time the transfer stalls.
    pub retries: u16,
    /// The timeout doubles on each of this many first retries.
    pub backoff: u8,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_request {}

impl madstack_request {
    fn has(&self, flag: madstack_send_flag) -> bool {
        self.flags & flag as u32 != 0
    }

    fn check(&self) -> Result {
        argument::check_flags(self.flags, (MADSTACK_SEND_KEEP_TID as u32) * 2 - 1)?;
        let contradicts = (self.has(MADSTACK_SEND_NO_REPLY) && self.timeout_ms != 0)
            || (self.has(MADSTACK_SEND_KEEP_LOW_TID) && self.has(MADSTACK_SEND_KEEP_TID))
            || (!self.has(MADSTACK_SEND_RMPP) && self.data_bytes != 0);
        (!contradicts).then_some(()).ok_or(MADSTACK_E_INVALID)
    }

    pub(crate) unsafe fn send(&self, stack: &mut Stack<'_>, agent: AgentId) -> Result<RequestId> {
        // SAFETY: the request points to a whole packet, and to as much data as it says. No callback
        // runs while the data is borrowed.
        let (packet, data) = unsafe {
            (
                packet::read(self.packet)?,
                argument::bytes(self.data.cast(), self.data_bytes)?,
            )
        };
        Ok(stack.send(agent, self.parse(&packet, data)?)?)
    }

    fn parse<'a>(&self, packet: &'a Packet, data: &'a [u8]) -> Result<Request<'a>> {
        self.check()?;
        let mut request = Request::new(packet.peer, &packet.mad)
            .retries(Retries(self.retries))
            .backoff(self.backoff)
            .context(self.context);
        if let Some(timeout) = millis(self.timeout_ms) {
            request = request.timeout(timeout);
        }
        if self.has(MADSTACK_SEND_RMPP) {
            request = request.data(data);
        }
        if self.has(MADSTACK_SEND_NO_REPLY) {
            request = request.no_reply();
        }
        if self.has(MADSTACK_SEND_KEEP_LOW_TID) {
            request = request.keep_low_tid();
        }
        if self.has(MADSTACK_SEND_KEEP_TID) {
            request = request.keep_tid();
        }
        Ok(request)
    }
}

/// Accepts a send, which then ends in exactly one event. A refused one has none. Nothing is
/// transmitted until the next `madstack_run` or `madstack_poll`. `id` may be null.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_send(
    stack: *mut madstack,
    agent: madstack_agent_id,
    request: *const madstack_request,
    id: *mut madstack_request_id,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null or a handle, and the other pointers are null or have their stated sizes.
        let (handle, request, out) = unsafe {
            (
                madstack::get(stack)?,
                argument::read(request)?,
                Out::optional(id)?,
            )
        };
        // SAFETY: the request points to a whole packet, and to as much data as it says.
        let id = handle.enter(|owned| unsafe {
            request.send(&mut owned.ib.stack, AgentId::from_bits(agent))
        })?;
        if let Some(out) = out {
            out.write(id.to_bits());
        }
        Ok(())
    })
}

/// Ends a send with `MADSTACK_EVENT_CANCELLED`. Its packet may have left already.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_cancel(
    stack: *mut madstack,
    id: madstack_request_id,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null, or a handle whose memory is still in place.
        let handle = unsafe { madstack::get(stack) }?;
        handle.enter(|owned| Ok(owned.ib.stack.cancel(RequestId::from_bits(id))?))
    })
}

/// Gives a request a new timeout, not zero, for its retries and for the present wait, which starts
/// again.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_modify(
    stack: *mut madstack,
    id: madstack_request_id,
    timeout_ms: u32,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null, or a handle whose memory is still in place.
        let handle = unsafe { madstack::get(stack) }?;
        let timeout = millis(timeout_ms).ok_or(MADSTACK_E_INVALID)?;
        handle.enter(|owned| Ok(owned.ib.stack.modify(RequestId::from_bits(id), timeout)?))
    })
}
