//! A simulated InfiniBand fabric, whose nodes run the core's own routing and agent.
//!
//! - [`Fabric::new`] builds one as it is at power-on; [`Fabric::managed`], as a subnet manager
//!   leaves it. [`Fabric::start_manager`] keeps one running, with its SA.
//! - [`SimLink`] is a [`Link`](mad_core::link::Link) that owns a fabric, for one stack.
//!   [`SimLink::built_in`] is ready to use.
//! - For many stacks, [`Fabric::attach`] each, borrow its link with [`Fabric::port`], ask
//!   [`Fabric::next_ready`] which have packets, and keep the fabric's time with [`Fabric::poll`].
//! - [`Fabric::set_fault`], [`Fabric::pull_cable`], [`Fabric::connect`] and [`Fabric::reboot`] break
//!   things, and [`Fabric::drops`] says what was lost.
//!
//! A packet makes its whole trip inside `transmit`, so its answer is waiting on return.
//!
//! ```
//! use mad_core::{Interface, Resources, attr::NodeDescription, wire::DirectedPath};
//! use mad_link_sim::{Fabric, SimLink};
//! use mad_os_virtual::VirtualOs;
//! use mad_topology::Topology;
//!
//! let topology = Topology::built_in();
//! let from = topology.attachment_point(Some("ca1"))?;
//! let link = SimLink::new(Fabric::new(topology), from)?;
//!
//! let mut resources = Resources::<8>::new();
//! let mut ib = Interface::new(VirtualOs::default(), link, &mut resources);
//! let route: DirectedPath = "0,1,3".parse()?;
//! assert_eq!(ib.get::<NodeDescription>(route)?.text(), "ca3");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backlog;
mod bad_cable;
mod board;
mod build;
mod cable;
mod counters;
mod delivery;
mod drops;
mod fabric;
mod faults;
mod flap;
mod hardware;
mod inbox;
mod inspect;
mod link;
mod managed;
mod multicast;
mod node;
mod partition;
mod pma;
mod power;
mod transit;

pub use drops::{DropReason, Drops};
pub use fabric::{Fabric, FabricError};
pub use inbox::Attachment;
pub use link::{PortLink, SimLink};
