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
//! [`with_timer`](BareMetalOs::with_timer) adds a second clock, to check the first by.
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

mod counter;
mod event;
#[cfg(feature = "hosted")]
pub mod hosted;
mod sleep;

use core::time::Duration;

use embedded_time::Clock;
use mad_osal::{ClockSpec, ClockSpecError, Osal, Stamp, Ticks, Wait, Wakeup, Width};

pub use counter::{Counter, Timer};
pub use embedded_time;
pub use event::Event;
pub use sleep::{Halt, Naps, Sleep};

/// The bare-metal port. `T` is a [`Counter`] if it has a second timer.
#[derive(Debug)]
pub struct BareMetalOs<C, S, T = ()> {
    counter: Counter<C>,
    timer: T,
    sleep: S,
    event: &'static Event,
}

impl<C: Clock<T: Into<u64>>, S: Sleep> BareMetalOs<C, S> {
    /// A port on `clock`, which wraps at `width` and moves by `step` ticks at most.
    ///
    /// `embedded-time` states neither: a 24-bit timer's count also comes in a `u32`.
    #[inline]
    pub fn new(
        clock: C,
        width: Width,
        step: Ticks,
        sleep: S,
        event: &'static Event,
    ) -> Result<Self, ClockSpecError> {
        Ok(Self {
            counter: Counter::new(clock, width, step)?,
            timer: (),
            sleep,
            event,
        })
    }

    /// Adds a second hardware timer, or a count of periodic interrupts, by which the first is
    /// checked. With it, timeouts survive a clock that freezes or jumps, at any load.
    #[inline]
    pub fn with_timer<T: Clock<T: Into<u64>>>(
        self,
        timer: T,
        width: Width,
        step: Ticks,
    ) -> Result<BareMetalOs<C, S, Counter<T>>, ClockSpecError> {
        Ok(BareMetalOs {
            counter: self.counter,
            timer: Counter::new(timer, width, step)?,
            sleep: self.sleep,
            event: self.event,
        })
    }
}

impl<C: Clock<T: Into<u64>>, S: Sleep, T: Timer> BareMetalOs<C, S, T> {
    /// Sleeps until the counter, the timer or the sleeps themselves account for `limit`.
    fn wait_for(&mut self, limit: Ticks) -> Wakeup {
        let (spec, start) = (self.counter.spec, self.counter.read());
        let timer_start = self.timer_ticks();
        let (mut left, mut slept) = (limit, Duration::ZERO);
        while !self.event.take() {
            if left == Ticks(0) {
                return Wakeup::Elapsed;
            }
            let piece = self.sleep.sleep(self.event, Wait::For(left), spec.rate());
            slept = slept.saturating_add(piece);
            match spec.left_to_wait(limit, start, self.counter.read(), slept) {
                Some(ticks) => left = ticks,
                None => return Wakeup::Spurious,
            }
            if let Some(timer) = self.timer.spec() {
                let span = (timer_start, self.timer.read());
                left = left.min(spec.left_by_timer(limit, &timer, span));
            }
        }
        Wakeup::Event
    }
}

impl<C: Clock<T: Into<u64>>, S: Sleep, T: Timer> Osal for BareMetalOs<C, S, T> {
    type Waker = &'static Event;

    fn clock(&self) -> ClockSpec {
        self.counter.spec
    }

    fn ticks(&mut self) -> Stamp {
        self.counter.read()
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        match limit {
            Wait::Poll => self.wait_for(Ticks(0)),
            Wait::For(ticks) => self.wait_for(ticks),
            Wait::Forever => {
                while !self.event.take() {
                    self.sleep
                        .sleep(self.event, limit, self.counter.spec.rate());
                }
                Wakeup::Event
            }
        }
    }

    fn waker(&self) -> &'static Event {
        self.event
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.timer.spec()
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.timer.read()
    }
}
