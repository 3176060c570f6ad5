//! The loop that reads the clock, polls and sleeps. It is the only code that calls an OS port.

use core::future::poll_fn;
use core::ops::ControlFlow;
use core::pin::pin;
use core::task::Poll;

use mad_osal::{AsyncOsal, ClockFault, ClockHealth, Instant, Now, Osal, Timebase, Wait, Wakeup};

use crate::share::Signal;

/// An OS port whose clock can be read: any [`Osal`], or an [`Async`].
pub trait TimeSource {
    /// Starts a timebase on the port's counter and timer.
    fn start_timebase(&mut self) -> Timebase;

    /// Gives `time` a reading of both.
    fn read_time(&mut self, time: &mut Timebase) -> Now;
}

#[diagnostic::do_not_recommend]
impl<O: Osal> TimeSource for O {
    fn start_timebase(&mut self) -> Timebase {
        Timebase::new(self)
    }

    #[inline]
    fn read_time(&mut self, time: &mut Timebase) -> Now {
        time.now(self)
    }
}

/// An executor, as an OS port. An [`Interface`](crate::Interface) on one has futures for calls.
#[derive(Debug)]
pub struct Async<'s, T> {
    /// The clock and the sleep.
    pub port: T,
    signal: &'s Signal,
}

impl<'s, T: AsyncOsal> Async<'s, T> {
    /// `signal` is the port's event, which the link and any [`Desk`](crate::share::Desk) raise.
    pub const fn new(port: T, signal: &'s Signal) -> Self {
        Self { port, signal }
    }
}

impl<T: AsyncOsal> TimeSource for Async<'_, T> {
    fn start_timebase(&mut self) -> Timebase {
        let time = Timebase::starting_at(self.port.clock(), self.port.ticks());
        match self.port.timer() {
            Some(timer) => time.with_timer(timer),
            None => time,
        }
    }

    fn read_time(&mut self, time: &mut Timebase) -> Now {
        let port = &mut self.port;
        if port.timer().is_none() {
            return time.observe(port.ticks());
        }
        time.observe_both(|| (port.ticks(), port.timer_ticks()))
    }
}

/// What the loop runs.
pub(crate) trait Work {
    type Output;

    /// Does a bounded amount of work. An output ends the loop.
    fn poll(&mut self, now: Now, faults: &mut ClockFaults) -> Option<Self::Output>;

    /// When to poll next. `now` was read after the last poll.
    fn deadline(&mut self, now: Now) -> Option<Instant>;
}

/// The faults of a clock that have yet to be passed on.
#[derive(Debug, Default)]
pub struct ClockFaults {
    latest: Option<ClockFault>,
    /// One bit for each kind that has occurred, and for each that has been passed on.
    kinds: u8,
    told: u8,
}

impl ClockFaults {
    /// Whether [`take`](Self::take) has something to give.
    pub fn has_some(&self) -> bool {
        self.latest.is_some()
    }

    /// Gives each new spell of faults once.
    pub fn take(&mut self) -> Option<ClockFault> {
        self.latest.take()
    }

    /// Gives each kind of fault once in all, so that a clock that keeps failing cannot flood a log.
    pub fn take_new_kind(&mut self) -> Option<ClockFault> {
        use ClockFault::{Backward, Frozen, Jump, TimerStopped};

        let untold = self.kinds & !self.told;
        if untold == 0 {
            return None;
        }
        let mut kinds = [Frozen, Backward, Jump, TimerStopped].into_iter();
        let fault = kinds.find(|&fault| untold & Self::bit(fault) != 0)?;
        self.told |= Self::bit(fault);
        Some(fault)
    }

    /// Has each kind that has occurred passed on again, for a listener that has just joined.
    pub(crate) fn renew(&mut self) {
        self.told = 0;
    }

    fn add(&mut self, fault: ClockFault) {
        crate::logging::emit!(warn, "clock fault: {}", fault.name());
        self.latest = Some(fault);
        self.kinds |= Self::bit(fault);
    }

    fn bit(fault: ClockFault) -> u8 {
        1u8.unbounded_shl(fault as u32)
    }
}

/// Keeps time on an OS port, and sleeps on it.
///
/// [`Driver`](crate::Driver) and [`Interface`](crate::Interface) run it whole. Code that must sleep
/// elsewhere, or with a lock released, takes its steps one by one: [`now`](Self::now) and a poll,
/// [`plan`](Self::plan), the sleep, and [`waited`](Self::waited).
#[derive(Debug)]
pub struct WaitLoop<O> {
    /// The OS port.
    pub os: O,
    /// What its clock has done wrong.
    pub faults: ClockFaults,
    time: Timebase,
}

impl<O: TimeSource> WaitLoop<O> {
    /// Starts the timebase.
    pub fn new(mut os: O) -> Self {
        Self {
            time: os.start_timebase(),
            faults: ClockFaults::default(),
            os,
        }
    }

    /// Reads the clock.
    pub fn now(&mut self) -> Now {
        let now = self.os.read_time(&mut self.time);
        if let Some(fault) = self.time.take_fault() {
            self.faults.add(fault);
        }
        now
    }

    /// How long to sleep for `deadline`, counting from the last reading.
    #[inline]
    pub fn plan(&mut self, deadline: Option<Instant>) -> Wait {
        self.time.plan_wait(deadline)
    }

    /// Records how the sleep that was planned last ended. This keeps time if the counter is broken
    /// and the port has no timer.
    #[inline]
    pub fn waited(&mut self, wakeup: Wakeup) {
        if wakeup == Wakeup::Elapsed {
            self.time.wait_elapsed();
        }
    }

    /// The state of the clock.
    pub fn clock_health(&self) -> ClockHealth {
        self.time.health()
    }

    /// All of a turn but the sleep.
    #[inline]
    pub(crate) fn turn<W: Work>(&mut self, work: &mut W) -> ControlFlow<W::Output, Wait> {
        let now = self.now();
        if let Some(output) = work.poll(now, &mut self.faults) {
            return ControlFlow::Break(output);
        }
        let deadline = work.deadline(self.now());
        ControlFlow::Continue(self.plan(deadline))
    }
}

impl<O: Osal> WaitLoop<O> {
    /// Blocks as planned, or until the event is raised.
    #[inline]
    pub fn sleep(&mut self, limit: Wait) {
        if limit != Wait::Poll {
            let wakeup = self.os.wait(limit);
            self.waited(wakeup);
        }
    }

    #[inline]
    pub(crate) fn run<W: Work>(&mut self, mut work: W) -> W::Output {
        loop {
            match self.turn(&mut work) {
                ControlFlow::Break(output) => return output,
                ControlFlow::Continue(limit) => self.sleep(limit),
            }
        }
    }
}

impl<T: AsyncOsal> WaitLoop<Async<'_, T>> {
    pub(crate) async fn run<W: Work>(&mut self, mut work: W) -> W::Output {
        loop {
            match self.turn(&mut work) {
                ControlFlow::Break(output) => return output,
                ControlFlow::Continue(limit) => self.sleep_async(limit).await,
            }
            // Other tasks get a turn even if there was no need to sleep.
            yield_now().await;
        }
    }

    async fn sleep_async(&mut self, limit: Wait) {
        let Async { port, signal } = &mut self.os;
        let length = match limit {
            Wait::Poll => return,
            Wait::For(ticks) => port.clock().rate().duration_of(ticks),
            Wait::Forever => return poll_fn(|task| signal.poll_raised(task)).await,
        };
        let wakeup = {
            let mut sleep = pin!(port.sleep(length));
            poll_fn(|task| match sleep.as_mut().poll(task) {
                Poll::Ready(()) => Poll::Ready(Wakeup::Elapsed),
                Poll::Pending => signal.poll_raised(task).map(|()| Wakeup::Event),
            })
            .await
        };
        self.waited(wakeup);
    }
}

fn yield_now() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    poll_fn(move |task| {
        if core::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
}
