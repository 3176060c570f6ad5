//! Virtual time: a madstack port whose waits take no real time.
//!
//! It keeps the true time apart from the counter that the stack sees, so a test can tell exactly
//! whether a timeout was early.
//!
//! - [`VirtualOs::new`] chooses the counter's width, rate and first value.
//! - [`VirtualOs::elapsed`] is the true time, and [`VirtualOs::advance`] moves it on.
//! - [`VirtualOs::wake_after`] schedules the event.
//!
//! ```
//! use core::time::Duration;
//! use mad_os_virtual::VirtualOs;
//! use mad_osal::{ClockSpec, Osal, Stamp, Ticks, Wait, Width};
//!
//! // A 16-bit counter at 100 Hz, one tick before its wrap.
//! let mut os = VirtualOs::new(ClockSpec::hertz(Width::U16, 100)?, Stamp(0xffff));
//! os.wait(Wait::For(Ticks(3)));
//! assert_eq!(os.ticks(), Stamp(2));
//! assert_eq!(os.elapsed(), Duration::from_millis(30));
//! # Ok::<(), mad_osal::ClockSpecError>(())
//! ```

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mad_osal::kit::Rig;
use mad_osal::{ClockSpec, Instant, Now, Osal, Stamp, Ticks, Wait, Wake, Wakeup};

/// A virtual machine's clock and event. Clones share both.
///
/// Time passes only in [`advance`](Self::advance) and in bounded waits. As on an RTOS, such a wait
/// ends on a step of the counter, so it is as short as the contract allows. A wait for ever, with
/// no event scheduled, really blocks until another thread raises one.
#[derive(Clone, Debug)]
pub struct VirtualOs {
    clock: ClockSpec,
    start: Stamp,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    raised: Condvar,
}

#[derive(Debug, Default)]
struct State {
    elapsed: Duration,
    /// When the event is, or was, raised.
    events: BTreeSet<Duration>,
}

impl VirtualOs {
    /// A counter as described, which reads `start` now.
    pub fn new(clock: ClockSpec, start: Stamp) -> Self {
        Self {
            clock,
            start,
            shared: Arc::default(),
        }
    }

    /// The true time since this was made.
    pub fn elapsed(&self) -> Duration {
        self.state().elapsed
    }

    /// Lets time pass, as if the caller were busy.
    pub fn advance(&self, duration: Duration) {
        let mut state = self.state();
        state.elapsed = state.elapsed.saturating_add(duration);
    }

    /// Raises the event `delay` from now, as an interrupt would.
    pub fn wake_after(&self, delay: Duration) {
        let mut state = self.state();
        let when = state.elapsed.saturating_add(delay);
        state.events.insert(when);
        self.shared.raised.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared
            .state
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The ticks that the counter has shown by the true time `elapsed`.
    fn counted(&self, elapsed: Duration) -> Ticks {
        let exact = self.clock.rate().ticks_within(elapsed).0;
        Ticks(exact - exact % self.clock.step().0)
    }

    fn end_of_wait(&self, from: Duration, ticks: Ticks) -> Duration {
        let end = self.counted(from).0.saturating_add(ticks.0);
        let on_step = end.checked_next_multiple_of(self.clock.step().0);
        self.clock.rate().duration_of(Ticks(on_step.unwrap_or(end)))
    }
}

impl Default for VirtualOs {
    /// A 64-bit nanosecond counter that starts at zero.
    fn default() -> Self {
        Self::new(ClockSpec::NANOSECONDS, Stamp(0))
    }
}

impl Osal for VirtualOs {
    type Waker = Self;

    fn clock(&self) -> ClockSpec {
        self.clock
    }

    fn ticks(&mut self) -> Stamp {
        self.clock
            .width()
            .advance(self.start, self.counted(self.elapsed()))
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        let mut state = self.state();
        let end = match limit {
            Wait::Poll => state.elapsed,
            Wait::For(ticks) => self.end_of_wait(state.elapsed, ticks),
            Wait::Forever => {
                state = self
                    .shared
                    .raised
                    .wait_while(state, |state| state.events.is_empty())
                    .unwrap_or_else(PoisonError::into_inner);
                Duration::MAX
            }
        };
        let event = state.events.first().copied().filter(|&when| when <= end);
        let now = state.elapsed.max(event.unwrap_or(end));
        state.elapsed = now;
        state.events.retain(|&when| when > now);
        event.map_or(Wakeup::Elapsed, |_| Wakeup::Event)
    }

    fn waker(&self) -> Self {
        self.clone()
    }

    /// The timer is like the counter, and stays sound under a [`FaultyClock`](mad_osal::FaultyClock).
    fn timer(&self) -> Option<ClockSpec> {
        Some(self.clock)
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.ticks()
    }
}

impl Wake for VirtualOs {
    fn wake(&self) {
        self.wake_after(Duration::ZERO);
    }
}

/// A clone is the conformance kit's rig, with the true time as its reference.
impl Rig for VirtualOs {
    fn reference(&mut self) -> Option<Now> {
        Some(Now::exact(Instant::ZERO.saturating_add(self.elapsed())))
    }

    fn wake_later(&mut self, delay: Duration) -> bool {
        self.wake_after(delay);
        true
    }

    fn has_woken(&mut self) -> bool {
        let state = self.state();
        state.events.iter().all(|&when| when <= state.elapsed)
    }

    fn simulate(&mut self, duration: Duration) -> bool {
        self.advance(duration);
        true
    }
}
