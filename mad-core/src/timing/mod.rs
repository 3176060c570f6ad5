//! The times and counts that govern a reliable connection, as InfiniBand encodes them.
//!
//! Each has a type that holds only legal values, so a bad setting is refused where it is written
//! and never reaches a connection.
//!
//! ```
//! use mad_core::timing::{AckDelay, AckTimeout, PacketLifetime, RetryCount};
//!
//! let timeout = AckTimeout::covering(PacketLifetime::ROCE, AckDelay::new(15)?);
//! assert_eq!(timeout.duration().map(|time| time.as_millis()), Some(536));
//!
//! let noticed = timeout.until_failure(RetryCount::new(7)?);
//! assert_eq!(noticed.map(|time| time.as_millis()), Some(4294));
//! assert!(RetryCount::new(8).is_err());
//! # Ok::<(), mad_core::timing::RangeError>(())
//! ```

mod psn;

use core::time::Duration;

pub use psn::Psn;

/// A number that does not fit its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {setting} must be 0 to {max}, not {value}")]
#[non_exhaustive]
pub struct RangeError {
    /// What the number was for.
    pub setting: &'static str,
    /// The number.
    pub value: u32,
    /// The largest that fits.
    pub max: u32,
}

/// Makes a type for a field of a few bits. `$max` is all ones.
macro_rules! code {
    ($(#[$doc:meta])* $name:ident, $setting:literal, $max:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub struct $name(pub(crate) u8);

        impl $name {
            #[doc = concat!("Code ", $max, ", the highest.")]
            pub const MAX: Self = Self($max);

            #[doc = concat!("Refuses a code above ", $max, ".")]
            pub const fn new(code: u8) -> Result<Self, RangeError> {
                match code {
                    0..=$max => Ok(Self(code)),
                    _ => Err(RangeError { setting: $setting, value: code as u32, max: $max }),
                }
            }

            /// The code, as on the wire.
            pub const fn code(self) -> u8 {
                self.0
            }
        }
    };
}

code! {
    /// The longest that a packet takes to cross the fabric: 4.096 µs × 2ⁿ.
    PacketLifetime, "packet lifetime", 31
}
code! {
    /// The longest that an adapter takes to acknowledge a packet: 4.096 µs × 2ⁿ.
    AckDelay, "ACK delay", 31
}
code! {
    /// How long a requester waits for an acknowledgement: 4.096 µs × 2ⁿ, or for ever if n is 0.
    AckTimeout, "ACK timeout", 31
}
code! {
    /// The longest that a connection manager takes to answer: 4.096 µs × 2ⁿ.
    CmTimeout, "CM timeout", 31
}
code! {
    /// How long a requester waits after a "receiver not ready" (RNR) NAK. The code is a place in
    /// a table, and 0 is the longest.
    RnrTimer, "RNR timer", 31
}
code! {
    /// How often a packet is resent after a timeout or a sequence error. 7 means seven.
    RetryCount, "retry count", 7
}
code! {
    /// How often a packet is resent after an RNR NAK. 7 means for ever.
    RnrRetry, "RNR retry count", 7
}
code! {
    /// How often a connection manager resends a message.
    CmRetries, "CM retry count", 15
}

const fn power_of_two(exponent: u8) -> Duration {
    Duration::from_nanos(4096 << (exponent & 31))
}

impl PacketLifetime {
    /// 268 ms: the default on RoCE, where no path record gives one.
    pub const ROCE: Self = Self(16);

    /// The shortest lifetime of at least `transit`, if there is one.
    pub fn covering(transit: Duration) -> Option<Self> {
        let mut lifetimes = (0..=Self::MAX.0).map(Self);
        lifetimes.find(|lifetime| lifetime.duration() >= transit)
    }

    /// The time that the code stands for.
    pub const fn duration(self) -> Duration {
        power_of_two(self.0)
    }
}

impl AckDelay {
    /// The time that the code stands for.
    pub const fn duration(self) -> Duration {
        power_of_two(self.0)
    }
}

impl CmTimeout {
    /// The time that the code stands for.
    pub const fn duration(self) -> Duration {
        power_of_two(self.0)
    }
}

impl AckTimeout {
    /// No timer: a lost packet at the end of a message is never noticed.
    pub const NEVER: Self = Self(0);

    /// Twice the lifetime, for a peer that acknowledges at once. Code 31 is the limit.
    pub fn round_trip(lifetime: PacketLifetime) -> Self {
        Self((lifetime.0 + 1).min(Self::MAX.0))
    }

    /// Twice the lifetime plus the peer's delay, rounded to a power of two as Linux does it: the
    /// larger term, doubled unless the other is a quarter of it or less.
    pub fn covering(lifetime: PacketLifetime, delay: AckDelay) -> Self {
        let round_trip = lifetime.0 + 1;
        let comparable = round_trip.abs_diff(delay.0) <= 1;
        Self((round_trip.max(delay.0) + u8::from(comparable)).min(Self::MAX.0))
    }

    /// The time that the code stands for. `None` is for ever.
    pub const fn duration(self) -> Option<Duration> {
        match self {
            Self::NEVER => None,
            Self(exponent) => Some(power_of_two(exponent)),
        }
    }

    /// How long a dead peer goes unnoticed. `None` is for ever.
    pub fn until_failure(self, retries: RetryCount) -> Option<Duration> {
        Some(self.duration()?.saturating_mul(retries.attempts().into()))
    }
}

impl RnrTimer {
    /// 655.36 ms, which is code 0.
    pub const LONGEST: Self = Self(0);

    /// The time that the code stands for.
    pub const fn duration(self) -> Duration {
        // In units of 10 µs the table runs 1, 2, 3, 4, 6, 8, 12 ..., and code 0 stands in for 32.
        let units = match self.0 & 31 {
            0 => 1 << 16,
            1 => 1,
            code => (2 + code as u64 % 2) << (code / 2 - 1),
        };
        Duration::from_micros(10 * units)
    }

    /// How long a receiver can stay unready before the connection fails. `None` is for ever.
    pub fn until_failure(self, retries: RnrRetry) -> Option<Duration> {
        Some(self.duration().saturating_mul(retries.limit()?.into()))
    }
}

impl RetryCount {
    /// The first transmission and the retries.
    pub const fn attempts(self) -> u8 {
        self.0 + 1
    }
}

impl RnrRetry {
    /// Never give up.
    pub const FOREVER: Self = Self::MAX;

    /// The number of retries. `None` is no limit.
    pub const fn limit(self) -> Option<u8> {
        match self {
            Self::FOREVER => None,
            Self(retries) => Some(retries),
        }
    }
}

/// How one end of a connection recovers from loss, and from a receiver that is not ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovery {
    /// How long this end waits for an acknowledgement.
    pub ack_timeout: AckTimeout,
    /// How often it resends after a timeout or a sequence NAK.
    pub retry_count: RetryCount,
    /// How often it resends after an RNR NAK.
    pub rnr_retry: RnrRetry,
    /// How long it tells the *peer* to wait when it has no buffer.
    pub rnr_timer: RnrTimer,
}

impl Recovery {
    /// 537 ms, seven retries, and RNR retries for ever at 655 ms: what rdma_cm gives on RoCE.
    pub const ROCE: Self = Self {
        ack_timeout: AckTimeout(17),
        retry_count: RetryCount::MAX,
        rnr_retry: RnrRetry::FOREVER,
        rnr_timer: RnrTimer::LONGEST,
    };

    /// Takes all four codes, or none if one is out of range.
    pub fn from_codes(
        ack_timeout: u8,
        retry_count: u8,
        rnr_retry: u8,
        rnr_timer: u8,
    ) -> Result<Self, RangeError> {
        Ok(Self {
            ack_timeout: AckTimeout::new(ack_timeout)?,
            retry_count: RetryCount::new(retry_count)?,
            rnr_retry: RnrRetry::new(rnr_retry)?,
            rnr_timer: RnrTimer::new(rnr_timer)?,
        })
    }
}
