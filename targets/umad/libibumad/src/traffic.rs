//! Sending and receiving.

use std::ffi::c_int;
use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use mad_core::wire::Mad;
use mad_umad_engine::{Error, Header};

use crate::buffer::madstack_umad_get_mad;
use crate::waiting::Waiting;
use crate::{c, ports};

fn length_of(length: c_int) -> Result<usize, Error> {
    length
        .try_into()
        .map_err(|_| Error::invalid("the length is negative"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_send(
    port: c_int,
    agent: c_int,
    umad: *mut Header,
    length: c_int,
    timeout_ms: c_int,
    retries: c_int,
) -> c_int {
    c::or_else(-libc::EIO, || {
        let header = Header {
            agent: agent.cast_unsigned(),
            // As under Linux, a negative timeout is a very long one.
            timeout_ms: timeout_ms.cast_unsigned(),
            retries: retries.max(0).cast_unsigned(),
            // SAFETY: the caller gives a header.
            ..unsafe { c::read(umad) }?
        };
        // SAFETY: it is not null, and the caller gives `length` bytes after it.
        let message = unsafe {
            c::write(umad, header)?;
            slice::from_raw_parts(madstack_umad_get_mad(umad), length_of(length)?)
        };
        let port = ports::get(port)?;
        port.file.send(&header, message)?;
        port.last_request.sent(&header, message);
        Ok(0)
    })
}

/// Copies a message out, or else its start, and gives its agent's id.
///
/// # Safety
///
/// `umad` has room for a header and `room` bytes, or for this message if that is less:
/// libibnetdisc claims more room than it has.
unsafe fn copy_out(
    header: &Header,
    message: &[u8],
    umad: *mut Header,
    room: usize,
) -> Result<c_int, Error> {
    if room < message.len().min(Mad::LEN) {
        return Err(Error::invalid("the buffer cannot hold one MAD"));
    }
    let len = if room < message.len() {
        Mad::LEN
    } else {
        message.len()
    };
    // SAFETY: `len` is neither more than `room` nor more than the message.
    unsafe {
        c::write(umad, *header)?;
        madstack_umad_get_mad(umad).copy_from_nonoverlapping(message.as_ptr(), len);
    }
    if len == message.len() {
        Ok(header.agent.cast_signed())
    } else {
        Err(Error::new(
            libc::ENOSPC,
            "the buffer is too short for the message",
        ))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn madstack_umad_recv(
    port: c_int,
    umad: *mut Header,
    length: *mut c_int,
    timeout_ms: c_int,
    waiting: &mut Waiting,
) -> c_int {
    c::or_errno(|| {
        // SAFETY: the caller gives a length.
        let (umad, room) = (c::non_null(umad)?, length_of(unsafe { c::read(length) }?)?);
        let port = ports::get(port)?;
        let mut result = Ok(0);
        let mut take = |header: &Header, message: &[u8]| {
            // SAFETY: the length was read from there, and the caller gives a buffer to match.
            result = unsafe {
                length.write_unaligned(message.len() as c_int);
                copy_out(header, message, umad, room)
            };
            if result.is_ok() {
                port.last_request.received(header, message);
            }
            result.is_ok()
        };
        let nothing = if timeout_ms == 0 {
            libc::EWOULDBLOCK
        } else {
            libc::ETIMEDOUT
        };
        if let Some(early) = waiting.receive(&port, timeout_ms, nothing, &mut take)? {
            return Ok(early);
        }
        if port.is_watched.load(Relaxed) {
            // The caller has its message. The next call will find a file that has failed.
            let _ = port.file.clear_ready();
        }
        result
    })
}

#[unsafe(no_mangle)]
extern "C" fn madstack_umad_poll(port: c_int, timeout_ms: c_int, waiting: &mut Waiting) -> c_int {
    c::or_errno(|| {
        let port = ports::get(port)?;
        let early = waiting.receive(&port, timeout_ms, libc::ETIMEDOUT, &mut |_, _| false)?;
        Ok(early.unwrap_or(0))
    })
}
