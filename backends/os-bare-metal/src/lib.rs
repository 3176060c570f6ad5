//! madstack with no operating system.
//!
//! [`BareMetalOs`] joins three things:
//!
//! - any [`embedded_time::Clock`], of which it takes the raw count and the rate;
//! - an [`Event`], which interrupt handlers raise. It needs only a critical section, so it works
//!   on cores with no atomic read-modify-write;
//! - a [`Sleep`]: [`Halt`] stops the core until an interrupt, and [`Naps`] uses any
//!   `embedded-hal` delay.
//!
//! With the `hosted` feature the same code runs on Linux.
//!
//! ```
//! use mad_os_bare_metal::{BareMetalOs, Event, Halt};
//! use mad_osal::{Osal, Ticks, Wait, Wakeup, Width};
//! # use mad_os_bare_metal::hosted::HostClock as Timer;
//! # fn wfi() {}
//!
//! static EVENT: Event = Event::new();
//!
//! // A periodic timer interrupt ends each halt, so there is nothing to arm.
//! let sleep = Halt::new(|_limit| wfi());
//! let mut os = BareMetalOs::new(Timer::new(), Width::U32, Ticks(1), sleep, &EVENT)?;
//!
//! EVENT.raise(); // in the receive interrupt
//! assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
//! # Ok::<(), mad_osal::ClockSpecError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

mod event;
#[cfg(feature = "hosted")]
pub mod hosted;
mod sleep;

use core::time::Duration;

use embedded_time::Clock;
use mad_osal::{ClockSpec, ClockSpecError, Osal, Rate, Stamp, Ticks, Wait, Wakeup, Width};

pub use embedded_time;
pub use event::Event;
pub use sleep::{Halt, Naps, Sleep};

/// The bare-metal port.
#[derive(Debug)]
pub struct BareMetalOs<C, S> {
    clock: C,
    spec: ClockSpec,
    last: Stamp,
    sleep: S,
    event: &'static Event,
}

impl<C: Clock<T: Into<u64>>, S: Sleep> BareMetalOs<C, S> {
    /// A port on `clock`, which wraps at `width` and moves by `step` ticks at most.
    ///
    /// `embedded-time` states neither: a 24-bit timer's count also comes in a `u32`.
    pub fn new(
        clock: C,
        width: Width,
        step: Ticks,
        sleep: S,
        event: &'static Event,
    ) -> Result<Self, ClockSpecError> {
        let period = C::SCALING_FACTOR;
        let rate = Rate::ratio((*period.denominator()).into(), *period.numerator())?;
        Ok(Self {
            clock,
            spec: ClockSpec::new(width, rate, step)?,
            last: Stamp(0),
            sleep,
            event,
        })
    }

    /// Sleeps until the counter, or failing that the sleeps themselves, account for `limit`.
    fn wait_for(&mut self, limit: Ticks) -> Wakeup {
        let (start, rate) = (self.ticks(), self.spec.rate());
        let (mut left, mut slept) = (limit, Duration::ZERO);
        while !self.event.take() {
            if left == Ticks(0) {
                return Wakeup::Elapsed;
            }
            slept = slept.saturating_add(self.sleep.sleep(self.event, Wait::For(left), rate));
            match self.spec.left_to_wait(limit, start, self.ticks(), slept) {
                Some(ticks) => left = ticks,
                None => return Wakeup::Spurious,
            }
        }
        Wakeup::Event
    }
}

impl<C: Clock<T: Into<u64>>, S: Sleep> Osal for BareMetalOs<C, S> {
    type Waker = &'static Event;

    fn clock(&self) -> ClockSpec {
        self.spec
    }

    /// A clock that cannot be read looks frozen, which the timebase reports.
    fn ticks(&mut self) -> Stamp {
        if let Ok(now) = self.clock.try_now() {
            self.last = Stamp(now.duration_since_epoch().integer().into());
        }
        self.last
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        match limit {
            Wait::Poll => self.wait_for(Ticks(0)),
            Wait::For(ticks) => self.wait_for(ticks),
            Wait::Forever => {
                while !self.event.take() {
                    self.sleep.sleep(self.event, limit, self.spec.rate());
                }
                Wakeup::Event
            }
        }
    }

    fn waker(&self) -> &'static Event {
        self.event
    }
}
