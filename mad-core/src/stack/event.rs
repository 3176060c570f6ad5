//! What the stack tells its caller.

use core::fmt;

use super::rmpp::Loan;
use super::{AgentId, DropReason, Origin, Request, RequestId};
use crate::attr::Attribute;
use crate::link::LinkError;
use crate::route::RouteError;
use crate::wire::{Address, AttributeId, Mad, RmppStatus, SMP_DATA_LEN, Smp, Status};

/// Something that happened to an agent. Events come in the order in which they happened.
#[derive(Clone, Debug)]
pub enum Event {
    /// A MAD arrived that no request was waiting for.
    Received(Incoming),
    /// A send ended. Every accepted send gives exactly one of these.
    Ended(Ended),
}

impl Event {
    /// The agent that this is for. It may have been unregistered since.
    pub fn agent(&self) -> AgentId {
        match self {
            Self::Received(incoming) => incoming.agent,
            Self::Ended(ended) => ended.agent,
        }
    }

    /// Whose this is.
    pub fn origin(&self) -> Origin {
        let send = match self {
            Self::Received(_) => None,
            Self::Ended(ended) => Some((ended.id, ended.context)),
        };
        Origin {
            agent: self.agent(),
            send,
        }
    }
}

/// A MAD that an agent has claimed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Incoming {
    /// Who claimed it.
    pub agent: AgentId,
    /// What arrived.
    pub message: Message,
}

impl Incoming {
    /// Turns the MAD into its response, as [`Mad::make_response`] does, and addresses that to
    /// whoever asked. Write the answer into the MAD first, or add it with `Request::data`, and give
    /// the result to [`Stack::send`](super::Stack::send). If that fails, this may be called again.
    #[inline]
    pub fn make_response(&mut self, status: Status) -> Request<'_> {
        let Message { peer, mad, .. } = &mut self.message;
        if mad.is_response() {
            mad.set_status(status);
        } else {
            mad.make_response(status);
        }
        Request::new(peer.for_reply(), mad)
    }
}

/// The end of a send.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ended {
    /// Who sent it.
    pub agent: AgentId,
    /// What [`Stack::send`](super::Stack::send) returned.
    pub id: RequestId,
    /// The value given to [`Request::context`](super::Request::context).
    pub context: u64,
    /// How many times it was transmitted.
    pub attempts: u32,
    /// How it ended.
    pub outcome: Outcome,
    /// The reply if it was answered. Otherwise the MAD that was sent, with its TID if a poll saw it.
    pub message: Message,
}

impl Ended {
    /// The reply, or what happened instead. A reply's own status may still be an error.
    pub fn reply(&self) -> Result<&Message, Outcome> {
        match self.outcome {
            Outcome::Answered => Ok(&self.message),
            outcome => Err(outcome),
        }
    }

    /// The attribute in the reply to an SMP, if one came, with no error, and holds an `A`.
    pub fn attribute<A: Attribute>(&self) -> Result<A, ReplyError> {
        self.smp_data(A::ID).map(A::from_bytes)
    }

    #[inline]
    pub(crate) fn smp_data(&self, id: AttributeId) -> Result<[u8; SMP_DATA_LEN], ReplyError> {
        let mad = &self.reply().map_err(ReplyError::NoReply)?.mad;
        if !mad.status().is_ok() {
            return Err(ReplyError::Refused(mad.status()));
        }
        Smp::new(mad)
            .filter(|_| mad.attribute_id() == id)
            .map(|smp| *smp.data())
            .ok_or(ReplyError::OtherAttribute)
    }
}

/// Why [`Ended::attribute`] has nothing to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplyError {
    /// The request ended with no reply.
    #[error(transparent)]
    NoReply(Outcome),
    /// The node answered with an error.
    #[error("the node gave status {} ({})", .0, .0.meaning())]
    Refused(Status),
    /// The reply is not an SMP, or is about something else.
    #[error("the reply holds another attribute: read it as the type that was asked for")]
    OtherAttribute,
}

/// A MAD, or the start of a multi-packet message, with its peer.
#[derive(Clone, Debug)]
pub struct Message {
    /// Where it came from, or was sent.
    pub peer: Address,
    /// Its first packet. [`Stack::data`](super::Stack::data) gives the data of all of them.
    pub mad: Mad,
    pub(super) loan: Loan,
}

impl Message {
    /// Its length with one set of headers: 256, unless it came by RMPP.
    pub fn size(&self) -> usize {
        self.loan.len().unwrap_or(Mad::LEN)
    }

    pub(crate) fn is_segment(&self) -> bool {
        self.loan.len().is_none() && self.mad.is_rmpp()
    }
}

/// Why the contents of a [`Message`] cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum DataError {
    /// Its buffer has gone back to the stack.
    #[error("the message has been freed: read it before the next call of `next_event`")]
    Freed,
    /// It is one packet of an RMPP transfer.
    #[error("this is one segment of a message: register the agent with `AgentConfig::rmpp`")]
    NotReassembled,
}

/// How a send ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Outcome {
    /// A reply came.
    Answered,
    /// It expected no reply, and has left. If it went by RMPP, the peer has all of it.
    Sent,
    /// No reply came to any attempt, or its deadline passed.
    TimedOut,
    /// It was cancelled, or its agent was unregistered.
    Cancelled,
    /// It could not go on.
    Failed(Failure),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answered => f.write_str("answered"),
            Self::Sent => f.write_str("sent"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("cancelled"),
            Self::Failed(failure) => write!(f, "failed: {failure}"),
        }
    }
}

impl core::error::Error for Outcome {}

/// Why a send could not go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Failure {
    /// The link could not send it.
    #[error(transparent)]
    Link(LinkError),
    /// The link stayed busy, or never finished sending it.
    #[error("the link has stalled")]
    LinkStalled,
    /// Its directed route cannot start here.
    #[error(transparent)]
    Route(RouteError),
    /// It is an SMP, and the port has no QP0.
    #[error("this port has no subnet management (QP0)")]
    NoSubnetManagement,
    /// It was for the local port, which dropped it.
    #[error("the local port dropped it ({0})")]
    Undelivered(DropReason),
    /// We stopped or aborted its multi-packet transfer.
    #[error("the transfer was aborted: {}", .0.meaning())]
    Aborted(RmppStatus),
    /// The peer stopped or aborted its multi-packet transfer.
    #[error("the peer aborted the transfer: {}", .0.meaning())]
    PeerAborted(RmppStatus),
}
