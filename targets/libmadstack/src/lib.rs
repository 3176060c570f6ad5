//! `libmadstack.a`: madstack for C and C++, with no heap.
//!
//! `cargo xtask c-libraries` builds the archive, and `include/madstack.h` is its reference. The
//! header is generated from this source, so items have their C names, and their comments are written
//! for C. Rust programs use [`mad_core`]. What this crate exports to Rust is for a library that adds
//! calls to the C interface, as `mad-c-driver` does, and must check its arguments by the same rules.
//!
//! - `os` and `link` are what the caller supplies, `native` is the built-in OS port, and `kit`
//!   checks one.
//! - `open` makes a stack in the caller's memory; `agent`, `request`, `event` and `inspect` use it.
//! - `call`, `subnet`, `manager`, `health` and `sa` are the services. Each is reached only through its
//!   own calls, so a linker leaves out those that a program does not use.
//! - `serial` and `sma` are links that the library supplies.
//! - `interrupt` has the calls that any context may make.
//! - `argument` checks every pointer that C passes.
//!
//! `examples/port` is a whole program in C. This calls one function as C would:
//!
//! ```
//! use core::ffi::{CStr, c_char};
//! use mad_c as _;
//!
//! unsafe extern "C" {
//!     safe fn madstack_drop_name(reason: u32) -> *const c_char;
//! }
//!
//! // SAFETY: the first reason has a name, which is static.
//! assert_eq!(unsafe { CStr::from_ptr(madstack_drop_name(0)) }, c"damaged");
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
#![expect(unreachable_pub, reason = "`pub` puts an item in the header")]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

// The header follows the order of these modules. Blank lines keep rustfmt from sorting them.
mod status;

mod os;

mod native;

mod kit;

mod packet;

mod link;

mod serial;
mod sma;

mod open;

mod agent;
mod request;

mod event;
mod inspect;
mod interrupt;

mod call;

mod subnet;

mod manager;

mod health;
mod sa;

mod arena;
mod argument;
mod gate;
mod handle;
mod owned;
// A build that unwinds has `std`, whose panic handler would clash with this one.
#[cfg(all(feature = "standalone", panic = "abort"))]
mod standalone;

pub use argument::{Growable, GrowableOut, Out, count, read as read_struct, text};
pub use link::{BuiltIn, BuiltInLink, ForeignLink, LinkOut, completion, madstack_link};
#[cfg(any(target_os = "linux", target_os = "nto", target_os = "qnx"))]
pub use native::backend as built_in;
pub use os::{Exported, madstack_os};
pub use packet::{madstack_packet, read as read_packet};
pub use status::{Result, madstack_status, status_of};
