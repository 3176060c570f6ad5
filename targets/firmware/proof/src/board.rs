//! The bare-metal port, with both its clocks.

use cortex_m::peripheral::DWT;
use embedded_time::fraction::Fraction;
use embedded_time::{Clock, Instant, clock};
use mad_os_bare_metal::{BareMetalOs, Event, Halt};
use mad_osal::{Ticks, Wait, Width};

use crate::opaque::any;

static EVENT: Event = Event::new();

/// The port.
#[cfg(not(feature = "no-timer"))]
pub type Os = BareMetalOs<Cycles, Halt<fn(Wait)>, mad_os_bare_metal::Counter<Timer>>;
/// The port.
#[cfg(feature = "no-timer")]
pub type Os = BareMetalOs<Cycles, Halt<fn(Wait)>>;

/// The processor's count of cycles.
pub struct Cycles;

impl Clock for Cycles {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, 25_000_000);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        Ok(Instant::new(DWT::cycle_count()))
    }
}

/// Some other timer of the board's.
pub struct Timer;

impl Clock for Timer {
    type T = u32;
    const SCALING_FACTOR: Fraction = Fraction::new(1, 1_000_000);

    fn try_now(&self) -> Result<Instant<Self>, clock::Error> {
        Ok(Instant::new(any()))
    }
}

/// Makes the port.
#[inline(always)]
pub fn os() -> Option<Os> {
    let halt = Halt::<fn(Wait)>::new(|_| cortex_m::asm::wfi());
    let os = BareMetalOs::new(Cycles, Width::U32, Ticks(1), halt, &EVENT).ok()?;
    #[cfg(not(feature = "no-timer"))]
    let os = os.with_timer(Timer, Width::U32, Ticks(1)).ok()?;
    Some(os)
}
