//! The result as text, as JSON and as a picture.

use std::io::{self, Write};

use serde::Serialize;

use super::Check;
use super::finding::{End, Finding};
use super::routes::Routes;
use crate::console::{self, Escaped, count};
use crate::picture::{self, Mark};
use crate::session::Stats;

fn join(ends: &[End], between: &str) -> String {
    Vec::from_iter(ends.iter().map(End::to_string)).join(between)
}

pub(super) fn write_text(check: &Check, source: &str, out: &mut impl Write) -> io::Result<()> {
    for Finding {
        kind,
        ends,
        detail,
        behind,
        ..
    } in &check.findings
    {
        writeln!(out, "{kind}: {detail}")?;
        ends.iter().try_for_each(|end| writeln!(out, "  {end}"))?;
        if !behind.is_empty() {
            let names = Vec::from_iter(behind.iter().map(End::name));
            writeln!(
                out,
                "  with {}: {}",
                count(names.len(), "node", "nodes"),
                names.join(", ")
            )?;
        }
    }
    if let Some(Routes {
        route_count,
        missing_routes,
        busiest_link,
        busiest_load,
    }) = &check.routes
    {
        write!(
            out,
            "{} between adapters, {missing_routes} missing",
            count(*route_count, "route", "routes")
        )?;
        if !busiest_link.is_empty() {
            write!(
                out,
                "; the busiest link has {busiest_load}, from {}",
                join(busiest_link, " to ")
            )?;
        }
        writeln!(out)?;
    }
    writeln!(
        out,
        "{}: {}, {}, {}",
        Escaped(source),
        count(check.subnet.node_count(), "node", "nodes"),
        count(check.subnet.links().count(), "link", "links"),
        count(check.findings.len(), "finding", "findings"),
    )
}

pub(super) fn write_json(
    check: &Check,
    source: &str,
    stats: &Stats,
    out: &mut impl Write,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        source: &'a str,
        node_count: usize,
        link_count: usize,
        findings: &'a [Finding],
        routes: &'a Option<Routes>,
        skipped: &'a [String],
        stats: &'a Stats,
    }
    let Check {
        subnet,
        findings,
        routes,
        skipped,
        ..
    } = check;
    let (node_count, link_count) = (subnet.node_count(), subnet.links().count());
    console::write_json(
        out,
        &Document {
            source,
            node_count,
            link_count,
            findings,
            routes,
            skipped,
            stats,
        },
    )
}

pub(super) fn write_dot(check: &Check, source: &str, out: &mut impl Write) -> io::Result<()> {
    let mark = |finding: &Finding| Mark {
        label: finding.kind.into(),
        detail: match finding.behind.len() {
            0 => finding.detail.clone(),
            behind => format!(
                "{}, with {}",
                finding.detail,
                count(behind, "node", "nodes")
            ),
        },
        places: finding
            .ends
            .iter()
            .map(|end| (end.guid, end.port))
            .collect(),
    };
    picture::write(
        &check.subnet,
        source,
        &Vec::from_iter(check.findings.iter().map(mark)),
        out,
    )
}
