//! The M_Key: who may read and change a port.

use core::time::Duration;

use mad_osal::{Instant, Now};

use crate::attr::PortInfo;

/// What the key in an SMP entitles it to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Denied,
    /// It may read, and sees the M_Key as zero.
    KeyHidden,
    Granted,
}

impl Access {
    pub(super) fn to(port: &PortInfo, key: u64, is_get: bool) -> Self {
        match port.m_key_protection() {
            _ if port.m_key() == 0 || port.m_key() == key => Self::Granted,
            0 if is_get => Self::Granted,
            1 if is_get => Self::KeyHidden,
            _ => Self::Denied,
        }
    }
}

/// Runs from a violation until the key's holder is heard from. If it runs out, the holder is
/// taken for dead, and the key becomes readable so that another subnet manager can take over.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lease {
    ends: Instant,
}

impl Lease {
    pub(super) const STOPPED: Self = Self {
        ends: Instant::NEVER,
    };

    /// Judges one SMP, and keeps the lease and the count of violations.
    pub(super) fn check(
        &mut self,
        port: &mut PortInfo,
        now: Now,
        key: u64,
        is_get: bool,
    ) -> Access {
        // Only an SMP can tell that the lease has run out, so it needs no timer.
        if now.has_reached(self.ends) {
            port.set_m_key_protection(0);
            *self = Self::STOPPED;
        }
        let access = Access::to(port, key, is_get);
        if access == Access::Denied {
            port.set_m_key_violations(port.m_key_violations().saturating_add(1));
            let period = Duration::from_secs(port.m_key_lease_period().into());
            if !period.is_zero() {
                self.ends = self.ends.min(now.deadline(period));
            }
        } else if key == port.m_key() {
            *self = Self::STOPPED;
        }
        access
    }
}
