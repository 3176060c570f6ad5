//! A short wait without sleeping.

use std::hint;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Longer than the other side takes to wake, so that the two can fall into step.
const LIMIT: Duration = Duration::from_micros(100);
const LONGEST_REST: u32 = 64;

/// Spins while that pays. On a busy machine the other side is often not running, so each miss
/// doubles the number of waits that go straight to sleep.
#[derive(Debug, Default)]
pub(crate) struct Spin {
    rest: AtomicU32,
    rest_left: AtomicU32,
}

impl Spin {
    /// Says whether `is_ready` came true.
    pub(crate) fn until(&self, mut is_ready: impl FnMut() -> bool) -> bool {
        if self
            .rest_left
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .is_ok()
        {
            return false;
        }
        let start = Instant::now();
        while !is_ready() {
            if start.elapsed() > LIMIT {
                let rest = self.rest.load(Relaxed);
                self.rest_left.store(rest, Relaxed);
                self.rest.store((2 * rest).clamp(1, LONGEST_REST), Relaxed);
                return false;
            }
            hint::spin_loop();
        }
        self.rest.store(self.rest.load(Relaxed) / 2, Relaxed);
        true
    }
}
