//! `fault`, `status` and `--serial`, on the nodes and cables of a served fabric.

mod support;

use std::io::{Read, Write};
use std::os::unix::net::UnixListener;
use std::{fs, thread};

use mad_core::link::{Hook, Verdict};
use mad_core::route::{Next, Role};
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::{Guid, Packet};
use mad_interop::{Served, run};
use mad_link_serial::{Decoder, Frame};
use mad_osal::{Instant, Now};
use serde_json::{Value, json};
use support::{MADSTACK, command, virtually};
use tempfile::TempDir;

fn sweep(served: &Served) -> Value {
    run(&mut served.linked("discover --format json --timeout 30000")).json()
}

/// The node at the end of a route, if the sweep found one.
fn node_at<'a>(sweep: &'a Value, route: &str) -> Option<&'a Value> {
    let nodes = sweep["nodes"].as_array().unwrap();
    nodes.iter().find(|node| node["route"] == route)
}

#[test]
fn status_lists_each_fault_as_it_is_spelled_until_it_is_cleared() {
    let served = Served::start(MADSTACK, "");
    let faults = [
        "counter=switch1:2:PortXmitData:1000/s",
        "counter=ca2:1:SymbolErrorCounter:7",
        "bad-cable=switch1:3:0.2",
        "degrade=switch1:4:1xEDR",
        "flap=switch1:5:250",
        "drop-attribute=ca6:0x0015",
    ];
    served.fault(&faults.join(" "));
    assert_eq!(served.status()["faults"], json!(faults));
    served.fault("--clear flap --clear counter");
    assert_eq!(
        served.status()["faults"],
        json!([faults[2], faults[3], faults[5]])
    );
    served.fault("--clear");
    assert_eq!(served.status()["faults"], json!([]));
}

#[test]
fn nodes_are_turned_off_replaced_and_cabled_anew() {
    let served = Served::start(MADSTACK, "");
    served.fault("--power-off ca2 --set-guid ca4 0x500 --connect ca3:1 switch1:8 --reboot ca5");
    let (status, found) = (served.status(), sweep(&served));
    assert_eq!(status["powered_off"], json!(["ca2"]));
    assert_eq!(status["connected"], json!([["switch1:8", "ca3:1"]]));
    assert_eq!(node_at(&found, "0,1,2"), None);
    assert_eq!(node_at(&found, "0,1,8").unwrap()["description"], "ca3");
    assert_eq!(
        node_at(&found, "0,1,4").unwrap()["guid"],
        "0x0000000000000500"
    );
    assert_eq!(node_at(&found, "0,1,5").unwrap()["lid"], 0);

    served.fault("--power-on ca2");
    assert!(node_at(&sweep(&served), "0,1,2").is_some());
}

#[test]
fn a_name_may_hold_colons_and_spaces() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("fabric");
    let text =
        "Switch 2 \"s\" # \"rack 1: leaf:2\"\n[1] \"a\"[1]\n[2] \"b\"[1]\nCa 1 \"a\"\nCa 1 \"b\"";
    fs::write(&file, text).unwrap();
    let served = Served::start(MADSTACK, &format!("--fabric {}", file.display()));
    let changes = [
        "degrade=rack 1: leaf:2:1:1xSDR",
        "--pull",
        "rack 1: leaf:2:2",
    ];
    run(served.control("fault").args(changes)).success();
    let links = sweep(&served)["links"].take();
    assert_eq!(
        (links.as_array().unwrap().len(), &links[0]["width"]),
        (1, &json!("1x"))
    );
}

#[test]
fn a_fault_that_cannot_be_is_refused_with_its_cause() {
    for (fault, cause) in [
        ("bad-cable=switch1:8:0.1", "has no cable"),
        ("flap=switch1:9:10", "has no port 9"),
        ("degrade=ca2:1:4xNDR", "is not slower"),
        ("counter=ca2:1:Symbols:1", "SymbolErrorCounter"),
        ("drop-attribute=ca9:0x15", "ca9"),
    ] {
        let complaint = run(&mut command(&format!("discover --fault {fault}")));
        let complaint = complaint.exited(2).stderr;
        assert!(complaint.contains(cause), "{fault}: {complaint}");
    }
}

#[test]
fn a_node_that_ignores_one_attribute_is_otherwise_whole() {
    let found = virtually("discover --format json --fault drop-attribute=ca3:0x10").json();
    assert_eq!(
        node_at(&found, "0,1,3").unwrap()["description"],
        Value::Null
    );
    assert_eq!(
        found["stats"]["fabric_dropped"],
        json!({"dropped_attribute": 4})
    );
}

/// Firmware in its simplest form: it answers SMPs until the line closes.
fn be_a_board(listener: &UnixListener) {
    let (mut line, _) = listener.accept().unwrap();
    let mut sma = Sma::new(SimpleNode::new(Guid(0xb0a2d), "my board"));
    let port = SimpleNode::PORT;
    let (role, now) = (Role::Endpoint { port }, Now::exact(Instant::ZERO));
    let (mut decoder, mut packet, mut byte) = (Decoder::new(), Packet::EMPTY, [0]);
    while line.read_exact(&mut byte).is_ok() {
        if decoder.push(byte[0], &mut packet) == Some(Ok(()))
            && role.receive(&mut packet) == Ok(Next::Local)
            && sma.process_mad(now, &mut packet) == Verdict::Reply
        {
            packet.peer = packet.peer.for_reply();
            role.send(&mut packet).unwrap();
            line.write_all(Frame::new(&packet).as_bytes()).unwrap();
        }
    }
}

#[test]
fn a_board_on_a_line_stands_in_for_an_adapter() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("uart");
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || be_a_board(&listener));
    let served = Served::start(MADSTACK, &format!("--serial {}=ca3", path.display()));
    assert_eq!(
        node_at(&sweep(&served), "0,1,3").unwrap()["description"],
        "my board"
    );
    served.fault("--pull ca3");
    assert_eq!(node_at(&sweep(&served), "0,1,3"), None);
}
