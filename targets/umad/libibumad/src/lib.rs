//! A drop-in `libibumad.so.3`: unmodified OpenSM and infiniband-diags run on it.
//!
//! **The C interface is the stable one.** The Rust functions are internal to madstack, for
//! `mad-c-driver`, and any release may change them.
//!
//! The exported functions are in `c/exports.c`, and each calls the function of its name here.
//! They work through one [`Transport`]. The environment chooses it, as `madstack run` arranges,
//! unless [`install`] gives it.
//!
//! ```
//! use mad_os_linux::LinuxOs;
//! use mad_umad_engine::InProcess;
//! use mad_umad_server::Settings;
//!
//! unsafe extern "C" {
//!     fn umad_open_port(name: *const std::ffi::c_char, number: i32) -> i32;
//!     safe fn umad_close_port(port: i32) -> i32;
//! }
//!
//! madstack_umad::install(|| {
//!     let settings = Settings::default();
//!     let host = settings.host(settings.simulate()?, LinuxOs::new()?, LinuxOs::new()?)?;
//!     Ok(Box::new(InProcess::start(host, LinuxOs::new()?, None)?))
//! });
//!
//! // SAFETY: the name is a string.
//! let port = unsafe { umad_open_port(c"madstack0".as_ptr(), 1) };
//! assert_eq!(umad_close_port(port), 0);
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
mod dump;
mod fork;
mod last_request;
mod names;
mod open_port;
mod ports;
mod signals;
mod traffic;
mod transport;
mod waiting;

pub use signals::with_signals_blocked;
pub use transport::{Start, install, install_remote};
