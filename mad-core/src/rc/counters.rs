//! What a queue pair has sent, and what it has dropped.

crate::drop_reasons! {
    /// Why a queue pair dropped a packet.
    DropReason {
        /// The queue pair is idle, or its connection has ended.
        NotConnected = "not_connected",
        /// It came from another port, or is for another queue pair.
        Misdirected = "misdirected",
        /// It belongs to another service, or is a response that no request of ours can draw.
        Malformed = "malformed",
        /// A request that was executed before. It is acknowledged again.
        Duplicate = "duplicate",
        /// A request that came after a gap.
        OutOfSequence = "out_of_sequence",
        /// A request with no receive buffer to go into.
        NotReady = "not_ready",
        /// A request that was refused, which ended the connection.
        InvalidRequest = "invalid_request",
        /// An ACK or NAK that says nothing new, or speaks of packets never sent.
        StaleResponse = "stale_response",
    }
    Drops(u32)
}

/// Totals since the queue pair was made. They wrap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Request packets sent, resent ones included.
    pub packets_sent: u32,
    /// Request packets resent.
    pub packets_resent: u32,
    /// Expiries of the ACK timer.
    pub timeouts: u32,
    /// Sequence NAKs sent.
    pub sequence_naks_sent: u32,
    /// Sequence NAKs acted on.
    pub sequence_naks_received: u32,
    /// RNR NAKs sent.
    pub rnr_naks_sent: u32,
    /// RNR NAKs acted on.
    pub rnr_naks_received: u32,
    /// Packets lost because the link was down.
    pub link_down: u32,
    /// Packets that arrived and were dropped.
    pub drops: Drops,
}

pub(super) fn count(counter: &mut u32) {
    *counter = counter.wrapping_add(1);
}
