//! How posted work ends, or is refused.

use core::fmt;

use crate::link::LinkError;

/// A posted buffer, given back. Sends come back in the order posted, and so do receives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Completion<S, R> {
    /// The peer acknowledged the whole message, or else may or may not have it.
    Sent(S, Result<(), Failure>),
    /// A message is in the buffer, or none will come.
    Received(R, Result<Message, Failure>),
}

/// What arrived in a receive buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// How many bytes, from the start of the buffer.
    pub len: usize,
    /// The immediate data, if the sender gave any.
    pub immediate: Option<u32>,
}

/// Why a connection ended. The message at fault gets the cause, and the rest get
/// [`Flushed`](Self::Flushed).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Failure {
    /// Timeouts and sequence errors used up the retry count.
    #[error("the peer acknowledged nothing within the retry count")]
    RetriesExceeded,
    /// RNR NAKs used up the RNR retry count.
    #[error("the peer posted no receive buffer within the RNR retry count")]
    RnrRetriesExceeded,
    /// The peer sent an "invalid request" NAK.
    #[error("the peer refused the message: its buffer may be too small, or its MTU different")]
    RemoteInvalidRequest,
    /// The peer sent a "remote access error" NAK.
    #[error("the peer denied access")]
    RemoteAccess,
    /// The peer sent a "remote operational error" NAK.
    #[error("the peer has a fault of its own")]
    RemoteOperation,
    /// A message did not fit the receive buffer.
    #[error("a message was longer than the receive buffer")]
    BufferTooSmall,
    /// The peer asked for something other than a Send.
    #[error("the peer asked for RDMA or an atomic, and only Send is supported")]
    UnsupportedRequest,
    /// A packet's length or opcode did not fit its place in a message.
    #[error("the peer sent a packet whose length or opcode does not fit its message")]
    MalformedRequest,
    /// The transport cannot send this connection's packets.
    #[error(transparent)]
    Link(LinkError),
    /// The connection was closed, or failed because of another message.
    #[error("the connection ended first")]
    Flushed,
}

/// Why a buffer was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PostError {
    /// Every slot holds work, or a completion that has not been collected.
    #[error("the queue is full: collect completions, or give it more slots")]
    Full,
    /// The message is longer than the transport allows.
    #[error("a message can have at most 2 GiB")]
    TooLong,
    /// The connection is over.
    #[error("the connection has ended: reset the queue pair")]
    Ended,
}

/// A buffer that was not taken, and so has no completion.
#[derive(thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Refused<B> {
    /// The buffer.
    pub buffer: B,
    /// Why.
    pub reason: PostError,
}

impl<B> fmt::Debug for Refused<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

/// Why a queue pair was not connected. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// It has been connected already.
    #[error("the queue pair is not idle: reset it first")]
    NotIdle,
    /// One of the two numbers is reserved, or too wide.
    #[error("a connection's queue pair numbers must be 2 to 0xfffffe")]
    BadQpn,
}
