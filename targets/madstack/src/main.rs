//! The `madstack` command.
//!
//! A subcommand is a module with an `Args` that has a `run`, and one arm here. Backends are chosen
//! in [`os`] and [`link`], and [`session`] joins them to a stack.

#[cfg(not(target_os = "linux"))]
compile_error!("the command needs Linux; on other systems use mad-core or the C libraries");

mod check_os;
mod console;
mod discover;
mod health;
mod link;
mod manage;
#[cfg(test)]
mod manual;
mod options;
mod os;
mod picture;
mod query;
mod serve;
mod session;
mod timeouts;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  madstack discover                                 Sweep the built-in simulated fabric
  madstack discover --fabric dump.topo --format dot Draw a fabric from an ibnetdiscover dump
  madstack discover --fault drop-nth=9 --fault clock=frozen
                                                    Lose a packet while the clock stands still
  madstack health --fault bad-cable=switch1:3:0.2   Find a bad cable
  madstack manage --once                            Bring the built-in fabric up
  madstack query port-info --route 0,1 --port 3     Read one attribute
  madstack run -- opensm                            Run OpenSM on the simulated fabric

Exit status: 0 complete, 1 finished with failures, 2 bad usage or input.";

/// Manages InfiniBand fabrics, real or simulated, through a MAD stack that cannot hang.
#[derive(Debug, Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Discover(discover::Args),
    Health(health::Args),
    Manage(manage::Args),
    Query(query::Args),
    CheckOs(check_os::Args),
    Timeouts(timeouts::Args),
    Run(serve::RunArgs),
    Serve(serve::ServeArgs),
    Status(serve::StatusArgs),
    Fault(serve::FaultArgs),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Discover(args) => args.run(),
        Command::Health(args) => args.run(),
        Command::Manage(args) => args.run(),
        Command::Query(args) => args.run(),
        Command::CheckOs(args) => args.run(),
        Command::Timeouts(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Serve(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Fault(args) => args.run(),
    };
    result.unwrap_or_else(|error| console::report(&error))
}
