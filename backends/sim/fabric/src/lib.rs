//! A simulated InfiniBand fabric, whose nodes run the core's own routing and agent.
//!
//! - [`Fabric::new`] builds one as it is at power-on; [`Fabric::managed`], as a subnet manager
//!   would have left it.
//! - [`SimLink`] is a [`Link`](mad_core::link::Link) that owns a fabric, for one stack.
//!   [`SimLink::built_in`] is ready to use.
//! - For many stacks, [`Fabric::attach`] each, borrow its link with [`Fabric::port`], ask
//!   [`Fabric::next_ready`] which have packets, and keep the fabric's time with [`Fabric::poll`].
//! - [`Fabric::set_muted`], [`Fabric::set_overrun`] and [`Fabric::pull_cable`] break things, and
//!   [`Fabric::drops`] says what was lost.
//!
//! A packet makes its whole trip inside `transmit`, so its answer is waiting on return.
//!
//! ```
//! use mad_core::attr::{Attribute, NodeDescription};
//! use mad_core::wire::{Address, Method, Smp};
//! use mad_core::{AgentConfig, AgentSlot, Config, Driver, Event, Request, Slot, Stack};
//! use mad_link_sim::{Fabric, SimLink};
//! use mad_os_virtual::VirtualOs;
//! use mad_topology::Topology;
//!
//! let topology = Topology::built_in();
//! let from = topology.attachment_point(Some("ca1"))?;
//! let link = SimLink::new(Fabric::new(topology), from)?;
//!
//! let mut driver = Driver::new(VirtualOs::default(), link);
//! let (mut slots, mut agents) = ([Slot::EMPTY; 8], [AgentSlot::EMPTY; 1]);
//! let mut stack = Stack::new(Config::default(), &mut slots, &mut agents)?;
//! let agent = stack.register(AgentConfig::client())?;
//!
//! let get = Smp::directed(Method::GET, NodeDescription::ID, 0, &"0,1,3".parse()?).into_inner();
//! stack.send(agent, Request::new(Address::DIRECTED, &get))?;
//! let Event::Ended(ended) = driver.next_event(&mut stack) else { unreachable!() };
//! assert_eq!(ended.attribute::<NodeDescription>()?.text(), "ca3");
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
