//! Wrappers for any [`Link`](mad_core::link::Link): faults from a seed, and packet capture.
//!
//! - [`Fault`] is one `KIND=VALUE` setting.
//! - [`Injector`] loses, duplicates and delays packets, and counts what it did.
//! - [`Capture`] writes a pcap file that Wireshark opens.
//! - [`TrueTime`] gives a link a sound clock while the stack's is broken.
//!
//! Each keeps its state apart from the link. `wrap` joins the two, for one poll or for good.
//!
//! ```
//! use mad_core::link::{Link, SendToken};
//! use mad_core::wire::Packet;
//! use mad_faults::{Fault, HeldSlot, Injector};
//! use mad_osal::Now;
//!
//! let mut storage = [HeldSlot::EMPTY; 8];
//! let mut injector = Injector::new(1, &mut storage);
//! injector.set(Fault::parse("drop-nth=1")?)?;
//!
//! # use mad_core::link::*;
//! # struct Port;
//! # impl Link for Port {
//! #     fn routing(&self) -> Routing { Routing::Link }
//! #     fn transmit(&mut self, _: Now, _: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
//! #         Ok(Sent::Done)
//! #     }
//! #     fn receive(&mut self, _: Now, _: &mut Packet) -> Option<Received> { None }
//! # }
//! # let (mut port, now) = (Port, Now::exact(mad_osal::Instant::ZERO));
//! injector.wrap(&mut port).transmit(now, &Packet::EMPTY, SendToken::UNTRACKED)?;
//! assert_eq!(injector.counters().dropped_nth, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

#[cfg(feature = "std")]
extern crate std;

mod capture;
mod fault;
#[cfg(feature = "std")]
mod file;
mod held;
mod injector;
mod true_time;

pub use capture::{Capture, Captured, Sink};
pub use fault::{Amount, Fault, FaultKind, ParseFaultError, PortName, Probability};
#[cfg(feature = "std")]
pub use file::{FileCapture, IoSink};
pub use held::HeldSlot;
pub use injector::{FaultCounters, Faulty, Injector, SetFaultError};
pub use true_time::{OnTrueTime, SoundClock, TrueTime};

/// Which way a packet is going, as the stack sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Direction {
    Out,
    In,
}
