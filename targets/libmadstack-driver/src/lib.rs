//! `libmadstack-driver.a`: libibumad on madstack, over an adapter driver written in C.
//!
//! The driver registers its ports and delivers what it receives. They become the
//! [`Ports`](mad_umad_engine::Ports) of an engine in the program's own process, beneath the same
//! libibumad functions that `madstack run` uses. The archive has all of `libmadstack.a` too.
//!
//! `include/madstack_driver.h` is generated from [`calls`], which keeps the safety contract of
//! [`mad_c`].
//!
//! ```
//! use mad_c::status::madstack_status::MADSTACK_E_STALE;
//!
//! // No driver has registered port 1.
//! assert_eq!(mad_c_driver::calls::madstack_driver_complete(1, 0, 0), MADSTACK_E_STALE);
//! ```

#![cfg(any(target_os = "linux", target_os = "nto", target_os = "qnx"))]
#![expect(unsafe_code, reason = "this crate is the edge to C")]

mod adapter;
pub mod calls;
mod os;
mod port;
mod transport;
