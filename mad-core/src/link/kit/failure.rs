//! What the kit can find.

use crate::{DropReason, Outcome};

/// What a link did wrong. Its text says what to fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Failure {
    /// The kit's own storage is too small.
    #[error("the kit has no room for a request: give it an agent and some slots")]
    NoRoom,
    /// `receive` always has something.
    #[error("receive() never returns None: remove each packet as you give it")]
    NeverEmpty,
    /// An idle link asks to be polled at once, so the stack would spin.
    #[error("deadline() stays in the past with nothing to receive: return None when idle")]
    DeadlineStaysPast,
    /// `routing` gave two answers.
    #[error("routing() changed its answer: decide it when the link is made")]
    RoutingChanged,
    /// The hook changed a MAD that it did not take.
    #[error("process_mad() changed a packet that it did not answer: leave it as it was")]
    HookChangedPacket,
    /// Part of a packet is left over from an earlier one.
    #[error("receive() left part of the packet as it was: set the whole address and all 256 bytes")]
    PacketNotOverwritten,
    /// Nothing came back.
    #[error("the request got no reply ({0}): check the cable, transmit() and receive()")]
    NoReply(Outcome),
    /// Something came back, and the stack could not take it.
    #[error(
        "the stack dropped what came back ({0}): give the sender's address, and the bytes as they came"
    )]
    ReplyDropped(DropReason),
    /// The reply was found only when its timeout woke the stack.
    #[error(
        "nothing told of the reply: raise the OS port's event when a packet comes, or give a deadline"
    )]
    ReplyNotAnnounced,
    /// One reply came more than once.
    #[error("a reply came twice: remove each packet as you give it, and send each only once")]
    ReplyRepeated,
    /// Requests that were sent together did not all get replies.
    #[error(
        "of {burst} requests at once, one got no reply ({outcome}): return Busy when there is no room"
    )]
    #[non_exhaustive]
    LostInBurst {
        /// How many were sent.
        burst: usize,
        /// How one ended.
        outcome: Outcome,
    },
    /// A transmission stayed pending.
    #[error("a send that was Pending never completed: give its token back, or return Done")]
    NoCompletion,
    /// A completion came for no pending transmission.
    #[error(
        "a completion names no pending send: give back each token once, and only after Pending"
    )]
    StrayCompletion,
    /// The port does not say what it is.
    #[error(
        "the local port gave no NodeInfo: answer it in process_mad(), or put an Sma in a Hooked link"
    )]
    NoLocalAgent,
}
