//! `--format dot`, for Graphviz.

use std::io::{self, Write};

use super::report::{Report, describe_gap, label, rate};
use crate::console::Escaped;

pub(super) fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let source = Escaped(&report.source).to_string();
    writeln!(out, "graph fabric {{\n  label={};", quoted(&source))?;
    for &node in &report.nodes {
        let (guid, label) = (node.info().node_guid(), quoted(&label(node)));
        let shape = if node.info().is_switch() {
            "box"
        } else {
            "ellipse"
        };
        writeln!(out, "  \"{guid}\" [label={label}, shape={shape}];")?;
    }
    for &(near, far) in &report.links {
        let [from, to] = [near, far].map(|port| port.node().info().node_guid());
        let rate = rate(near);
        let ports = format_args!("taillabel={}, headlabel={}", near.number(), far.number());
        writeln!(out, "  \"{from}\" -- \"{to}\" [{ports}, label=\"{rate}\"];")?;
    }
    for (number, gap) in report.gaps.iter().enumerate() {
        let (name, label) = (format!("unreachable{number}"), quoted(&describe_gap(gap)));
        writeln!(out, "  {name} [label={label}, shape=note, color=red];")?;
        if let Some(guid) = gap.node.map(|node| node.info().node_guid()) {
            writeln!(out, "  \"{guid}\" -- {name} [style=dashed, color=red];")?;
        }
    }
    writeln!(out, "}}")
}

/// In a label Graphviz expands both backslash escapes and HTML entities.
fn quoted(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", text.replace('&', "&amp;"))
}
