//! The settings of a manager.

use core::time::Duration;

use crate::{Request, Retries};

/// How a [`Manager`](super::Manager) behaves. Start from `Config::default()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub(super) priority: u8,
    pub(super) m_key: u64,
    pub(super) sm_key: u64,
    pub(super) timeout: Duration,
    pub(super) retries: Retries,
    pub(super) interval: Duration,
}

impl Config {
    /// With a tenth of the packets lost each way, one request in 16 million uses these up.
    pub const DEFAULT_RETRIES: Retries = Retries(9);

    /// The defaults, for use in a constant.
    pub const fn new() -> Self {
        Self {
            priority: 0,
            m_key: 0,
            sm_key: 1,
            timeout: Request::DEFAULT_TIMEOUT,
            retries: Self::DEFAULT_RETRIES,
            interval: Duration::from_secs(10),
        }
    }

    /// From 0, the default, to 15. The manager with the highest becomes the master, and of equals the
    /// one with the lowest port GUID.
    #[must_use]
    pub const fn priority(mut self, priority: u8) -> Self {
        self.priority = if priority < 15 { priority } else { 15 };
        self
    }

    /// Gives each port this management key. Without it, nobody can then change a port or read the
    /// key. The default is 0, for none.
    #[must_use]
    pub const fn m_key(mut self, key: u64) -> Self {
        self.m_key = key;
        self
    }

    /// Heeds only managers that show this SM_Key. The default is 1, as in OpenSM.
    #[must_use]
    pub const fn sm_key(mut self, key: u64) -> Self {
        self.sm_key = key;
        self
    }

    /// Sets the timeout of each attempt. The default is 200 ms.
    #[must_use]
    pub const fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the retries of each request.
    #[must_use]
    pub const fn retries(mut self, retries: Retries) -> Self {
        self.retries = retries;
        self
    }

    /// How often to look for changes whose traps were lost. The default is 10 s.
    #[must_use]
    pub const fn interval(mut self, interval: Duration) -> Self {
        self.interval = interval;
        self
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}
