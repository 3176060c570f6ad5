//! madstack on QNX Neutrino 7.1 and 8.0, with no heap.
//!
//! Time is `ClockTime(CLOCK_MONOTONIC)`, with the `ClockPeriod` as its step, checked against a
//! timer that `TimerInfo` reads. A wait is `TimerTimeout` and then `MsgReceivePulse` on a private
//! channel. The event is a flag and a pulse.
//!
//! A [`Channel`] holds the kernel objects. [`QnxOs`] and its wakers share it through any pointer,
//! such as a reference or an `Arc`. The calls go through the [`Neutrino`] trait: `Kernel` makes
//! the real ones on QNX, and `model::Model` imitates them anywhere.
//!
//! **This crate is compiled for QNX and run on the model. It has not been run on QNX.**
//!
//! ```
//! use mad_os_qnx::{Channel, QnxOs};
//! use mad_osal::{Osal, Wait, Wake, Wakeup};
//!
//! # let kernel = mad_os_qnx::model::Model::calm();
//! // On QNX, `kernel` is `mad_os_qnx::Kernel`.
//! let channel = Channel::open(kernel)?;
//! let mut os = QnxOs::new(&channel);
//! os.waker().wake();
//! assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
//! # Ok::<(), mad_os_qnx::OpenError>(())
//! ```

#![no_std]

mod channel;
#[cfg(any(target_os = "nto", target_os = "qnx"))]
mod kernel;
#[cfg(feature = "model")]
pub mod model;
mod neutrino;

use core::ops::Deref;
use core::time::Duration;

use mad_osal::{ClockSpec, Osal, Stamp, Ticks, Wait, Wake, Wakeup};

pub use channel::{Channel, OpenError};
#[cfg(any(target_os = "nto", target_os = "qnx"))]
pub use kernel::Kernel;
pub use neutrino::{ChannelId, ConnectionId, Errno, Neutrino, PulseCode, TimerId};

/// The longest that the port blocks, and so the longest that an event whose pulse the kernel
/// refused can go unseen.
pub const BACKSTOP: Duration = Duration::from_millis(100);
/// With a very slow tick the backstop grows, so that a timebase's probes can still run to the end.
const BACKSTOP_STEPS: u64 = 16;

/// The QNX port. One tick is a nanosecond. `P` points to its [`Channel`].
#[derive(Debug)]
pub struct QnxOs<P> {
    channel: P,
    last: Stamp,
    last_timer: Stamp,
    backstop: Ticks,
}

impl<K: Neutrino, P: Deref<Target = Channel<K>>> QnxOs<P> {
    /// A port on `channel`, which must serve no other.
    pub fn new(channel: P) -> Self {
        let clock = channel.clock();
        let steps = Ticks(clock.step().0.saturating_mul(BACKSTOP_STEPS));
        Self {
            channel,
            last: Stamp(0),
            last_timer: Stamp(0),
            backstop: clock.rate().ticks_covering(BACKSTOP).max(steps),
        }
    }

    /// The channel, for its counters.
    pub fn channel(&self) -> &Channel<K> {
        &self.channel
    }
}

impl<K: Neutrino, P: Deref<Target = Channel<K>> + Clone + Send + Sync> Osal for QnxOs<P> {
    type Waker = QnxWaker<P>;

    fn clock(&self) -> ClockSpec {
        self.channel.clock()
    }

    /// A clock that cannot be read looks frozen, which the timebase reports.
    fn ticks(&mut self) -> Stamp {
        self.last = self.channel.kernel().clock_time().map_or(self.last, Stamp);
        self.last
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        if self.channel.take_event() {
            return Wakeup::Event;
        }
        let (ticks, at_the_end) = match limit {
            Wait::Poll => return Wakeup::Elapsed,
            Wait::For(ticks) if ticks <= self.backstop => (ticks, Wakeup::Elapsed),
            Wait::For(_) | Wait::Forever => (self.backstop, Wakeup::Spurious),
        };
        let timed_out = self.channel.block(ticks);
        match (self.channel.take_event(), timed_out) {
            (true, _) => Wakeup::Event,
            (false, true) => at_the_end,
            (false, false) => Wakeup::Spurious,
        }
    }

    fn waker(&self) -> QnxWaker<P> {
        QnxWaker(self.channel.clone())
    }

    fn timer(&self) -> Option<ClockSpec> {
        Some(self.channel.clock())
    }

    /// What is left counts down, so its negation counts up.
    fn timer_ticks(&mut self) -> Stamp {
        if let Ok(left) = self.channel.timer_left() {
            self.last_timer = Stamp(left.wrapping_neg());
        }
        self.last_timer
    }
}

/// Wakes a [`QnxOs`] from a thread, an interrupt service thread or a signal handler, but not from
/// a QNX 7 `InterruptAttach` handler, which may make no kernel call.
///
/// It keeps the connection attached, so its pulse cannot go to a later owner of the same id.
#[derive(Clone, Debug)]
pub struct QnxWaker<P>(P);

impl<K: Neutrino, P: Deref<Target = Channel<K>> + Clone + Send + Sync> Wake for QnxWaker<P> {
    fn wake(&self) {
        self.0.raise_event();
    }
}
