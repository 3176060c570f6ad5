//! What a stack has done, and every reason for which it drops a packet.

crate::drop_reasons! {
    /// Why a packet was dropped.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    DropReason {
        /// The link could not make a MAD of what it received.
        Damaged = "damaged",
        /// The base version is not 1.
        BadVersion = "bad_version",
        /// An SMP came from outside QP0, or another class from QP0.
        WrongQueuePair = "wrong_queue_pair",
        /// A CM message has a method other than Send.
        BadMethod = "bad_method",
        /// Its directed route cannot go on from here.
        BadRoute = "bad_route",
        /// The driver's hook failed, and no agent claims it.
        HookFailed = "hook_failed",
        /// No agent claims it, or its agent was unregistered before taking it.
        NoAgent = "no_agent",
        /// A response that no request waits for: late, repeated or stray.
        Unmatched = "unmatched",
        /// A response from an address or a route other than the one that was asked.
        WrongResponder = "wrong_responder",
        /// The receive queue is full.
        ReceiveQueueFull = "receive_queue_full",
        /// The link did not take one of the stack's own packets, such as an automatic reply.
        NotSent = "not_sent",
        /// An RMPP packet broke the protocol.
        RmppInvalid = "rmpp_invalid",
        /// An RMPP packet was a repeat, outside the window, or of no known transfer.
        RmppStray = "rmpp_stray",
        /// A message was too large for the RMPP buffers.
        RmppNoRoom = "rmpp_no_room",
        /// A half-received request was abandoned by its sender, or took too long.
        RmppAbandoned = "rmpp_abandoned",
        /// A response with the TID of a request, but about something that it did not ask.
        WrongAnswer = "wrong_answer",
    }
    Drops(u64)
}

/// Totals since the stack was made.
///
/// `requests` always equals the five outcomes together, plus the sends still outstanding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Sends accepted.
    pub requests: u64,
    /// Sends that were answered.
    pub answered: u64,
    /// Sends that left and expected no reply.
    pub sent: u64,
    /// Sends that timed out, after all their retries.
    pub timeouts: u64,
    /// Sends that were cancelled.
    pub cancelled: u64,
    /// Sends that failed.
    pub failed: u64,
    /// Times that a send was repeated because its timer expired.
    pub retries: u64,
    /// Packets that the link took.
    pub packets_sent: u64,
    /// Packets that the link gave.
    pub packets_received: u64,
    /// Gets and Sets that nobody serves, and that the stack answered as unsupported.
    pub unsupported: u64,
    /// Packets that were dropped.
    pub drops: Drops,
}

impl Counters {
    // It has many callers, and none of them is on a fast path.
    #[inline(never)]
    pub(super) fn count_drop(&mut self, reason: DropReason) {
        crate::logging::emit!(debug, "dropped a packet: {}", reason.name());
        self.drops.count(reason);
    }
}
