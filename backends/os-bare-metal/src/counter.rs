//! An `embedded-time` clock, with the facts that it leaves out.

use embedded_time::Clock;
use mad_osal::{ClockSpec, ClockSpecError, Rate, Stamp, Ticks, Width};

/// The second timer of a port: a [`Counter`], or `()` for none.
pub trait Timer {
    /// Describes it, if there is one.
    fn spec(&self) -> Option<ClockSpec>;

    /// Reads it.
    fn read(&mut self) -> Stamp;
}

impl Timer for () {
    fn spec(&self) -> Option<ClockSpec> {
        None
    }

    fn read(&mut self) -> Stamp {
        Stamp(0)
    }
}

/// A clock, with its width and its step.
#[derive(Debug)]
pub struct Counter<C> {
    clock: C,
    pub(crate) spec: ClockSpec,
    last: Stamp,
}

impl<C: Clock<T: Into<u64>>> Counter<C> {
    #[inline]
    pub(crate) fn new(clock: C, width: Width, step: Ticks) -> Result<Self, ClockSpecError> {
        let rate = const {
            let period = C::SCALING_FACTOR;
            Rate::ratio(*period.denominator() as u64, *period.numerator())
        };
        Ok(Self {
            clock,
            spec: ClockSpec::new(width, rate?, step)?,
            last: Stamp(0),
        })
    }
}

impl<C: Clock<T: Into<u64>>> Timer for Counter<C> {
    fn spec(&self) -> Option<ClockSpec> {
        Some(self.spec)
    }

    /// A clock that cannot be read looks frozen, which the timebase reports.
    fn read(&mut self) -> Stamp {
        if let Ok(now) = self.clock.try_now() {
            self.last = Stamp(now.duration_since_epoch().integer().into());
        }
        self.last
    }
}
