//! A Linux guest with soft-RoCE, and our stack on the other end of its only cable.
//!
//! `cargo xtask kernel [FILTER]` prepares the guest and runs the tests. They share one boot and
//! take turns: each holds the [`Guest`], starts [`Job`]s in it, and runs a fresh [`Host`].
//!
//! - To add a guest program, put `NAME.c` in this crate's `guest/`. It becomes `/bin/NAME`, and may use
//!   libibumad, librdmacm and libibverbs. For a ready-made one, see `FILES` in xtask's `kernel.rs`.
//! - To add a test, put it in a module of `tests/kernel/`, with `#[ignore]`.
//!
//! Tests wait for conditions, so a loaded machine makes them slow and not wrong. The protocols' own
//! timers are the limit: either side must not stop for 2 s at a time.

mod cable;
mod guest;
mod host;
mod job;

use std::time::Duration;

pub(crate) use cable::{Cable, Frame, Sender};
pub(crate) use guest::Guest;
pub(crate) use host::Host;
pub(crate) use job::Job;

/// How long anything may take before its test fails.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// The data of every request, as in `guest/peer.h`.
pub(crate) fn pattern(size: usize) -> Vec<u8> {
    (0..size).map(|at| (at * 31 + at / 251 + 7) as u8).collect()
}

/// The data of the reply to `request`.
pub(crate) fn complement(request: &[u8]) -> Vec<u8> {
    request.iter().map(|byte| !byte).collect()
}
