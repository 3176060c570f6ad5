//! A `no_std`, heap-free InfiniBand management datagram (MAD) stack.
//!
//! Every request ends exactly once, with the answer to its own question, and no timeout fires early.
//! [`Timebase`](mad_osal::Timebase) says what holds when a clock breaks. The caller gives all
//! storage, and nothing here can panic.
//!
//! ```
//! use mad_core::attr::{Attribute, NodeDescription};
//! use mad_core::wire::{Address, Method, Smp};
//! use mad_core::{AgentConfig, AgentSlot, Config, Driver, Event, Request, Slot, Stack};
//! use {mad_link_sim::SimLink, mad_os_virtual::VirtualOs};
//!
//! let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
//! let mut stack = Stack::new(Config::default(), &mut slots, &mut agents)?;
//! let mut driver = Driver::new(VirtualOs::default(), SimLink::built_in());
//! let agent = stack.register(AgentConfig::client())?;
//!
//! // Leave by our port 1 and then by the switch's port 3, and ask the node there for its name.
//! let get = Smp::directed(Method::GET, NodeDescription::ID, 0, &"0,1,3".parse()?).into_inner();
//! stack.send(agent, Request::new(Address::DIRECTED, &get))?;
//!
//! let Event::Ended(ended) = driver.next_event(&mut stack) else { unreachable!() };
//! assert_eq!(ended.attribute::<NodeDescription>()?.text(), "ca3");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! That runs in virtual time on a simulated fabric. Any other [`Osal`](mad_osal::Osal) and
//! [`Link`](link::Link) can take their places. The repository's `targets/examples` has whole
//! programs: a request, a server with a multi-packet reply, and a port to an async executor.
//!
//! # Tour
//!
//! | Layer | Where |
//! |---|---|
//! | Bytes | [`wire`] for packets, [`attr`] for the attributes of subnet management |
//! | Beneath the stack | [`link`] is what a port implements, and [`mad_osal`] what an OS does |
//! | The stack | [`Stack`] is a state machine that is handed the time. It follows [`route`]s and runs `rmpp` |
//! | Running it | [`Driver`] polls and sleeps. [`share`] lets several tasks and an interrupt use one stack |
//! | Services | [`sma`] answers a subnet manager, [`discover`] sweeps a fabric, `sa` reads records |
//! | Connections | `cm` sets them up and `rc` carries them, with the types of [`connection`] and [`timing`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `rmpp` (default) | Multi-packet messages |
//! | `sa` (default) | The subnet administration client. It needs `rmpp` |
//! | `cm` (default) | The connection manager |
//! | `rc` (default) | Reliable connections in software |
//! | `large-tables` (default) | A hash table and a timer wheel, so that a request costs the same with 60,000 slots as with 8. Without it the stack is smaller, and scans its slots |
//! | `log`, `defmt` | A line for each dropped packet and clock fault. Both may be on at once |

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
pub mod discover;
mod driver;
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
    AgentConfig, AgentId, AgentSlot, Claim, Config, Counters, DataError, DropReason, Drops, Ended,
    Event, Failure, Incoming, Message, MethodMask, Outcome, Outstanding, Phase, RegisterError,
    ReplyError, Request, RequestId, Responder, Retries, SendError, Slot, Stack, StorageError,
    UnknownAgent, UnknownRequest,
};
