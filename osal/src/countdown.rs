//! A timer that starts after the event that it times.

use core::time::Duration;

use crate::{Instant, Now};

/// Times something that happens after the clock was last read, such as a transmission in a poll.
///
/// That reading may be long past by then, so a countdown starts from the next one that differs.
///
/// ```
/// use core::time::Duration;
/// use mad_osal::{Countdown, Instant, Now};
///
/// let at = |nanos| Now::exact(Instant::from_nanos(nanos));
/// let mut countdown = Countdown::after(at(0), Duration::from_nanos(10));
/// assert!(!countdown.has_expired(at(0)));
/// assert!(!countdown.has_expired(at(500))); // The event may have been just before this.
/// assert_eq!(countdown.deadline(), Some(Instant::from_nanos(510)));
/// assert!(countdown.has_expired(at(510)));
/// assert_eq!(Countdown::NEVER.deadline(), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Countdown {
    /// When it starts, or once it has, when it ends.
    deadline: Instant,
    /// Its length, until it starts.
    length: Option<Duration>,
}

impl Countdown {
    /// One that never expires.
    pub const NEVER: Self = Self {
        deadline: Instant::NEVER,
        length: None,
    };

    /// One that runs for `length`, from the first reading after `now`.
    #[inline]
    pub fn after(now: Now, length: Duration) -> Self {
        Self {
            deadline: now.instant().saturating_add(Duration::from_nanos(1)),
            length: Some(length),
        }
    }

    /// When to call [`has_expired`](Self::has_expired) next.
    #[inline]
    pub fn deadline(&self) -> Option<Instant> {
        (self.deadline != Instant::NEVER).then_some(self.deadline)
    }

    /// Takes in a reading, and says whether the time is up.
    pub fn has_expired(&mut self, now: Now) -> bool {
        if now.has_reached(self.deadline)
            && let Some(length) = self.length.take()
        {
            self.deadline = now.deadline(length);
        }
        now.has_reached(self.deadline)
    }
}
