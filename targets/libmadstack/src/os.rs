//! An operating system written in C, and one in Rust as C sees it.

use core::ffi::c_void;
use core::time::Duration;

use mad_osal::{ClockSpec, Osal, Rate, Stamp, Ticks, Wait, Wake, Wakeup, Width};

use self::madstack_wakeup::*;
use crate::argument::{self, Growable};
use crate::status::Result;
use crate::status::madstack_status::*;

/// As a limit in ticks: block until the event is raised.
pub const MADSTACK_WAIT_FOREVER: u64 = u64::MAX;

/// Why a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum madstack_wakeup {
    /// For any other reason, such as a signal. If in doubt, say this.
    MADSTACK_WAKEUP_SPURIOUS = 0,
    /// The event was raised, and is now clear again.
    MADSTACK_WAKEUP_EVENT = 1,
    /// It lasted the ticks asked for, less one step at most. If the counter fails and there is no
    /// timer, time is kept by adding up these waits.
    MADSTACK_WAKEUP_ELAPSED = 2,
}

/// An OS port: a counter, a timer to check it by, a bounded wait and a latched event. It reports
/// facts and does no time arithmetic. Each stack needs an event of its own.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_os {
    /// `sizeof(madstack_os)`.
    pub size: u32,
    /// The width at which the counter wraps: 16 to 64.
    pub counter_bits: u32,
    /// The counter's frequency is `rate_ticks / rate_seconds`. The first must be below 2^62, and
    /// the second below 2^32.
    pub rate_ticks: u64,
    /// Default 1.
    pub rate_seconds: u64,
    /// How many ticks stale a reading can be: a million, for a count of nanoseconds that is updated
    /// each millisecond. Default 1.
    pub step: u64,
    /// Given to each callback.
    pub context: *mut c_void,
    /// Reads the counter, which counts up and is never set.
    pub ticks: Option<unsafe extern "C" fn(context: *mut c_void) -> u64>,
    /// Blocks until the event is raised or `limit` ticks have passed, and returns a
    /// `madstack_wakeup`. A limit of 0 must not block. It may be `MADSTACK_WAIT_FOREVER`. An event
    /// raised since the last wait that reported one ends this wait at once.
    pub wait: Option<unsafe extern "C" fn(context: *mut c_void, limit: u64) -> i32>,
    /// Raises the event, without blocking. It is called in every context that delivers or wakes.
    pub wake: Option<unsafe extern "C" fn(context: *mut c_void)>,
    /// Reads the OS's own timer, such as its tick count, or any hardware timer other than the
    /// counter. It counts up, runs during waits, and no wait or event resets it. If this is null, a
    /// busy stack cannot tell that the counter has frozen, and no stack can tell that it has jumped.
    pub timer_ticks: Option<unsafe extern "C" fn(context: *mut c_void) -> u64>,
    /// The width at which the timer wraps: 16 to 64.
    pub timer_bits: u32,
    /// Its frequency is `timer_rate_ticks / timer_rate_seconds`. Default 1.
    pub timer_rate_seconds: u32,
    /// Below 2^62.
    pub timer_rate_ticks: u64,
    /// How many of its own ticks stale a reading of it can be. Default 1.
    pub timer_step: u64,
}

// SAFETY: it has only integers and nullable pointers.
unsafe impl Growable for madstack_os {
    const FIRST_SIZE: usize = core::mem::offset_of!(Self, timer_ticks);
}

pub(crate) fn limit_to_c(limit: Wait) -> u64 {
    match limit {
        Wait::Poll => 0,
        Wait::For(ticks) => ticks.0,
        Wait::Forever => MADSTACK_WAIT_FOREVER,
    }
}

pub(crate) fn wakeup_from_c(code: i32) -> Wakeup {
    match code {
        _ if code == MADSTACK_WAKEUP_EVENT as i32 => Wakeup::Event,
        _ if code == MADSTACK_WAKEUP_ELAPSED as i32 => Wakeup::Elapsed,
        _ => Wakeup::Spurious,
    }
}

type Read = unsafe extern "C" fn(*mut c_void) -> u64;

#[derive(Debug)]
pub(crate) struct ForeignOs {
    clock: ClockSpec,
    ticks: Read,
    timer: Option<(ClockSpec, Read)>,
    wait: unsafe extern "C" fn(*mut c_void, u64) -> i32,
    waker: ForeignWaker,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ForeignWaker {
    context: *mut c_void,
    wake: unsafe extern "C" fn(*mut c_void),
}

// SAFETY: `madstack_os::wake` is for every context.
unsafe impl Send for ForeignWaker {}
// SAFETY: likewise.
unsafe impl Sync for ForeignWaker {}

impl ForeignOs {
    pub(crate) unsafe fn new(os: *const madstack_os) -> Result<Self> {
        // SAFETY: the port is null or has `size` bytes.
        let os = unsafe { argument::read(os) }?;
        let (Some(ticks), Some(wait), Some(wake)) = (os.ticks, os.wait, os.wake) else {
            return Err(MADSTACK_E_NULL);
        };
        let context = os.context;
        let timer = os.timer_ticks.map(|read| {
            let rate = (os.timer_rate_ticks, os.timer_rate_seconds.into());
            describe(os.timer_bits, rate, os.timer_step).map(|spec| (spec, read))
        });
        Ok(Self {
            clock: describe(os.counter_bits, (os.rate_ticks, os.rate_seconds), os.step)?,
            ticks,
            timer: timer.transpose()?,
            wait,
            waker: ForeignWaker { context, wake },
        })
    }
}

fn describe(bits: u32, (ticks, seconds): (u64, u64), step: u64) -> Result<ClockSpec> {
    let spec = || {
        let width = Width::new(bits.try_into().ok()?)?;
        let rate = Rate::ratio(ticks, seconds.max(1).try_into().ok()?).ok()?;
        ClockSpec::new(width, rate, Ticks(step.max(1))).ok()
    };
    spec().ok_or(MADSTACK_E_CLOCK)
}

impl Osal for ForeignOs {
    type Waker = ForeignWaker;

    fn clock(&self) -> ClockSpec {
        self.clock
    }

    fn ticks(&mut self) -> Stamp {
        // SAFETY: a callback, with its own context.
        Stamp(unsafe { (self.ticks)(self.waker.context) })
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        // SAFETY: a callback, with its own context.
        wakeup_from_c(unsafe { (self.wait)(self.waker.context, limit_to_c(limit)) })
    }

    fn waker(&self) -> ForeignWaker {
        self.waker
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.timer.map(|(spec, _)| spec)
    }

    fn timer_ticks(&mut self) -> Stamp {
        // SAFETY: a callback, with its own context.
        Stamp(
            self.timer
                .map_or(0, |(_, read)| unsafe { read(self.waker.context) }),
        )
    }
}

impl Wake for ForeignWaker {
    fn wake(&self) {
        // SAFETY: a callback, with its own context.
        unsafe { (self.wake)(self.context) }
    }
}

/// A port behind C's callbacks. `wake` runs during `wait`, so each borrows one field and never the whole.
#[derive(Debug)]
pub struct Exported<O: Osal> {
    os: O,
    waker: O::Waker,
}

impl<O: Osal> Exported<O> {
    /// Its clocks must count at whole numbers of hertz.
    pub fn new(os: O) -> Self {
        Self {
            waker: os.waker(),
            os,
        }
    }

    /// The port for C, which may use it for as long as `self` stays in place, untouched.
    pub fn describe(&mut self) -> madstack_os {
        let (clock, timer) = (self.os.clock(), self.os.timer());
        let hertz = |spec: ClockSpec| spec.rate().ticks_within(Duration::from_secs(1)).0;
        madstack_os {
            size: 0,
            counter_bits: clock.width().bits().into(),
            rate_ticks: hertz(clock),
            rate_seconds: 1,
            step: clock.step().0,
            context: core::ptr::from_mut(self).cast(),
            ticks: Some(Self::ticks),
            wait: Some(Self::wait),
            wake: Some(Self::wake),
            timer_ticks: timer.and(Some(Self::timer_ticks)),
            timer_bits: timer.map_or(0, |timer| timer.width().bits().into()),
            timer_rate_seconds: 1,
            timer_rate_ticks: timer.map_or(0, hertz),
            timer_step: timer.map_or(0, |timer| timer.step().0),
        }
    }

    unsafe extern "C" fn ticks(this: *mut c_void) -> u64 {
        // SAFETY: the context is what `describe` gave, and only the stack's owner calls this.
        unsafe { (*this.cast::<Self>()).os.ticks().0 }
    }

    unsafe extern "C" fn timer_ticks(this: *mut c_void) -> u64 {
        // SAFETY: the context is what `describe` gave, and only the stack's owner calls this.
        unsafe { (*this.cast::<Self>()).os.timer_ticks().0 }
    }

    unsafe extern "C" fn wait(this: *mut c_void, limit: u64) -> i32 {
        // SAFETY: the context is what `describe` gave, and only the stack's owner calls this.
        let os = unsafe { &mut (*this.cast::<Self>()).os };
        let longest = os.clock().longest_wait();
        let wakeup = os.wait(match limit {
            0 => Wait::Poll,
            MADSTACK_WAIT_FOREVER => Wait::Forever,
            ticks => Wait::For(Ticks(ticks).min(longest)),
        });
        (match wakeup {
            Wakeup::Event => MADSTACK_WAKEUP_EVENT,
            Wakeup::Elapsed if Ticks(limit) <= longest => MADSTACK_WAKEUP_ELAPSED,
            Wakeup::Elapsed | Wakeup::Spurious => MADSTACK_WAKEUP_SPURIOUS,
        }) as i32
    }

    unsafe extern "C" fn wake(this: *mut c_void) {
        // SAFETY: the context is what `describe` gave, and a waker is for every context.
        unsafe { (*this.cast::<Self>()).waker.wake() }
    }
}
