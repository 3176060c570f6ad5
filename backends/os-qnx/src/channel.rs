//! The kernel objects behind a port, and the event built on them.

#[cfg(not(loom))]
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering};
#[cfg(loom)]
use loom::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use mad_osal::{ClockSpec, ClockSpecError, Rate, Ticks, Width};

use crate::{ChannelId, ConnectionId, Errno, Neutrino, PulseCode, TimerId};

const WAKE: PulseCode = PulseCode(0x4d);
const SEND_ATTEMPTS: u32 = 2;
/// The timer is set once, for 50 years, and only read.
const TIMER_NANOS: u64 = 50 * 365 * 24 * 60 * 60 * 1_000_000_000;

/// Why a [`Channel`] could not be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The kernel refused a call.
    #[error("{call} failed with {errno}; check the process's limits and abilities")]
    Refused {
        /// The name of the call.
        call: &'static str,
        /// What the kernel said.
        errno: Errno,
    },
    /// The system tick makes no sense.
    #[error("ClockPeriod gave an unusable period: {0}")]
    Period(ClockSpecError),
}

/// A private channel, a connection to it and a timer. Dropping it releases them.
///
/// The flag is the event, and a pulse only ends the sleep. Pulses are therefore never counted,
/// and it does no harm if one is stale, merged or a stranger's.
#[derive(Debug)]
pub struct Channel<K: Neutrino> {
    kernel: K,
    clock: ClockSpec,
    id: ChannelId,
    connection: ConnectionId,
    timer: TimerId,
    raised: AtomicBool,
    /// Whether a pulse is on its way. One is enough, and each takes kernel memory.
    pulse_pending: AtomicBool,
    refused_pulses: AtomicU32,
}

impl<K: Neutrino> Channel<K> {
    /// Creates the channel and attaches to it. The system tick must not grow afterwards.
    pub fn open(kernel: K) -> Result<Self, OpenError> {
        let period = kernel.clock_period().map_err(refused("ClockPeriod"))?;
        let clock = ClockSpec::new(Width::U64, Rate::NANOSECONDS, Ticks(period.into()))
            .map_err(OpenError::Period)?;
        let id = kernel.channel_create().map_err(refused("ChannelCreate"))?;
        let connection = kernel.connect_attach(id).map_err(|errno| {
            let _ = kernel.channel_destroy(id);
            refused("ConnectAttach")(errno)
        })?;
        let timer = start_timer(&kernel).inspect_err(|_| {
            let _ = kernel.connect_detach(connection);
            let _ = kernel.channel_destroy(id);
        })?;
        Ok(Self {
            kernel,
            clock,
            id,
            connection,
            timer,
            raised: AtomicBool::new(false),
            pulse_pending: AtomicBool::new(false),
            refused_pulses: AtomicU32::new(0),
        })
    }

    /// The kernel that it was opened on.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// How many wake-ups got no pulse, and may have been up to a [`BACKSTOP`](crate::BACKSTOP) late.
    pub fn refused_pulses(&self) -> u32 {
        self.refused_pulses.load(Ordering::Relaxed)
    }

    pub(crate) fn clock(&self) -> ClockSpec {
        self.clock
    }

    pub(crate) fn timer_left(&self) -> Result<u64, Errno> {
        self.kernel.timer_info(self.timer)
    }

    pub(crate) fn raise_event(&self) {
        // A swap, so that merged wakes all publish their writes.
        self.raised.swap(true, Ordering::AcqRel);
        if self.pulse_pending.swap(true, Ordering::AcqRel) {
            return;
        }
        let send = |_| self.kernel.msg_send_pulse(self.connection, WAKE).is_ok();
        if !(0..SEND_ATTEMPTS).any(send) {
            // Otherwise no later wake would send one either.
            self.pulse_pending.swap(false, Ordering::AcqRel);
            self.refused_pulses.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(crate) fn take_event(&self) -> bool {
        self.raised.swap(false, Ordering::AcqRel)
    }

    /// Blocks until a pulse, a signal or the end of `limit`, and says whether it was the last.
    pub(crate) fn block(&self, limit: Ticks) -> bool {
        // Nothing may come between these two calls, or the receive has no timeout.
        let received = self
            .kernel
            .timer_timeout(limit.0)
            .and_then(|()| self.kernel.msg_receive_pulse(self.id));
        if received == Ok(WAKE) {
            // This acquires the flag of every waker that relied on the pulse.
            self.pulse_pending.swap(false, Ordering::AcqRel);
        }
        received == Err(Errno::ETIMEDOUT)
    }
}

fn refused(call: &'static str) -> impl Fn(Errno) -> OpenError {
    move |errno| OpenError::Refused { call, errno }
}

fn start_timer(kernel: &impl Neutrino) -> Result<TimerId, OpenError> {
    let timer = kernel.timer_create().map_err(refused("TimerCreate"))?;
    kernel.timer_settime(timer, TIMER_NANOS).map_err(|errno| {
        let _ = kernel.timer_destroy(timer);
        refused("TimerSettime")(errno)
    })?;
    Ok(timer)
}

impl<K: Neutrino> Drop for Channel<K> {
    fn drop(&mut self) {
        // These fail only if the objects are gone already.
        let _ = self.kernel.timer_destroy(self.timer);
        let _ = self.kernel.connect_detach(self.connection);
        let _ = self.kernel.channel_destroy(self.id);
    }
}
