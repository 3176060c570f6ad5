//! `--pcap`, as Wireshark reads it.

use std::process::Command;

use mad_interop::{Finished, madstack, run};
use tempfile::NamedTempFile;

/// Runs the command, and gives these fields of each packet that it captured.
fn decoded(words: &str, fields: &str) -> (Finished, Vec<Vec<String>>) {
    let capture = NamedTempFile::new().unwrap();
    let finished = run(madstack(words).arg("--pcap").arg(capture.path())).exited(0);
    let mut tshark = Command::new("tshark");
    tshark.args(["-T", "fields", "-r"]).arg(capture.path());
    for field in ["_ws.malformed", "_ws.expert"]
        .into_iter()
        .chain(fields.split(' '))
    {
        tshark.args(["-e", field]);
    }
    let packet = |line: &str| {
        let sound = line
            .strip_prefix("\t\t")
            .unwrap_or_else(|| panic!("malformed: {line}"));
        sound.split('\t').map(String::from).collect()
    };
    (
        finished,
        run(&mut tshark).success().lines().map(packet).collect(),
    )
}

#[test]
#[ignore = "needs tshark"]
fn a_sweep_decodes_and_shows_a_retry_at_its_true_time() {
    let (sweep, packets) = decoded(
        "discover --os virtual --format json --fault drop-nth=1 --fault clock=backward",
        "frame.time_relative infiniband.mad.method infiniband.nodedescription.nodestring",
    );
    let with_method = |method| packets.iter().filter(|packet| packet[1] == method).count();
    let requests = sweep.json()["stats"]["requests"].as_u64().unwrap() as usize;
    assert_eq!(
        [with_method("0x01"), with_method("0x81")],
        [requests + 1, requests]
    );
    assert!(packets.iter().any(|packet| packet[2] == "ca7"));
    let last: f64 = packets.last().unwrap()[0].parse().unwrap();
    assert!((0.2..0.3).contains(&last), "{last}");
}

#[test]
#[ignore = "needs tshark"]
fn a_lid_routed_query_has_its_addresses() {
    let (_, packets) = decoded(
        "query node-info --lid 4 --os virtual",
        "infiniband.lrh.slid infiniband.lrh.dlid infiniband.nodeinfo.nodeguid",
    );
    let expected = [
        ["2", "4", "0x0000000000000000"],
        ["4", "2", "0x0200000001000040"],
    ];
    assert_eq!(packets, expected);
}
