//! A simulated InfiniBand fabric, whose nodes run the core's own routing and agent.
//!
//! - [`Fabric::new`] builds one as it is at power-on; [`Fabric::managed`], as a subnet manager
//!   would have left it.
//! - [`SimLink`] is a [`Link`](mad_core::link::Link) that owns a fabric, for one stack.
//! - For many stacks, [`Fabric::attach`] each, borrow its link with [`Fabric::port`], ask
//!   [`Fabric::next_ready`] which have packets, and keep the fabric's time with [`Fabric::poll`].
//! - [`Fabric::set_muted`], [`Fabric::set_overrun`] and [`Fabric::pull_cable`] break things, and
//!   [`Fabric::drops`] says what was lost.
//!
//! A packet makes its whole trip inside `transmit`, so its answer is waiting on return.
//!
//! ```
//! use mad_core::attr::{Attribute, NodeDescription};
//! use mad_core::link::{Link, SendToken};
//! use mad_core::wire::{Address, Method, Packet, Smp};
//! use mad_link_sim::{Fabric, SimLink};
//! use mad_osal::{Instant, Now};
//! use mad_topology::Topology;
//!
//! let topology = Topology::built_in();
//! let from = topology.attachment(None)?;
//! let mut link = SimLink::new(Fabric::new(topology), from)?;
//!
//! let mad = Smp::directed(Method::GET, NodeDescription::ID, 0, &"0,1,3".parse()?).into_inner();
//! let mut packet = Packet { peer: Address::DIRECTED, mad };
//! let now = Now::exact(Instant::ZERO);
//! # let mad_core::link::Routing::Stack(role) = link.routing() else { unreachable!() };
//! role.send(&mut packet)?; // A stack does this.
//! link.transmit(now, &packet, SendToken::UNTRACKED)?;
//!
//! assert!(link.receive(now, &mut packet).is_some());
//! let reply = Smp::new(&packet.mad).unwrap();
//! assert_eq!(NodeDescription::from_bytes(*reply.data()).text(), "ca3");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backlog;
mod build;
mod cable;
mod counters;
mod delivery;
mod drops;
mod fabric;
mod hardware;
mod inbox;
mod inspect;
mod link;
mod managed;
mod node;
mod partition;
mod pma;
mod transit;

pub use drops::{DropReason, Drops};
pub use fabric::{Fabric, FabricError};
pub use inbox::Attachment;
pub use link::{PortLink, SimLink};
