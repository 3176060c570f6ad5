//! The clock, the timer and the event, with no heap.

use core::time::Duration;

use mad_osal::{ClockSpec, Osal, Rate, Stamp, Ticks, Wait, Wake, Wakeup, Width};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::fd::OwnedFd;
use rustix::io::Errno;
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

/// The event of one port. A reference to it is that port, and also its waker.
#[derive(Debug)]
pub struct EventFd {
    clock: ClockSpec,
    fd: OwnedFd,
}

impl EventFd {
    /// This fails if the process has no descriptor left.
    pub fn open() -> Result<Self, Errno> {
        // Without high-resolution timers the clock moves a jiffy at a time.
        let step = Ticks(nanos(clock_getres(ClockId::Monotonic)));
        Ok(Self {
            clock: ClockSpec::new(Width::U64, Rate::NANOSECONDS, step).or(Err(Errno::RANGE))?,
            fd: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,
        })
    }

    pub(crate) fn source(&self) -> PollFd<'_> {
        PollFd::new(&self.fd, PollFlags::IN)
    }

    /// Waits for any of `sources`, of which the last is [`source`](Self::source).
    pub(crate) fn wait_among(&self, sources: &mut [PollFd<'_>], limit: Wait) -> Wakeup {
        let timeout = match limit {
            Wait::Poll => Some(Timespec::default()),
            Wait::For(ticks) => Duration::from_nanos(ticks.0).try_into().ok(),
            Wait::Forever => None,
        };
        match poll(sources, timeout.as_ref()) {
            Ok(0) => return Wakeup::Elapsed,
            Ok(_) => {}
            Err(_) => return Wakeup::Spurious,
        }
        if sources.last().is_some_and(|e| !e.revents().is_empty()) {
            // This only resets the count, and nobody else reads it.
            let _ = rustix::io::read(&self.fd, &mut [0; 8]);
        }
        Wakeup::Event
    }
}

impl Osal for &EventFd {
    type Waker = Self;

    fn clock(&self) -> ClockSpec {
        self.clock
    }

    fn ticks(&mut self) -> Stamp {
        Stamp(nanos(clock_gettime(ClockId::Monotonic)))
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        self.wait_among(&mut [self.source()], limit)
    }

    fn waker(&self) -> Self {
        self
    }

    fn timer(&self) -> Option<ClockSpec> {
        Some(self.clock)
    }

    /// A timerfd would be no more independent, since the kernel runs every clock and timer from one
    /// source, and it takes a system call to read.
    fn timer_ticks(&mut self) -> Stamp {
        Stamp(nanos(clock_gettime(ClockId::MonotonicRaw)))
    }
}

impl Wake for &EventFd {
    fn wake(&self) {
        // The write fails only if the count is full, and then the event is raised already.
        let _ = rustix::io::write(&self.fd, &1u64.to_ne_bytes());
    }
}

fn nanos(time: Timespec) -> u64 {
    Duration::try_from(time).map_or(0, |duration| duration.as_nanos() as u64)
}
