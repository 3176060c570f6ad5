//! A `no_std`, heap-free InfiniBand management datagram (MAD) stack.
//!
//! Every request ends exactly once and no timeout fires early, even when packets are lost and the
//! clock wraps, freezes or runs backward. The caller gives all storage, and nothing here can panic.
//!
//! ```
//! use mad_core::attr::{Attribute, NodeDescription};
//! use mad_core::wire::{Address, Method, Smp};
//! use mad_core::{AgentConfig, AgentSlot, Config, Driver, Event, Request, Slot, Stack};
//! # use {mad_core::{link::*, route::Role, sma::*, wire::*}, mad_osal::Now};
//! # struct Unplugged;
//! # impl Link for Unplugged {
//! #     fn routing(&self) -> Routing { Routing::Stack(Role::Endpoint { port: PortNumber(1) }) }
//! #     fn transmit(&mut self, _: Now, _: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
//! #         Err(LinkError::Down.into())
//! #     }
//! #     fn receive(&mut self, _: Now, _: &mut Packet) -> Option<Received> { None }
//! # }
//! # let os = mad_os_virtual::VirtualOs::default();
//! # let link = Hooked { link: Unplugged, hook: Sma::new(SimpleNode::new(Guid(1), "sensor")) };
//!
//! let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
//! let mut stack = Stack::new(Config::default(), &mut slots, &mut agents)?;
//! let mut driver = Driver::new(os, link);
//! let agent = stack.register(AgentConfig::client())?;
//!
//! // Ask the local node for its name. "0,1,3" would ask one that is two hops away.
//! let get = Smp::directed(Method::GET, NodeDescription::ID, 0, &"0".parse()?).into_inner();
//! stack.send(agent, Request::new(Address::DIRECTED, &get))?;
//!
//! let Event::Ended(ended) = driver.next_event(&mut stack) else { unreachable!() };
//! assert_eq!(ended.attribute::<NodeDescription>()?.text(), "sensor");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Here `os` is a port such as `mad_os_linux::LinuxOs`, and `link` is a [`Link`](link::Link) such
//! as `mad_link_sim::SimLink`. The repository's `tests/examples` has whole programs: a request, a
//! server with a multi-packet reply, and a port to an async executor.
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
    AgentConfig, AgentId, AgentSlot, Claim, Config, Counters, DropReason, Ended, Event, Failure,
    Incoming, Message, MethodMask, Outcome, Outstanding, Phase, RegisterError, ReplyError, Request,
    RequestId, Responder, Retries, SendError, Slot, Stack, StorageError, UnknownAgent,
    UnknownRequest,
};
