//! Reliable connections in software: Send and Receive, in order and exactly once.
//!
//! A [`QueuePair`] is one end. It is handed buffers, packets and the time; it hands packets to a
//! [`Transport`], and gives each buffer back once, in a [`Completion`]. RDMA Read, RDMA Write and
//! atomics are refused with an "invalid request" NAK, which ends the connection.
//!
//! ```
//! use mad_core::connection::Parameters;
//! use mad_core::link::TransmitError;
//! use mad_core::rc::{Completion, QueuePair, Transport, WorkSlot};
//! use mad_core::timing::Psn;
//! use mad_core::wire::{Address, Qpn, TransportPacket};
//! use mad_osal::{Instant, Now};
//!
//! // A wire that loses nothing, into another queue pair.
//! struct Into<'a, 'b>(&'a mut QueuePair<'b, &'static str, [u8; 8]>);
//!
//! impl Transport for Into<'_, '_> {
//!     fn transmit(&mut self, now: Now, _: &Address, packet: TransportPacket<'_>)
//!     -> Result<(), TransmitError> {
//!         let _ = self.0.handle_packet(now, &Address::default(), packet);
//!         Ok(())
//!     }
//! }
//!
//! let (mut sends, mut receives) = ([WorkSlot::EMPTY; 4], [WorkSlot::EMPTY; 4]);
//! let mut left = QueuePair::new(Qpn(17), &mut sends, &mut []);
//! let mut right = QueuePair::new(Qpn(18), &mut [], &mut receives);
//! let mut peer = Address::default();
//! peer.qpn = right.qpn();
//! left.connect(Parameters::new(peer, Psn::MAX, Psn::MAX))?;
//! peer.qpn = left.qpn();
//! right.connect(Parameters::new(peer, Psn::MAX, Psn::MAX))?;
//!
//! right.post_receive([0; 8])?;
//! left.post_send("ping")?;
//! let now = Now::exact(Instant::ZERO);
//! left.poll(now, &mut Into(&mut right));
//! right.poll(now, &mut Into(&mut left));
//!
//! let Some(Completion::Received(buffer, Ok(message))) = right.next_completion() else { panic!() };
//! assert_eq!(&buffer[..message.len], b"ping");
//! assert_eq!(left.next_completion(), Some(Completion::Sent("ping", Ok(()))));
//! # Ok::<(), Box<dyn core::error::Error>>(())
//! ```

mod counters;
mod outcome;
mod queue;
mod queue_pair;
mod requester;
mod responder;

use mad_osal::Now;

pub use counters::{Counters, DropReason, Drops};
pub use outcome::{Completion, ConnectError, Failure, Message, PostError, Refused};
pub use queue::WorkSlot;
pub use queue_pair::{QueuePair, State};

use crate::link::TransmitError;
use crate::wire::{Address, TransportPacket};

/// Carries the packets of reliable connections.
pub trait Transport {
    /// Says whose packets follow, which nothing in them does.
    fn set_sender(&mut self, qpn: crate::wire::Qpn) {
        let _ = qpn;
    }

    /// Sends a copy of `packet` without blocking. Its ACK timer starts next, so a transport
    /// that cannot send yet must say [`TransmitError::Busy`] and not hold the packet back.
    ///
    /// A link that is down counts as loss. Any other failure ends the connection.
    fn transmit(
        &mut self,
        now: Now,
        peer: &Address,
        packet: TransportPacket<'_>,
    ) -> Result<(), TransmitError>;
}
