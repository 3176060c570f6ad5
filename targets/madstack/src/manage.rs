//! `madstack manage`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use mad_core::sm::{self, Manager, Report};
use mad_osal::{Osal, Wake};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::console::{self, Failure, FormatOption, count};
use crate::discover::json::{self, JsonGap};
use crate::discover::report::describe_gap;
use crate::link::sim::State;
use crate::os::OsChoice;
use crate::session::{Session, SessionOptions};

const EXAMPLES: &str = "\
Examples:
  madstack manage --once --fabric fat-tree:36:2
  madstack manage --fault flap=switch1:3:5000
  madstack manage --link umad --priority 5
  madstack run -- sh -c 'madstack manage --once && iblinkinfo'";

/// Be the subnet manager: bring the fabric up, and keep it up until a signal ends it
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("window", |window| window.default_value("16")))]
#[command(mut_arg("retries", |retries| retries.default_value("9")))]
#[command(mut_arg("m_key", |key| key.help("The management key to give each port, in decimal or after 0x")))]
pub(crate) struct Args {
    /// End when the fabric is up; the status is 0 only if every linked port is Active
    #[arg(long)]
    once: bool,

    /// Of several managers, the one with the highest becomes the master
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u8).range(..=15))]
    priority: u8,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    session: SessionOptions,
}

/// A sweep, for scripts.
#[derive(Serialize)]
struct Sweep<'a> {
    source: &'a str,
    state: &'static str,
    up: bool,
    other_master: Option<String>,
    sweeps: u32,
    node_count: u32,
    switch_count: u32,
    linked_ports: u32,
    active_ports: u32,
    writes: u32,
    failures: Vec<JsonGap>,
    error: Option<String>,
}

impl Args {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        ensure!(
            self.once || self.session.backend.os != OsChoice::Virtual,
            "in virtual time a manager would never rest: add --once"
        );
        let mut rig = self.session.open(State::PoweredOn)?;
        rig.link
            .serve_as_manager()
            .context("cannot be this port's subnet manager; does another run on it?")?;
        let (report, _) = rig.run(|session| self.manage(session))?;
        rig.check_capture()?;
        match report.shortage {
            _ if !self.once || report.is_up() => Ok(ExitCode::SUCCESS),
            Some(shortage) => Err(Failure(format!("{shortage}, so nothing was written")).into()),
            None if report.linked_ports == 0 && report.failures == 0 => {
                Err(Failure("this port has no link".into()).into())
            }
            None => Err(Failure("the subnet is not wholly up".into()).into()),
        }
    }

    fn manage(&self, session: &mut Session<'_>) -> Result<Report> {
        let requests = &self.session.requests;
        let config = sm::Config::new()
            .priority(self.priority)
            .m_key(requests.m_key())
            .timeout(requests.timeout())
            .retries(requests.retries());
        let mut manager = Manager::new(&mut session.stack, config, sm::Storage::on_heap())?;
        let is_ended = if self.once {
            Arc::default()
        } else {
            end_on_signal(session.driver.os().waker())?
        };
        let (mut shown, mut writes) = (Vec::new(), 0u32);
        loop {
            let sweeps = manager.report().sweeps;
            session.run_until(&mut manager, |manager| {
                manager.report().sweeps != sweeps || is_ended.load(Relaxed)
            });
            let report = *manager.report();
            if report.sweeps == sweeps {
                return Ok(report);
            }
            writes = writes.saturating_add(report.writes);
            let is_last = self.once && manager.is_settled();
            let failures = manager.failures().map(|gap| describe_gap(&gap));
            let state = Vec::from_iter(failures.chain([summary(&report)]));
            // Sets that fail are tried again and again, and are no news.
            let is_news = state != shown || report.writes > 0 && report.failures == 0;
            if is_last || !self.once && is_news {
                self.print(&manager, std::mem::take(&mut writes))?;
                shown = state;
            }
            if is_last {
                return Ok(report);
            }
        }
    }

    fn print(&self, manager: &Manager<'_>, writes: u32) -> Result<()> {
        let (report, source) = (manager.report(), self.session.fabric.describe());
        let sweep = Sweep {
            source: &source,
            state: report.state.name().unwrap_or_default(),
            up: report.is_up(),
            other_master: report.other_master.map(|guid| guid.to_string()),
            sweeps: report.sweeps,
            node_count: report.nodes,
            switch_count: report.switches,
            linked_ports: report.linked_ports,
            active_ports: report.active_ports,
            writes,
            failures: manager.failures().map(|gap| json::gap(&gap)).collect(),
            error: report.shortage.map(|shortage| shortage.to_string()),
        };
        if report.sweeps == 1 && self.session.fabric.link.is_none() {
            console::note(format_args!("this is the {source}"));
        }
        self.format
            .print(&sweep, |out| write_text(out, manager, writes))
    }
}

fn end_on_signal(waker: impl Wake + 'static) -> Result<Arc<AtomicBool>> {
    let (mut signals, is_ended) = (
        Signals::new([SIGINT, SIGTERM])?,
        Arc::new(AtomicBool::new(false)),
    );
    let flag = Arc::clone(&is_ended);
    thread::Builder::new().spawn(move || {
        signals.forever().next();
        flag.store(true, Relaxed);
        waker.wake();
    })?;
    Ok(is_ended)
}

fn write_text(out: &mut impl Write, manager: &Manager<'_>, writes: u32) -> io::Result<()> {
    writeln!(
        out,
        "{}; {}",
        summary(manager.report()),
        count(writes, "Set", "Sets")
    )?;
    manager
        .failures()
        .try_for_each(|gap| writeln!(out, "  {}", describe_gap(&gap)))
}

fn summary(report: &Report) -> String {
    let state = report.state.name().unwrap_or_default();
    let verdict = match (report.shortage, report.other_master) {
        (Some(shortage), _) => shortage.to_string(),
        (None, Some(guid)) => format!("port {guid} manages the subnet"),
        (None, None) if report.is_up() => "the subnet is up".into(),
        (None, None) => "the subnet is not wholly up".into(),
    };
    format!(
        "{state}: {verdict}: {} ({}), {} of {} Active, {}",
        count(report.nodes, "node", "nodes"),
        count(report.switches, "switch", "switches"),
        report.active_ports,
        count(report.linked_ports, "linked port", "linked ports"),
        count(report.failures, "failure", "failures"),
    )
}
