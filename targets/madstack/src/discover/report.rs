//! A finished sweep, in the order and the words that all formats share.

use std::borrow::Cow;

use mad_core::attr::NodeType;
use mad_core::discover::{Discovery, Node, Port, Unreachable};
use mad_core::wire::{AttributeId, Lid};
use mad_topology::KnownRate;

use crate::console::Escaped;
use crate::query::attribute_name;
use crate::session::Stats;

pub(super) struct Report<'d> {
    pub(super) source: String,
    /// The port that the sweep began at, unless even that did not answer.
    pub(super) local: Option<Port<'d>>,
    /// Switches first, then by GUID, so that sweeps can be compared whatever order replies came in.
    pub(super) nodes: Vec<Node<'d>>,
    /// Each cable once, in the same order.
    pub(super) links: Vec<(Port<'d>, Port<'d>)>,
    pub(super) gaps: Vec<Unreachable<'d>>,
    pub(super) stats: Stats,
}

impl<'d> Report<'d> {
    pub(super) fn new(sweep: &'d Discovery<'_>, stats: Stats, source: String) -> Self {
        let rank = |node: Node<'_>| (!node.info().is_switch(), node.info().node_guid().0);
        let port_rank = |port: Port<'_>| (rank(port.node()), port.number());
        let mut nodes: Vec<_> = sweep.nodes().collect();
        let local = nodes
            .first()
            .and_then(|node| node.port(node.info().local_port()));
        nodes.sort_by_cached_key(|&node| rank(node));
        let links = nodes
            .iter()
            .flat_map(|node| node.ports())
            .filter_map(|port| Some((port, port.peer()?)))
            .filter(|&(near, far)| port_rank(near) <= port_rank(far))
            .collect();
        let mut gaps: Vec<_> = sweep.unreachable().collect();
        gaps.sort_by(|a, b| a.route.ports().cmp(b.route.ports()));
        Self {
            source,
            local,
            nodes,
            links,
            gaps,
            stats,
        }
    }

    pub(super) fn count(&self, kind: NodeType) -> usize {
        let kinds = self.nodes.iter().map(|node| node.info().node_type());
        kinds.filter(|&other| other == kind).count()
    }
}

pub(crate) fn description(node: Node<'_>) -> Option<Cow<'_, str>> {
    node.description()
        .map(|text| String::from_utf8_lossy(text.text_bytes()))
}

/// The description, or the GUID if there is none. It is safe to print.
pub(crate) fn label(node: Node<'_>) -> String {
    match description(node).filter(|text| !text.is_empty()) {
        Some(text) => Escaped(&text).to_string(),
        None => node.info().node_guid().to_string(),
    }
}

pub(super) fn kind(node: Node<'_>) -> &'static str {
    node.info().node_type().name().unwrap_or("Unknown")
}

pub(super) fn lid(port: Port<'_>) -> Option<Lid> {
    port.end_port_info().map(|info| info.lid())
}

/// A switch's LID, or that of the port by which another node was found.
pub(super) fn node_lid(node: Node<'_>) -> Option<Lid> {
    node.port(node.info().local_port()).and_then(lid)
}

/// Either end may have failed to say.
pub(crate) fn rate(port: Port<'_>) -> KnownRate {
    KnownRate {
        width: port.width().or_else(|| port.peer()?.width()),
        speed: port.speed().or_else(|| port.peer()?.speed()),
    }
}

/// One line, which is safe to print.
pub(crate) fn describe_gap(gap: &Unreachable<'_>) -> String {
    let place = match (gap.node, gap.port) {
        (None, _) => "the local node".into(),
        (Some(node), None) => label(node),
        (Some(node), Some(port)) if gap.attribute == AttributeId::NODE_INFO => {
            format!("the node beyond port {} of {}", port.number(), label(node))
        }
        (Some(node), Some(port)) => format!("port {} of {}", port.number(), label(node)),
    };
    let (route, attribute) = (gap.route, attribute_name(gap.attribute));
    format!("route {route}: {attribute} of {place}: {}", reason(gap))
}

/// It is safe to print.
pub(crate) fn reason(gap: &Unreachable<'_>) -> String {
    let Some(twin) = gap.twin else {
        return gap.problem.to_string();
    };
    let (guid, name, route) = (twin.info().node_guid(), label(twin), twin.route());
    format!("duplicate GUID {guid}: it was already found as {name}, at route {route}")
}
