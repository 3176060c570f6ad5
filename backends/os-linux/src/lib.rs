//! madstack on Linux: `CLOCK_MONOTONIC` checked by `CLOCK_MONOTONIC_RAW`, `ppoll` and an eventfd.
//!
//! - `LinuxOs` is the port. Its `watch` has a link's descriptor end waits, and a `LinuxWaker` ends
//!   them from another thread or a signal handler.
//! - [`EventFd`] is a port with no heap, and all that is left without the `std` feature.
//!
//! ```
//! use mad_os_linux::LinuxOs;
//! use mad_osal::{Osal, Wait, Wake, Wakeup};
//!
//! let mut os = LinuxOs::new()?;
//! let waker = os.waker();
//! std::thread::spawn(move || waker.wake());
//! assert_eq!(os.wait(Wait::Forever), Wakeup::Event);
//! # Ok::<(), std::io::Error>(())
//! ```

#![cfg(target_os = "linux")]
#![cfg_attr(not(feature = "std"), no_std)]

mod event;
#[cfg(feature = "std")]
mod owned;

pub use event::EventFd;
#[cfg(feature = "std")]
pub use owned::{LinuxOs, LinuxWaker};
