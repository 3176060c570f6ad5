//! `libmadstack-driver.a`: libibumad on madstack, over an adapter driver written in C.
//!
//! The driver registers its ports and delivers what it receives. They become the
//! [`Ports`](mad_umad_engine::Ports) of an engine in the program's own process, beneath the same
//! libibumad functions that `madstack run` uses; or of a server, for many programs. The archive has all of `libmadstack.a` too.
//!
//! The crate has no Rust interface. `include/madstack_driver.h` is generated from the modules
//! `calls` and `serve`, which keep the safety contract of [`mad_c`]. `examples/ibsim` is a whole driver in C.
//! This calls one function as C would:
//!
//! ```
//! use mad_c_driver as _;
//!
//! const MADSTACK_E_STALE: i32 = -6;
//!
//! unsafe extern "C" {
//!     safe fn madstack_driver_complete(port: u32, token: u64, error: i32) -> i32;
//! }
//!
//! // No driver has registered port 1.
//! assert_eq!(madstack_driver_complete(1, 0, 0), MADSTACK_E_STALE);
//! ```

#![cfg(any(target_os = "linux", target_os = "nto", target_os = "qnx"))]
#![expect(unsafe_code, reason = "this crate is the edge to C")]

mod adapter;
mod calls;
mod os;
mod port;
mod serve;
mod transport;
