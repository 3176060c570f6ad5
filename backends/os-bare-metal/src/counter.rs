//! An `embedded-time` clock, with the facts that it leaves out.

use embedded_time::Clock;
use mad_osal::{ClockSpec, ClockSpecError, Rate, Stamp, Ticks, Width};

#[derive(Debug)]
pub(crate) struct Counter<C> {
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

    /// A clock that cannot be read looks frozen, which the timebase reports.
    pub(crate) fn read(&mut self) -> Stamp {
        if let Ok(now) = self.clock.try_now() {
            self.last = Stamp(now.duration_since_epoch().integer().into());
        }
        self.last
    }
}
