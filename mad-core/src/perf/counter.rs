//! What a port counts.

use core::fmt;
use core::str::FromStr;

macro_rules! counters {
    (
        plain { $($(#[$doc:meta])* $variant:ident = $name:literal,)* }
        by_lane { $($(#[$lane_doc:meta])* $lane_variant:ident = $lane_name:literal,)* }
    ) => {
        /// One counter of a port. It prints, and is parsed, as infiniband-diags names it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum Counter {
            $($(#[$doc])* $variant,)*
            $($(#[$lane_doc])* $lane_variant(u8),)*
        }

        impl Counter {
            /// Its name, without the number of its lane.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    $(Self::$lane_variant(_) => $lane_name,)*
                }
            }

            /// The virtual lane that it is of, if it is of one.
            pub const fn lane(self) -> Option<u8> {
                match self {
                    $(Self::$lane_variant(lane) => Some(lane),)*
                    _ => None,
                }
            }

            pub(super) const fn on_lane(self, lane: u8) -> Self {
                match self {
                    $(Self::$lane_variant(_) => Self::$lane_variant(lane),)*
                    other => other,
                }
            }

            /// Each once, on lane 0.
            const ALL: &[Self] = &[$(Self::$variant,)* $(Self::$lane_variant(0),)*];
        }
    };
}

counters! {
    plain {
        /// Faults in the code on the wire.
        SymbolErrors = "SymbolErrorCounter",
        /// Times that the link trained again and stayed up.
        LinkRecoveries = "LinkErrorRecoveryCounter",
        /// Times that the link went down.
        LinkDowned = "LinkDownedCounter",
        /// Packets that came damaged.
        ReceiveErrors = "PortRcvErrors",
        /// Packets that an earlier port had marked as damaged.
        RemotePhysicalErrors = "PortRcvRemotePhysicalErrors",
        /// Packets that a switch could not forward.
        RelayErrors = "PortRcvSwitchRelayErrors",
        /// Packets that could not leave, because the port was down or congested.
        TransmitDiscards = "PortXmitDiscards",
        /// Packets that a switch port would not send, for their partition.
        TransmitConstraintErrors = "PortXmitConstraintErrors",
        /// Packets that a switch port would not take, for their partition.
        ReceiveConstraintErrors = "PortRcvConstraintErrors",
        /// Times that physical errors passed the port's threshold.
        IntegrityErrors = "LocalLinkIntegrityErrors",
        /// Times that buffer overruns passed the port's threshold.
        ExcessiveOverruns = "ExcessiveBufferOverrunErrors",
        /// SMPs for which there was no room.
        Vl15Dropped = "VL15Dropped",
        /// Ticks in which data waited and none was sent. That is congestion, and not damage.
        TransmitWait = "PortXmitWait",
        /// Other MADs for which there was no room.
        Qp1Dropped = "QP1Dropped",
        /// Words of four bytes sent.
        TransmitData = "PortXmitData",
        /// Words of four bytes received.
        ReceiveData = "PortRcvData",
        /// Packets sent.
        TransmitPackets = "PortXmitPkts",
        /// Packets received.
        ReceivePackets = "PortRcvPkts",
        /// Packets sent to one port.
        UnicastTransmitPackets = "PortUnicastXmitPkts",
        /// Packets received that were for one port.
        UnicastReceivePackets = "PortUnicastRcvPkts",
        /// Packets sent to a group.
        MulticastTransmitPackets = "PortMulticastXmitPkts",
        /// Packets received that were for a group.
        MulticastReceivePackets = "PortMulticastRcvPkts",
        /// Receive errors that were physical.
        LocalPhysicalErrors = "PortLocalPhysicalErrors",
        /// Receive errors that were bad headers.
        MalformedPackets = "PortMalformedPktErrors",
        /// Receive errors that were for want of a buffer.
        BufferOverruns = "PortBufferOverrunErrors",
        /// Relay errors that were for want of a route.
        LidMappingErrors = "PortDLIDMappingErrors",
        /// Relay errors that were for want of a lane.
        LaneMappingErrors = "PortVLMappingErrors",
        /// Relay errors whose route led back.
        LoopingErrors = "PortLoopingErrors",
        /// Discards because the port was not Active.
        InactiveDiscards = "PortInactiveDiscards",
        /// Discards because the packet was too long for the link.
        MtuDiscards = "PortNeighborMTUDiscards",
        /// Discards because the packet had been in the switch too long.
        LifetimeDiscards = "PortSwLifetimeLimitDiscards",
        /// Discards because the packet had been at the head of its queue too long.
        HeadOfQueueDiscards = "PortSwHOQLifetimeLimitDiscards",
        /// Packets received with the chosen opcode.
        OpcodeReceivePackets = "PortOpRcvPkts",
        /// Words received with the chosen opcode.
        OpcodeReceiveData = "PortOpRcvData",
        /// Flow-control packets sent.
        TransmitFlowPackets = "PortXmitFlowPkts",
        /// Flow-control packets received.
        ReceiveFlowPackets = "PortRcvFlowPkts",
    }
    by_lane {
        /// Packets received on a lane with the chosen opcode.
        LanePackets = "PortVLOpPackets",
        /// Words received on a lane with the chosen opcode.
        LaneData = "PortVLOpData",
        /// Times that a lane's flow control was not updated in time.
        LaneFlowErrors = "PortVLXmitFlowCtlUpdateErrors",
        /// Ticks in which a lane's data waited.
        LaneWait = "PortVLXmitWait",
    }
}

impl Counter {
    /// Whether it is one of the eight that count a port's data and packets.
    pub fn is_traffic(self) -> bool {
        (Self::TransmitData..=Self::MulticastReceivePackets).contains(&self)
    }
}

impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.lane().map_or(Ok(()), |lane| lane.fmt(f))
    }
}

/// Text that names no [`Counter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("name a counter as perfquery does, such as SymbolErrorCounter or PortXmitData")]
#[non_exhaustive]
pub struct ParseCounterError;

impl FromStr for Counter {
    type Err = ParseCounterError;

    fn from_str(text: &str) -> Result<Self, ParseCounterError> {
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let lane = text.get(name.len()..).and_then(|lane| lane.parse().ok());
        let is_named = |counter: &&Self| {
            counter.name().eq_ignore_ascii_case(name)
                && counter.lane().is_some() == (name.len() < text.len())
        };
        let counter = Self::ALL.iter().find(is_named).ok_or(ParseCounterError)?;
        match lane {
            Some(lane @ 0..16) => Ok(counter.on_lane(lane)),
            None if counter.lane().is_none() => Ok(*counter),
            _ => Err(ParseCounterError),
        }
    }
}
