//! `libmadstack.a`: madstack for C and C++, with no heap.
//!
//! `cargo xtask c-libraries` builds the archive. `include/madstack.h` is generated from this crate,
//! so public items have their C names, and their comments are written for the header.
//!
//! - [`os`] and [`link`] are what the caller supplies, and [`native`] is the built-in port.
//! - [`open`] makes a stack in the caller's memory; [`agent`], [`request`] and [`event`] use it.
//! - [`interrupt`] has the calls that any context may make.
//! - [`inspect`] has counters and outstanding requests, and [`kit`] checks a port.
//! - [`argument`] checks every pointer that C passes.
//!
//! ```
//! use mad_c::status::{madstack_status, madstack_strerror};
//!
//! // SAFETY: a null handle is refused.
//! let status = unsafe { mad_c::interrupt::madstack_wake(core::ptr::null_mut()) };
//! assert_eq!(status, madstack_status::MADSTACK_E_NULL);
//! assert!(!madstack_strerror(status as i32).is_null());
//! ```
//!
//! # Safety
//!
//! Every function has the same contract, which its own comment does not repeat. A pointer that is
//! neither null nor misaligned points to as many bytes as its type, its `size` field or its length
//! argument says. A stack's memory stays in place, untouched by the caller, until it is closed.
//! Callbacks may be called with their context for that long, and they return.

#![no_std]
#![expect(unsafe_code, reason = "this crate is the edge to C")]
#![expect(non_camel_case_types, reason = "the names are those of the header")]
#![expect(clippy::missing_safety_doc, reason = "there is one contract, above")]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

pub mod agent;
mod arena;
pub mod argument;
pub mod event;
mod gate;
pub mod handle;
pub mod inspect;
pub mod interrupt;
pub mod kit;
pub mod link;
pub mod native;
pub mod open;
pub mod os;
pub mod packet;
pub mod request;
// A build that unwinds has `std`, whose panic handler would clash with this one.
#[cfg(all(feature = "standalone", panic = "abort"))]
mod standalone;
pub mod status;
