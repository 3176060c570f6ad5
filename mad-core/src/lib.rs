//! A `no_std`, heap-free InfiniBand management datagram (MAD) stack.
//!
//! Every request ends exactly once, with the answer to its own question, and no timeout fires early.
//! [`Timebase`](mad_osal::Timebase) says what holds when a clock breaks. The caller gives all
//! storage, and nothing here can panic.
//!
//! ```
//! use mad_core::{Interface, Resources, attr::NodeDescription, wire::DirectedPath};
//! use {mad_link_sim::SimLink, mad_os_virtual::VirtualOs};
//!
//! let mut resources = Resources::<8>::new();
//! let mut ib = Interface::new(VirtualOs::default(), SimLink::built_in(), &mut resources);
//!
//! // Leave by our port 1 and then by the switch's port 3, and ask the node there for its name.
//! let route: DirectedPath = "0,1,3".parse()?;
//! let name: NodeDescription = ib.get(route)?;
//! assert_eq!(name.text(), "ca3");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! That runs in virtual time on a simulated fabric. Any other [`Osal`](mad_osal::Osal) and
//! [`Link`](link::Link) can take their places. The repository's `targets/examples` has whole
//! programs: a request, a server with a multi-packet reply, and tasks on an async executor.
//!
//! # Tour
//!
//! | Layer | Where |
//! |---|---|
//! | Bytes | [`wire`] for packets, [`attr`] for the attributes of subnet management |
//! | Beneath the stack | [`link`] is what a port implements, and [`mad_osal`] what an OS does |
//! | The stack | [`Stack`] is a state machine that is handed the time. It follows [`route`]s and runs `rmpp` |
//! | Running it | [`Interface`] makes calls, blocking or [`Async`], and runs services. Beneath it, [`Driver`] polls and [`WaitLoop`] sleeps. [`share`] lets several tasks and an interrupt use one stack |
//! | [`Service`]s | [`sma`] answers a subnet manager, [`discover`] sweeps a fabric, `sa` reads records, `sm` manages a subnet, `perf` reads its counters and `health` judges them |
//! | Connections | `cm` sets them up and `rc` carries them, with the types of [`connection`] and [`timing`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `rmpp` (default) | Multi-packet messages |
//! | `sa` (default) | The subnet administration client. It needs `rmpp` |
//! | `sm` (default) | The subnet manager and administrator. It needs `sa` |
//! | `perf` (default) | Port counters, and the rules of `health` |
//! | `cm` (default) | The connection manager |
//! | `rc` (default) | Reliable connections in software |
//! | `large-tables` (default) | A hash table and a timer wheel, so that a request costs the same with 60,000 slots as with 8. Without it the stack is smaller, and scans its slots |
//! | `alloc` | `on_heap`, so that a stack, a sweep or a manager on a host can own its memory |
//! | `log`, `defmt` | A line for each dropped packet and clock fault. Both may be on at once |

#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

#[cfg(feature = "alloc")]
extern crate alloc;

pub mod attr;
mod client;
#[cfg(feature = "cm")]
pub mod cm;
pub mod connection;
pub mod discover;
mod driver;
mod drops;
#[cfg(feature = "perf")]
pub mod health;
mod interface;
pub mod link;
mod list;
mod logging;
#[cfg(feature = "perf")]
pub mod perf;
#[cfg(feature = "rc")]
pub mod rc;
pub mod route;
#[cfg(feature = "sa")]
pub mod sa;
mod service;
pub mod share;
#[cfg(feature = "sm")]
pub mod sm;
pub mod sma;
mod stack;
pub mod timing;
mod wait_loop;
pub mod wire;

pub use client::{CallError, Target};
pub use driver::Driver;
pub use interface::Interface;
pub use service::{Handler, Service};
#[cfg(feature = "rmpp")]
pub use stack::rmpp;
pub use stack::{
    AgentConfig, AgentId, AgentSlot, Claim, Config, Counters, DataError, DropReason, Drops, Ended,
    Event, Failure, Incoming, Message, MethodMask, Origin, Outcome, Outstanding, Phase,
    RegisterError, ReplyError, Request, RequestId, Resources, Responder, Retries, SendError, Slot,
    Stack, Storage, StorageError, UnknownAgent, UnknownRequest,
};
pub use wait_loop::{Async, ClockFaults, TimeSource, WaitLoop};
