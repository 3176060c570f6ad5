//! An `embedded-io` port on a UART that interrupts for each byte.

use core::cell::RefCell;
use core::convert::Infallible;

use critical_section::Mutex;
use embedded_io::{ErrorType, Read, ReadReady, Write, WriteReady};
use heapless::Deque;

/// Room for a window of replies.
static RECEIVED: Mutex<RefCell<Deque<u8, 2048>>> = Mutex::new(RefCell::new(Deque::new()));

/// The board's UART.
pub struct Uart {
    /// Whether the transmitter has room for a byte.
    pub can_send: fn() -> bool,
    /// Hands it one.
    pub send: fn(u8),
}

impl Uart {
    /// For the receive interrupt. A byte that finds no room damages its frame, which is counted.
    pub fn deliver(byte: u8) {
        critical_section::with(|cs| _ = RECEIVED.borrow_ref_mut(cs).push_back(byte));
    }
}

impl ErrorType for Uart {
    type Error = Infallible;
}

impl ReadReady for Uart {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        Ok(critical_section::with(|cs| {
            !RECEIVED.borrow_ref(cs).is_empty()
        }))
    }
}

impl Read for Uart {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        while !buffer.is_empty() && !self.read_ready()? {}
        let next = || critical_section::with(|cs| RECEIVED.borrow_ref_mut(cs).pop_front());
        let filled = buffer
            .iter_mut()
            .map_while(|place| next().map(|byte| *place = byte));
        Ok(filled.count())
    }
}

impl WriteReady for Uart {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok((self.can_send)())
    }
}

impl Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        let Some(&byte) = bytes.first() else {
            return Ok(0);
        };
        while !self.write_ready()? {}
        (self.send)(byte);
        Ok(1)
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
