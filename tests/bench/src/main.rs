//! Runs madstack and its peers in turn, and prints medians and ratios.

mod client;
mod echo;
mod fabrics;
mod instructions;
mod latency;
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
    chosen.iter().try_for_each(|benchmark| match benchmark {
        Benchmark::Client => client::report(),
        Benchmark::Discover => fabrics::report_discover(),
        Benchmark::Opensm => fabrics::report_opensm(),
        Benchmark::Instructions => instructions::report(),
        Benchmark::Timers => timers::report(),
        Benchmark::Latency => latency::report(),
    })
}
