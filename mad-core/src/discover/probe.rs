//! One request of a sweep. It travels in the request's context, so nothing else need be kept.

use super::subnet::PortId;
use crate::wire::AttributeId;

/// Sets a probe's context apart from those of other users of the agent.
const MARK: u64 = 0xd1;

/// What is asked about a port. A port takes those that it needs, one at a time and in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    /// Which node is this? It is asked before there is any port.
    Local,
    /// Is this further port of an adapter up, when the adapter is asked by its first?
    Sibling,
    Info,
    /// Which node is at the other end of the cable?
    Beyond,
    /// Is this QDR link really FDR10?
    Speed,
    Description,
    Switch,
    Manager,
}

impl Step {
    pub(super) const ALL: [Self; 8] = [
        Self::Local,
        Self::Sibling,
        Self::Info,
        Self::Beyond,
        Self::Speed,
        Self::Description,
        Self::Switch,
        Self::Manager,
    ];

    pub(super) fn attribute(self) -> AttributeId {
        match self {
            Self::Local | Self::Beyond => AttributeId::NODE_INFO,
            Self::Sibling | Self::Info => AttributeId::PORT_INFO,
            Self::Speed => AttributeId::EXTENDED_PORT_INFO,
            Self::Description => AttributeId::NODE_DESCRIPTION,
            Self::Switch => AttributeId::SWITCH_INFO,
            Self::Manager => AttributeId::SM_INFO,
        }
    }

    /// Whether the port's number is the modifier.
    pub(super) fn names_port(self) -> bool {
        matches!(self, Self::Sibling | Self::Info | Self::Speed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Probe {
    /// Tells this sweep's probes from those that an earlier one has left behind.
    pub(super) tag: u32,
    pub(super) step: Step,
    pub(super) port: PortId,
}

impl Probe {
    pub(super) const TAG_MASK: u32 = (1 << 21) - 1;

    pub(super) fn to_context(self) -> u64 {
        MARK << 56
            | u64::from(self.tag) << 35
            | (self.step as u64) << 32
            | u64::from(self.port.index())
    }

    pub(super) fn from_context(context: u64) -> Option<Self> {
        let step = *Step::ALL.get((context >> 32 & 7) as usize)?;
        (context >> 56 == MARK).then_some(Self {
            tag: (context >> 35) as u32 & Self::TAG_MASK,
            step,
            port: PortId::at(context as u32),
        })
    }
}
