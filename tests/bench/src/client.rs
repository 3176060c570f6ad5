//! One C program, linked against the system's libibumad, on ibsim and on the drop-in.

use std::process::Command;

use anyhow::Result;
use mad_interop::{Ibsim, madstack, run, workspace_root};

use crate::measure::{medians, timed};

pub(crate) fn report() -> Result<()> {
    println!("\nOne-hop NodeInfo Gets a second from a libibumad client (and times ibsim)");
    let folder = tempfile::tempdir()?;
    let client = folder.path().join("client");
    let source = workspace_root().join("tests/bench/client.c");
    timed(
        Command::new("cc")
            .arg("-O2")
            .arg(source)
            .arg("-libumad")
            .arg("-o")
            .arg(&client),
    )?;
    let ibsim = Ibsim::start(&run(&mut madstack("discover --format ibnetdiscover")).success());

    for window in ["1", "4", "64"] {
        let rate = |mut launcher: Command| {
            let (_, output) = timed(launcher.arg(&client).arg(window).env("SIM_HOST", "ca1"))?;
            Ok(String::from_utf8(output.stdout)?.trim().parse()?)
        };
        let [peer, served, in_process] = medians(
            5,
            [
                &mut || rate(ibsim.client("")),
                &mut || rate(madstack("run --")),
                &mut || rate(madstack("run --in-process --")),
            ],
        )?;
        let ours = |rate: f64| format!("{rate:>8.0} ({:.1})", rate / peer);
        let (served, in_process) = (ours(served), ours(in_process));
        println!(
            "  window {window:>2}   ibsim {peer:>7.0}   run {served}   in-process {in_process}"
        );
    }
    Ok(())
}
