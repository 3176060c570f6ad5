//! A link to a running [ibsim](https://github.com/linux-rdma/ibsim), the fabric simulator of
//! linux-rdma. It speaks ibsim's socket protocol itself, so it needs no `LD_PRELOAD`.
//!
//! ibsim follows directed routes and answers the common SMPs. It hands an undeliverable request
//! straight back; this link discards that, so that the request times out as on a real fabric.
//!
//! [`IbsimLink::connect`] takes one of ibsim's ten client slots, and dropping the link frees it. A
//! [`Disconnector`] does so for a program that will not get to drop it.
//!
//! ```no_run
//! use mad_link_ibsim::IbsimLink;
//!
//! // With `ibsim -s -n FILE` running.
//! let link = IbsimLink::connect(&IbsimLink::default_name(), Some("Hca1"))?;
//! println!("attached to {}", link.node_info()?.node_guid());
//! # Ok::<(), mad_link_ibsim::IbsimError>(())
//! ```
//!
//! Poll the stack when the link's descriptor is readable.

#![cfg(target_os = "linux")]

mod control;
mod link;
mod message;
mod tid;

pub use control::{Disconnector, IbsimError};
pub use link::IbsimLink;
