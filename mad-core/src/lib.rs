//! A `no_std`, heap-free InfiniBand management datagram (MAD) stack.

#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

pub mod attr;
#[cfg(feature = "cm")]
pub mod cm;
pub mod connection;
#[cfg(any(feature = "cm", feature = "rc"))]
mod countdown;
pub mod discover;
mod driver;
#[cfg(any(feature = "cm", feature = "rc"))]
mod drops;
pub mod link;
mod logging;
#[cfg(feature = "rc")]
pub mod rc;
pub mod route;
#[cfg(feature = "sa")]
pub mod sa;
pub mod share;
pub mod sma;
mod stack;
pub mod timing;
pub mod wire;

pub use driver::Driver;
#[cfg(feature = "rmpp")]
pub use stack::rmpp;
pub use stack::{
    AgentConfig, AgentId, AgentSlot, Claim, Config, Counters, DropReason, Ended, Event, Failure,
    Incoming, Message, MethodMask, Outcome, Outstanding, Phase, RegisterError, Request, RequestId,
    Responder, Retries, SendError, Slot, Stack, StorageError, UnknownAgent, UnknownRequest,
};
