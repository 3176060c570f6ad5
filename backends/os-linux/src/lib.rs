//! madstack on Linux: `CLOCK_MONOTONIC`, `ppoll` and an eventfd.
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
