//! The whole-stack simulation.

use anyhow::Result;
use clap::Args;
use xshell::{Shell, cmd};

#[derive(Debug, Args)]
pub(crate) struct Soak {
    /// How many seeds to run
    #[arg(long, default_value_t = 300)]
    seeds: u64,
    /// The first of them
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Run only this seed, and print all that happens
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seeds", "first"])]
    replay: Option<u64>,
}

impl Soak {
    pub(crate) fn run(self, sh: &Shell) -> Result<()> {
        let numbers = self
            .replay
            .map_or(vec![self.first, self.seeds], |seed| vec![seed]);
        cmd!(sh, "cargo run --quiet --profile=soak --package=mad-soak --")
            .quiet()
            .args(numbers.iter().map(u64::to_string))
            .run()?;
        Ok(())
    }
}
