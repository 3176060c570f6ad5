//! `madstack health` and `query port-counters`, judged by perfquery, promtool and Graphviz.

use std::fs;
use std::process::Command;

use mad_interop::{Ibsim, Subnet, madstack, run};
use serde_json::Value;
use tempfile::NamedTempFile;

fn assert_equal_counters(ours: &Value, perfquery: &str, least: usize) {
    let pairs = perfquery.lines().filter_map(|line| {
        let (name, value) = line.split_once(':')?;
        Some((
            name,
            ours.get(name)?.as_u64()?,
            value.trim_start_matches('.').parse::<u64>().ok()?,
        ))
    });
    let pairs = Vec::from_iter(pairs);
    assert!(
        pairs.len() >= least && pairs.iter().all(|(_, ours, theirs)| ours == theirs),
        "{pairs:?}"
    );
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn counters_equal_perfquerys_on_our_simulator() {
    let subnet = Subnet::up("", 14);
    subnet.served.fault(
        "counter=switch1:8:SymbolErrorCounter:70000 counter=switch1:8:PortXmitData:99999999999",
    );
    let ours = run(&mut subnet
        .served
        .linked("query port-counters --lid 1 --port 8 --format json"))
    .json();
    assert_eq!(ours["SymbolErrorCounter"], 70_000);
    assert_equal_counters(&ours, &subnet.ask("perfquery -x 1 8"), 22);
    let metrics = run(&mut subnet.served.linked("health --format prometheus"))
        .exited(1)
        .stdout;
    let line = "infiniband_switch_port_transmit_data_bytes_total{guid=\"0x0200000002000010\",port=\"8\"} 399999999996\n";
    assert!(metrics.contains(line), "{metrics}");
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn counters_equal_perfquerys_on_ibsim() {
    let text = run(&mut madstack("discover --format ibnetdiscover")).success();
    let set =
        |counter| format!("do PerformanceSet \"S-0200000002000010\"[3] PortCounters.{counter}\n");
    let ibsim = Ibsim::start(&(text + &set("SymbolErrorCounter=65535") + &set("PortRcvErrors=77")));
    let ask = |words: &str| {
        run(&mut madstack(&format!(
            "{words} --format json --from ca1 --link {}",
            ibsim.link()
        )))
        .json()
    };
    assert_eq!(ask("manage --once")["up"], true);
    let findings = ask("health")["findings"].take();
    let errors = findings
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["kind"] == "errors")
        .unwrap();
    assert_eq!(
        errors["detail"],
        "SymbolErrorCounter at least 65535, PortRcvErrors 77 at switch1 port 3"
    );

    let theirs = run(ibsim.client("perfquery 1 3").env("SIM_HOST", "ca1")).success();
    let errors = theirs
        .lines()
        .filter(|line| !line.contains("Data") && !line.contains("Pkts"));
    assert_equal_counters(
        &ask("query port-counters --lid 1 --port 3"),
        &Vec::from_iter(errors).join("\n"),
        12,
    );
}

fn pipe(ours: &str, theirs: &str) -> String {
    let file = NamedTempFile::new().unwrap();
    fs::write(
        &file,
        run(&mut madstack(&format!("health --os virtual {ours}")))
            .exited(1)
            .stdout,
    )
    .unwrap();
    let finished = run(Command::new("sh")
        .args(["-c", &format!("{theirs} < \"$0\"")])
        .arg(file.path()))
    .exited(0);
    assert_eq!(finished.stderr, "");
    finished.stdout
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    pipe(
        "--format prometheus --fault bad-cable=switch1:3:0.2",
        "promtool check metrics",
    );
}

#[test]
#[ignore = "needs graphviz"]
fn the_picture_fits_a_screen_at_any_size() {
    for fabric in ["4:1", "36:2", "14:3"] {
        let plain = pipe(
            &format!("--format dot --fabric fat-tree:{fabric} --fault degrade=ca3:1:1xEDR"),
            "dot -Tplain",
        );
        let inches = Vec::from_iter(
            plain
                .split_whitespace()
                .skip(2)
                .take(2)
                .map(|word| word.parse::<f64>().unwrap()),
        );
        assert!(
            inches[0] < 30.0 && inches[1] < 20.0 && plain.contains("degraded_link"),
            "{fabric}: {inches:?}"
        );
    }
}
