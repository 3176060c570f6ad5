//! `status`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use mad_umad_engine::{PortReport, RequestReport};
use mad_umad_server::Status;

use super::SocketOption;
use crate::console::{Escaped, FormatOption, count};

/// The text form lists this many of each port's oldest requests.
const LISTED: usize = 20;

/// Show a served fabric's outstanding requests, counters, faults and clock
#[derive(Debug, clap::Args)]
pub(crate) struct StatusArgs {
    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    server: SocketOption,
}

impl StatusArgs {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let status = self.server.connect()?.status()?;
        self.format.print(&status, |out| write_text(out, &status))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn write_text(out: &mut impl Write, status: &Status) -> io::Result<()> {
    let faults = count(status.clock_faults, "fault", "faults");
    writeln!(out, "clock: {}, {faults} so far", Escaped(&status.clock))?;
    write_list(out, "faults", &status.faults)?;
    write_list(out, "pulled cables", &status.pulled)?;
    let connected = Vec::from_iter(status.connected.iter().map(|ends| ends.join(" to ")));
    let replaced = Vec::from_iter(
        status
            .replaced
            .iter()
            .map(|(node, guid)| format!("{node} as {guid}")),
    );
    for (label, items) in [
        ("connected cables", &connected),
        ("nodes that are off", &status.powered_off),
        ("replaced nodes", &replaced),
        ("disabled ports", &status.disabled),
        ("slowed ports", &status.slowed),
    ] {
        if !items.is_empty() {
            write_list(out, label, items)?;
        }
    }
    write_list(out, "injected", &counts(&status.injected))?;
    write_list(
        out,
        "dropped by the fabric",
        &counts(&status.fabric_dropped),
    )?;
    status
        .ports
        .iter()
        .try_for_each(|port| write_port(out, port))
}

fn write_port(out: &mut impl Write, port: &PortReport) -> io::Result<()> {
    writeln!(
        out,
        "\n{} port {}: {}, {}, {} outstanding, {} in backlog, {} unread",
        Escaped(&port.node),
        port.port,
        count(port.files, "file", "files"),
        count(port.agents, "agent", "agents"),
        port.outstanding.len(),
        port.backlog,
        port.unread,
    )?;
    write_list(out, "  counters", &counts(&port.counters))?;
    write_list(out, "  dropped", &counts(&port.dropped))?;
    for request in port.outstanding.iter().take(LISTED) {
        writeln!(out, "  {}", Escaped(&describe(request)))?;
    }
    match port.outstanding.len().saturating_sub(LISTED) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more, which --format json lists"),
    }
}

fn describe(request: &RequestReport) -> String {
    let target = match &request.route {
        Some(route) => format!("route {route}"),
        None => format!("LID {}", request.lid.unwrap_or_default()),
    };
    format!(
        "{} class {:#04x} method {:#04x} attribute {:#06x} to {target}: {} for {} ms, {}, {} left",
        request.tid,
        request.class,
        request.method,
        request.attribute_id,
        request.phase,
        request.age_ms,
        count(request.attempts, "attempt", "attempts"),
        count(request.retries_left, "retry", "retries"),
    )
}

fn counts(counts: &BTreeMap<String, u64>) -> Vec<String> {
    let occurred = counts.iter().filter(|&(_, &count)| count > 0);
    occurred
        .map(|(name, count)| format!("{name} {count}"))
        .collect()
}

fn write_list(out: &mut impl Write, label: &str, items: &[String]) -> io::Result<()> {
    match items {
        [] => writeln!(out, "{label}: none"),
        _ => writeln!(out, "{label}: {}", Escaped(&items.join(", "))),
    }
}
