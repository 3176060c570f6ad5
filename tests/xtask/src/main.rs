//! `cargo xtask`: the tasks that take more than one cargo command.

mod c_libraries;
mod consumer;
mod cross;
mod dist;
mod firmware;
mod fuzz;
mod kernel;
mod no_panic;
mod places;
mod size;
mod soak;
mod sysroot;
mod tutorial;

use std::path::PathBuf;

use clap::Parser;
use xshell::cmd;

/// madstack's build and test tasks.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Lint the core, its backends and the firmware for every target, and build those that nothing runs on
    Cross,
    /// Test the OSAL and the core on big-endian 32-bit PowerPC, under qemu-ppc
    BigEndian,
    /// Simulate whole stacks under faults, and check each promise against a model
    Soak(soak::Soak),
    /// Fuzz a parser or a receive path
    Fuzz(fuzz::Fuzz),
    /// Prove at link time that no public operation of the OSAL or the core can panic
    NoPanic,
    /// Measure the flash, RAM and stack of a Cortex-M4 image, and fail if one is over its limit
    Size,
    /// Measure madstack beside its peers; `--help` lists the benchmarks
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Build the static libraries for C programs, and print the folder that has them
    CLibraries {
        #[command(flatten)]
        options: c_libraries::Options,
        /// Put them here instead of in target/c-libraries
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
    /// Build a firmware image, and check it under QEMU
    Run {
        image: firmware::Image,
        /// Only serve as a managed node on a pseudo-terminal, until interrupted
        #[arg(long)]
        serve: bool,
    },
    /// Make the release archive, and print its path
    Dist(dist::Dist),
    /// Build a new no_std crate for Cortex-M4 that takes mad-core from a git repository
    Consumer { url: String },
    /// Follow docs/tutorial.md, from an empty folder to QEMU
    Tutorial,
    /// Test against Debian's kernel with soft-RoCE, under QEMU
    Kernel {
        /// For the test harness: a part of the names of the tests to run, or options
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> anyhow::Result<()> {
    let sh = &places::shell()?;
    match Task::parse() {
        Task::Cross => cross::build_all(sh),
        Task::Run { image, serve } => firmware::run(sh, image, serve),
        Task::CLibraries { options, out } => c_libraries::run(sh, &options, out),
        Task::NoPanic => no_panic::prove(sh),
        Task::Bench { arguments } => Ok(cmd!(
            sh,
            "cargo run --quiet --release --package mad-bench -- {arguments...}"
        )
        .quiet()
        .run()?),
        Task::Size => size::report(sh),
        Task::Soak(soak) => soak.run(sh),
        Task::Fuzz(fuzz) => fuzz.run(sh),
        Task::BigEndian => cross::test_big_endian(sh),
        Task::Dist(dist) => dist.run(sh),
        Task::Consumer { url } => consumer::build(sh, &url),
        Task::Tutorial => tutorial::follow(sh),
        Task::Kernel { arguments } => kernel::test(sh, &arguments),
    }
}
