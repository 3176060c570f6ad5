//! A timer that starts after the event that it times.

use core::time::Duration;

use mad_osal::{Instant, Now};

/// The `Now` under which a packet is sent or received was read before that happened, perhaps long
/// before. So a countdown starts from the next reading that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Countdown {
    /// When it starts, or once it has, when it ends.
    deadline: Instant,
    /// Its length, until it starts.
    length: Option<Duration>,
}

impl Countdown {
    #[cfg(feature = "rc")]
    pub(crate) const NEVER: Self = Self {
        deadline: Instant::NEVER,
        length: None,
    };

    pub(crate) fn after(now: Now, length: Duration) -> Self {
        Self {
            deadline: now.instant().saturating_add(Duration::from_nanos(1)),
            length: Some(length),
        }
    }

    /// When to call [`has_expired`](Self::has_expired) next.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        (self.deadline != Instant::NEVER).then_some(self.deadline)
    }

    pub(crate) fn has_expired(&mut self, now: Now) -> bool {
        if now.has_reached(self.deadline)
            && let Some(length) = self.length.take()
        {
            self.deadline = now.deadline(length);
        }
        now.has_reached(self.deadline)
    }
}
