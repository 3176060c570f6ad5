//! The checks in which the image is `ca1` of a served fabric, across its UART at 10% loss.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use mad_interop::{Served, active_ports, run, wait_for};

use crate::Run;
use crate::machine::{Machine, Time};
use crate::terminal::Terminal;

impl Run {
    fn boot_on_fabric(&self, step: &str) -> Result<(Machine, Served, Terminal)> {
        let (machine, uart) = Machine::boot(self.board, &self.image, step, Time::Real)?;
        let terminal = Terminal::on(uart)?;
        let options = format!("--serial {}=ca1 --fault loss=0.1", terminal.path);
        Ok((machine, Served::start(&self.madstack, &options), terminal))
    }

    pub(crate) fn check_discovery(&self) -> Result<()> {
        println!("{}: discovery across the UART", self.name);
        let (machine, served, _terminal) = self.boot_on_fabric("discover")?;
        let log = machine.finish()?;
        check_losses(&served)?;
        let found = BTreeSet::from_iter(
            log.iter()
                .filter_map(|line| line.strip_prefix("cable "))
                .map(str::to_owned),
        );
        let others = (2..=7).map(|number| format!("switch1[{number}] ca{number}[1]"));
        let expected = BTreeSet::from_iter(others.chain([format!("{}[1] switch1[1]", self.name)]));
        ensure!(found == expected, "the fabric's cables are {expected:?}");
        let wrapped = log.iter().any(|line| line.starts_with("crossed the wrap"));
        ensure!(wrapped || !self.wraps, "no request crossed the wrap");
        Ok(())
    }

    pub(crate) fn check_manager(&self) -> Result<()> {
        println!("{}: managing the subnet across the UART", self.name);
        let (mut machine, served, _terminal) = self.boot_on_fabric("manage")?;
        let mut wait_for_line = |text: &str| {
            for _ in 0..100 {
                let line = machine.next_line()?.context("the image stopped")?;
                ensure!(!line.starts_with("unreachable: madstack"), "{line}");
                if line.contains(text) {
                    return Ok(());
                }
            }
            anyhow::bail!("the image never said {text:?}")
        };
        wait_for_line("8 nodes, 14 of 14 ports Active")?;
        // These programs give up soon, and saquery never asks twice.
        let ask = |words: &str, is_right: &dyn Fn(&str) -> bool| {
            println!("  $ {words}");
            let answer = || run(&mut served.client(&format!("MADSTACK_NODE=ca5 {words}"))).stdout;
            wait_for(words, || is_right(&answer()).then_some(()));
        };
        ask("iblinkinfo -l -t 200", &|listing| {
            active_ports(listing) == 14
        });
        ask("sminfo", &|info| {
            info.contains("sm guid 0x20000000f000000") && info.contains("MASTER")
        });
        ask("saquery -t 3000", &|table| {
            table.matches("NodeRecord dump").count() == 8
        });
        ask(
            "ibtracert -t 200 -G 0x0200000001000081 0x020000000f000000",
            &|trace| trace.contains(&format!("\"{}\"", self.name)),
        );
        check_losses(&served)?;
        served.fault("bad-cable=switch1:3:0.1");
        wait_for_line("errors: switch1[3] ca3[1]")
    }
}

fn check_losses(served: &Served) -> Result<()> {
    let lost = served.status()["injected"]["lost"].as_u64().unwrap_or(0);
    println!("  (the fabric lost {lost} packets)");
    ensure!(lost > 0, "no faults were injected");
    Ok(())
}
