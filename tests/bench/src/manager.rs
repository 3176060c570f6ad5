//! Our manager beside OpenSM, and our health check beside ibqueryerrors.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use mad_interop::{OPENSM, Running, Served, madstack, madstack_path, run};
use mad_topology::Topology;
use tempfile::NamedTempFile;

use crate::measure::{medians, timed};

/// Seconds in all, seconds of the processor, and MiB.
fn cost(served: &Served, words: &str) -> Result<[f64; 3]> {
    let output = timed(&mut served.client(&format!("time --format=%e,%U,%S,%M {words}")))?.1;
    let errors = String::from_utf8(output.stderr)?;
    let figures: Vec<f64> = errors
        .lines()
        .last()
        .context("no figures")?
        .split(',')
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    Ok([figures[0], figures[1] + figures[2], figures[3] / 1024.0])
}

/// Five of the 36 pods of a three-level fat tree, under all of its 324 top switches.
fn five_pods() -> Result<NamedTempFile> {
    let (whole, mut part) = (Topology::fat_tree(36, 3)?, Topology::new());
    let is_kept = |name: &str| {
        let (kind, number) = name.split_at(
            name.rfind(|c: char| !c.is_ascii_digit())
                .map_or(0, |at| at + 1),
        );
        number.parse::<u32>().is_ok_and(|number| {
            number
                <= if kind == "ca" {
                    1620
                } else if kind == "switch3-" {
                    324
                } else {
                    90
                }
        })
    };
    let copy = |node: &mad_topology::Node| {
        mad_topology::Node::new(
            node.node_type,
            node.guid,
            node.port_count(),
            &node.description,
        )
    };
    let places = Vec::from_iter(
        whole
            .nodes()
            .iter()
            .map(|node| is_kept(&node.description).then(|| part.add(copy(node)).ok())?),
    );
    for (end, cable) in whole.cables() {
        if let Some((a, b)) = places[end.node.as_usize()].zip(places[cable.peer.node.as_usize()]) {
            part.connect(a.port(end.port.0), b.port(cable.peer.port.0), cable.rate)?;
        }
    }
    let mut file = NamedTempFile::new()?;
    part.write_ibnetdiscover("five pods", &mut std::io::BufWriter::new(&mut file))?;
    Ok(file)
}

pub(crate) fn report_manage(extra: Option<&str>) -> Result<()> {
    println!("\nBringing a served fabric up: the manager's own time, processor time and memory");
    let pods = five_pods()?;
    let ours = format!("{} manage --once", madstack_path().display());
    for fabric in extra
        .into_iter()
        .chain([&*pods.path().to_string_lossy(), "fat-tree:36:3"])
    {
        for (name, words) in [("madstack", &ours), ("OpenSM", &format!("{OPENSM} -o"))] {
            let served = Served::start(madstack_path(), &format!("--fabric {fabric}"));
            let [seconds, processor, memory] = cost(&served, words)?;
            let health = run(&mut served.linked("health --routes --format json")).json();
            let kinds = Vec::from_iter(
                health["findings"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|finding| finding["kind"].as_str()),
            );
            ensure!(
                kinds
                    .iter()
                    .all(|&kind| ["no_manager", "credit_loop"].contains(&kind)),
                "{name} left {kinds:?}"
            );
            let (nodes, load) = (&health["node_count"], &health["routes"]["busiest_load"]);
            let cycle = if kinds.contains(&"credit_loop") {
                ", with a credit loop"
            } else {
                ""
            };
            println!(
                "  {nodes} nodes   {name:8} {seconds:.2} s, {processor:.2} s, {memory:.0} MiB; busiest link {load}{cycle}"
            );
        }
    }
    Ok(())
}

pub(crate) fn report_health(extra: Option<&str>) -> Result<()> {
    let fabric = extra.unwrap_or("fat-tree:36:2");
    println!("\nChecking {fabric}, served with delay=1, at window 32");
    let served = Served::start(madstack_path(), &format!("--fabric {fabric}"));
    let _manager = Running::spawn(&mut served.linked("manage"));
    run(&mut served.linked("health --wait 60")).success();
    served.fault("delay=1");
    let time = |mut command: Command| Ok(timed(&mut command)?.0);
    let [ours, theirs] = medians(
        5,
        [
            &mut || time(served.linked("health --window 32")),
            &mut || time(served.client("ibqueryerrors --skip-sl -o 32")),
        ],
    )?;
    println!(
        "  madstack {ours:.3} s   ibqueryerrors {theirs:.3} s ({:.1})",
        theirs / ours
    );

    println!("Checking larger ones: served, and then simulated and managed by the command itself");
    for fabric in ["fat-tree:22:3", "fat-tree:28:3", "fat-tree:36:3"] {
        let served = Served::start(madstack_path(), &format!("--fabric {fabric}"));
        let _manager = Running::spawn(&mut served.linked("manage"));
        let nodes = run(&mut served.linked("health --wait 100 --format json"))
            .exited(0)
            .json()["node_count"]
            .take();
        let [whole] = medians(
            3,
            [&mut || time(madstack(&format!("health --fabric {fabric}")))],
        )?;
        let [seconds, _, memory] = cost(&served, &format!("{} health", madstack_path().display()))?;
        println!("  {nodes} nodes   {seconds:.2} s, {memory:.0} MiB   {whole:.2} s");
    }
    Ok(())
}
