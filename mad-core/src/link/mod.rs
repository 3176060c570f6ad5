//! What lies beneath the stack: a port that moves packets, and its driver's hook.
//!
//! This is a whole link, for a port whose cable leads back to itself. The manual's page on links has
//! one for an adapter, and [`kit`] checks yours.
//!
//! ```
//! use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError};
//! use mad_core::wire::Packet;
//! use mad_osal::{Instant, Now};
//!
//! struct Loopback(Option<Packet>);
//!
//! impl Link for Loopback {
//!     fn routing(&self) -> Routing {
//!         Routing::NoSubnetManagement
//!     }
//!
//!     fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
//!         if self.0.is_some() {
//!             return Err(TransmitError::Busy);
//!         }
//!         self.0 = Some(packet.clone());
//!         Ok(Sent::Done)
//!     }
//!
//!     fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
//!         *packet = self.0.take()?;
//!         Some(Received::Packet)
//!     }
//!
//!     // No interrupt tells of the packet, so this does.
//!     fn deadline(&mut self, _: Now) -> Option<Instant> {
//!         self.0.is_some().then_some(Instant::ZERO)
//!     }
//! }
//! ```

pub mod kit;
mod wrapper;

use mad_osal::{Instant, Now};

pub use self::wrapper::{Hooked, Wrapper};
use crate::route::Role;
use crate::wire::Packet;

/// One port of an adapter or switch, or something that stands in for one.
///
/// No method may block. A link that gets packets in the background raises the port's event
/// ([`Wake`](mad_osal::Wake)) to have the stack polled; one that has timers of its own reports
/// them in [`deadline`](Self::deadline).
///
/// A link that is made of another implements [`Wrapper`] instead.
pub trait Link {
    /// Who follows directed routes on this link.
    fn routing(&self) -> Routing;

    /// Takes a copy of `packet` for sending.
    ///
    /// Hardware that sends in the background returns [`Sent::Pending`], and later gives `token`
    /// back in [`Received::Completion`].
    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError>;

    /// Gives the next thing that has happened, if any. For a packet it overwrites all of `packet`.
    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received>;

    /// When [`receive`](Self::receive) should next be called even if no event is raised.
    fn deadline(&mut self, now: Now) -> Option<Instant> {
        let _ = now;
        None
    }

    /// The driver's first look at every MAD for this port, local SMPs included. See [`Hook`].
    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        let _ = (now, packet);
        Verdict::NotMine
    }
}

/// Who follows directed routes on a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Routing {
    /// The stack does, in this role. This is the choice for hardware.
    Stack(Role),
    /// Something beneath the link does, and answers local SMPs too, as ibsim and Linux do.
    Link,
    /// Nobody: the port has no QP0, as on RoCE, and sending an SMP fails.
    NoSubnetManagement,
}

/// Names one transmission. Its value means nothing to a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SendToken(pub u64);

impl SendToken {
    /// The token of a packet whose completion nobody waits for.
    pub const UNTRACKED: Self = Self(0);
}

/// How far a link has got with a packet that it took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sent {
    /// It has left, or is lost.
    Done,
    /// A completion will follow. The request's timeout runs from then.
    Pending,
}

/// Why a link did not take a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TransmitError {
    /// There is no room now. The stack keeps the packet and tries again.
    #[error("the link is busy")]
    Busy,
    /// It cannot be sent. Its request ends.
    #[error(transparent)]
    Failed(#[from] LinkError),
}

/// Why a link failed to send a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum LinkError {
    /// The port is down, or the other end has gone.
    #[error("the link is down")]
    Down,
    /// The link cannot send to such an address.
    #[error("the link cannot send to that address")]
    BadAddress,
    /// The link does not carry such a packet.
    #[error("the link does not carry that kind of packet")]
    Unsupported,
    /// The driver or the system gave this error number.
    #[error("the link's driver gave error {0}")]
    Driver(i32),
}

/// What [`Link::receive`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Received {
    /// A packet.
    Packet,
    /// The end of a transmission that was [`Sent::Pending`].
    Completion(SendToken, Result<(), LinkError>),
    /// Something that was not a sound MAD, such as a frame with a bad checksum. It is counted.
    Damaged,
    /// Something that is no concern of the stack's, such as a packet that the link dealt with
    /// itself. It uses up a unit of the poll's budget, so a flood of them cannot hold the stack.
    Other,
}

/// What a [`Hook`] made of a MAD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The hook turned the MAD into its response, as [`Mad::make_response`] does. The stack sends
    /// that back.
    ///
    /// [`Mad::make_response`]: crate::wire::Mad::make_response
    Reply,
    /// The hook took the MAD, and there is no response.
    Consumed,
    /// The MAD is unchanged and goes on to the agents. If none claims a Get or Set, the stack
    /// answers that it is unsupported.
    NotMine,
    /// The hook could not process the MAD, which is unchanged. A local request fails. One from the
    /// wire is still offered to the agents, but gets no automatic answer.
    Failed,
}

/// Gets the first look at MADs, as a Linux driver's `process_mad` does. A subnet management agent
/// is one.
pub trait Hook {
    /// Examines `packet.mad`, and may turn it into its response.
    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict;
}
