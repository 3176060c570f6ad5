//! madstack over a UART, or any other byte stream.
//!
//! - [`SerialLink`] is a [`Link`](mad_core::link::Link) on any `embedded-io` port. It never blocks.
//! - [`Frame`] and [`Decoder`] are its framing: COBS between zero bytes, with a CRC-32. Noise costs
//!   only the frames that it touches.
//! - `HostPort`, with the `host` feature, is a serial device on Linux.
//!
//! A frame carries one address, that of the remote party, and the receiver gets it as it was sent.
//! So a reply comes from where its request went, and a bridge passes packets on unchanged.
//!
//! ```
//! use mad_core::wire::{Address, Packet};
//! use mad_link_serial::{Decoder, Frame};
//!
//! let mut sent = Packet::EMPTY;
//! sent.peer = Address::DIRECTED;
//! let frame = Frame::new(&sent);
//!
//! let (mut decoder, mut received) = (Decoder::new(), Packet::EMPTY);
//! let line = b"noise".iter().chain(frame.as_bytes());
//! let results: Vec<_> = line.filter_map(|&byte| decoder.push(byte, &mut received)).collect();
//! assert!(matches!(results[..], [Err(_), Ok(())]));
//! assert_eq!(received, sent);
//! ```

#![cfg_attr(not(feature = "host"), no_std)]
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod frame;
mod header;
#[cfg(feature = "host")]
mod host;
mod link;

pub use frame::{Decoder, Frame, FrameError};
#[cfg(feature = "host")]
pub use host::HostPort;
pub use link::SerialLink;
