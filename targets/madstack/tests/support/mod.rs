//! Runs the command under test.

#![allow(dead_code, reason = "each test file uses a part")]

use std::process::Command;

use mad_interop::{Finished, run};

pub(crate) const MADSTACK: &str = env!("CARGO_BIN_EXE_madstack");

/// The command, with the arguments that white space divides `words` into.
pub(crate) fn command(words: &str) -> Command {
    let mut command = Command::new(MADSTACK);
    command.args(words.split_whitespace());
    command
}

/// Runs it in virtual time, where no load on the machine can change the result.
pub(crate) fn virtually(words: &str) -> Finished {
    run(command(words).args(["--os", "virtual"]))
}
