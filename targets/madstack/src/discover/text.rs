//! `--format text`.

use std::io::{self, Write};

use mad_core::attr::NodeType;
use mad_core::discover::{Node, Port};

use super::report::{Report, describe_gap, kind, label, lid, node_lid, rate};
use crate::console::{Escaped, count};

pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    write!(out, "Sweep of the {}", Escaped(&report.source))?;
    if let Some(local) = report.local {
        write!(
            out,
            ", from {} port {}",
            label(local.node()),
            local.number()
        )?;
    }
    writeln!(out, "\n")?;
    for &node in &report.nodes {
        write_node(node, out)?;
    }
    if !report.gaps.is_empty() {
        writeln!(out, "\nUnreachable:")?;
        for gap in &report.gaps {
            writeln!(out, "  {}", describe_gap(gap))?;
        }
    }
    write_summary(report, out)
}

fn write_node(node: Node<'_>, out: &mut impl Write) -> io::Result<()> {
    let (info, lid) = (node.info(), or_unknown(node_lid(node)));
    let (kind, guid, route) = (kind(node), info.node_guid(), node.route().to_string());
    writeln!(
        out,
        "{kind:6} {guid}  LID {lid:5}  route {route:8}  {}",
        label(node)
    )?;
    for port in node.ports() {
        // A cable to a switch is listed under the switch.
        let is_listed = |peer: &Port<'_>| info.is_switch() || !peer.node().info().is_switch();
        if let Some(peer) = port.peer().filter(is_listed) {
            write_link(port, peer, out)?;
        }
    }
    Ok(())
}

fn write_link(port: Port<'_>, peer: Port<'_>, out: &mut impl Write) -> io::Result<()> {
    let (number, rate) = (port.number().0, rate(port));
    let (name, lid) = (label(peer.node()), or_unknown(lid(peer)));
    writeln!(
        out,
        "  port {number:<3} {rate:6} -> {name} port {}, LID {lid}",
        peer.number()
    )
}

fn write_summary(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let mut kinds = vec![
        count(report.count(NodeType::SWITCH), "switch", "switches"),
        count(report.count(NodeType::CHANNEL_ADAPTER), "CA", "CAs"),
    ];
    let routers = report.count(NodeType::ROUTER);
    kinds.extend((routers > 0).then(|| count(routers, "router", "routers")));
    let nodes = count(report.nodes.len(), "node", "nodes");
    let links = count(report.links.len(), "link", "links");
    let gaps = report.gaps.len();
    writeln!(
        out,
        "\n{nodes} ({}), {links}, {gaps} unreachable",
        kinds.join(", ")
    )?;

    let stats = &report.stats;
    let requests = count(stats.requests, "request", "requests");
    let retries = count(stats.retries, "retry", "retries");
    let timeouts = count(stats.timeouts, "timeout", "timeouts");
    write!(
        out,
        "{requests}, {retries}, {timeouts} in {:.1} ms",
        stats.elapsed_ms
    )?;
    let injected = stats.injected.iter().map(|(what, n)| format!("{n} {what}"));
    match injected.collect::<Vec<_>>().join(", ").as_str() {
        "" => writeln!(out),
        injected => writeln!(out, "; packets hit by faults: {injected}"),
    }
}

fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or("?".into(), |value| value.to_string())
}
