//! The connection manager (CM): sets up and takes down reliable connections.
//!
//! It is an ordinary agent of a [`Stack`](crate::Stack), which does its retries. It touches no
//! queue pair: it gives you [`Parameters`](crate::connection::Parameters) for an adapter's, or
//! for ours.
//!
//! | Active side | | Passive side |
//! |---|---|---|
//! | | | [`Cm::listen`] |
//! | [`Cm::connect`] | REQ → | [`Change::Requested`] |
//! | [`Change::Replied`] | ← REP | [`Cm::accept`], and ready the queue pair |
//! | ready the queue pair, and [`Cm::confirm`] | RTU → | [`Change::Established`] |
//!
//! Either side ends it by stopping its queue pair and calling [`Cm::disconnect`]; the other gets
//! [`Change::DisconnectRequested`] and does the same. However a connection goes, its last event
//! is one [`Change::Closed`].
//!
//! ```
//! use mad_core::cm::{Cm, Config, Connect, ConnectionSlot, Offer, Path, State};
//! use mad_core::timing::Psn;
//! use mad_core::wire::{Guid, Qpn};
//! use mad_core::{AgentSlot, Slot, Stack};
//! use core::net::Ipv4Addr;
//!
//! let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
//! let mut stack = Stack::new(Default::default(), &mut slots, &mut agents)?;
//! let mut connections = [ConnectionSlot::EMPTY; 2];
//! let mut cm = Cm::new(&mut stack, Config::new(Guid(2), 0x5eed), &mut connections)?;
//!
//! let path = Path::roce(Ipv4Addr::new(192, 0, 2, 2).into(), Ipv4Addr::new(192, 0, 2, 1).into());
//! let offer = Offer::new(Qpn(17), Psn::truncating(0x1234_5678));
//! let id = cm.connect(&mut stack, &Connect::tcp(path, offer, 40000, 7471))?;
//! assert_eq!(cm.state(id), Some(State::RequestSent));
//!
//! // An `Interface` runs this beside its other services.
//! let service = cm.with_handler(|_cm, _stack, event| println!("{:?}", event.change));
//! # Ok::<(), Box<dyn core::error::Error>>(())
//! ```

mod actions;
mod connection;
mod event;
mod ip;
mod manager;
mod message;
mod negotiate;
mod receive;
mod service;
mod settings;
mod table;
mod transitions;

pub use connection::State;
pub use event::{Change, CmError, DropReason, Drops, Event, Failure};
pub use ip::IpAddressing;
pub use manager::Cm;
pub use message::{RejectReason, ServiceId};
pub use service::Connections;
pub use settings::{Config, Connect, Offer, Path};
pub use table::{ConnectionId, ConnectionSlot};
