//! What madstack needs from an operating system, and all of its time arithmetic.
//!
//! - [`Osal`] is the porting contract: a raw counter, a timer to check it by, a bounded wait and a
//!   latched event. A port reports facts and computes nothing. [`AsyncOsal`] is the same for an executor.
//! - [`Timebase`] widens that counter to a 64-bit [`Instant`], plans waits, and keeps time when
//!   the counter freezes, falls or jumps.
//! - [`Now`] is a reading together with its uncertainty. Deadlines come from it, so none is early.
//!   A [`Countdown`] is for what happens after the reading.
//! - [`time_after`] and its family compare wrapping values of any [`Width`].
//! - [`kit`] checks a port on its target, and says what to fix.
//! - [`FaultyClock`] breaks a good port's clock on purpose.
//!
//! ```
//! use core::time::Duration;
//! use mad_os_virtual::VirtualOs;
//! use mad_osal::Timebase;
//!
//! let mut os = VirtualOs::default();
//! let mut time = Timebase::new(&mut os);
//!
//! let deadline = time.now(&mut os).deadline(Duration::from_millis(200));
//! // A wake-up is not a timeout: only the clock says what has expired.
//! while !time.now(&mut os).has_reached(deadline) {
//!     time.wait_until(&mut os, Some(deadline));
//! }
//! assert!(os.elapsed() >= Duration::from_millis(200));
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod clock;
mod countdown;
mod faulty;
mod health;
mod instant;
pub mod kit;
mod port;
mod timebase;
mod wrapping;

pub use clock::{ClockSpec, ClockSpecError, Rate, Ticks};
pub use countdown::Countdown;
pub use faulty::{FaultyClock, InjectedFault};
pub use health::{ClockFault, ClockHealth};
pub use instant::{Instant, Nanos, Now, earliest};
pub use port::{AsyncOsal, Osal, Wait, Wake, Wakeup};
pub use timebase::Timebase;
pub use wrapping::{
    Stamp, Width, time_after, time_after_eq, time_before, time_before_eq, time_in_range,
};
