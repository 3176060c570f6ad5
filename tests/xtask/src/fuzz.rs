//! Coverage-guided fuzzing, through cargo-fuzz.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use xshell::{Shell, cmd};

const HARNESS: &str = "tests/fuzz/harness";

#[derive(Debug, Args)]
pub(crate) struct Fuzz {
    /// mad, rmpp, cm, rc, roce, serial, topology or server
    target: String,
    /// How long to fuzz
    #[arg(long, default_value_t = 300)]
    seconds: u32,
    /// Only run this input, such as one that crashed
    #[arg(long, value_name = "FILE", conflicts_with = "seconds")]
    replay: Option<PathBuf>,
}

impl Fuzz {
    pub(crate) fn run(self, sh: &Shell) -> Result<()> {
        let corpus = sh.create_dir(format!("{HARNESS}/corpus/{}", self.target))?;
        cmd!(sh, "cargo fuzz run --fuzz-dir {HARNESS} --sanitizer=none")
            .args([
                "--release",
                "--debug-assertions",
                "--codegen-units=16",
                "harness",
            ])
            .arg(std::path::absolute(self.replay.unwrap_or(corpus))?)
            .args(["--", "-max_len=1024", "-len_control=0", "-timeout=120"])
            .arg(format!("-max_total_time={}", self.seconds))
            // cargo-fuzz passes flags that a stable compiler otherwise refuses.
            .env("RUSTC_BOOTSTRAP", "1")
            .env("FUZZ_TARGET", self.target)
            .run()
            .context("fuzzing failed (it needs `cargo install cargo-fuzz`)")
    }
}
