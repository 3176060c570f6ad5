//! madstack on Linux: `CLOCK_MONOTONIC`, `ppoll` and an eventfd.
//!
//! ```
//! use mad_os_linux::LinuxOs;
//! use mad_osal::{Osal, Wait, Wake, Wakeup};
//!
//! let mut os = LinuxOs::new()?;
//! let waker = os.waker();
//! std::thread::spawn(move || waker.wake());
//! assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
//! # Ok::<(), std::io::Error>(())
//! ```

#![cfg(target_os = "linux")]

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use mad_osal::{ClockSpec, Osal, Rate, Stamp, Ticks, Wait, Wake, Wakeup, Width};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

/// The Linux port. One tick is a nanosecond.
#[derive(Debug)]
pub struct LinuxOs {
    clock: ClockSpec,
    event: Arc<OwnedFd>,
    watched: Vec<OwnedFd>,
}

impl LinuxOs {
    /// Opens the event. This fails if the process has no descriptor left.
    pub fn new() -> io::Result<Self> {
        // Without high-resolution timers the clock moves a jiffy at a time.
        let step = Ticks(nanos(clock_getres(ClockId::Monotonic)));
        Ok(Self {
            clock: ClockSpec::new(Width::U64, Rate::NANOSECONDS, step).map_err(io::Error::other)?,
            event: Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?),
            watched: Vec::new(),
        })
    }

    /// Also ends waits, as an event, while `source` is readable. A link's socket needs no thread
    /// this way. A source that hangs up ends one more wait and is then forgotten.
    pub fn watch(&mut self, source: impl AsFd) -> io::Result<()> {
        self.watched.push(source.as_fd().try_clone_to_owned()?);
        Ok(())
    }
}

impl Osal for LinuxOs {
    type Waker = LinuxWaker;

    fn clock(&self) -> ClockSpec {
        self.clock
    }

    fn ticks(&mut self) -> Stamp {
        Stamp(nanos(clock_gettime(ClockId::Monotonic)))
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        let timeout = match limit {
            Wait::Poll => Some(Timespec::default()),
            Wait::For(ticks) => Duration::from_nanos(ticks.0).try_into().ok(),
            Wait::Forever => None,
        };
        let mut sources: Vec<_> = (self.watched.iter().chain([&*self.event]))
            .map(|source| PollFd::new(source, PollFlags::IN))
            .collect();
        match poll(&mut sources, timeout.as_ref()) {
            Ok(0) => return Wakeup::Elapsed,
            Ok(_) => {}
            Err(_) => return Wakeup::Spurious,
        }
        if sources.pop().is_some_and(|e| !e.revents().is_empty()) {
            // This only resets the count, and nobody else reads it.
            let _ = rustix::io::read(&self.event, &mut [0; 8]);
        }
        let hung_up = |source: &PollFd<'_>| source.revents().contains(PollFlags::HUP);
        if let Some(dead) = sources.iter().position(hung_up) {
            // It would end every later wait at once.
            self.watched.swap_remove(dead);
        }
        Wakeup::Event
    }

    fn waker(&self) -> LinuxWaker {
        LinuxWaker(Arc::clone(&self.event))
    }
}

/// Wakes a [`LinuxOs`]. It is safe to use in a signal handler.
#[derive(Clone, Debug)]
pub struct LinuxWaker(Arc<OwnedFd>);

impl Wake for LinuxWaker {
    fn wake(&self) {
        // The write fails only if the count is full, and then the event is raised already.
        let _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }
}

fn nanos(time: Timespec) -> u64 {
    Duration::try_from(time).map_or(0, |duration| duration.as_nanos() as u64)
}
