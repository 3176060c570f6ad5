//! `cargo xtask`: the tasks that take more than one cargo command.

mod cross;
mod shell;
mod sysroot;

use std::process::ExitCode;

use clap::Parser;

/// madstack's build and test tasks.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build and lint the core and its backends for every target, and the firmware
    Cross,
    /// Test the OSAL and the core on big-endian 32-bit PowerPC, under qemu-ppc
    BigEndian,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Cross => cross::build_all(),
        Task::BigEndian => cross::test_big_endian(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
