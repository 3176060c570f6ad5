//! Runs a firmware image under QEMU and checks what it does. `cargo xtask run` calls it.

mod fabric;
mod machine;
mod terminal;

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use machine::{Board, Machine, Time};
use terminal::Terminal;

#[derive(Debug, Parser)]
struct Run {
    board: Board,
    /// The ELF file
    image: PathBuf,
    /// What the image calls its node
    name: String,
    /// The `madstack` command
    madstack: PathBuf,
    /// Require the image to time a request across the wrap of its ticks
    #[arg(long)]
    wraps: bool,
    /// How many of the kit's checks do not apply to its port
    #[arg(long)]
    skips: u8,
    /// The image is a subnet manager
    #[arg(long)]
    manages: bool,
    /// Only serve as a managed node, until interrupted
    #[arg(long)]
    serve: bool,
}

fn main() -> ExitCode {
    let run = Run::parse();
    let result = if run.serve { run.serve() } else { run.check() };
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

impl Run {
    fn serve(&self) -> Result<()> {
        if self.manages {
            let (mut machine, uart) = Machine::boot(self.board, &self.image, "manage", Time::Real)?;
            let terminal = Terminal::on(uart)?;
            println!(
                "Try: madstack serve --socket /tmp/fabric --serial {}=ca1",
                terminal.path
            );
            while machine.next_line()?.is_some() {}
            return Ok(());
        }
        let (_machine, terminal) = self.start_serving()?;
        println!("Try: madstack discover --link serial:{}", terminal.path);
        loop {
            thread::park();
        }
    }

    fn check(&self) -> Result<()> {
        if self.manages {
            return self.check_manager();
        }
        self.check_kit()?;
        self.check_discovery()?;
        self.check_managed_node()
    }

    fn check_kit(&self) -> Result<()> {
        println!("{}: the conformance kit", self.name);
        let (machine, _uart) = Machine::boot(self.board, &self.image, "kit", Time::Counted)?;
        let log = machine.finish()?;
        let total = format!(" passed, {} skipped, 0 failed", self.skips);
        let is_clean = |line: &String| line.ends_with(&total);
        ensure!(log.iter().any(is_clean), "not every check of the kit ran");
        Ok(())
    }

    fn check_managed_node(&self) -> Result<()> {
        println!("{}: a managed node", self.name);
        let (_machine, terminal) = self.start_serving()?;
        let link = format!("serial:{}", terminal.path);
        for question in [
            &["query", "NodeDescription", "--route", "0,1"][..],
            &["discover"],
        ] {
            println!("  $ madstack {} --link {link}", question.join(" "));
            let output = Command::new(&self.madstack)
                .args(question)
                .args(["--link", &link, "--timeout", "30000"])
                .output()?;
            let text = String::from_utf8_lossy(&output.stdout);
            text.lines().for_each(|line| println!("  {line}"));
            let complaint = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "madstack failed: {complaint}");
            ensure!(text.contains(&self.name), "the image did not answer");
        }
        Ok(())
    }

    fn start_serving(&self) -> Result<(Machine, Terminal)> {
        let (mut machine, uart) = Machine::boot(self.board, &self.image, "serve", Time::Real)?;
        while machine.next_line()?.context("the image stopped")? != "serving" {}
        Ok((machine, Terminal::on(uart)?))
    }
}
