//! A drop-in `libibumad.so.3`: unmodified OpenSM and infiniband-diags run on it.
//!
//! The exported functions are in `c/exports.c`, and each calls the function of its name here.
//! They work through one [`Transport`]. With the feature `hosted`, the environment chooses it, as
//! `madstack run` arranges. Otherwise [`install`] gives it.
//!
//! ```
//! use mad_umad_server::Remote;
//!
//! madstack_umad::install(Box::new(Remote::new("fabric.socket", None)))?;
//! // Every libibumad call in this process now goes to that server.
//! # Ok::<(), mad_umad_engine::Error>(())
//! ```
//!
//! # Safety
//!
//! Each pointer that a C caller gives must be null, or else valid for what libibumad's manual
//! says that the function reads and writes. It need not be aligned.
//!
//! [`Transport`]: mad_umad_engine::Transport

#![cfg(unix)]
#![expect(unsafe_code, reason = "this is a C interface")]

mod agents;
mod buffer;
mod c;
mod device_list;
mod devices;
mod diagnostics;
mod names;
mod ports;
mod signals;
mod traffic;
mod transport;
mod waiting;

pub use signals::with_signals_blocked;
pub use transport::install;
