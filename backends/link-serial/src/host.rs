//! A serial device on Linux.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};

use linux_embedded_hal::Serial;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// A serial port for [`SerialLink`](crate::SerialLink). Its descriptor is readable when bytes have
/// arrived, so the OS port can watch it.
#[derive(Debug)]
pub struct HostPort(OwnedFd);

impl HostPort {
    /// Opens and locks the device at `path`: raw, 8 data bits, no parity, 1 stop bit.
    pub fn open(path: &str, baud_rate: u32) -> io::Result<Self> {
        let Serial(port) = Serial::open(path.into(), baud_rate)?;
        #[expect(unsafe_code, reason = "the port gives only a raw descriptor")]
        // SAFETY: `into_raw_fd` gives up the port's ownership of an open descriptor.
        let device = unsafe { OwnedFd::from_raw_fd(port.into_raw_fd()) };
        // On a pseudo-terminal this mode would outlive the process. The file lock remains.
        rustix::termios::ioctl_tiocnxcl(&device)?;
        // A late reply to an earlier program could have the TID of our first request.
        rustix::termios::tcflush(&device, rustix::termios::QueueSelector::IFlush)?;
        Self::from_stream(device)
    }

    /// Uses a byte stream that is open already, such as a socket to an emulator's UART.
    pub fn from_stream(stream: impl Into<OwnedFd>) -> io::Result<Self> {
        let stream = stream.into();
        rustix::io::ioctl_fionbio(&stream, true)?;
        Ok(Self(stream))
    }

    fn is_ready(&self, wanted: PollFlags) -> io::Result<bool> {
        let mut source = [PollFd::new(&self.0, wanted)];
        let ready = rustix::io::retry_on_intr(|| poll(&mut source, Some(&Timespec::default())))?;
        Ok(ready > 0)
    }
}

/// `embedded-io` has no "would block"; "interrupted" also means "try again".
fn translate(error: Errno) -> io::Error {
    match error {
        Errno::AGAIN => io::ErrorKind::Interrupted.into(),
        _ => error.into(),
    }
}

impl AsFd for HostPort {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl embedded_io::ErrorType for HostPort {
    type Error = io::Error;
}

impl embedded_io::ReadReady for HostPort {
    fn read_ready(&mut self) -> io::Result<bool> {
        self.is_ready(PollFlags::IN)
    }
}

impl embedded_io::WriteReady for HostPort {
    fn write_ready(&mut self) -> io::Result<bool> {
        self.is_ready(PollFlags::OUT)
    }
}

impl embedded_io::Read for HostPort {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match rustix::io::read(&self.0, buffer) {
            // This is how a terminal or a socket says that its other end has gone.
            Err(Errno::IO | Errno::CONNRESET) => Ok(0),
            result => result.map_err(translate),
        }
    }
}

impl embedded_io::Write for HostPort {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        rustix::io::write(&self.0, bytes).map_err(translate)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
