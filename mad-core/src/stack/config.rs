//! Settings of a whole stack.

use core::num::NonZeroU16;
use core::time::Duration;

use mad_osal::Nanos;

/// How a [`Stack`](super::Stack) behaves. Start from `Config::default()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub(super) window: Option<NonZeroU16>,
    pub(super) receive_queue: Option<u16>,
    pub(super) poll_budget: NonZeroU16,
    pub(super) link_patience: Nanos,
    pub(super) link_backlog: u16,
    pub(super) seed: u32,
}

impl Config {
    /// The defaults, for use in a constant.
    pub const fn new() -> Self {
        Self {
            window: None,
            receive_queue: None,
            poll_budget: NonZeroU16::MIN.saturating_add(63),
            link_patience: Nanos::of(Duration::from_secs(2)),
            link_backlog: 1024,
            seed: 0,
        }
    }

    /// Lets at most `requests` SMPs await replies at once, like OpenSM's `maxsmps`. Others queue, in
    /// order, and their timeouts do not run. Zero, the default, means no limit. Other classes, and
    /// SMPs for the local port, are never limited.
    #[must_use]
    pub const fn window(mut self, requests: u16) -> Self {
        self.window = NonZeroU16::new(requests);
        self
    }

    /// Sets `slots` aside for unsolicited MADs, and for the stack's own replies while the link is
    /// busy. The rest hold sends. The default is a quarter of all, rounded up, if that leaves any.
    #[must_use]
    pub const fn receive_queue(mut self, slots: u16) -> Self {
        self.receive_queue = Some(slots);
        self
    }

    /// Limits each stage of a poll (starting timers, sending new packets, sending from each queue,
    /// receiving, expiring) to `steps` steps, and at least one. The default is 64.
    #[must_use]
    pub const fn poll_budget(mut self, steps: u16) -> Self {
        self.poll_budget = NonZeroU16::MIN.saturating_add(steps.saturating_sub(1));
        self
    }

    /// How long the link may refuse every packet for a queue pair, or sit on one, before sends fail
    /// with [`Failure::LinkStalled`](super::Failure::LinkStalled). The default is 2 s.
    #[must_use]
    pub const fn link_patience(mut self, patience: Duration) -> Self {
        self.link_patience = Nanos::of(patience);
        self
    }

    /// How many packets the link can hold for the stack, besides a reply and a completion for each
    /// send. A timer that is due waits until that many have been read, unless the link runs empty
    /// first. The default is 1,024, which is what Linux keeps posted.
    #[must_use]
    pub const fn link_backlog(mut self, packets: u16) -> Self {
        self.link_backlog = packets;
        self
    }

    /// Moves the start of the TIDs, both halves. The lower half already starts from
    /// [`Now::seed`](mad_osal::Now::seed), so this is for a board whose counter reads the same at every
    /// boot, and for callers that choose the lower half. Give it a random number or a count of boots.
    #[must_use]
    pub const fn seed(mut self, seed: u32) -> Self {
        // The multiplier, 2^32 over the golden ratio, takes close values far apart.
        self.seed = seed.wrapping_mul(0x9e37_79b9);
        self
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

/// Why storage cannot hold a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum StorageError {
    /// There are no slots, or more than 65,535.
    #[error("a stack needs 1 to 65535 slots")]
    SlotCount,
    /// There are more than 65,535 agent slots.
    #[error("a stack can use at most 65535 agent slots")]
    AgentCount,
    /// The receive queue is larger than the storage.
    #[error("the receive queue is longer than the slots given: give more slots")]
    ReceiveQueue,
}
