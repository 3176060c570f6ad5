//! `madstack discover`.

mod dump;
pub(crate) mod json;
pub(crate) mod report;
mod text;

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use mad_core::attr::{Attribute, PortInfo};
use mad_core::discover::{Discovery, Problem, Subnet, Unreachable};
use mad_core::{AgentConfig, Outcome, Target};
use mad_topology::{NodeIndex, Topology};

use crate::console;
use crate::link::sim::State;
use crate::options::RequestOptions;
use crate::picture::{self, Mark};
use crate::query::smp;
use crate::session::{Rig, Session, SessionOptions, run_with_progress};
use report::Report;

const EXAMPLES: &str = "\
Examples:
  madstack discover --fabric fat-tree:36:2 --window 64 --format json
  madstack discover --fabric dump.topo --fault loss=0.1 --retries 9 --timeout 5
  madstack discover --fault mute=ca3
  madstack discover --link ibsim --format ibnetdiscover --pcap sweep.pcap";

/// Sweep the fabric by directed route
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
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
    Ibnetdiscover,
    Dot,
}

impl Args {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        let mut rig = self.session.open(State::PoweredOn)?;
        let known = count_reachable(&rig);
        let (sweep, stats) = rig.run(|session| {
            let sweep = sweep(session, &self.session.requests, known, false)?;
            if known.is_none() {
                self.note_other_subnets(session, &sweep);
            }
            Ok(sweep)
        })?;
        let status = self.print(
            &sweep,
            &Report::new(&sweep, stats, self.session.fabric.describe()),
        )?;
        rig.check_capture().map(|()| status)
    }

    /// Of a real fabric, all that can be seen of another subnet is a local port that leads to it.
    fn note_other_subnets(&self, session: &mut Session<'_>, sweep: &Subnet<'_>) {
        let local = sweep.local_port().into_iter();
        let others = local.flat_map(|port| port.node().ports());
        for port in others.filter(|port| port.guid().is_none()) {
            let target = Target::LOCAL.port(port.number());
            let info = smp::get(session, &self.session.requests, target, PortInfo::ID);
            if info.is_ok_and(|info| PortInfo::from_bytes(info).is_linked()) {
                console::note(format_args!(
                    "port {} of {} leads to a subnet that this port cannot reach; sweep from there too",
                    port.number(),
                    report::label(port.node())
                ));
            }
        }
    }

    fn print(&self, subnet: &Subnet<'_>, report: &Report<'_>) -> Result<ExitCode> {
        match self.format {
            Format::Text => console::print(|out| text::write(report, out)),
            Format::Json => console::print(|out| json::write(report, out)),
            Format::Ibnetdiscover => console::print(|out| dump::write(report, out)),
            Format::Dot => console::print(|out| write_dot(report, subnet, out)),
        }?;
        let Some(first) = report.gaps.first() else {
            return Ok(ExitCode::SUCCESS);
        };
        let others = match report.gaps.len() - 1 {
            0 => String::new(),
            others => format!("; the result lists {others} more"),
        };
        let first = report::describe_gap(first);
        console::warn(format_args!("the sweep is incomplete: {first}{others}"));
        let is_silence = |gap: &Unreachable<'_>| gap.problem == Problem::NoReply(Outcome::TimedOut);
        if report.gaps.iter().any(is_silence) {
            console::note(self.session.requests.key_advice());
        }
        Ok(ExitCode::FAILURE)
    }
}

fn write_dot(report: &Report<'_>, subnet: &Subnet<'_>, out: &mut impl Write) -> io::Result<()> {
    let mark = |gap: &Unreachable<'_>| Mark {
        label: "unreachable".into(),
        detail: report::describe_gap(gap),
        places: Vec::from_iter(gap.node.map(|node| (node.info().node_guid(), None))),
    };
    picture::write(
        subnet,
        &report.source,
        &Vec::from_iter(report.gaps.iter().map(mark)),
        out,
    )
}

/// How many nodes a sweep of a simulated fabric should find. It notes those that it cannot.
pub(crate) fn count_reachable(rig: &Rig) -> Option<usize> {
    let link = rig.link.simulated()?;
    let topology = link.fabric().topology();
    let reachable = topology.reachable_from(link.fabric().end_of(link.attachment()));
    note_unreachable(topology, &reachable);
    Some(reachable.len())
}

/// Sweeps with a progress bar, whose length is `expected` nodes.
pub(crate) fn sweep(
    session: &mut Session<'_>,
    options: &RequestOptions,
    expected: Option<usize>,
    asks_managers: bool,
) -> Result<Discovery<'static>> {
    let agent = session.stack.register(AgentConfig::client())?;
    let mut sweep = Discovery::on_heap(agent)
        .timeout(options.timeout())
        .retries(options.retries())
        .m_key(options.m_key());
    if asks_managers {
        sweep = sweep.asking_managers();
    }
    let position = |sweep: &Discovery<'_>| sweep.node_count();
    run_with_progress(
        session,
        &mut sweep,
        ("sweeping", "nodes", expected),
        position,
    )?;
    session.stack.unregister(agent)?;
    Ok(sweep)
}

fn note_unreachable(topology: &Topology, reachable: &[NodeIndex]) {
    let reachable = HashSet::<_>::from_iter(reachable);
    let others = topology
        .iter()
        .filter(|(index, _)| !reachable.contains(index));
    if reachable.len() < topology.nodes().len() {
        console::note(format_args!(
            "this port cannot reach {} of the {}: {}; to sweep there, give --from",
            topology.nodes().len() - reachable.len(),
            console::count(topology.nodes().len(), "node", "nodes"),
            console::list(others.map(|(_, node)| &node.description)),
        ));
    }
}
