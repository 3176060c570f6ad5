//! The bare-metal port on Linux, through `linux-embedded-hal`.
//!
//! Threads stand in for interrupts. The critical section is a mutex, so a signal handler must
//! not raise the event.

extern crate std;

use std::boxed::Box;
use std::time::{self, Duration};

use embedded_time::fraction::Fraction;
use embedded_time::{Clock, Instant, clock};
use linux_embedded_hal::Delay;
use mad_osal::{ClockSpecError, Ticks, Width};

use crate::{BareMetalOs, Counter, Naps};

const NAP: Duration = Duration::from_micros(500);
/// Half a second before the wrap, so that no program has to run for an hour to cross it.
const FIRST_COUNT: u32 = 0u32.wrapping_sub(500_000);

/// The port that [`open`] gives.
pub type HostedOs = BareMetalOs<HostClock, Naps<Delay>, Counter<HostClock>>;

/// Makes a port. Its event stands in for a `static`: one byte, which is never freed.
pub fn open() -> Result<HostedOs, ClockSpecError> {
    let (naps, event) = (Naps::new(Delay, NAP), Box::leak(Box::default()));
    BareMetalOs::new(HostClock::new(), Width::U32, Ticks(1), naps, event)?.with_timer(
        HostClock::new(),
        Width::U32,
        Ticks(1),
    )
}

/// A 32-bit timer at 1 MHz, as a microcontroller would have.
#[derive(Debug)]
pub struct HostClock(time::Instant);

impl HostClock {
    /// Starts the timer.
    pub fn new() -> Self {
        Self(time::Instant::now())
    }
}

impl Default for HostClock {
    fn default() -> Self {
        Self::new()
    }
}

impl Clock for HostClock {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, 1_000_000);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        let micros = self.0.elapsed().as_micros() as u32;
        Ok(Instant::new(FIRST_COUNT.wrapping_add(micros)))
    }
}
