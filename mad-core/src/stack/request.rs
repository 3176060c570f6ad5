//! What a caller hands to [`Stack::send`](super::Stack::send).

use core::time::Duration;

use mad_osal::{Instant, Nanos};

use super::UnknownAgent;
use super::rmpp::Data;
use super::slot::Flags;
use super::table::SlotIndex;
use super::tid::StackTag;
use crate::link::SendToken;
use crate::wire::{Address, Mad, Method};

/// How many times to send again: `n` retries allow `n + 1` transmissions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Retries(pub u16);

/// Names an accepted send. It is refused once the send has ended, and by any other stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId {
    pub(super) index: SlotIndex,
    /// Never zero in an id that the stack gave out.
    generation: u32,
    stack: StackTag,
}

impl RequestId {
    #[inline]
    pub(super) const fn new(index: SlotIndex, generation: u32, stack: StackTag) -> Self {
        Self {
            index,
            generation,
            stack,
        }
    }

    /// The id as a number that is never zero, to pass through C.
    pub const fn to_bits(self) -> u64 {
        Self::token(self.index, self.generation, self.stack.0).0
    }

    /// Undoes [`to_bits`](Self::to_bits). Other values give an id that the stack refuses.
    pub const fn from_bits(bits: u64) -> Self {
        Self::from_token(SendToken(bits), StackTag((bits >> 48) as u16)).0
    }

    /// Names one transmission of a send.
    #[inline]
    pub(super) const fn token(index: SlotIndex, generation: u32, serial: u16) -> SendToken {
        SendToken((serial as u64) << 48 | (generation as u64) << 16 | index.0 as u64)
    }

    /// The send and the serial that a token names.
    pub(super) const fn from_token(SendToken(bits): SendToken, stack: StackTag) -> (Self, u16) {
        let id = Self::new(SlotIndex(bits as u16), (bits >> 16) as u32, stack);
        (id, (bits >> 48) as u16)
    }
}

/// A MAD to send, and how long to wait for its reply.
///
/// By default a request waits 200 ms and is retried 3 times, as in OpenSM, while a response or a
/// Send waits for nothing. As in Linux, the timeout decides and the method does not: anything
/// given a timeout is repeated until it is answered or cancelled.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Request<'a> {
    pub(super) peer: Address,
    pub(super) mad: &'a Mad,
    pub(super) flags: Flags,
    pub(super) timeout: Nanos,
    pub(super) retries: Retries,
    pub(super) doublings: u8,
    pub(super) deadline: Instant,
    pub(super) context: u64,
    pub(super) data: Data<'a>,
}

impl<'a> Request<'a> {
    /// The default wait for each attempt.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_millis(200);
    /// The default number of retries.
    pub const DEFAULT_RETRIES: Retries = Retries(3);

    /// Sends `mad` to `peer`. The stack gives a request its TID; a response keeps its own.
    #[inline]
    pub fn new(peer: Address, mad: &'a Mad) -> Self {
        let flags = if mad.is_response() {
            Flags::RESPONSE
        } else if mad.method() == Method::SEND {
            Flags::OWN_TID
        } else {
            Flags::OWN_TID | Flags::HAS_TIMEOUT
        };
        Self {
            peer,
            mad,
            flags,
            timeout: Nanos::of(Self::DEFAULT_TIMEOUT),
            retries: Self::DEFAULT_RETRIES,
            doublings: 0,
            deadline: Instant::NEVER,
            context: 0,
            data: None,
        }
    }

    /// When it times out, whatever retries are left.
    pub(crate) fn latest_end(&self) -> Instant {
        self.deadline
    }

    /// The length of the headers of its class.
    pub(crate) fn header_len(&self) -> usize {
        self.mad.class().header_len()
    }

    /// Waits this long for a reply after each transmission has left the link.
    pub const fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Nanos::of(timeout);
        self.flags = self.flags.union(Flags::HAS_TIMEOUT);
        self
    }

    /// Waits for no reply: the send ends as [`Outcome::Sent`](super::Outcome::Sent).
    pub const fn no_reply(mut self) -> Self {
        self.flags = self.flags.difference(Flags::HAS_TIMEOUT);
        self
    }

    /// Sends the same bytes again after each timeout, this many times.
    pub const fn retries(mut self, retries: Retries) -> Self {
        self.retries = retries;
        self
    }

    /// Doubles the timeout on each of the first `doublings` retries.
    pub const fn backoff(mut self, doublings: u8) -> Self {
        self.doublings = doublings;
        self
    }

    /// Times out at `deadline` even if retries are left or the request is still queued, and is not
    /// transmitted after it. Take it from [`Now::deadline`](mad_osal::Now::deadline).
    pub const fn deadline(mut self, deadline: Instant) -> Self {
        self.deadline = deadline;
        self
    }

    /// A value of the caller's, given back with the outcome.
    pub const fn context(mut self, context: u64) -> Self {
        self.context = context;
        self
    }

    /// Keeps the lower half of the MAD's TID, as libibumad does. The upper half is still the
    /// agent's number.
    pub const fn keep_low_tid(mut self) -> Self {
        self.flags = self
            .flags
            .difference(Flags::OWN_TID)
            .difference(Flags::WHOLE_TID);
        self
    }

    /// Keeps the MAD's whole TID, and does not check it for duplicates. CM messages echo their
    /// peer's TID this way.
    pub const fn keep_tid(mut self) -> Self {
        self.flags = self
            .flags
            .difference(Flags::OWN_TID)
            .union(Flags::WHOLE_TID);
        self
    }

    /// Sends `data` by RMPP, after the MAD's headers and in place of its own data. The stack
    /// copies it, so it cannot be borrowed from that stack. The retries apply afresh each time that
    /// the transfer stalls.
    #[cfg(feature = "rmpp")]
    pub const fn data(mut self, data: &'a [u8]) -> Self {
        self.data = Some(data);
        self
    }
}

/// Why a send was not accepted. It will have no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SendError {
    /// The agent is not registered.
    #[error("{}", UnknownAgent)]
    UnknownAgent,
    /// Every slot for sends is in use, or is kept for another agent.
    #[error("no send slot is left: take some outcomes first, or give the stack more slots")]
    Full,
    /// A reply could not be told from that of an unfinished send.
    #[error("an unfinished send has the same TID and class: let it end, or cancel it")]
    DuplicateTid,
    /// Data was given, but the agent does not use RMPP.
    #[error("sending data needs an agent that is registered with `AgentConfig::rmpp`")]
    NoRmpp,
    /// Data was given, but the class has no RMPP header.
    #[error("this class has no RMPP: a vendor's data needs a class from 0x30 to 0x4f")]
    SinglePacketClass,
    /// No buffer can hold the data.
    #[error("no RMPP buffer can hold the message: wait for one, or give more to `set_rmpp`")]
    NoBuffer,
}

impl From<UnknownAgent> for SendError {
    fn from(_: UnknownAgent) -> Self {
        Self::UnknownAgent
    }
}

/// The send has ended already, or belongs to another stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the request has already ended, or belongs to another stack")]
pub struct UnknownRequest;
