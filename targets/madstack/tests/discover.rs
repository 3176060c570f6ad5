//! `madstack discover`, as a user runs it.

mod support;

use std::fs::{self, File};
use std::process::Stdio;

use mad_interop::{Finished, run};
use serde_json::{Value, json};
use support::{command, virtually};
use tempfile::NamedTempFile;

const AWKWARD: &str = include_str!("../../../backends/sim/topology/tests/fixtures/awkward.topo");

fn sweep(options: &str) -> Finished {
    virtually(&format!("discover --format json {options}"))
}

fn sweep_file(topology: &str, format: &str) -> Finished {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, topology).unwrap();
    run(command("discover --os virtual --format")
        .args([format, "--fabric"])
        .arg(file.path()))
}

/// Nodes, links and unreachable places.
fn counts(result: &Value) -> [usize; 3] {
    ["nodes", "links", "unreachable"].map(|list| result[list].as_array().unwrap().len())
}

fn assert_survives_the_frozen_clock(finished: Finished) {
    let finished = finished.exited(0);
    let result = finished.json();
    assert_eq!(counts(&result), [8, 7, 0]);
    assert_eq!(result["stats"]["clock_faults"], 1);
    assert!(result["stats"]["retries"].as_u64() >= Some(1));
    assert!(result["stats"]["elapsed_ms"].as_f64() >= Some(200.0));
    let warnings: Vec<_> = finished.stderr.lines().collect();
    assert!(
        matches!(warnings[..], [line] if line.contains("clock is frozen")),
        "{warnings:?}"
    );
}

/// One switch, seven CAs, four requests in flight, one of them lost, and a clock that never moves.
#[test]
fn the_original_hang_finishes_and_warns_once_whichever_smp_is_lost() {
    let sent = sweep("").json()["stats"]["packets_sent"].as_u64().unwrap();
    assert!(sent > 20);
    for nth in 1..=sent {
        let faults = format!("--window 4 --fault drop-nth={nth} --fault clock=frozen");
        assert_survives_the_frozen_clock(sweep(&faults));
    }
}

#[test]
fn the_original_hang_finishes_on_the_native_backend() {
    let words = "discover --format json --fault drop-nth=9 --fault clock=frozen";
    assert_survives_the_frozen_clock(run(&mut command(words)));
}

#[test]
fn a_mute_node_costs_each_attempts_timeout_and_is_named_by_its_route() {
    for (options, millis) in [
        ("", 800.0),
        ("--retries 0", 200.0),
        ("--retries 9 --timeout 7", 70.0),
    ] {
        let result = sweep(&format!("--fault mute=ca3 {options}"))
            .exited(1)
            .json();
        assert_eq!(counts(&result), [7, 6, 1]);
        assert_eq!(result["unreachable"][0]["route"], "0,1,3");
        assert_eq!(result["stats"]["timeouts"], 1);
        let elapsed = result["stats"]["elapsed_ms"].as_f64().unwrap();
        assert!((millis..millis + 0.001).contains(&elapsed), "{elapsed}");
    }
}

#[test]
fn no_clock_fault_makes_a_timeout_early_or_much_late() {
    for (clock, warnings) in [("frozen", 1), ("backward", 1), ("jump", 1), ("wrap", 0)] {
        let finished = sweep(&format!("--fault mute=ca3 --fault clock={clock}")).exited(1);
        let elapsed = finished.json()["stats"]["elapsed_ms"].as_f64().unwrap();
        assert!((800.0..900.0).contains(&elapsed), "{clock}: {elapsed}");
        assert_eq!(
            finished.stderr.matches("the clock").count(),
            warnings,
            "{clock}"
        );
    }
}

#[test]
fn every_format_prints_a_partial_result_with_the_route() {
    for format in ["text", "json", "ibnetdiscover", "dot"] {
        let finished = virtually(&format!("discover --fault mute=ca3 --format {format}")).exited(1);
        for expected in ["simulated", "ca7", "0,1,3", "timed out"] {
            assert!(
                finished.stdout.contains(expected),
                "{format} lacks {expected}"
            );
        }
        assert!(finished.stderr.contains("route 0,1,3"));
    }
}

#[test]
fn each_fault_really_happens_and_changes_no_result() {
    let tree = "--fabric fat-tree:6:3 --window 64 --retries 30 --timeout 5";
    let clean = sweep(tree).exited(0).json();
    assert_eq!(counts(&clean), [99, 162, 0]);
    for (faults, counter) in [
        ("loss=0.1", "/injected/lost"),
        ("duplicate=0.3", "/dropped/unmatched"),
        ("delay=4", "/injected/delayed"),
        ("delay=4 --fault clock=frozen", "/injected/delayed"),
        ("overrun=2", "/fabric_dropped/overrun"),
    ] {
        let result = sweep(&format!("{tree} --fault {faults}")).exited(0).json();
        assert_eq!(result["links"], clean["links"], "{faults}");
        assert!(
            result["stats"].pointer(counter).is_some(),
            "{faults}: {}",
            result["stats"]
        );
    }
}

#[test]
fn a_seed_replays_a_sweep_exactly() {
    let with_seed = |seed| sweep(&format!("--fault loss=0.2 --fault delay=9 --seed {seed}")).stdout;
    assert_eq!(with_seed(5), with_seed(5));
    assert_ne!(with_seed(5), with_seed(6));
}

#[test]
fn a_sweep_of_a_dump_gives_the_dump() {
    let body = |dump: &str| dump[dump.find("# Initiated").unwrap()..].to_owned();
    assert_eq!(
        body(&sweep_file(AWKWARD, "ibnetdiscover").success()),
        body(AWKWARD)
    );
}

#[test]
fn from_chooses_where_routes_start() {
    let result = sweep("--from switch1").exited(0).json();
    assert_eq!(result["local"]["port"], 0);
    assert_eq!(
        [&result["nodes"][0]["route"], &result["nodes"][7]["route"]],
        ["0", "0,7"]
    );
}

#[test]
fn a_description_stays_text_in_every_format() {
    let description = "a\"]; \\N &lt; \u{9b}2J\u{202e}";
    let topology = format!("Ca 1 \"h\" # \"{description}\"\n");
    assert_eq!(
        sweep_file(&topology, "json").json()["nodes"][0]["description"],
        json!(description)
    );
    for (format, expected) in [
        ("text", r#"a"]; \N &lt; \u{9b}2J\u{202e}"#),
        ("dot", r#"[label="a\"]; \\N &amp;lt; \\u{9b}2J\\u{202e}","#),
        ("ibnetdiscover", r#"# "a"]; \N &lt;  2J ""#),
    ] {
        let output = sweep_file(&topology, format).success();
        assert!(
            output.contains(expected) && !output.contains(['\u{9b}', '\u{202e}']),
            "{output}"
        );
    }
}

#[test]
fn bad_input_exits_2_with_its_cause_and_no_result() {
    for (options, cause) in [
        ("--fabric absent.topo", "absent.topo: "),
        ("--fabric fat-tree:5:2", "even number"),
        ("--from ca9", "--from: no node"),
        ("--fault mute=ca9", "mute=ca9: no node"),
        ("--fault loss=10", "0 to 1"),
        ("--window 0", "--window"),
        ("--timeout 0", "--timeout"),
        ("--pcap absent/out.pcap", "absent/out.pcap"),
        ("--link carrier-pigeon", "the links are"),
        ("--link ibsim:unused --fabric x", "cannot be used with"),
        ("--link ibsim:unused", "waits take no real time"),
    ] {
        let finished = sweep(options).exited(2);
        assert!(
            finished.stdout.is_empty() && finished.stderr.contains(cause),
            "{finished:?}"
        );
    }
    let contradiction = sweep_file("Ca 1 \"a\"\n[1] \"b\"\n", "text").exited(2);
    assert!(contradiction.stderr.contains(":2: unknown peer \"b\""));
}

#[test]
fn a_closed_stdout_is_no_error_but_a_full_one_is() {
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let full = File::options().write(true).open("/dev/full").unwrap();
    for (stdout, code, is_quiet) in [(Stdio::from(closed), 0, true), (full.into(), 1, false)] {
        let output = command("discover --os virtual")
            .stdout(stdout)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), output.stderr.is_empty()),
            (Some(code), is_quiet)
        );
    }
}
