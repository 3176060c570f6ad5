//! Runs madstack and its peers in turn, and prints medians and ratios.

mod client;
mod echo;
mod fabrics;
mod instructions;
mod latency;
mod manager;
mod measure;
mod stack;
mod timers;

use anyhow::Result;
use clap::{Parser, ValueEnum};

/// madstack's benchmarks.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Arguments {
    /// What to measure [default: everything]
    benchmarks: Vec<Benchmark>,

    /// A topology file for `manage` and `health` to measure too
    #[arg(long, value_name = "FILE")]
    fabric: Option<String>,

    /// The workload that `instructions` runs under callgrind
    #[arg(long, hide = true, num_args = 2)]
    workload: Vec<u16>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Benchmark {
    /// A libibumad client's requests a second (needs ibsim and libibumad-dev)
    Client,
    /// Sweeps of large fabrics (needs ibsim, infiniband-diags and GNU time)
    Discover,
    /// OpenSM bringing up 702 nodes (needs ibsim and OpenSM)
    Opensm,
    /// Our manager and OpenSM bringing up large fabrics (needs OpenSM and GNU time)
    Manage,
    /// Our health check and ibqueryerrors (needs infiniband-diags and GNU time)
    Health,
    /// Core instructions for a request and its reply (needs valgrind)
    Instructions,
    /// Arming and cancelling a timer
    Timers,
    /// The costliest poll, how late timeouts fire, and idle wake-ups
    Latency,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let [outstanding, polls] = arguments.workload[..] {
        return instructions::workload(outstanding, polls);
    }
    let chosen = match &arguments.benchmarks[..] {
        [] => Benchmark::value_variants(),
        some => some,
    };
    // A server runs in a folder of its own.
    let fabric = arguments
        .fabric
        .as_ref()
        .map(std::path::absolute)
        .transpose()?;
    let fabric = fabric.map(|path| path.to_string_lossy().into_owned());
    chosen.iter().try_for_each(|benchmark| match benchmark {
        Benchmark::Client => client::report(),
        Benchmark::Discover => fabrics::report_discover(),
        Benchmark::Opensm => fabrics::report_opensm(),
        Benchmark::Manage => manager::report_manage(fabric.as_deref()),
        Benchmark::Health => manager::report_health(fabric.as_deref()),
        Benchmark::Instructions => instructions::report(),
        Benchmark::Timers => timers::report(),
        Benchmark::Latency => latency::report(),
    })
}
