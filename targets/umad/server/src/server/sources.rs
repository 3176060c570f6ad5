//! The server's descriptors, and which of them are ready.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// Whose descriptor it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Socket(usize),
    Notifier(usize),
    Listener,
    Stop,
    /// Polling the host sees to it.
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Interest {
    Read,
    Write,
}

/// A descriptor must be removed before it is closed.
pub(super) trait Sources: Send + std::fmt::Debug {
    fn add(&mut self, fd: BorrowedFd<'_>, source: Source) -> io::Result<()>;

    fn set(&mut self, fd: BorrowedFd<'_>, source: Source, interest: Interest) -> io::Result<()>;

    fn remove(&mut self, fd: BorrowedFd<'_>);

    /// Adds those that are ready, and does not wait.
    fn ready(&mut self, found: &mut Vec<Source>) -> io::Result<()>;

    /// Keeps a connection that finds no descriptor free from keeping the loop awake.
    fn rest_listener(&mut self) {}

    /// Waits for any, for up to so long, and says whether all that time passed. `None` means that
    /// the OS backend watches them, so its own wait will do.
    fn wait(&mut self, _millis: Option<i32>) -> Option<bool> {
        None
    }
}

/// For any POSIX system.
#[derive(Debug, Default)]
pub(super) struct Listed {
    entries: Vec<(i32, Source, Interest)>,
    is_listener_resting: bool,
}

const REST_MILLIS: i32 = 100;

impl Listed {
    #[expect(unsafe_code, reason = "std has no poll")]
    fn poll(&self, millis: i32) -> io::Result<impl Iterator<Item = Source>> {
        let is_wanted =
            |entry: &&(_, Source, _)| entry.1 != Source::Listener || !self.is_listener_resting;
        let entries = self.entries.iter().filter(is_wanted);
        let mut list = Vec::from_iter(entries.clone().map(|&(fd, _, interest)| libc::pollfd {
            fd,
            events: if interest == Interest::Write {
                libc::POLLOUT
            } else {
                libc::POLLIN
            },
            revents: 0,
        }));
        // SAFETY: the list has that many entries.
        if unsafe { libc::poll(list.as_mut_ptr(), list.len() as libc::nfds_t, millis) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(entries
            .zip(list)
            .filter(|(_, polled)| polled.revents != 0)
            .map(|(entry, _)| entry.1))
    }
}

impl Sources for Listed {
    fn add(&mut self, fd: BorrowedFd<'_>, source: Source) -> io::Result<()> {
        self.set(fd, source, Interest::Read)
    }

    fn set(&mut self, fd: BorrowedFd<'_>, source: Source, interest: Interest) -> io::Result<()> {
        self.remove(fd);
        self.entries.push((fd.as_raw_fd(), source, interest));
        Ok(())
    }

    fn remove(&mut self, fd: BorrowedFd<'_>) {
        self.entries.retain(|entry| entry.0 != fd.as_raw_fd());
        self.is_listener_resting = false;
    }

    fn ready(&mut self, found: &mut Vec<Source>) -> io::Result<()> {
        match self.poll(0) {
            Ok(ready) => found.extend(ready),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn rest_listener(&mut self) {
        self.is_listener_resting = true;
    }

    fn wait(&mut self, millis: Option<i32>) -> Option<bool> {
        let is_cut = self.is_listener_resting && millis.is_none_or(|millis| millis > REST_MILLIS);
        let limit = if is_cut {
            REST_MILLIS
        } else {
            millis.unwrap_or(-1)
        };
        let is_quiet = self
            .poll(limit)
            .is_ok_and(|mut ready| ready.next().is_none());
        self.is_listener_resting = false;
        Some(is_quiet && !is_cut)
    }
}
