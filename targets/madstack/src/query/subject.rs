//! What can be asked for, by name.

use std::borrow::Cow;
use std::str::FromStr;

use mad_core::wire::AttributeId;

use crate::options::parse_number;

const ATTRIBUTES: [(AttributeId, &str); 4] = [
    (AttributeId::NODE_INFO, "NodeInfo"),
    (AttributeId::NODE_DESCRIPTION, "NodeDescription"),
    (AttributeId::PORT_INFO, "PortInfo"),
    (AttributeId::SWITCH_INFO, "SwitchInfo"),
];

#[derive(Clone, Copy, Debug)]
pub(super) enum Subject {
    Smp(AttributeId),
    ClassPortInfo,
    PortCounters,
    NodeRecords,
    PathRecords,
}

impl FromStr for Subject {
    type Err = &'static str;

    /// Takes `node-info` and `NodeInfo` alike, and smpquery's `nodedesc`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.replace(['-', '_'], "").to_lowercase();
        let named = ATTRIBUTES
            .iter()
            .find(|(_, known)| known.eq_ignore_ascii_case(&name));
        match (name.as_str(), named) {
            (_, Some(&(attribute, _))) => Ok(Self::Smp(attribute)),
            ("nodedesc", _) => Ok(Self::Smp(AttributeId::NODE_DESCRIPTION)),
            ("classportinfo", _) => Ok(Self::ClassPortInfo),
            ("portcounters", _) => Ok(Self::PortCounters),
            ("noderecord" | "noderecords", _) => Ok(Self::NodeRecords),
            ("pathrecord" | "pathrecords", _) => Ok(Self::PathRecords),
            _ => parse_number(text)
                .ok()
                .map(|id| Self::Smp(AttributeId(id)))
                .ok_or(
                    "try node-info, node-description, port-info, switch-info, \
                 port-counters, class-port-info, node-records, path-records or a number",
                ),
        }
    }
}

/// The specification's name for an SMP attribute, or else its number.
pub(crate) fn attribute_name(attribute: AttributeId) -> Cow<'static, str> {
    let tables = [
        (AttributeId::P_KEY_TABLE, "P_KeyTable"),
        (
            AttributeId::LINEAR_FORWARDING_TABLE,
            "LinearForwardingTable",
        ),
        (
            AttributeId::MULTICAST_FORWARDING_TABLE,
            "MulticastForwardingTable",
        ),
    ];
    let known = ATTRIBUTES
        .iter()
        .chain(&tables)
        .find(|(id, _)| *id == attribute);
    known.map_or_else(
        || format!("attribute {attribute}").into(),
        |(_, name)| (*name).into(),
    )
}
