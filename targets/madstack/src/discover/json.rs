//! `--format json`. Scripts rely on these names. GUIDs are strings, since JSON's numbers lose bits.

use std::borrow::Cow;
use std::io::{self, Write};

use mad_core::discover::{Node, Port, Unreachable};
use serde::Serialize;

use super::report::{Report, description, kind, lid, node_lid, rate, reason};
use crate::console::write_json;
use crate::query::attribute_name;
use crate::session::Stats;

#[derive(Serialize)]
struct Document<'a> {
    source: &'a str,
    local: Option<JsonEnd>,
    nodes: Vec<JsonNode<'a>>,
    links: Vec<JsonLink>,
    unreachable: Vec<JsonGap>,
    stats: &'a Stats,
}

#[derive(Serialize)]
struct JsonNode<'a> {
    guid: String,
    #[serde(rename = "type")]
    kind: String,
    description: Option<Cow<'a, str>>,
    lid: Option<u16>,
    port_count: u8,
    system_guid: String,
    vendor_id: u32,
    device_id: u16,
    route: String,
}

#[derive(Serialize)]
struct JsonEnd {
    guid: String,
    port: u8,
    port_guid: Option<String>,
    lid: Option<u16>,
    lmc: Option<u8>,
    state: Option<&'static str>,
}

#[derive(Serialize)]
struct JsonLink {
    from: JsonEnd,
    to: JsonEnd,
    width: Option<String>,
    speed: Option<&'static str>,
}

#[derive(Serialize)]
pub(crate) struct JsonGap {
    route: String,
    attribute: Cow<'static, str>,
    guid: Option<String>,
    port: Option<u8>,
    reason: String,
}

pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let document = Document {
        source: &report.source,
        local: report.local.map(end),
        nodes: report.nodes.iter().copied().map(node).collect(),
        links: report.links.iter().copied().map(link).collect(),
        unreachable: report.gaps.iter().map(gap).collect(),
        stats: &report.stats,
    };
    write_json(out, &document)
}

fn node(node: Node<'_>) -> JsonNode<'_> {
    let info = node.info();
    JsonNode {
        guid: info.node_guid().to_string(),
        kind: kind(node).to_lowercase(),
        description: description(node),
        lid: node_lid(node).map(|lid| lid.0),
        port_count: info.port_count(),
        system_guid: info.system_guid().to_string(),
        vendor_id: info.vendor_id().0,
        device_id: info.device_id(),
        route: node.route().to_string(),
    }
}

fn end(port: Port<'_>) -> JsonEnd {
    JsonEnd {
        guid: port.node().info().node_guid().to_string(),
        port: port.number().0,
        port_guid: port.guid().map(|guid| guid.to_string()),
        lid: lid(port).map(|lid| lid.0),
        lmc: port.end_port_info().map(|info| info.lmc()),
        state: port.info().and_then(|info| info.state().name()),
    }
}

fn link((from, to): (Port<'_>, Port<'_>)) -> JsonLink {
    JsonLink {
        from: end(from),
        to: end(to),
        width: rate(from).width.map(|width| width.to_string()),
        speed: rate(from).speed.map(|speed| speed.name()),
    }
}

pub(crate) fn gap(gap: &Unreachable<'_>) -> JsonGap {
    JsonGap {
        route: gap.route.to_string(),
        attribute: attribute_name(gap.attribute),
        guid: gap.node.map(|node| node.info().node_guid().to_string()),
        port: gap.port.map(|port| port.number().0),
        reason: reason(gap),
    }
}
