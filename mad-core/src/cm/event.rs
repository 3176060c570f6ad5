//! What the connection manager tells its caller.

use super::{ConnectionId, IpAddressing, RejectReason, ServiceId, State};
use crate::{Outcome, SendError};

/// Something that happened to a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event<'a> {
    /// Which.
    pub id: ConnectionId,
    /// What.
    pub change: Change,
    /// The private data of the message that caused it. The wire gives no length, so this is the
    /// whole area, padded with zeros.
    pub private_data: &'a [u8],
}

/// What happened to a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// A peer asks for a new connection. Accept, reject or delay it.
    #[non_exhaustive]
    Requested {
        /// What it asks for.
        service: ServiceId,
        /// Its IP addresses, if the service is in the TCP port space.
        addressing: Option<IpAddressing>,
    },
    /// The peer has accepted. Ready the queue pair and confirm; or reject, or delay.
    Replied,
    /// The peer has confirmed.
    Established,
    /// The connection was not made, or the peer has disowned it. Stop the queue pair.
    Failed(Failure),
    /// The peer wants to disconnect. Stop the queue pair, and disconnect too.
    DisconnectRequested,
    /// Our disconnection is over. The manager starts one by itself when the peer turns out to have
    /// given its queue pair to a new connection.
    Disconnected {
        /// Whether the peer answered.
        answered: bool,
    },
    /// Any timewait is over. The id is void, and the queue pair may be used again.
    Closed,
}

/// Why a connection failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The peer sent a REJ.
    #[error("the peer rejected the connection (reason {0})")]
    Rejected(RejectReason),
    /// We sent a REJ, because the peer's reply named a stale or reserved queue pair.
    #[error("the peer's reply was unusable (reason {0})")]
    BadReply(RejectReason),
    /// Our REQ or REP timed out, or could not be sent.
    #[error("the peer did not answer: {0}")]
    Unanswered(Outcome),
}

/// Why a call was refused. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CmError {
    /// Every slot holds a connection or a listener.
    #[error("every connection slot is in use: wait for one to close, or give the CM more")]
    Full,
    /// The connection has closed.
    #[error("the connection has closed: forget its id, and connect again")]
    UnknownConnection,
    /// The call makes no sense in this state.
    #[error("that cannot be done to a connection in state {0:?}: wait for its next event")]
    WrongState(State),
    /// The service has a listener already.
    #[error("the service has a listener already: stop that one first")]
    AlreadyListening,
    /// The private data does not fit the message.
    #[error("this message has room for {max} bytes of private data")]
    PrivateDataTooLong {
        /// How much fits.
        max: usize,
    },
    /// The queue pair's number is reserved, or too wide.
    #[error("a connection's queue pair number must be 2 to 0xfffffe")]
    BadQpn,
    /// One address is IPv4 and the other IPv6.
    #[error("the two IP addresses must be of one version")]
    MixedIpVersions,
    /// The stack did not take the message.
    #[error(transparent)]
    Send(#[from] SendError),
}

crate::drop_reasons! {
    /// Why the connection manager made no event of a message.
    DropReason {
        /// It is not one of the seven messages: SIDR and path migration are not supported.
        Unsupported = "unsupported",
        /// Its ids, queue pair or sender fit no connection. A DREQ is answered all the same.
        UnknownConnection = "unknown_connection",
        /// A repeat. Where the protocol says so, our answer is repeated too.
        Duplicate = "duplicate",
        /// It makes no sense in the connection's state.
        WrongState = "wrong_state",
        /// A request that was rejected without asking the caller.
        Rejected = "rejected",
        /// A message of ours that is sent only once found the stack full, or the link failing.
        NotSent = "not_sent",
    }
    Drops(u32)
}
