//! `--format dot`, for Graphviz. Tiers run from left to right, so that long names stack.

mod tiers;

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use mad_core::discover::{Port, Subnet};
use mad_core::wire::{Guid, PortNumber};

use self::tiers::{Layout, Shape};
use crate::console::{Escaped, count};
use crate::discover::report::{label, rate};

const RED: &str = "color=red, fontcolor=red";
/// How many characters of a mark go on one line.
const LINE: usize = 44;

/// Something to draw in red. Its text is safe to print.
pub(crate) struct Mark {
    pub(crate) label: String,
    pub(crate) detail: String,
    /// Nodes, and their ports. Those that the subnet lacks are passed over.
    pub(crate) places: Vec<(Guid, Option<u8>)>,
}

pub(crate) fn write(
    subnet: &Subnet<'_>,
    source: &str,
    marks: &[Mark],
    out: &mut impl Write,
) -> io::Result<()> {
    let nodes_of = |mark: &Mark| {
        Vec::from_iter(
            mark.places
                .iter()
                .filter_map(|&(guid, port)| Some((subnet.node_with(guid)?, port))),
        )
    };
    let marked = HashSet::from_iter(
        marks
            .iter()
            .flat_map(nodes_of)
            .map(|(node, _)| node.index()),
    );
    let layout = tiers::lay_out(subnet, &marked);
    let name = |shape: usize| format!("\"{}\"", layout.shapes[shape].nodes[0].info().node_guid());
    let gap = if layout.is_folded { 3.0 } else { 1.2 };
    writeln!(
        out,
        "graph fabric {{\n  label={};",
        quoted(&Escaped(source).to_string())
    )?;
    writeln!(
        out,
        "  rankdir=LR; ranksep={gap}; nodesep=0.12; splines=line; outputorder=edgesfirst; fontname=Helvetica;"
    )?;
    writeln!(
        out,
        "  node [fontname=Helvetica, height=0.3, style=filled, fillcolor=white];"
    )?;
    writeln!(
        out,
        "  edge [fontname=Helvetica, fontsize=10, color=gray60, tailport=e, headport=w];"
    )?;
    for tier in
        Vec::from_iter(layout.shapes.iter().enumerate()).chunk_by(|a, b| a.1.tier == b.1.tier)
    {
        writeln!(out, "  {{ rank=same;")?;
        for &(index, shape) in tier {
            let form = if shape.tier == 0 { "ellipse" } else { "box" };
            let colour = if marked.contains(&shape.nodes[0].index()) {
                ", color=red, fillcolor=mistyrose"
            } else {
                ""
            };
            writeln!(
                out,
                "    {} [label={}, shape={form}{colour}];",
                name(index),
                quoted(&title(shape))
            )?;
        }
        writeln!(out, "  }}")?;
    }

    let mut sick = HashSet::new();
    for (number, mark) in marks.iter().enumerate() {
        let nodes = nodes_of(mark);
        let ports = nodes
            .iter()
            .filter_map(|&(node, port)| node.port(PortNumber(port?)));
        sick.extend(ports.filter_map(|port| Some(port.index().min(port.peer()?.index()))));
        let text = quoted(&wrapped(&format!("{}: {}", mark.label, mark.detail)));
        writeln!(out, "  finding{number} [label={text}, shape=note, {RED}];")?;
        if let Some((node, _)) = nodes
            .iter()
            .min_by_key(|(node, _)| layout.shapes[layout.shape_of[&node.index()]].tier)
        {
            writeln!(
                out,
                "  {} -- finding{number} [style=dashed, {RED}];",
                name(layout.shape_of[&node.index()])
            )?;
        }
    }
    for ((from, to, findings), cables) in bundles(subnet, &layout, &sick) {
        let (near, far) = cables[0];
        let rates =
            HashSet::<String>::from_iter(cables.iter().map(|&(near, _)| rate(near).to_string()));
        let speed = if rates.len() == 1 {
            rate(near).to_string()
        } else {
            "mixed".into()
        };
        let text = match cables.len() {
            1 => format!("{} - {}, {speed}", near.number(), far.number()),
            cables => format!("{cables} cables, {speed}"),
        };
        // A label would take a rank of its own, and spread a large picture out.
        let place = if layout.is_folded { "tooltip" } else { "label" };
        let look = match findings {
            Some(_) => format!("penwidth=3, {RED}"),
            None => format!("penwidth={:.1}", (cables.len() as f64).sqrt().min(2.0)),
        };
        let style = format!("{place}={}, {look}", quoted(&text));
        writeln!(out, "  {} -- {} [{style}];", name(from), name(to))?;
    }
    writeln!(out, "}}")
}

/// The higher box, the lower, and for a cable with findings its number.
type Bundle = (usize, usize, Option<usize>);

fn bundles<'s>(
    subnet: &'s Subnet<'_>,
    layout: &Layout<'_>,
    sick: &HashSet<usize>,
) -> BTreeMap<Bundle, Vec<(Port<'s>, Port<'s>)>> {
    let mut bundles = BTreeMap::<_, Vec<_>>::new();
    for (a, b) in subnet.links() {
        let [Some(&first), Some(&second)] =
            [a, b].map(|port| layout.shape_of.get(&port.node().index()))
        else {
            continue;
        };
        let findings = sick.get(&a.index()).copied();
        let cable = if first >= second { (a, b) } else { (b, a) };
        bundles
            .entry((first.max(second), first.min(second), findings))
            .or_default()
            .push(cable);
    }
    bundles
}

fn title(shape: &Shape<'_>) -> String {
    let mut title = label(shape.nodes[0]);
    if let more @ 1.. = shape.nodes.len() - 1 {
        title += &format!(" and {}", count(more, "other switch", "other switches"));
    }
    if shape.adapters > 0 {
        title += &format!(" + {}", count(shape.adapters, "adapter", "adapters"));
    }
    title
}

fn wrapped(text: &str) -> String {
    let (mut lines, mut length) = (String::new(), 0);
    for word in text.split(' ') {
        if length > 0 {
            let is_full = length + word.len() > LINE;
            lines.push(if is_full { '\n' } else { ' ' });
            length *= usize::from(!is_full);
        }
        lines += word;
        length += word.len() + 1;
    }
    lines
}

/// In a label Graphviz expands both backslash escapes and HTML entities.
fn quoted(text: &str) -> String {
    let text = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{}\"", text.replace('&', "&amp;"))
}
