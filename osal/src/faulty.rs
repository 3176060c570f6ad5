//! Breaks a port's clock on purpose.

use core::time::Duration;

use crate::{ClockSpec, Osal, Stamp, Ticks, Wait, Wakeup};

/// How far a clock falls or jumps, unless that is more than a quarter of its range.
const LEAP: Duration = Duration::from_secs(10);
/// How long it runs between leaps.
const BETWEEN_LEAPS: Duration = Duration::from_millis(100);
/// How soon a wrapping clock wraps.
const BEFORE_WRAP: Duration = Duration::from_millis(1);

/// What a [`FaultyClock`] does to its readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InjectedFault {
    /// Every reading is the same.
    Frozen,
    /// The counter falls by 10 s at once, and again after every 100 ms.
    Backward,
    /// The counter wraps 1 ms after its first reading. A timebase takes this in its stride.
    Wrap,
    /// The counter leaps 10 s forward at once, and again after every 100 ms.
    Jump,
}

/// A port whose readings are falsified. Its timer, its waits and its event still work.
#[derive(Debug)]
pub struct FaultyClock<O> {
    inner: O,
    fault: Option<InjectedFault>,
    /// The last true reading, and what was shown for it.
    last: Option<(Stamp, Stamp)>,
    until_leap: Ticks,
}

impl<O: Osal> FaultyClock<O> {
    /// Wraps `inner`. With no fault, readings pass through.
    pub fn new(inner: O, fault: Option<InjectedFault>) -> Self {
        Self {
            inner,
            fault,
            last: None,
            until_leap: Ticks(0),
        }
    }

    /// Changes the fault. The counter carries on from the value that it shows, so
    /// [`InjectedFault::Wrap`] has no effect after the first reading.
    pub fn set_fault(&mut self, fault: Option<InjectedFault>) {
        self.fault = fault;
        self.until_leap = Ticks(0);
    }

    /// The port beneath, with its true clock.
    pub fn inner_mut(&mut self) -> &mut O {
        &mut self.inner
    }

    fn first_reading(&self, real: Stamp) -> Stamp {
        let spec = self.inner.clock();
        match self.fault {
            Some(InjectedFault::Wrap) => spec
                .width()
                .rewind(Stamp(0), spec.rate().ticks_covering(BEFORE_WRAP)),
            _ => real,
        }
    }

    fn next_reading(&mut self, shown: Stamp, passed: Ticks) -> Stamp {
        let spec = self.inner.clock();
        self.until_leap = self.until_leap.saturating_sub(passed);
        match self.fault {
            Some(InjectedFault::Frozen) => shown,
            Some(InjectedFault::Backward) if self.until_leap == Ticks(0) => {
                spec.width().rewind(shown, self.leap(spec))
            }
            Some(InjectedFault::Jump) if self.until_leap == Ticks(0) => spec
                .width()
                .advance(shown, self.leap(spec).saturating_add(passed)),
            _ => spec.width().advance(shown, passed),
        }
    }

    fn leap(&mut self, spec: ClockSpec) -> Ticks {
        self.until_leap = spec.rate().ticks_covering(BETWEEN_LEAPS);
        spec.rate().ticks_covering(LEAP).min(spec.longest_wait())
    }
}

impl<O: Osal> Osal for FaultyClock<O> {
    type Waker = O::Waker;

    fn clock(&self) -> ClockSpec {
        self.inner.clock()
    }

    fn ticks(&mut self) -> Stamp {
        let real = self.inner.ticks();
        let shown = match self.last {
            None => self.first_reading(real),
            Some((previous, shown)) => {
                let passed = self.inner.clock().width().distance(previous, real);
                self.next_reading(shown, passed)
            }
        };
        self.last = Some((real, shown));
        shown
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        self.inner.wait(limit)
    }

    fn waker(&self) -> Self::Waker {
        self.inner.waker()
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.inner.timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.inner.timer_ticks()
    }
}
