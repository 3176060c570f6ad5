//! The clock, the timer and the event, with no heap.

use core::time::Duration;

use mad_osal::{ClockSpec, Osal, Rate, Stamp, Ticks, Wait, Wake, Wakeup, Width};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::fd::OwnedFd;
use rustix::io::Errno;
use rustix::time::{
    ClockId, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, clock_getres,
    clock_gettime, timerfd_create, timerfd_gettime, timerfd_settime,
};

/// The timer is set once, for 50 years, and only read. So it wakes nobody, and a child that inherits
/// it cannot disturb its parent.
const TIMER_SETTING: Itimerspec = Itimerspec {
    it_interval: Timespec {
        tv_sec: 0,
        tv_nsec: 0,
    },
    it_value: Timespec {
        tv_sec: 50 * 365 * 24 * 60 * 60,
        tv_nsec: 0,
    },
};

/// The event of one port. A reference to it is that port, and also its waker.
#[derive(Debug)]
pub struct EventFd {
    clock: ClockSpec,
    fd: OwnedFd,
    timer: OwnedFd,
}

impl EventFd {
    /// This fails if the process has no descriptor left.
    pub fn open() -> Result<Self, Errno> {
        // Without high-resolution timers the clock moves a jiffy at a time.
        let step = Ticks(nanos(clock_getres(ClockId::Monotonic)));
        let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        timerfd_settime(&timer, TimerfdTimerFlags::empty(), &TIMER_SETTING)?;
        Ok(Self {
            timer,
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

    /// What is left counts down, so its negation counts up.
    fn timer_ticks(&mut self) -> Stamp {
        let left = timerfd_gettime(&self.timer).unwrap_or(TIMER_SETTING);
        Stamp(nanos(left.it_value).wrapping_neg())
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
