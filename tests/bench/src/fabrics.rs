//! Whole fabrics: sweeping them, and bringing them up.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mad_interop::{Ibsim, OPENSM, confine, madstack, madstack_path, run};

use crate::measure::{medians, timed};

const SWEEP: &str = "discover --window 64 --format ibnetdiscover --fabric";
/// The first CA of a generated fabric, where madstack attaches too.
const FIRST_CA: &str = "ca1";

fn dump(fabric: &str) -> String {
    run(madstack(SWEEP).arg(fabric)).success()
}

fn count_nodes(dump: &[u8]) -> usize {
    let lines = dump.split(|&byte| byte == b'\n');
    lines
        .filter(|line| line.starts_with(b"Switch") || line.starts_with(b"Ca"))
        .count()
}

/// The seconds that a sweep takes. It must find every node.
fn time_sweep(command: &mut Command, nodes: usize) -> Result<f64> {
    let (seconds, output) = timed(command)?;
    ensure!(
        count_nodes(&output.stdout) == nodes,
        "{command:?} missed nodes"
    );
    Ok(seconds)
}

fn our_peak_megabytes(file: &Path) -> Result<f64> {
    let mut time = Command::new("time");
    time.arg("--format=%M").arg(madstack_path());
    let (_, output) = timed(time.args(SWEEP.split(' ')).arg(file))?;
    let errors = String::from_utf8(output.stderr)?;
    megabytes(errors.lines().last())
}

fn peak_megabytes_of(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    megabytes(
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")),
    )
}

fn megabytes(kibibytes: Option<&str>) -> Result<f64> {
    Ok(kibibytes.context("no peak memory")?.trim().parse::<f64>()? * 1024.0 / 1e6)
}

pub(crate) fn report_discover() -> Result<()> {
    println!("\nSweeping a fabric at window 64: ours loads the file too, ibsim has it loaded");
    let file = tempfile::NamedTempFile::new()?;
    for (fabric, with_peer) in [("fat-tree:36:3", true), ("fat-tree:56:3", false)] {
        let text = dump(fabric);
        let nodes = count_nodes(text.as_bytes());
        fs::write(&file, &text)?;
        let mut ours = || time_sweep(madstack(SWEEP).arg(file.path()), nodes);
        let (seconds, peer) = if with_peer {
            let ibsim = Ibsim::start_with("-N 13284 -S 1620 -P 71604", &text);
            let mut peer = || time_sweep(&mut ibsim.client("ibnetdiscover -o 64"), nodes);
            let [ours, peer] = medians(5, [&mut ours, &mut peer])?;
            let memory = peak_megabytes_of(ibsim.process().id())?;
            (
                ours,
                format!("   ibsim {peer:.2} s ({:.1}), {memory:.0} MB", peer / ours),
            )
        } else {
            (medians(5, [&mut ours])?[0], String::new())
        };
        let memory = our_peak_megabytes(file.path())?;
        println!("  {nodes} nodes   madstack {seconds:.3} s, {memory:.0} MB{peer}");
    }
    Ok(())
}

pub(crate) fn report_opensm() -> Result<()> {
    const FABRIC: &str = "fat-tree:36:2";
    println!("\nopensm -o on 702 nodes: ours starts the fabric too, ibsim has it loaded");
    let text = dump(FABRIC);
    let bring_up = |mut launcher: Command| {
        let folder = tempfile::tempdir()?;
        confine(&mut launcher, folder.path())
            .args(OPENSM.split(' '))
            .arg("-o")
            .env("SIM_HOST", FIRST_CA);
        let (seconds, _) = timed(&mut launcher)?;
        // A private fabric cannot be inspected afterwards, but the LIDs given out can be counted.
        let lids = fs::read_to_string(folder.path().join("guid2lid"))?;
        let lids = lids.lines().filter(|line| !line.is_empty()).count();
        ensure!(lids == 702, "OpenSM gave out {lids} LIDs");
        ensure!(
            !fs::read_to_string(folder.path().join("opensm.log"))?.contains(" ERR "),
            "OpenSM logged an error"
        );
        Ok(seconds)
    };
    let [peer, served, in_process] = medians(
        5,
        [
            &mut || bring_up(Ibsim::start(&text).client("")),
            &mut || bring_up(madstack(&format!("run --fabric {FABRIC} --"))),
            &mut || bring_up(madstack(&format!("run --in-process --fabric {FABRIC} --"))),
        ],
    )?;
    let ours = |seconds: f64| format!("{seconds:.3} s ({:.1})", peer / seconds);
    println!(
        "  ibsim {peer:.3} s   run {}   in-process {}",
        ours(served),
        ours(in_process)
    );
    Ok(())
}
