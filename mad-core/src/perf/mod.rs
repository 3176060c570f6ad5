//! Performance management: the counters of ports.
//!
//! [`PortCounters`] is any of the attributes that hold [`Counter`]s. A [`Sweep`] reads those of
//! a whole subnet.

mod counter;
mod layout;
mod sweep;
mod totals;

pub use counter::{Counter, ParseCounterError};
pub use layout::{CLASS_VERSION, Layout, PortCounters};
pub use sweep::{CounterSlot, Sweep, TooFewSlots};
pub use totals::Totals;

use crate::attr::ClassPortInfo;

bitflags::bitflags! {
    /// What a performance agent says that it has, in its ClassPortInfo.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u32 {
        /// [`PortCounters::ALL_PORTS`] works.
        const ALL_PORTS = 1 << 8;
        /// [`Layout::Extended`] has all eight traffic counters.
        const EXTENDED = 1 << 9;
        /// It has the first four of them.
        const EXTENDED_TOTALS = 1 << 10;
        /// [`Counter::TransmitWait`] is valid.
        const TRANSMIT_WAIT = 1 << 12;
        /// [`Counter::Qp1Dropped`] is valid.
        const QP1_DROPPED = 1 << 15;
        /// [`Layout::Extended`] has the error counters too. This is bit 1 of CapabilityMask2.
        const EXTENDED_ERRORS = 1 << 17;
    }
}

impl Features {
    /// What `info` offers.
    pub fn of(info: &ClassPortInfo) -> Self {
        Self::from_bits_truncate(info.capabilities2() << 16 | u32::from(info.capabilities()))
    }

    /// Has `info` offer these.
    pub fn write_to(self, info: &mut ClassPortInfo) {
        info.set_capabilities(self.bits() as u16);
        info.set_capabilities2(self.bits() >> 16);
    }
}
