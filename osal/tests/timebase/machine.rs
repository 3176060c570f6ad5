//! A timebase with no timer, on a virtual machine whose clock a test can tamper with.

use std::time::Duration;

use mad_os_virtual::VirtualOs;
use mad_osal::{
    ClockSpec, FaultyClock, InjectedFault, Instant, Now, Osal, Stamp, Timebase, Wakeup, Width,
};

pub(crate) const WIDTHS: [Width; 4] = [Width::U16, Width::U24, Width::U32, Width::U64];

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) struct Machine {
    pub(crate) truth: VirtualOs,
    pub(crate) os: FaultyClock<VirtualOs>,
    pub(crate) time: Timebase,
    /// The furthest that any reading's latest instant has been behind the true time.
    greatest_lag: i128,
}

impl Machine {
    pub(crate) fn new(spec: ClockSpec, start: Stamp) -> Self {
        let truth = VirtualOs::new(spec, start);
        let mut os = FaultyClock::new(truth.clone(), None);
        let time = Timebase::starting_at(spec, os.ticks());
        let greatest_lag = i128::MIN;
        Self {
            truth,
            os,
            time,
            greatest_lag,
        }
    }

    pub(crate) fn hertz(width: Width, hertz: u64) -> Self {
        Self::new(ClockSpec::hertz(width, hertz).unwrap(), Stamp(1000))
    }

    pub(crate) fn inject(&mut self, fault: InjectedFault) {
        self.os.set_fault(Some(fault));
    }

    /// Takes in `reading`, and checks that no timeout is early, of any length and begun at any
    /// earlier reading.
    #[track_caller]
    pub(crate) fn observe(&mut self, reading: Stamp) -> Now {
        let now = self.time.observe(reading);
        let truth = self.truth.elapsed().as_nanos() as i128;
        let lag = |instant: Instant| truth - i128::from(instant.as_nanos());
        let early = self.greatest_lag.saturating_sub(lag(now.instant()));
        assert!(early <= 0, "a timeout is {early} ns early at {truth} ns");
        self.greatest_lag = self.greatest_lag.max(lag(now.deadline(Duration::ZERO)));
        now
    }

    #[track_caller]
    pub(crate) fn now(&mut self) -> Now {
        let reading = self.os.ticks();
        self.observe(reading)
    }

    pub(crate) fn wait_until(&mut self, deadline: Instant) -> Wakeup {
        self.time.wait_until(&mut self.os, Some(deadline))
    }

    /// Runs a timeout, and gives how long it really took.
    #[track_caller]
    pub(crate) fn sleep(&mut self, timeout: Duration) -> Duration {
        let start = self.truth.elapsed();
        let deadline = self.now().deadline(timeout);
        assert_ne!(deadline, Instant::NEVER, "time has run out");
        for _ in 0..10_000 {
            self.wait_until(deadline);
            if self.now().has_reached(deadline) {
                let took = self.truth.elapsed() - start;
                assert!(took >= timeout, "{timeout:?} took {took:?}");
                return took;
            }
        }
        panic!("a timeout of {timeout:?} is stuck");
    }
}
