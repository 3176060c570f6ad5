//! `madstack health`.

mod against;
mod batch;
mod causes;
mod finding;
mod output;
mod prometheus;
mod routes;
mod silent;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::ValueHint;
use mad_core::AgentConfig;
use mad_core::discover::{Discovery, Node, Subnet};
use mad_core::health::{self, Limits};
use mad_core::perf::Sweep;
use mad_core::wire::Lid;
use mad_osal::Instant;

use self::against::Plan;
use self::finding::{End, Finding};
use self::routes::Routes;
use crate::console;
use crate::discover::{count_reachable, sweep};
use crate::link::sim::State;
use crate::session::{Session, SessionOptions, run_with_progress};

const EXAMPLES: &str = "\
Examples:
  madstack health --fault bad-cable=switch1:3:0.2
  madstack health --link umad --against yesterday.topo --routes
  madstack health --link umad --interval 10 --format prometheus
  madstack run -- sh -c 'opensm & madstack health --wait 30'";

/// Between two rounds of `--wait`.
const PAUSE: Duration = Duration::from_millis(250);

/// Say what is wrong with the fabric, and change nothing; the status is 1 if anything is
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("window", |window| window.default_value("16")))]
#[command(mut_arg("retries", |retries| retries.default_value("9")))]
pub(crate) struct Args {
    /// Also compare it with this topology file: an earlier dump, or a cabling plan
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    against: Option<PathBuf>,

    /// Also read the switches' tables, for missing routes and credit loops
    #[arg(long)]
    routes: bool,

    /// Read the counters twice, this far apart, and judge only their growth
    #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
    interval: Option<Duration>,

    /// Repeat until there are no findings, for up to this long
    #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
    wait: Option<Duration>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    session: SessionOptions,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Prometheus,
    Dot,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.0..=1e7).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give from 0 to 10000000 seconds")
}

/// One look at the fabric.
struct Check {
    subnet: Discovery<'static>,
    counters: Sweep<'static>,
    findings: Vec<Finding>,
    routes: Option<Routes>,
    /// What could not be checked, and why.
    skipped: Vec<String>,
}

impl Args {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        let plan = self.against.as_deref().map(Plan::read).transpose()?;
        self.session
            .faults
            .spare(plan.as_ref().map(Plan::topology))?;
        let mut rig = self.session.open(State::WithManager)?;
        let expected = count_reachable(&rig);
        let (check, stats) = rig.run(|session| {
            let end = self
                .wait
                .map_or(Instant::ZERO, |wait| session.driver.now().deadline(wait));
            loop {
                let is_last = session.driver.now().has_reached(end);
                let subnet = sweep(session, &self.session.requests, expected, true)?;
                // Reading counters over routes that are not ready would itself cause errors.
                if is_last || judge(&subnet, None, |_| ()).is_empty() {
                    let check = self.check(session, subnet, plan.as_ref())?;
                    if is_last || check.findings.is_empty() {
                        return Ok(check);
                    }
                }
                sleep(session, PAUSE);
            }
        })?;
        let source = self.session.fabric.describe();
        check.skipped.iter().for_each(console::note);
        match self.format {
            Format::Text => console::print(|out| output::write_text(&check, &source, out)),
            Format::Json => console::print(|out| output::write_json(&check, &source, &stats, out)),
            Format::Prometheus => console::print(|out| prometheus::write(&check, out)),
            Format::Dot => console::print(|out| output::write_dot(&check, &source, out)),
        }?;
        rig.check_capture()?;
        Ok(ExitCode::from(u8::from(!check.findings.is_empty())))
    }

    fn check(
        &self,
        session: &mut Session<'_>,
        subnet: Discovery<'static>,
        plan: Option<&Plan>,
    ) -> Result<Check> {
        let options = &self.session.requests;
        let silent = silent::look_behind(session, options, &subnet)?;
        let (counters, limits) = self.read_counters(session, &subnet)?;

        let mut findings = judge(&subnet, Some((&counters, limits)), |found| {
            Finding::of(found, &counters, limits)
        });
        silent::merge(&mut findings, silent);
        if let Some(plan) = plan {
            plan.compare(&subnet, &mut findings)?;
        }
        causes::merge(&subnet, &mut findings);
        let mut skipped = list_unread(&subnet, &counters);
        let routes = self
            .routes
            .then(|| routes::check(session, options, &subnet, &mut findings, &mut skipped));
        let routes = routes.transpose()?.flatten();
        Ok(Check {
            subnet,
            counters,
            findings,
            routes,
            skipped,
        })
    }

    fn read_counters(
        &self,
        session: &mut Session<'_>,
        subnet: &Discovery<'_>,
    ) -> Result<(Sweep<'static>, Limits)> {
        let (options, agent) = (
            &self.session.requests,
            session.register(AgentConfig::client())?,
        );
        let mut counters = Sweep::on_heap(agent)
            .timeout(options.timeout())
            .retries(options.retries())
            .window(options.window);
        let read = |session: &mut Session<'_>, counters: &mut Sweep<'_>| {
            counters.start(subnet)?;
            let what = ("reading counters", "steps", Some(counters.progress().1));
            run_with_progress(session, counters, what, |counters| counters.progress().0)
        };
        read(session, &mut counters)?;
        if let Some(interval) = self.interval {
            counters.zero();
            sleep(session, interval);
            read(session, &mut counters)?;
        }
        session.stack.unregister(agent)?;
        Ok((
            counters,
            self.interval.map_or(Limits::Usual, |_| Limits::NoGrowth),
        ))
    }
}

fn judge<'s, T>(
    subnet: &'s Subnet<'_>,
    counters: Option<(&Sweep<'_>, Limits)>,
    describe: impl Fn(health::Finding<'s>) -> T,
) -> Vec<T> {
    let (mut findings, mut scratch) = (Vec::new(), vec![0; Lid::FIRST_MULTICAST.0.into()]);
    health::judge(subnet, counters, &mut scratch, |found| {
        findings.push(describe(found))
    });
    findings
}

fn list_unread(subnet: &Subnet<'_>, counters: &Sweep<'_>) -> Vec<String> {
    let is_unread = |node: &Node<'_>| node.ports().all(|port| counters.totals(port).is_none());
    let (asked, unasked): (Vec<_>, Vec<_>) = subnet
        .nodes()
        .filter(is_unread)
        .partition(|node| node.ports().any(|port| counters.problem(port).is_some()));
    let names = console::list(asked.iter().map(|&node| End::from(node).name()));
    let reasons = [
        (
            unasked,
            "they can be read only by a LID of their own, over Active links and routes",
        ),
        (asked, &format!("none came from {names}")),
    ];
    let reasons = reasons.iter().filter(|(nodes, _)| !nodes.is_empty());
    Vec::from_iter(reasons.map(|(nodes, why)| {
        let count = console::count(nodes.len(), "node", "nodes");
        format!("skipped the counters of {count}: {why}")
    }))
}

/// The stack runs meanwhile, and so does a simulated fabric.
fn sleep(session: &mut Session<'_>, time: Duration) {
    let end = session.driver.now().deadline(time);
    while session.next_event_until(Some(end)).is_some() {}
}
