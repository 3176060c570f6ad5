//! The port for programs with `std`.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use mad_osal::{ClockSpec, Osal, Stamp, Wait, Wake, Wakeup};
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{FileType, fstat};

use crate::EventFd;

/// The Linux port. One tick is a nanosecond.
#[derive(Debug)]
pub struct LinuxOs {
    event: Arc<EventFd>,
    watched: Vec<OwnedFd>,
}

impl LinuxOs {
    /// Opens the event. This fails if the process has no descriptor left.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            event: Arc::new(EventFd::open()?),
            watched: Vec::new(),
        })
    }

    /// Also ends waits, as an event, while `source` is readable. A link's socket needs no thread
    /// this way. A source that hangs up, or a device that is removed, ends one more wait and is then
    /// forgotten.
    pub fn watch(&mut self, source: impl AsFd) -> io::Result<()> {
        self.watched.push(source.as_fd().try_clone_to_owned()?);
        Ok(())
    }
}

impl Osal for LinuxOs {
    type Waker = LinuxWaker;

    fn clock(&self) -> ClockSpec {
        (&*self.event).clock()
    }

    fn ticks(&mut self) -> Stamp {
        (&*self.event).ticks()
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        let mut sources: Vec<_> = self
            .watched
            .iter()
            .map(|source| PollFd::new(source, PollFlags::IN))
            .chain([self.event.source()])
            .collect();
        let wakeup = self.event.wait_among(&mut sources, limit);
        sources.pop();
        if let Some(dead) = sources.iter().position(is_dead) {
            // It would end every later wait at once.
            self.watched.swap_remove(dead);
        }
        wakeup
    }

    fn waker(&self) -> LinuxWaker {
        LinuxWaker(Arc::clone(&self.event))
    }

    fn timer(&self) -> Option<ClockSpec> {
        (&*self.event).timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        (&*self.event).timer_ticks()
    }
}

/// A socket's error is cleared when it is read. Any other file's lasts.
fn is_dead(source: &PollFd<'_>) -> bool {
    let is_socket =
        || fstat(source).is_ok_and(|file| FileType::from_raw_mode(file.st_mode).is_socket());
    let events = source.revents();
    events.contains(PollFlags::HUP) || events.contains(PollFlags::ERR) && !is_socket()
}

/// Wakes a [`LinuxOs`]. It is safe to use in a signal handler.
#[derive(Clone, Debug)]
pub struct LinuxWaker(Arc<EventFd>);

impl Wake for LinuxWaker {
    fn wake(&self) {
        (&*self.0).wake();
    }
}
