//! madstack on FreeRTOS: the kernel's tick count and a static binary semaphore.
//!
//! The crate brings no kernel. Compile its one C file, `c/mad_freertos.c`, with yours, in whatever
//! builds that; a build script finds the file in `DEP_MAD_FREERTOS_GLUE`. The tick's width and rate
//! come from your `FreeRTOSConfig.h`, which must set `configSUPPORT_STATIC_ALLOCATION`. Task
//! notifications are left to the application.
//!
//! [`FreeRtos`] is the port. Each needs a static [`Event`] of its own, which a [`FreeRtosWaker`]
//! raises.
//!
//! ```
//! use mad_os_freertos::{Event, FreeRtos, OpenError};
//! use mad_osal::{Osal, Wait, Wake, Wakeup};
//!
//! static EVENT: Event = Event::new();
//!
//! fn task() -> Result<(), OpenError> {
//!     let mut os = FreeRtos::new(&EVENT)?;
//!     os.waker().wake(); // Also from another task, or an interrupt handler.
//!     assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
//!     Ok(())
//! }
//! ```

#![no_std]
#![expect(unsafe_code, reason = "the kernel is written in C")]

mod glue;

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::ptr;

use mad_osal::{ClockSpec, ClockSpecError, Osal, Rate, Stamp, Ticks, Wait, Wake, Wakeup, Width};

/// The memory of one port's event. Put it in a `static`.
#[derive(Debug)]
#[repr(C)]
pub struct Event {
    handle: UnsafeCell<*mut c_void>,
    storage: UnsafeCell<Storage>,
}

/// Room for a `StaticSemaphore_t`. The C file checks that it is enough.
#[repr(C, align(8))]
struct Storage([usize; 32]);

// SAFETY: the handle is written once, in a critical section, before any waker exists. Only the
// kernel touches the storage.
unsafe impl Sync for Event {}

impl Event {
    /// An event that no port uses yet.
    pub const fn new() -> Self {
        Self {
            handle: UnsafeCell::new(ptr::null_mut()),
            storage: UnsafeCell::new(Storage([0; _])),
        }
    }
}

impl Default for Event {
    fn default() -> Self {
        Self::new()
    }
}

/// The FreeRTOS port. Make it and use it in a task, never in an interrupt handler.
#[derive(Debug)]
pub struct FreeRtos {
    clock: ClockSpec,
    event: &'static Event,
}

/// Why a [`FreeRtos`] could not be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// Two ports on one event would take each other's wake-ups.
    #[error("the event belongs to another port: give each port its own")]
    EventInUse,
    /// `TickType_t` has this many bits.
    #[error("TickType_t has {0} bits: configure 16, 32 or 64")]
    TickWidth(u32),
    /// `configTICK_RATE_HZ` is unusable.
    #[error(transparent)]
    TickRate(#[from] ClockSpecError),
}

impl FreeRtos {
    /// Makes the port, which keeps `event` for good.
    pub fn new(event: &'static Event) -> Result<Self, OpenError> {
        let width = match glue::mad_freertos_tick_bits() {
            16 => Width::U16,
            32 => Width::U32,
            64 => Width::U64,
            bits => return Err(OpenError::TickWidth(bits)),
        };
        let rate = true_rate(
            glue::mad_freertos_tick_rate(),
            glue::mad_freertos_tick_clock(),
        )?;
        let clock = ClockSpec::new(width, rate, Ticks(1))?;
        // SAFETY: the event has the layout that the C file expects, and it never moves.
        if unsafe { glue::mad_freertos_open(event) } {
            Ok(Self { clock, event })
        } else {
            Err(OpenError::EventInUse)
        }
    }
}

/// A port divides its clock by a whole number, which it rounds down. So the tick may be fast.
fn true_rate(nominal: u32, clock: u32) -> Result<Rate, ClockSpecError> {
    match clock.checked_div(nominal) {
        Some(divisor @ 1..) => Rate::ratio(clock.into(), divisor),
        _ => Rate::hertz(nominal.into()),
    }
}

impl Osal for FreeRtos {
    type Waker = FreeRtosWaker;

    fn clock(&self) -> ClockSpec {
        self.clock
    }

    fn ticks(&mut self) -> Stamp {
        Stamp(glue::mad_freertos_ticks())
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        // SAFETY: `new` opened the event.
        glue::wakeup(unsafe {
            match limit {
                Wait::Poll => glue::mad_freertos_wait(self.event, 0),
                Wait::For(ticks) => glue::mad_freertos_wait(self.event, ticks.0),
                Wait::Forever => glue::mad_freertos_wait_forever(self.event),
            }
        })
    }

    fn waker(&self) -> FreeRtosWaker {
        FreeRtosWaker(self.event)
    }
}

/// Wakes a [`FreeRtos`] from a task, or from an interrupt that may call the kernel: one no more
/// urgent than `configMAX_SYSCALL_INTERRUPT_PRIORITY`.
#[derive(Clone, Copy, Debug)]
pub struct FreeRtosWaker(&'static Event);

impl Wake for FreeRtosWaker {
    fn wake(&self) {
        // SAFETY: a waker comes only from a port, which opened the event.
        unsafe { glue::mad_freertos_raise(self.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_that_of_the_divided_clock() {
        assert_eq!(true_rate(1000, 32_768), Rate::hertz(1024));
        assert_eq!(true_rate(1000, 25_000_000), Rate::hertz(1000));
        assert_eq!(true_rate(1000, 0), Rate::hertz(1000));
        assert!(true_rate(0, 32_768).is_err());
    }
}
