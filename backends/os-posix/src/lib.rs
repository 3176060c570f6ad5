//! madstack on any POSIX system that has `CLOCK_MONOTONIC`, with no heap.
//!
//! The event is a mutex and a condition variable, so wake from a thread and never from a signal
//! handler. POSIX promises no second steady clock, so only on Linux does the port have a timer.
//!
//! ```
//! use mad_os_posix::{Event, PosixOs};
//! use mad_osal::{Osal, Wait, Wake, Wakeup};
//!
//! static EVENT: Event = Event::new();
//!
//! let mut os = PosixOs::new(&EVENT)?;
//! let waker = os.waker();
//! std::thread::spawn(move || waker.wake());
//! assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
//! # Ok::<(), mad_os_posix::Error>(())
//! ```

#![cfg(all(unix, not(target_vendor = "apple")))]
#![no_std]
#![expect(unsafe_code, reason = "the edge to the C library")]

use core::cell::UnsafeCell;
use core::ffi::c_int;
use core::fmt;
use core::mem::{self, MaybeUninit};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::time::Duration;

use libc::{CLOCK_MONOTONIC, clockid_t, pthread_cond_t, pthread_mutex_t, timespec};
use mad_osal::{ClockSpec, Osal, Rate, Stamp, Ticks, Wait, Wake, Wakeup, Width};

#[cfg(target_os = "linux")]
const TIMER: Option<clockid_t> = Some(libc::CLOCK_MONOTONIC_RAW);
#[cfg(not(target_os = "linux"))]
const TIMER: Option<clockid_t> = None;

// SAFETY: this is POSIX's signature. The `libc` crate lacks it for NuttX.
unsafe extern "C" {
    fn clock_getres(clock: clockid_t, resolution: *mut timespec) -> c_int;
}

/// Some kernels count a timeout in 32 bits of their ticks.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Why there is no port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Another port has had the event.
    #[error("each port needs an event of its own")]
    EventInUse,
    /// The system has no `CLOCK_MONOTONIC`, or one too coarse to use.
    #[error("the system has no usable monotonic clock")]
    NoClock,
    /// The system refused a mutex or a condition variable, with this `errno`.
    #[error("the system refused a mutex or a condition variable: error {0}")]
    Refused(c_int),
}

/// The memory of one port's event.
pub struct Event {
    is_taken: AtomicBool,
    is_made: AtomicBool,
    mutex: UnsafeCell<MaybeUninit<pthread_mutex_t>>,
    changed: UnsafeCell<MaybeUninit<pthread_cond_t>>,
    /// It is written under the mutex.
    is_raised: AtomicBool,
}

// SAFETY: one thread makes the mutex and the condition variable, which are then for any.
unsafe impl Sync for Event {}

impl Event {
    /// One that no port has yet.
    pub const fn new() -> Self {
        Self {
            is_taken: AtomicBool::new(false),
            is_made: AtomicBool::new(false),
            mutex: UnsafeCell::new(MaybeUninit::zeroed()),
            changed: UnsafeCell::new(MaybeUninit::zeroed()),
            is_raised: AtomicBool::new(false),
        }
    }

    fn mutex(&self) -> *mut pthread_mutex_t {
        self.mutex.get().cast()
    }

    fn changed(&self) -> *mut pthread_cond_t {
        self.changed.get().cast()
    }

    fn make(&'static self) -> Result<(), Error> {
        if self.is_taken.swap(true, Relaxed) {
            return Err(Error::EventInUse);
        }
        let check = |code| {
            if code == 0 {
                Ok(())
            } else {
                Err(Error::Refused(code))
            }
        };
        let mut attributes = MaybeUninit::zeroed();
        let attributes = attributes.as_mut_ptr();
        // SAFETY: only this thread has got here, each object is made before use, and none will move.
        unsafe {
            check(libc::pthread_condattr_init(attributes))?;
            let made = check(libc::pthread_condattr_setclock(attributes, CLOCK_MONOTONIC))
                .and_then(|()| check(libc::pthread_cond_init(self.changed(), attributes)));
            libc::pthread_condattr_destroy(attributes);
            made?;
            check(libc::pthread_mutex_init(self.mutex(), core::ptr::null()))
                .inspect_err(|_| _ = libc::pthread_cond_destroy(self.changed()))?;
        }
        self.is_made.store(true, Relaxed);
        Ok(())
    }

    /// The event must have been made.
    unsafe fn locked<T>(&self, work: impl FnOnce() -> T) -> T {
        // SAFETY: the mutex is made, and no caller holds it already.
        unsafe { libc::pthread_mutex_lock(self.mutex()) };
        let result = work();
        // SAFETY: this thread holds it.
        unsafe { libc::pthread_mutex_unlock(self.mutex()) };
        result
    }
}

impl Default for Event {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if *self.is_made.get_mut() {
            // SAFETY: both are made, and nothing else has them now.
            unsafe {
                libc::pthread_cond_destroy(self.changed());
                libc::pthread_mutex_destroy(self.mutex());
            }
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("is_raised", &self.is_raised)
            .finish_non_exhaustive()
    }
}

/// The POSIX port. One tick is a nanosecond.
#[derive(Debug)]
pub struct PosixOs {
    clock: ClockSpec,
    event: &'static Event,
}

impl PosixOs {
    /// Makes a port, which has `event` for good.
    pub fn new(event: &'static Event) -> Result<Self, Error> {
        let step = ask(clock_getres, CLOCK_MONOTONIC).ok_or(Error::NoClock)?;
        let clock = ClockSpec::new(
            Width::U64,
            Rate::NANOSECONDS,
            Ticks(step.as_nanos().max(1) as u64),
        );
        let clock = clock.or(Err(Error::NoClock))?;
        event.make()?;
        Ok(Self { clock, event })
    }
}

impl Osal for PosixOs {
    type Waker = PosixWaker;

    fn clock(&self) -> ClockSpec {
        self.clock
    }

    fn ticks(&mut self) -> Stamp {
        Stamp(read(CLOCK_MONOTONIC).as_nanos() as u64)
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        let event = self.event;
        let sleep = || match limit {
            Wait::Poll => true,
            _ if event.is_raised.load(Relaxed) => false,
            Wait::For(ticks) => {
                let length = Duration::from_nanos(ticks.0);
                let end =
                    timespec_of(read(CLOCK_MONOTONIC).saturating_add(length.min(LONGEST_WAIT)));
                // SAFETY: both are made, and this thread holds the mutex.
                let code =
                    unsafe { libc::pthread_cond_timedwait(event.changed(), event.mutex(), &end) };
                code == libc::ETIMEDOUT && length <= LONGEST_WAIT
            }
            Wait::Forever => {
                // SAFETY: both are made, and this thread holds the mutex.
                unsafe { libc::pthread_cond_wait(event.changed(), event.mutex()) };
                false
            }
        };
        // SAFETY: `new` made the event.
        match unsafe { event.locked(|| (sleep(), event.is_raised.swap(false, Relaxed))) } {
            (_, true) => Wakeup::Event,
            (true, _) => Wakeup::Elapsed,
            _ => Wakeup::Spurious,
        }
    }

    fn waker(&self) -> PosixWaker {
        PosixWaker(self.event)
    }

    fn timer(&self) -> Option<ClockSpec> {
        TIMER.map(|_| self.clock)
    }

    fn timer_ticks(&mut self) -> Stamp {
        Stamp(TIMER.map_or(0, |timer| read(timer).as_nanos() as u64))
    }
}

/// Wakes a [`PosixOs`] from another thread.
#[derive(Clone, Copy, Debug)]
pub struct PosixWaker(&'static Event);

impl Wake for PosixWaker {
    fn wake(&self) {
        // SAFETY: only a port gives out a waker, so the event is made.
        unsafe {
            self.0.locked(|| self.0.is_raised.store(true, Relaxed));
            libc::pthread_cond_signal(self.0.changed());
        }
    }
}

fn read(clock: clockid_t) -> Duration {
    ask(libc::clock_gettime, clock).unwrap_or_default()
}

fn ask(
    call: unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int,
    clock: clockid_t,
) -> Option<Duration> {
    let mut time = timespec_of(Duration::ZERO);
    // SAFETY: both calls only write one `timespec`.
    let is_read = unsafe { call(clock, &mut time) } == 0;
    is_read.then(|| {
        Duration::from_secs(time.tv_sec as u64)
            .saturating_add(Duration::from_nanos(time.tv_nsec as u64))
    })
}

fn timespec_of(time: Duration) -> timespec {
    // SAFETY: it has only integers, some of which may be private.
    let mut result: timespec = unsafe { mem::zeroed() };
    (result.tv_sec, result.tv_nsec) = (time.as_secs() as _, time.subsec_nanos() as _);
    result
}
