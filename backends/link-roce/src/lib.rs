//! RoCEv2 over any source of Ethernet frames, with no heap and no OS.
//!
//! - [`Ethernet`] is what you supply: send a frame, receive a frame.
//! - [`Config`] holds the port's addresses, IPv4 and IPv6.
//! - [`RoceLink`] is the [`Link`](mad_core::link::Link). It finds its neighbours by ARP and
//!   neighbour discovery, checks each ICRC, and runs any [`QueuePairs`] that it is given.
//!
//! ```
//! use core::net::Ipv4Addr;
//! use mad_core::link::{Link, SendToken, Sent, TransmitError};
//! use mad_core::wire::{Address, Mad, Packet};
//! use mad_link_roce::{Config, Ethernet, FRAME_LEN, NeighbourSlot, RoceLink};
//! use mad_osal::{Instant, Now};
//!
//! struct Unplugged;
//!
//! impl Ethernet for Unplugged {
//!     fn send(&mut self, _frame: &[u8]) -> Result<(), TransmitError> { Ok(()) }
//!     fn receive(&mut self, _frame: &mut [u8]) -> Option<usize> { None }
//! }
//!
//! let config = Config::new([2, 0, 0, 0, 0, 2]).ipv4(Ipv4Addr::new(192, 0, 2, 2), 24, None)?;
//! let (mut frame, mut neighbours) = ([0; FRAME_LEN], [NeighbourSlot::EMPTY; 4]);
//! let mut link = RoceLink::new(config, Unplugged, &mut frame, &mut neighbours)?;
//!
//! // The MAD waits for ARP, and its timeout waits with it.
//! let peer = Address::global(Ipv4Addr::new(192, 0, 2, 1).into());
//! let packet = Packet { peer, mad: Mad::ZERO };
//! assert_eq!(link.transmit(Now::exact(Instant::ZERO), &packet, SendToken(1)), Ok(Sent::Pending));
//! # Ok::<(), mad_link_roce::ConfigError>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod config;
mod discovery;
mod drops;
mod frame;
mod icrc;
mod link;
mod neighbour;
mod port;
mod queue_pairs;
mod roce;

use mad_core::link::TransmitError;

pub use config::{Config, ConfigError};
pub use drops::{DropReason, Drops};
pub use link::RoceLink;
pub use neighbour::NeighbourSlot;
pub use queue_pairs::QueuePairs;

/// A standard Ethernet frame without its checksum. It carries MTUs up to 1,024; for a larger one
/// allow the MTU plus 100 bytes.
pub const FRAME_LEN: usize = 1514;

/// A source of Ethernet frames. Neither method may block.
///
/// For IPv6 it must also pass on the multicast addresses that begin `33:33:ff`.
pub trait Ethernet {
    /// Sends a copy of `frame`, which has no preamble, padding or checksum.
    fn send(&mut self, frame: &[u8]) -> Result<(), TransmitError>;

    /// Copies as much of the next frame as fits, if there is one, and gives that length.
    fn receive(&mut self, frame: &mut [u8]) -> Option<usize>;
}
