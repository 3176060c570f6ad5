//! One request of a sweep. It travels in the request's context, so nothing else need be kept.

use super::records::End;
use crate::wire::{AttributeId, PortNumber};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Probe {
    /// Which node is this?
    LocalNode,
    /// Which node is at the other end of this port's cable?
    Beyond(End),
    Port(End),
    Description(u32),
    Switch(u32),
}

impl Probe {
    pub(super) fn attribute(self) -> AttributeId {
        match self {
            Self::LocalNode | Self::Beyond(_) => AttributeId::NODE_INFO,
            Self::Port(_) => AttributeId::PORT_INFO,
            Self::Description(_) => AttributeId::NODE_DESCRIPTION,
            Self::Switch(_) => AttributeId::SWITCH_INFO,
        }
    }

    pub(super) fn modifier(self) -> u32 {
        match self {
            Self::Port(end) => end.port.0.into(),
            _ => 0,
        }
    }

    pub(super) fn to_context(self) -> u64 {
        let (kind, node, port) = match self {
            Self::LocalNode => (1, 0, 0),
            Self::Beyond(end) => (2, end.node, end.port.0),
            Self::Port(end) => (3, end.node, end.port.0),
            Self::Description(node) => (4, node, 0),
            Self::Switch(node) => (5, node, 0),
        };
        kind << 40 | u64::from(port) << 32 | u64::from(node)
    }

    pub(super) fn from_context(context: u64) -> Option<Self> {
        let (node, port) = (context as u32, PortNumber((context >> 32) as u8));
        Some(match context >> 40 {
            1 => Self::LocalNode,
            2 => Self::Beyond(End { node, port }),
            3 => Self::Port(End { node, port }),
            4 => Self::Description(node),
            5 => Self::Switch(node),
            _ => return None,
        })
    }
}
