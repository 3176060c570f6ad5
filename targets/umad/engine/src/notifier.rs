//! A wake-up that `poll` can wait for.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

/// One end of a pair. Notifying from either end makes the other readable until it is cleared, and
/// dropping it makes the other readable for good. No method blocks.
#[derive(Debug)]
pub struct Notifier(UnixStream);

impl Notifier {
    /// Makes both ends.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = UnixStream::pair()?;
        one.set_nonblocking(true)?;
        other.set_nonblocking(true)?;
        Ok((Self(one), Self(other)))
    }

    /// Makes the other end readable. This fails if it has gone.
    pub fn notify(&self) -> io::Result<()> {
        match (&self.0).write(&[0]) {
            // A full socket is readable already.
            Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
            _ => Ok(()),
        }
    }

    /// Clears this end, and says whether it was readable. This fails if the other has gone.
    pub fn clear(&self) -> io::Result<bool> {
        match (&self.0).read(&mut [0; 256]) {
            Ok(0) => Err(ErrorKind::BrokenPipe.into()),
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => Err(error),
        }
    }
}

impl AsFd for Notifier {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Takes an end that another process made.
impl From<OwnedFd> for Notifier {
    fn from(end: OwnedFd) -> Self {
        Self(end.into())
    }
}
