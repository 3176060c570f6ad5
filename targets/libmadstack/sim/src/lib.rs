//! `libmadstack-sim.a`: all of `libmadstack.a`, and a simulated fabric in virtual time.
//!
//! The crate has no Rust interface. `include/madstack_sim.h` is generated from the module `calls`,
//! which keeps the safety contract of [`mad_c`]. This calls one function as C would:
//!
//! ```
//! use mad_c_sim as _;
//!
//! const MADSTACK_E_NULL: i32 = -1;
//!
//! unsafe extern "C" {
//!     fn madstack_sim_close(sim: *mut ()) -> i32;
//! }
//!
//! // SAFETY: a null is refused.
//! assert_eq!(unsafe { madstack_sim_close(std::ptr::null_mut()) }, MADSTACK_E_NULL);
//! ```

#![cfg(target_os = "linux")]
#![expect(unsafe_code, reason = "this crate is the edge to C")]

use critical_section as _;

mod calls;
mod simulation;
