//! The porting contract.

use core::task::Waker;
use core::time::Duration;

use crate::{ClockSpec, Stamp, Ticks};

/// An operating system, as madstack sees it: ticks, a timer and an event.
///
/// A port that wraps another must pass on all six methods.
pub trait Osal {
    /// The handle that raises this port's event.
    type Waker: Wake;

    /// Describes the counter behind [`ticks`](Self::ticks). The answer must not change.
    fn clock(&self) -> ClockSpec;

    /// Reads the counter. It counts up, wraps at its declared width, and is never set.
    fn ticks(&mut self) -> Stamp;

    /// Blocks until the event is raised or `limit` has passed.
    ///
    /// An event raised since the last wait that reported one must end this wait at once. Ending
    /// early for any other reason is allowed, and is reported as [`Wakeup::Spurious`].
    fn wait(&mut self, limit: Wait) -> Wakeup;

    /// Gives a handle for other threads and interrupt handlers.
    fn waker(&self) -> Self::Waker;

    /// Describes the OS's own timer, if it is apart from the counter. The answer must not change.
    ///
    /// This is the second witness of time: the count by which the OS ends waits, such as its tick,
    /// or any hardware timer other than the counter. Without one, a busy stack cannot tell that its
    /// counter has frozen, and no stack can tell that it has jumped.
    fn timer(&self) -> Option<ClockSpec> {
        None
    }

    /// Reads that timer. Like the counter it counts up, wraps at its declared width and runs during
    /// waits. Neither a wait nor an event may reset it.
    fn timer_ticks(&mut self) -> Stamp {
        Stamp(0)
    }
}

/// An async executor, as madstack sees it: the clocks of an [`Osal`], and a sleep in place of its wait.
/// The event is `mad_core::share::Signal`, on any executor.
pub trait AsyncOsal {
    /// As [`Osal::clock`].
    fn clock(&self) -> ClockSpec;

    /// As [`Osal::ticks`].
    fn ticks(&mut self) -> Stamp;

    /// Completes when `length` has passed, and at most one step of the counter sooner. The future is
    /// often dropped before that.
    fn sleep(&mut self, length: Duration) -> impl Future<Output = ()>;

    /// As [`Osal::timer`]. If the counter is not the clock that ends sleeps, give that clock here.
    fn timer(&self) -> Option<ClockSpec> {
        None
    }

    /// As [`Osal::timer_ticks`].
    fn timer_ticks(&mut self) -> Stamp {
        Stamp(0)
    }
}

/// Raises a port's event from another thread or an interrupt handler.
pub trait Wake: Clone + Send + Sync {
    /// Ends the current wait, or else the next one. Several calls may merge into one wake-up.
    ///
    /// It must not block. Writes made before the call are visible to the thread that it wakes.
    fn wake(&self);
}

impl Wake for Waker {
    fn wake(&self) {
        self.wake_by_ref();
    }
}

/// How long [`Osal::wait`] may block.
///
/// Operating systems disagree on whether zero means "not at all" or "for ever", so neither is
/// spelled as a number here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Check the event and return.
    Poll,
    /// Block for this many ticks: at least one, at most [`ClockSpec::longest_wait`].
    For(Ticks),
    /// Block until the event is raised.
    Forever,
}

/// Why [`Osal::wait`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wakeup {
    /// The event was raised, and is now clear again.
    Event,
    /// The wait ran to its end: it lasted the ticks asked for, less one step at most.
    ///
    /// If the counter fails and there is no timer, time is kept by adding up these waits. A port
    /// that cannot be sure says [`Spurious`](Self::Spurious).
    Elapsed,
    /// Anything else, such as a signal or an unrelated interrupt.
    Spurious,
}

impl<O: Osal + ?Sized> Osal for &mut O {
    type Waker = O::Waker;

    fn clock(&self) -> ClockSpec {
        (**self).clock()
    }

    fn ticks(&mut self) -> Stamp {
        (**self).ticks()
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        (**self).wait(limit)
    }

    fn waker(&self) -> Self::Waker {
        (**self).waker()
    }

    fn timer(&self) -> Option<ClockSpec> {
        (**self).timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        (**self).timer_ticks()
    }
}
