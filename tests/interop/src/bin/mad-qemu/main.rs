//! Runs a firmware image under QEMU and checks what it does. `cargo xtask run` calls it.

mod bridge;
mod machine;
mod terminal;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use mad_topology::{End, Topology};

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
    /// Expect the kit to skip its checks of the timer, since the port has none
    #[arg(long)]
    no_timer: bool,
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
        let (_machine, terminal) = self.start_serving()?;
        println!("Try: madstack discover --link serial:{}", terminal.path);
        loop {
            thread::park();
        }
    }

    fn check(&self) -> Result<()> {
        self.check_kit()?;
        self.check_discovery()?;
        self.check_managed_node()
    }

    fn check_kit(&self) -> Result<()> {
        println!("{}: the conformance kit", self.name);
        let (machine, _uart) = Machine::boot(self.board, &self.image, "kit", Time::Counted)?;
        let log = machine.finish()?;
        let skipped = if self.no_timer { 4 } else { 0 };
        let total = format!(" passed, {skipped} skipped, 0 failed");
        let is_clean = |line: &String| line.ends_with(&total);
        ensure!(log.iter().any(is_clean), "not every check of the kit ran");
        Ok(())
    }

    fn check_discovery(&self) -> Result<()> {
        println!("{}: discovery across the UART", self.name);
        let topology = Topology::built_in();
        let firmware = topology.attachment_point(None)?;
        let expected = self.cables(&topology, firmware);
        let (machine, uart) = Machine::boot(self.board, &self.image, "discover", Time::Real)?;
        let bridge = thread::spawn(move || bridge::run(uart, topology, firmware));
        let log = machine.finish()?;
        let harm = bridge.join().ok().context("the bridge panicked")??;
        println!(
            "  (the cable lost {} packets and damaged {})",
            harm.lost, harm.damaged
        );
        ensure!(harm.lost > 0 && harm.damaged > 0, "no faults were injected");

        let found: Vec<_> = log
            .iter()
            .filter_map(|line| line.strip_prefix("cable "))
            .collect();
        let was_found = |[a, b]: &[String; 2]| {
            found.contains(&&*format!("{a} {b}")) || found.contains(&&*format!("{b} {a}"))
        };
        ensure!(
            found.len() == expected.len() && expected.iter().all(was_found),
            "the fabric's cables are {expected:?}"
        );
        let wrapped = log.iter().any(|line| line.starts_with("crossed the wrap"));
        ensure!(wrapped || !self.wraps, "no request crossed the wrap");
        Ok(())
    }

    fn cables(&self, topology: &Topology, firmware: End) -> BTreeSet<[String; 2]> {
        let name = |end: End| {
            if end == firmware {
                format!("{}[{}]", self.name, end.port)
            } else {
                format!("{}[{}]", topology[end.node].description, end.port)
            }
        };
        topology
            .cables()
            .map(|(end, cable)| [end, cable.peer].map(name))
            .collect()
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
