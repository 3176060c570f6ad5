//! The settings of RMPP.

use core::time::Duration;

use mad_osal::Nanos;

/// How a stack runs RMPP. Start from `Config::default()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub(super) transfer_limit: Nanos,
    pub(super) first_probe: Option<Nanos>,
}

impl Config {
    /// Aborts a message that is still arriving this long after its first segment, or after its
    /// request's timeout if that is longer. The default is 40 s, as in Linux.
    #[must_use]
    pub const fn transfer_limit(mut self, limit: Duration) -> Self {
        self.transfer_limit = Nanos::of(limit);
        self
    }

    /// Repairs a loss in a round trip, where Linux waits up to 2 s and repeats a whole window.
    ///
    /// The receiver acknowledges as soon as it sees a gap, and the sender repeats only the segment
    /// that is missing. After `first_probe` of silence, and then at doubling intervals, the sender
    /// repeats one segment to draw an ACK. None of this uses up retries or shortens a timeout.
    /// It is safe with any peer, but gains little unless both ends do it. It is on by default, with
    /// 2 ms. On a slower link the interval grows to fit.
    #[must_use]
    pub const fn fast_repair(mut self, first_probe: Duration) -> Self {
        self.first_probe = Some(Nanos::of(first_probe));
        self
    }

    /// Repairs a loss only as Linux does, so that no packet is sent that Linux would not send.
    #[must_use]
    pub const fn without_fast_repair(mut self) -> Self {
        self.first_probe = None;
        self
    }

    pub(super) fn repairs(&self) -> bool {
        self.first_probe.is_some()
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            transfer_limit: Nanos::of(Duration::from_secs(40)),
            first_probe: Some(Nanos::of(Duration::from_millis(2))),
        }
    }
}
