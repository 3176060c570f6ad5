//! Turns raw ticks into instants, and deadlines into waits.

use core::time::Duration;

use crate::instant::{YEAR, nanos};
use crate::watch::Watch;
use crate::{ClockFault, ClockHealth, ClockSpec, Instant, Now, Osal, Stamp, Ticks, Wait, Wakeup};

/// A wait that tests a doubtful counter lasts this long, or [`PROBE_STEPS`] if that is longer.
const PROBE: Duration = Duration::from_millis(2);
const PROBE_STEPS: u64 = 8;
/// On a counter that has ever failed, a wait for a deadline lasts at most this many probes.
const PROBES_AFTER_FAULT: u64 = 8;
/// A counter that allows waits this long needs no wake-ups to track its wraps.
const NEVER_WRAPS: Duration = YEAR;

/// Keeps 64-bit time from a port's counter, whatever its width and rate.
///
/// [`now`](Self::now) and [`wait_until`](Self::wait_until) do so through an [`Osal`]. A loop that
/// must not block uses [`observe`](Self::observe), [`plan_wait`](Self::plan_wait) and
/// [`wait_elapsed`](Self::wait_elapsed) instead.
///
/// ```
/// use core::time::Duration;
/// use mad_osal::{ClockSpec, Stamp, Timebase, Wait, Width};
///
/// let mut counter = 65_500; // It is about to wrap.
/// let mut time = Timebase::starting_at(ClockSpec::hertz(Width::U16, 1000)?, Stamp(counter));
/// let deadline = time.observe(Stamp(counter)).deadline(Duration::from_millis(200));
///
/// while !time.observe(Stamp(counter)).has_reached(deadline) {
///     if let Wait::For(ticks) = time.plan_wait(Some(deadline)) {
///         // Await a timer of that many ticks here, or a packet, whichever comes first.
///         counter = (counter + ticks.0) % 65_536;
///         time.wait_elapsed(); // Only if the timer did.
///     }
/// }
/// assert_eq!(counter, 165); // 200 ticks, and one because a reading can be that stale.
/// # Ok::<(), mad_osal::ClockSpecError>(())
/// ```
///
/// # Broken clocks
///
/// A counter that freezes or falls is reported once and then ignored until it runs steadily.
/// Meanwhile time is the sum of the waits that ran to their end, so timeouts still fire, late
/// but not early. A wait that an event cuts short counts for nothing, so waits are kept short then:
/// 2 ms or 8 steps, halved each time that one is cut short. Time stands still only while events
/// leave no gap of two steps, and the shortest wait that the port can make.
///
/// Some faults cannot be seen from here: a wait that is driven by the same dead counter, a counter
/// that does not run at its declared rate, and a forward jump of under a year that makes up for
/// no stall or fall that was seen. The [`kit`](crate::kit) looks for those.
#[derive(Debug)]
pub struct Timebase {
    spec: ClockSpec,
    watch: Watch,
    elapsed_nanos: u64,
    carry: u64,
    step_nanos: u64,
    probe: Ticks,
    /// How often the probe is halved, to fit between events.
    probe_halvings: u8,
    /// The wait planned since the last reading, and whether it ran to its end.
    planned: Option<Ticks>,
    completed: bool,
}

impl Timebase {
    /// Starts at [`Instant::ZERO`] on the clock of `os`.
    pub fn new(os: &mut impl Osal) -> Self {
        Self::starting_at(os.clock(), os.ticks())
    }

    /// Starts at [`Instant::ZERO`] on a counter that reads `first`.
    pub fn starting_at(spec: ClockSpec, first: Stamp) -> Self {
        let (rate, step) = (spec.rate(), spec.step());
        // Readings are rounded down to whole nanoseconds, which makes them that much staler.
        let rounding = u64::from(rate.has_fractional_period());
        let probe = rate
            .ticks_covering(PROBE)
            .max(Ticks(step.0.saturating_mul(PROBE_STEPS)));
        Self {
            spec,
            watch: Watch::new(&spec, first),
            elapsed_nanos: 0,
            carry: 0,
            step_nanos: nanos(rate.duration_of(step)).saturating_add(rounding),
            probe: probe.min(spec.longest_wait()),
            probe_halvings: 0,
            planned: None,
            completed: false,
        }
    }

    /// Reads the clock.
    pub fn now(&mut self, os: &mut impl Osal) -> Now {
        self.observe(os.ticks())
    }

    /// Waits once, towards `deadline`, counting from the last reading. It may return sooner:
    /// read the clock to learn what has expired.
    pub fn wait_until(&mut self, os: &mut impl Osal, deadline: Option<Instant>) -> Wakeup {
        let wakeup = os.wait(self.plan_wait(deadline));
        if wakeup == Wakeup::Elapsed {
            self.wait_elapsed();
        }
        wakeup
    }

    /// Takes in a reading of the counter. Readings must come at least every half of its range.
    pub fn observe(&mut self, reading: Stamp) -> Now {
        let planned = self.planned.take();
        if planned.is_some() {
            self.probe_halvings = match self.completed {
                true => self.probe_halvings.saturating_sub(1),
                false => self.probe_halvings.saturating_add(1),
            };
        }
        let waited = planned.filter(|_| self.completed);
        let passed = self.watch.observe(&self.spec, self.probe, reading, waited);
        let passed_nanos = self.spec.rate().accumulate(passed, &mut self.carry);
        self.elapsed_nanos = self.elapsed_nanos.saturating_add(passed_nanos);
        self.last_reading()
    }

    /// How long to wait for `deadline`, in the counter's ticks from the last reading. The wait may
    /// stop short of the deadline, to check on the counter. [`Wait::Poll`] means that it has come.
    pub fn plan_wait(&mut self, deadline: Option<Instant>) -> Wait {
        let now = self.last_reading();
        let longest = self.spec.longest_wait();
        let wait = match deadline.filter(|&deadline| deadline != Instant::NEVER) {
            Some(deadline) if now.has_reached(deadline) => Wait::Poll,
            Some(deadline) => Wait::For(self.ticks_towards(now.until(deadline)).min(longest)),
            None if self.spec.rate().duration_of(longest) >= NEVER_WRAPS => Wait::Forever,
            None => Wait::For(longest),
        };
        self.completed = false;
        self.planned = match wait {
            Wait::For(ticks) => Some(ticks),
            Wait::Poll | Wait::Forever => None,
        };
        wait
    }

    /// Records that the wait just planned ran to its end, as [`Wakeup::Elapsed`] defines it.
    pub fn wait_elapsed(&mut self) {
        self.completed = true;
    }

    /// The state of the counter.
    pub fn health(&self) -> ClockHealth {
        self.watch.health()
    }

    /// Gives a new fault once, so that the caller can warn of it.
    pub fn take_fault(&mut self) -> Option<ClockFault> {
        self.watch.take_fault()
    }

    fn last_reading(&self) -> Now {
        Now::from_nanos(self.elapsed_nanos, self.step_nanos)
    }

    fn ticks_towards(&mut self, remaining: Duration) -> Ticks {
        let step = self.spec.step();
        let needed = self.spec.rate().ticks_covering(remaining).max(step);
        let moved = self.watch.take_moved();
        if self.watch.health().fault.is_some() {
            // A completed wait is credited a step short.
            needed.saturating_add(step).min(self.fitted_probe())
        } else if self.watch.is_silent() {
            self.fitted_probe()
        } else if moved {
            self.probe_halvings = 0;
            match self.watch.health().faults {
                0 => needed,
                // It may fail again, and a long wait is often cut short and so lost with it.
                _ => needed.min(Ticks(self.probe.0.saturating_mul(PROBES_AFTER_FAULT))),
            }
        } else {
            // If the counter is dead, find out before sleeping through a whole timeout.
            needed.min(self.fitted_probe())
        }
    }

    /// A probe that is likely to end before the next event. One under two steps proves nothing.
    fn fitted_probe(&mut self) -> Ticks {
        let shortest = self.spec.step().saturating_add(self.spec.step());
        let fitted = Ticks(self.probe.0.unbounded_shr(self.probe_halvings.into()));
        if fitted < shortest {
            // Further halvings would only delay the way back.
            self.probe_halvings = self.probe_halvings.saturating_sub(1);
        }
        fitted.max(shortest)
    }
}
