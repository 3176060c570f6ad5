//! `madstack discover`.

mod dot;
mod dump;
mod json;
mod report;
mod text;

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use mad_core::attr::{Attribute, PortInfo};
use mad_core::discover::{Discovery, NodeSlot, PortSlot, Problem, Subnet, Unreachable};
use mad_core::{AgentConfig, Outcome, Target};
use mad_topology::{NodeIndex, Topology};

use crate::console;
use crate::link::sim::State;
use crate::query::smp;
use crate::session::{Session, SessionOptions};
use report::Report;

const EXAMPLES: &str = "\
Examples:
  madstack discover --fabric fat-tree:36:2 --window 64 --format json
  madstack discover --fabric dump.topo --fault loss=0.1 --retries 9 --timeout 5
  madstack discover --fault mute=ca3
  madstack discover --link ibsim --format ibnetdiscover --pcap sweep.pcap";

/// Storage for a fabric of unknown size. The sweep is repeated in the second if the first is full.
const GUESSED_SIZES: [Size; 2] = [
    Size {
        nodes: 1 << 14,
        ports: 1 << 17,
    },
    Size {
        nodes: Topology::MAX_NODES,
        ports: 1 << 20,
    },
];
const REDRAW: Duration = Duration::from_millis(100);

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

#[derive(Clone, Copy)]
struct Size {
    nodes: usize,
    ports: usize,
}

impl Size {
    fn of(topology: &Topology, nodes: &[NodeIndex]) -> Self {
        let ports = |&node| usize::from(topology[node].port_count()) + 1;
        Self {
            nodes: nodes.len(),
            ports: nodes.iter().map(ports).sum(),
        }
    }
}

impl Args {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        let mut rig = self.session.open(State::PoweredOn)?;
        let known = rig.link.simulated().map(|link| {
            let topology = link.fabric().topology();
            let reachable = topology.reachable_from(link.fabric().end_of(link.attachment()));
            note_unreachable(topology, &reachable);
            Size::of(topology, &reachable)
        });
        let [first, second] = known.map_or(GUESSED_SIZES, |size| [size; 2]);
        let mut size = first;
        loop {
            let mut nodes = vec![NodeSlot::EMPTY; size.nodes];
            let mut ports = vec![PortSlot::EMPTY; size.ports];
            let (sweep, stats) = rig.run(|session| {
                session.services.progress = progress_bar(known)?;
                let sweep = self.sweep(session, &mut nodes, &mut ports)?;
                session.services.progress.finish_and_clear();
                if known.is_none() {
                    self.note_other_subnets(session, &sweep);
                }
                Ok(sweep)
            })?;
            let is_full = || {
                sweep
                    .unreachable()
                    .any(|gap| gap.problem == Problem::NoRoom)
            };
            if size.nodes < second.nodes && is_full() {
                size = second;
                continue;
            }
            let status = self.print(&Report::new(&sweep, stats, self.session.fabric.describe()))?;
            return rig.check_capture().map(|()| status);
        }
    }

    fn sweep<'a>(
        &self,
        session: &mut Session<'_>,
        nodes: &'a mut [NodeSlot],
        ports: &'a mut [PortSlot],
    ) -> Result<Discovery<'a>> {
        let agent = session.stack.register(AgentConfig::client())?;
        let mut sweep = Discovery::new(agent, nodes, ports)
            .timeout(self.session.requests.timeout())
            .retries(self.session.requests.retries())
            .m_key(self.session.requests.m_key());
        let (progress, mut shown) = (session.services.progress.clone(), 0);
        session.run_until(&mut sweep, |sweep| {
            if shown != sweep.node_count() {
                shown = sweep.node_count();
                progress.set_position(shown as u64);
            }
            sweep.is_finished()
        });
        Ok(sweep)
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

    fn print(&self, report: &Report<'_>) -> Result<ExitCode> {
        match self.format {
            Format::Text => console::print(|out| text::write(report, out)),
            Format::Json => console::print(|out| json::write(report, out)),
            Format::Ibnetdiscover => console::print(|out| dump::write(report, out)),
            Format::Dot => console::print(|out| dot::write(report, out)),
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

/// It draws only if stderr is a terminal.
fn progress_bar(size: Option<Size>) -> Result<ProgressBar> {
    let template = match size {
        Some(_) => "{spinner} sweeping [{bar:30}] {pos}/{len} nodes, {elapsed}",
        None => "{spinner} sweeping: {pos} nodes, {elapsed}",
    };
    let style = ProgressStyle::with_template(template)?.progress_chars("=> ");
    let bar = ProgressBar::new(size.map_or(0, |size| size.nodes as u64)).with_style(style);
    if !bar.is_hidden() {
        bar.enable_steady_tick(REDRAW);
    }
    Ok(bar)
}
