//! Ways to pass the time.

use core::fmt;
use core::time::Duration;

use embedded_hal::delay::DelayNs;
use mad_osal::{Rate, Wait};

use crate::Event;

/// What the core does while there is nothing to do.
pub trait Sleep {
    /// Sleeps once: not much past `limit`, which is in ticks at `rate`, nor past the raising of
    /// `event`. Returning sooner is always allowed, and `limit` is never [`Wait::Poll`].
    ///
    /// Gives the time that is known to have passed without asking the port's clock, or zero.
    /// With that, waits still end if the clock dies.
    fn sleep(&mut self, event: &Event, limit: Wait, rate: Rate) -> Duration;
}

/// Stops a single core until an interrupt. Only the port's clocks time the wait.
pub struct Halt<F>(F);

impl<F: FnMut(Wait)> Halt<F> {
    /// `halt` makes sure of an interrupt by the given limit, by arming a timer or by relying on a
    /// periodic one, and then executes `wfi`.
    ///
    /// It runs inside the critical section, which must be of a kind that lets a pending interrupt
    /// end the halt: `PRIMASK` on Cortex-M and `mstatus.MIE` on RISC-V are, `BASEPRI` is not.
    pub const fn new(halt: F) -> Self {
        Self(halt)
    }
}

impl<F: FnMut(Wait)> Sleep for Halt<F> {
    fn sleep(&mut self, event: &Event, limit: Wait, _: Rate) -> Duration {
        event.unless_raised(|| (self.0)(limit));
        Duration::ZERO
    }
}

impl<F> fmt::Debug for Halt<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Halt").finish_non_exhaustive()
    }
}

/// Takes short delays with interrupts enabled, and looks at the event between them.
#[derive(Debug)]
pub struct Naps<D> {
    delay: D,
    longest: Duration,
}

impl<D: DelayNs> Naps<D> {
    /// Each nap lasts `longest` at most, which is how late an event can be noticed.
    pub fn new(delay: D, longest: Duration) -> Self {
        let longest = longest.max(Duration::from_micros(1));
        Self { delay, longest }
    }
}

impl<D: DelayNs> Sleep for Naps<D> {
    fn sleep(&mut self, _: &Event, limit: Wait, rate: Rate) -> Duration {
        let nap = match limit {
            Wait::For(ticks) => rate.duration_of(ticks).min(self.longest),
            Wait::Poll | Wait::Forever => self.longest,
        };
        let nanos = u32::try_from(nap.as_nanos()).unwrap_or(u32::MAX);
        self.delay.delay_ns(nanos);
        Duration::from_nanos(nanos.into())
    }
}
