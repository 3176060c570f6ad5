//! `--os` and `madstack check-os`.

mod support;

use mad_interop::run;
use support::{command, virtually};

const BACKENDS: [&str; 4] = ["linux", "qnx-model", "bare-metal", "virtual"];

#[test]
fn discover_finds_the_same_fabric_through_loss_on_every_backend() {
    let sweep = "discover --fabric fat-tree:4:2 --format json";
    let expected = virtually(sweep).exited(0).json();
    assert!(expected["links"].as_array().unwrap().len() > 8);

    for os in BACKENDS {
        let lossy = "--fault loss=0.1 --retries 99 --timeout 5";
        let found = run(&mut command(&format!("{sweep} {lossy} --os {os}")));
        let found = found.exited(0).json();
        assert!(found["stats"]["retries"].as_u64() > Some(0), "{os}");
        assert_eq!(found["stats"]["clock_faults"], 0, "{os}");
        assert_eq!(fabric(&found), fabric(&expected), "{os}");
    }
}

/// Nodes and cables. Loss changes which route and which end is found first, so those are left out.
fn fabric(result: &serde_json::Value) -> Vec<String> {
    let nodes = result["nodes"].as_array().unwrap().iter().map(|node| {
        let mut node = node.clone();
        node["route"].take();
        node.to_string()
    });
    let links = result["links"].as_array().unwrap().iter().map(|link| {
        let mut parts = ["from", "to", "width", "speed"].map(|key| link[key].to_string());
        parts.sort();
        parts.join(" ")
    });
    let mut all: Vec<_> = nodes.chain(links).collect();
    all.sort();
    all
}

#[test]
fn every_backend_survives_a_lost_packet_on_a_broken_clock() {
    for os in BACKENDS {
        for fault in ["frozen", "backward"] {
            let faults = format!("--fault drop-nth=9 --fault clock={fault} --timeout 20");
            let sweep = format!("discover --format json {faults} --retries 99 --os {os}");
            let found = run(&mut command(&sweep)).exited(0).json();
            assert_eq!(found["nodes"].as_array().unwrap().len(), 8, "{os}");
            assert!(found["stats"]["clock_faults"].as_u64() > Some(0), "{os}");
        }
    }
}

#[test]
fn no_backend_lets_a_leap_cut_a_timeout_short() {
    for os in BACKENDS {
        let faults = "--fault mute=ca3 --fault clock=jump --timeout 300 --retries 0";
        let sweep = format!("discover --format json {faults} --os {os}");
        let stats = &run(&mut command(&sweep)).exited(1).json()["stats"];
        assert!(stats["elapsed_ms"].as_f64() > Some(260.0), "{os}: {stats}");
        assert!(stats["clock_faults"].as_u64() > Some(0), "{os}: {stats}");
    }
}

#[test]
fn check_os_passes_every_backend_across_a_wrap() {
    for os in BACKENDS {
        let check = format!("check-os --os {os} --fault clock=wrap");
        let report = run(&mut command(&check)).success();
        assert!(report.contains("passed   wrap: "), "{os}:\n{report}");
        assert!(report.ends_with(" 0 failed\n"), "{os}:\n{report}");
    }
}

#[test]
fn check_os_names_a_broken_clock_and_exits_1() {
    for (fault, check) in [
        ("frozen", "ticks-advance"),
        ("backward", "ticks-never-fall"),
        ("jump", "rate"),
    ] {
        let report = virtually(&format!("check-os --format json --fault clock={fault}"));
        let report = report.exited(1).json();
        let checks = report["checks"].as_array().unwrap();
        let failed = checks.iter().find(|check| check["verdict"] == "failed");
        assert_eq!(failed.unwrap()["name"], check);
        assert_eq!(report["passed"], false);
    }
}

#[test]
fn check_os_refuses_a_fault_of_the_link() {
    let refusal = virtually("check-os --fault loss=0.1").exited(2).stderr;
    assert!(refusal.contains("only a clock fault"), "{refusal}");
}
