//! Topology files as people have them, swept by the command.

mod support;

use std::fs;
use std::process::Command;

use mad_interop::{Finished, run};
use serde_json::{Value, json};
use support::{MADSTACK, command};
use tempfile::NamedTempFile;

const FIXTURES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../backends/sim/topology/tests/fixtures"
);

fn on(file: &str, words: &str) -> Finished {
    run(command(words)
        .args(["--os", "virtual", "--fabric", file])
        .current_dir(FIXTURES))
}

fn saved(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

fn name(file: &NamedTempFile) -> &str {
    file.path().to_str().unwrap()
}

fn rates(sweep: &Value) -> Vec<String> {
    let rate = |link: &Value| format!("{} {}", link["width"], link["speed"]).replace('"', "");
    sweep["links"]
        .as_array()
        .unwrap()
        .iter()
        .map(rate)
        .collect()
}

#[test]
fn each_file_is_swept_at_its_rates_and_is_the_same_when_saved_and_read_again() {
    for (file, expected, warning) in [
        (
            "ends-disagree.topo",
            &["4x SDR", "1x SDR"][..],
            ":20: one end of this cable says 1xSDR",
        ),
        ("rate-without-hash.net", &["4x SDR", "4x DDR"], ""),
        (
            "unknown-speed.topo",
            &["4x HDR", "4x null"],
            "only as far as 4x???",
        ),
        ("xdr.topo", &["4x XDR"; 2], ""),
        ("fdr10.topo", &["4x FDR10"; 2], ""),
        ("ports.txt", &["4x HDR"; 2], ""),
        ("degraded.topo", &["4x NDR", "1x NDR", "4x EDR"], ""),
    ] {
        let first = on(file, "discover --format json").exited(0);
        assert_eq!(rates(&first.json()), expected, "{file}");
        assert_eq!(
            first.json()["nodes"].as_array().unwrap().len(),
            expected.len() + 1
        );
        assert_eq!(
            first.stderr.lines().count(),
            usize::from(!warning.is_empty()),
            "{first:?}"
        );
        assert!(first.stderr.contains(warning), "{first:?}");

        let dump = saved(&on(file, "discover --format ibnetdiscover").success());
        let second = on(name(&dump), "discover --format json").json();
        assert_eq!(second["links"], first.json()["links"], "{file}");
    }
}

#[test]
fn what_the_ports_of_a_slow_link_support_survives_saving() {
    let file = saved(
        "Switch 8 \"s\"\n[1] \"a\" # 4xNDR\n[2] \"b\" # 1xNDR\n[3] \"c\" # 2xNDR\n[4] \"d\" w=1\n\
         [5] \"e\" # 2xEDR\n# [5] supports 4xNDR\n\
         Ca 1 \"a\"\nCa 1 \"b\"\nCa 1 \"c\"\nCa 1 \"d\"\nCa 1 \"e\"\n",
    );
    let dump = saved(&on(name(&file), "discover --format ibnetdiscover").success());
    for file in [file, dump] {
        let supported = [2, 3, 4, 5].map(|port| {
            let words = format!("query port-info --format json --route 0,1 --port {port}");
            let info = on(name(&file), &words).json();
            let has_4x = info["width_supported"].as_u64().unwrap() & 2 != 0;
            json!([info["rate"], has_4x, info["extended_speed_supported"]])
        });
        let expected = json!([
            ["1xNDR", true, 15],
            ["2xNDR", false, 15],
            ["1xSDR", false, 0],
            ["2xEDR", true, 15]
        ]);
        assert_eq!(json!(supported), expected);
    }
}

#[test]
fn another_listing_is_refused_by_name() {
    let error = on("iblinkinfo.txt", "discover").exited(2).stderr;
    assert!(
        error.contains("iblinkinfo, and") && error.contains("`ibnetdiscover`"),
        "{error}"
    );
}

#[test]
fn a_plane_that_this_port_cannot_reach_is_noted() {
    let sweep = on("planes.topo", "discover --format json").exited(0);
    assert_eq!(sweep.json()["nodes"].as_array().unwrap().len(), 3);
    assert!(
        sweep
            .stderr
            .contains("cannot reach 1 of the 4 nodes: plane-2"),
        "{sweep:?}"
    );

    let mut served = command("run --fabric planes.topo --");
    let served = run(served
        .args([MADSTACK, "discover", "--retries", "99"])
        .current_dir(FIXTURES));
    assert!(
        served
            .exited(0)
            .stderr
            .contains("port 2 of host-a leads to a subnet")
    );
}

#[test]
fn ports_with_no_cable_take_no_memory() {
    for kind in ["Switch", "Ca"] {
        let file = saved(&String::from_iter(
            (0..15_600).map(|n| format!("{kind} 254 \"h{n}\"\n")),
        ));
        let script = r#"ulimit -d 100000; exec "$0" discover --os virtual --fabric "$1""#;
        run(Command::new("sh").args(["-c", script, MADSTACK, name(&file)])).success();
    }
}

#[test]
fn a_directed_route_works_on_a_fabric_that_is_too_large_for_lids() {
    let answer = on("fat-tree:60:3", "query node-description --route 0,1").success();
    assert_eq!(answer, "description  switch1-1\n");
}

#[test]
fn no_capture_overwrites_the_topology_or_a_file_that_it_includes() {
    let inner = saved("Ca 1 \"a\"\n");
    let outer = saved(&format!("include \"{}\"\n", name(&inner)));
    for words in ["discover", "query node-info", "run", "run --in-process"] {
        for file in [&inner, &outer] {
            let mut command = command(words);
            command.args(["--fabric", name(&outer), "--pcap", name(file)]);
            let refused = run(command.args(words.starts_with("run").then_some("true"))).exited(2);
            assert!(refused.stderr.contains("the fabric is read from that file"));
            assert!(fs::read(file).unwrap().ends_with(b"\"\n"));
        }
    }
}
