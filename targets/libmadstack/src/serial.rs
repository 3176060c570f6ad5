//! The serial link, on a UART that C drives.

use core::ffi::c_void;
use core::ops::Range;

use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write, WriteReady};
use mad_core::link::Routing;
use mad_link_serial::SerialLink;

use crate::arena::{Arena, fits};
use crate::argument::{self, Growable};
use crate::link::{BuiltIn, BuiltInLink, LinkOut, madstack_link};
use crate::open::millis;
use crate::status::madstack_status::*;
use crate::status::{madstack_status, status_of};

/// The words of `uint64_t` that a serial link needs.
pub const MADSTACK_SERIAL_WORDS: usize = 144;

const _: () = assert!(fits::<BuiltIn<SerialLink<Uart>>>(MADSTACK_SERIAL_WORDS));

/// A UART, or any other stream of bytes. Neither callback may block.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_uart {
    /// `sizeof(madstack_uart)`.
    pub size: u32,
    /// How often to call `read`. Default: never, so call the OS's `wake` when bytes arrive.
    pub poll_ms: u32,
    /// Given to each callback.
    pub context: *mut c_void,
    /// Copies up to `room` bytes that have arrived, and returns how many. A negative number is an error.
    pub read:
        Option<unsafe extern "C" fn(context: *mut c_void, bytes: *mut u8, room: usize) -> i32>,
    /// Takes up to `count` bytes to send, and returns how many. The rest are offered again within 1 ms.
    pub write:
        Option<unsafe extern "C" fn(context: *mut c_void, bytes: *const u8, count: usize) -> i32>,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_uart {}

/// Only reading shows whether there are bytes, so it reads ahead.
struct Uart {
    context: *mut c_void,
    read: unsafe extern "C" fn(*mut c_void, *mut u8, usize) -> i32,
    write: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> i32,
    ahead: [u8; 64],
    unread: Range<usize>,
}

fn checked(count: i32, most: usize) -> Result<usize, ErrorKind> {
    usize::try_from(count)
        .ok()
        .filter(|&count| count <= most)
        .ok_or(ErrorKind::Other)
}

impl ErrorType for Uart {
    type Error = ErrorKind;
}

impl ReadReady for Uart {
    fn read_ready(&mut self) -> Result<bool, ErrorKind> {
        if self.unread.is_empty() {
            let room = self.ahead.len();
            // SAFETY: a callback, with its own context and `room` bytes.
            let count = unsafe { (self.read)(self.context, self.ahead.as_mut_ptr(), room) };
            self.unread = 0..checked(count, room)?;
        }
        Ok(!self.unread.is_empty())
    }
}

impl Read for Uart {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ErrorKind> {
        let bytes = self.unread.by_ref().filter_map(|at| self.ahead.get(at));
        Ok(buffer
            .iter_mut()
            .zip(bytes)
            .map(|(to, from)| *to = *from)
            .count())
    }
}

impl WriteReady for Uart {
    fn write_ready(&mut self) -> Result<bool, ErrorKind> {
        Ok(true)
    }
}

impl Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        // SAFETY: a callback, with its own context and that many bytes.
        checked(
            unsafe { (self.write)(self.context, bytes.as_ptr(), bytes.len()) },
            bytes.len(),
        )
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

impl BuiltInLink for SerialLink<Uart> {}

/// Makes `link` carry packets over a UART, in frames with a checksum. `memory` needs
/// `MADSTACK_SERIAL_WORDS`; leave it alone while the link is in use. Call it before `madstack_sma_open`:
/// a link that already has another `built_in` gets `MADSTACK_E_INVALID`.
///
/// Context: thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_serial_open(
    memory: *mut c_void,
    bytes: usize,
    uart: *const madstack_uart,
    link: *mut madstack_link,
) -> madstack_status {
    status_of(|| {
        // SAFETY: each struct is null or has `size` bytes, and the memory is ours while the link is in use.
        let (mut arena, uart, out) = unsafe {
            (
                Arena::new(memory, bytes)?,
                argument::read(uart)?,
                LinkOut::new(link)?,
            )
        };
        arena.require(MADSTACK_SERIAL_WORDS)?;
        if !out.is_in(core::ptr::null_mut()) && !out.is_in(memory) {
            return Err(MADSTACK_E_INVALID);
        }
        let (read, write) = uart.read.zip(uart.write).ok_or(MADSTACK_E_NULL)?;
        let port = Uart {
            context: uart.context,
            read,
            write,
            ahead: [0; _],
            unread: 0..0,
        };
        // The stack asks the caller's struct about routing.
        let mut serial = SerialLink::new(port, Routing::Link);
        if let Some(period) = millis(uart.poll_ms) {
            serial = serial.polling(period);
        }
        out.write(arena.reserve()?.write(BuiltIn::new(serial)));
        Ok(())
    })
}
