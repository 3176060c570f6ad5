//! Turns raw ticks into instants, and deadlines into waits.

mod by_timer;
mod by_waits;
mod counter;

use core::mem;

use self::by_timer::{TimerCheck, TimerState};
use self::by_waits::WaitCheck;
use self::counter::{Counter, Reading};
use crate::health::FaultLog;
use crate::{
    ClockFault, ClockHealth, ClockSpec, Instant, Nanos, Now, Osal, Stamp, Ticks, Wait, Wakeup,
};

/// A counter or timer that allows waits this long needs no wake-ups to track its wraps.
const NEVER_WRAPS: Nanos = Nanos::YEAR;
/// How often to read the witnesses again, in search of a pair that nothing came between.
const REREADS: u32 = 4;

/// Keeps 64-bit time from a port's counter and timer, whatever their widths and rates.
///
/// [`now`](Self::now) and [`wait_until`](Self::wait_until) do so through an [`Osal`]. A loop that
/// has none uses [`observe_both`](Self::observe_both), [`plan_wait`](Self::plan_wait) and
/// [`wait_elapsed`](Self::wait_elapsed) instead.
///
/// ```
/// use core::time::Duration;
/// use mad_osal::{ClockFault, ClockSpec, Stamp, Timebase, Wait, Width};
///
/// let millis = ClockSpec::hertz(Width::U16, 1000)?;
/// let (counter, mut timer) = (Stamp(7), 65_500); // One is frozen, and one is about to wrap.
/// let mut time = Timebase::starting_at(millis, counter).with_timer(millis);
/// let now = time.observe_both(|| (counter, Stamp(timer)));
/// let deadline = now.deadline(Duration::from_millis(200));
///
/// while !time.observe_both(|| (counter, Stamp(timer))).has_reached(deadline) {
///     if let Wait::For(ticks) = time.plan_wait(Some(deadline)) {
///         // Await that many ticks here, or a packet, whichever comes first.
///         timer = (timer + ticks.0) % 65_536;
///         time.wait_elapsed(); // Only if the ticks did.
///     }
/// }
/// assert_eq!(timer, 166); // 200 ticks, and two because readings and waits are that coarse.
/// assert_eq!(time.take_fault(), Some(ClockFault::Frozen));
/// # Ok::<(), mad_osal::ClockSpecError>(())
/// ```
///
/// # Broken clocks
///
/// With a timer, time passes as far as both it and the counter allow, and the timer carries it
/// alone while the counter stands still or falls. That needs no waits, so it holds at any load.
/// Whatever the counter does, no timeout is early by more than 1 ms or four steps of the coarser of
/// the two, whichever is longer.
///
/// Without one, only waits that run to their end can show that the counter has frozen, and they keep
/// time until it runs steadily again. Time then stands still while events leave no gap of two
/// steps, and a leap forward of under a year is believed.
#[derive(Debug)]
pub struct Timebase {
    counter: Counter,
    timer: Option<TimerCheck>,
    waits: WaitCheck,
    log: FaultLog,
    now: Now,
    /// Whether time has passed since a wait was last planned.
    has_moved: bool,
    wait: PlannedWait,
}

/// The wait planned since the last reading. It has no ticks if there was none, or it had no limit.
#[derive(Debug, Default)]
struct PlannedWait {
    ticks: Ticks,
    has_elapsed: bool,
}

impl PlannedWait {
    /// The time that it proves, if it ran to its end.
    #[inline]
    fn slept(&self, Counter { spec, .. }: &Counter) -> Option<Nanos> {
        (self.has_elapsed && self.ticks != Ticks(0)).then(|| {
            // A wait begun late in a tick is short by up to a step.
            let ticks = self.ticks.saturating_sub(spec.step());
            spec.rate().nanos_within(ticks, 0).0
        })
    }
}

impl Timebase {
    /// Starts at [`Instant::ZERO`] on the counter and the timer of `os`.
    pub fn new(os: &mut impl Osal) -> Self {
        let mut time = Self::starting_at(os.clock(), os.ticks());
        time.timer = os
            .timer()
            .map(|spec| TimerCheck::new(spec, time.counter.step));
        time
    }

    /// Starts at [`Instant::ZERO`] on a counter that reads `first`.
    pub fn starting_at(spec: ClockSpec, first: Stamp) -> Self {
        let counter = Counter::new(spec, first);
        Self {
            now: Now::at_start(first, counter.step),
            counter,
            timer: None,
            waits: WaitCheck::default(),
            log: FaultLog::default(),
            has_moved: false,
            wait: PlannedWait::default(),
        }
    }

    /// Adds a second witness, as [`Osal::timer`] describes it.
    #[must_use]
    pub fn with_timer(mut self, spec: ClockSpec) -> Self {
        self.timer = Some(TimerCheck::new(spec, self.counter.step));
        self
    }

    /// Reads the clock.
    #[inline]
    pub fn now(&mut self, os: &mut impl Osal) -> Now {
        // For most ports this is known at compile time, so one with no timer does not pay for it.
        if os.timer().is_none() {
            return self.observe(os.ticks());
        }
        self.observe_both(|| (os.ticks(), os.timer_ticks()))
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

    /// Takes in a reading of the counter alone. Readings must come at least every half of its range.
    pub fn observe(&mut self, reading: Stamp) -> Now {
        if let Some(check) = &mut self.timer {
            check.state = TimerState::Stopped;
        }
        self.pass_by_waits(&self.counter.measure(reading))
    }

    /// Takes in the counter and the timer, which `read` reads in that order. It is called again if
    /// they disagree, in case the caller was interrupted between the two.
    #[inline]
    pub fn observe_both(&mut self, mut read: impl FnMut() -> (Stamp, Stamp)) -> Now {
        let stamps = read();
        let Some(check) = &mut self.timer else {
            return self.observe(stamps.0);
        };
        let (mut counter, mut timer) = (
            self.counter.measure(stamps.0),
            check.timer.measure(stamps.1),
        );
        if check.state == TimerState::Unread || !check.are_close(counter.rise, timer.rise) {
            for _ in 0..REREADS {
                let next = read();
                let next_counter = self.counter.measure(next.0);
                if check.are_close(counter.rise, next_counter.rise) {
                    break;
                }
                (counter, timer) = (next_counter, check.timer.measure(next.1));
            }
        }
        check.timer.move_to(&timer);
        if check.state != TimerState::Running {
            if check.state == TimerState::Stopped && timer.rise == Some(Nanos::ZERO) {
                return self.pass_by_waits(&counter);
            }
            (check.state, timer.rise) = (TimerState::Running, None);
            self.waits = WaitCheck::default();
        }
        let slept = self.wait.slept(&self.counter).unwrap_or_default();
        let passed = check.judge((counter.rise, timer.rise), slept, &mut self.log);
        let mut step = self.counter.step;
        if self.log.is_distrusted() {
            step = step.max(check.timer.step);
        }
        if passed == Nanos::ZERO {
            // Both may have stopped, and then only a wait that fits between events can tell.
            self.waits.note_wait(&self.wait);
        } else {
            self.has_moved = true;
        }
        self.pass(&counter, passed, step)
    }

    /// How long to wait for `deadline`, in the counter's ticks from the last reading. The wait may
    /// stop short of the deadline, to check on the counter. [`Wait::Poll`] means that it has come.
    #[inline]
    pub fn plan_wait(&mut self, deadline: Option<Instant>) -> Wait {
        let wait = match deadline.filter(|&deadline| deadline != Instant::NEVER) {
            Some(deadline) if self.now.has_reached(deadline) => Wait::Poll,
            Some(deadline) => Wait::For(self.ticks_towards(deadline)),
            None => self.idle_wait(),
        };
        self.wait.has_elapsed = false;
        self.wait.ticks = match wait {
            Wait::For(ticks) => ticks,
            Wait::Poll | Wait::Forever => Ticks(0),
        };
        wait
    }

    /// Records that the wait just planned ran to its end, as [`Wakeup::Elapsed`] defines it.
    pub fn wait_elapsed(&mut self) {
        self.wait.has_elapsed = true;
    }

    /// The state of the counter.
    pub fn health(&self) -> ClockHealth {
        self.log.health
    }

    /// Gives a new fault once, so that the caller can warn of it.
    #[inline]
    pub fn take_fault(&mut self) -> Option<ClockFault> {
        self.log.unreported.take()
    }

    fn pass_by_waits(&mut self, counter: &Reading) -> Now {
        self.waits.note_wait(&self.wait);
        let (slept, step) = (self.wait.slept(&self.counter), self.counter.step);
        let passed = self.waits.judge(counter.rise, slept, step, &mut self.log);
        self.has_moved |= counter.rise.is_some_and(|rise| rise != Nanos::ZERO);
        self.pass(counter, passed, step)
    }

    #[inline]
    fn pass(&mut self, counter: &Reading, passed: Nanos, step: Nanos) -> Now {
        self.counter.move_to(counter);
        self.wait = PlannedWait::default();
        self.now.advance(passed, step);
        self.now
    }

    #[inline]
    fn ticks_towards(&mut self, deadline: Instant) -> Ticks {
        let spec = self.counter.spec;
        let mut remaining = self.now.nanos_until(deadline);
        let mut timer_runs = false;
        if let Some(check) = &self.timer {
            if check.is_holding_time || self.log.is_distrusted() {
                // Time will not move before the timer does.
                remaining = remaining.max(check.timer.step);
            }
            remaining = remaining.min(check.reach);
            timer_runs = check.state != TimerState::Stopped;
        }
        let mut needed = spec.rate().ticks_for(remaining).max(spec.step());
        let has_moved = mem::take(&mut self.has_moved);
        if !(timer_runs && has_moved) {
            needed = self.waits.plan(needed, has_moved, &self.counter, &self.log);
        }
        needed.min(spec.longest_wait())
    }

    /// Only wraps are worth waking for.
    fn idle_wait(&self) -> Wait {
        let spec = self.counter.spec;
        let timer_reach = self.timer.as_ref().map_or(NEVER_WRAPS, |check| check.reach);
        let reach = self.counter.reach().min(timer_reach);
        if reach >= NEVER_WRAPS {
            Wait::Forever
        } else {
            Wait::For(spec.rate().ticks_for(reach).min(spec.longest_wait()))
        }
    }
}
