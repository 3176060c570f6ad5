//! madstack against ibsim, with Debian's `ibnetdiscover` and `smpquery` as the judges.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use mad_core::attr::{Attribute, Capabilities, NodeInfo};
use mad_core::link::{Link, Received, SendToken};
use mad_core::wire::{Address, Guid, Method, Packet, Path, Smp, Tid};
use mad_link_ibsim::IbsimLink;
use mad_osal::{Instant, Now};
use mad_peers::{Ibsim, Running, madstack, madstack_path, run, wait_for};
use mad_topology::Topology;
use tempfile::NamedTempFile;

/// Parallel and loopback cables, a two-port CA, gaps in the ports, and mixed rates.
const MIXED: &str = r#"
Switch 8 "leaf" # "leaf #1" enhanced port 0 lid 1 lmc 0
[1] "one"[1] # lid 0 4xEDR
[2] "two"[2] w=1
[3] "spine"[3] w=3 s=7
[4] "spine"[5]
[7] "leaf"[8]
[8] "leaf"[7]

vendid=0x2c9
devid=0x1021
switchguid=0x2c90300000a00
Switch 6 "spine"
[1] "two"[1] # lid 0 4xFDR
[3] "leaf"[3] w=3 s=3
[5] "leaf"[4]

Hca 1 "one"
[1] "leaf"[1] # lid 4 lmc 1 "leaf #1" lid 1 4xEDR

caguid+0x100
Hca 2 "two" # "host two"
[1] "spine"[1] # lid 8 lmc 0 "spine" lid 0 4xFDR
[2] "leaf"[2] w=1
"#;
const IBSIM_CLIENTS: usize = 10;

/// A dump's records, whose order means nothing, without its heading.
fn records(dump: &str) -> BTreeSet<&str> {
    let records = dump.split("\n\n").map(str::trim);
    let records: BTreeSet<_> = records.filter(|text| text.starts_with("vendid")).collect();
    assert!(records.len() > 1, "{dump}");
    records
}

fn on(ibsim: &Ibsim, words: &str) -> Command {
    madstack(&format!("{words} --link {} --timeout 30000", ibsim.link()))
}

fn simulated_dump(topology: &str) -> String {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, topology).unwrap();
    run(madstack("discover --format ibnetdiscover --fabric").arg(file.path())).success()
}

fn fat_tree(shape: &str) -> String {
    let words = format!("discover --format ibnetdiscover --fabric fat-tree:{shape}");
    run(&mut madstack(&words)).success()
}

fn ibnetdiscover(ibsim: &Ibsim, options: &str) -> String {
    run(&mut ibsim.client(&format!("ibnetdiscover -t 30000 {options}"))).success()
}

fn assert_all_slots_are_free(ibsim: &Ibsim) {
    let links = (0..IBSIM_CLIENTS).map(|_| IbsimLink::connect(ibsim.name(), None));
    links.collect::<Result<Vec<_>, _>>().unwrap();
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn our_sweep_of_ibsim_equals_ibnetdiscovers() {
    let ibsim = Ibsim::start(MIXED);
    let theirs = ibnetdiscover(&ibsim, "");
    for options in [
        "",
        "--from two",
        "--os qnx-model",
        "--os bare-metal",
        "--fault duplicate=0.5 --fault delay=2",
    ] {
        let mut ours = on(
            &ibsim,
            &format!("discover --format ibnetdiscover {options}"),
        );
        assert_eq!(
            records(&run(&mut ours).success()),
            records(&theirs),
            "{options}"
        );
    }
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn we_read_a_file_as_ibsim_does() {
    let theirs = ibnetdiscover(&Ibsim::start(MIXED), "");
    assert_eq!(records(&simulated_dump(MIXED)), records(&theirs));
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn we_read_each_form_that_ibnetdiscover_prints() {
    let ibsim = Ibsim::start(MIXED);
    let plain = ibnetdiscover(&ibsim, "");
    for options in ["", "-g", "-f", "-s -m"] {
        let dump = simulated_dump(&ibnetdiscover(&ibsim, options));
        assert_eq!(records(&dump), records(&plain), "{options}");
    }
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn ibsim_loads_our_dump_and_a_huge_window_does_not_overrun_it() {
    let dump = fat_tree("36:2");
    let ibsim = Ibsim::start(&dump);
    assert_eq!(records(&ibnetdiscover(&ibsim, "")), records(&dump));
    let words =
        "discover --format ibnetdiscover --window 2000 --retries 0 --from 0x02000000010003a0";
    let ours = run(&mut on(&ibsim, words)).success();
    assert_eq!(records(&ours), records(&dump));
    let from = Topology::parse(&ours, "ours").unwrap();
    assert_eq!(from[from.attachment(None).unwrap().node].description, "ca4");
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn a_query_agrees_with_smpquery() {
    let ibsim = Ibsim::start(MIXED);
    let theirs = run(&mut ibsim.client("smpquery -t 30000 -D nodeinfo 0,3")).success();
    let ours = run(&mut on(&ibsim, "query node-info --route 0,3 --format json")).json();
    for (our_name, their_name) in [
        ("guid", "Guid"),
        ("port_count", "NumPorts"),
        ("local_port", "LocalPort"),
    ] {
        let line = theirs
            .lines()
            .find_map(|line| line.strip_prefix(their_name));
        let value = line.unwrap().trim_start_matches([':', '.']);
        assert_eq!(ours[our_name].to_string().trim_matches('"'), value);
    }
}

#[test]
#[ignore = "needs ibsim"]
fn a_bounce_is_discarded_so_the_request_times_out() {
    let ibsim = Ibsim::start(MIXED);
    let mut query = madstack("query node-info --route 0,6 --timeout 20 --link");
    let stderr = run(query.arg(ibsim.link())).exited(1).stderr;
    assert!(stderr.contains("timed out after 4 attempts"), "{stderr}");
}

#[test]
#[ignore = "needs ibsim"]
fn all_64_bits_of_a_tid_come_back() {
    let ibsim = Ibsim::start(MIXED);
    let _in_slot_0 = IbsimLink::connect(ibsim.name(), None).unwrap();
    let mut link = IbsimLink::connect(ibsim.name(), None).unwrap();
    let mut mad = Smp::directed(Method::GET, NodeInfo::ID, 0, &Path::LOCAL).into_inner();
    let (tid, now) = (Tid(0xfedc_ba98_7654_3210), Now::exact(Instant::ZERO));
    mad.set_tid(tid);
    let mut packet = Packet {
        peer: Address::DIRECTED,
        mad,
    };
    link.transmit(now, &packet, SendToken::UNTRACKED).unwrap();
    assert_eq!(
        wait_for("the reply", || link.receive(now, &mut packet)),
        Received::Packet
    );
    assert_eq!(
        (packet.mad.method(), packet.mad.tid()),
        (Method::GET_RESPONSE, tid)
    );
}

#[test]
#[ignore = "needs ibsim"]
fn the_link_gives_its_ports_attributes_and_clears_is_sm_when_dropped() {
    let ibsim = Ibsim::start(MIXED);
    let [watcher, mut manager] =
        [(); 2].map(|()| IbsimLink::connect(ibsim.name(), Some("one")).unwrap());
    assert_eq!(watcher.node_info().unwrap().port_guid(), Guid(0x10_0001));
    assert_eq!(watcher.p_keys().unwrap()[..2], [0xffff, 0]);
    let is_sm = || {
        watcher
            .port_info()
            .unwrap()
            .capabilities()
            .contains(Capabilities::IS_SM)
    };
    manager.set_is_sm(true).unwrap();
    assert!(is_sm());
    drop(manager);
    assert!(!is_sm());
}

#[test]
#[ignore = "needs ibsim"]
fn the_slot_is_freed_at_the_end_and_on_ctrl_c() {
    let ibsim = Ibsim::start(MIXED);
    run(&mut on(&ibsim, "discover")).success();
    assert_all_slots_are_free(&ibsim);

    let capture = NamedTempFile::new().unwrap();
    let mut stuck = Running::spawn(
        on(&ibsim, "discover --fault loss=1")
            .arg("--pcap")
            .arg(capture.path()),
    );
    let captured = || capture.as_file().metadata().unwrap().len();
    stuck.wait_for("its first request", |_| (captured() > 256).then_some(()));
    stuck.signal("INT");
    assert_eq!(stuck.finish().status.signal(), Some(2));
    assert_all_slots_are_free(&ibsim);
}

#[test]
#[ignore = "needs ibsim and opensm"]
fn opensm_gives_a_node_record_and_a_path_record() {
    let ibsim = Ibsim::start(&fat_tree("4:1"));
    let mut opensm = Running::spawn(&mut ibsim.client("opensm -t 30000 -f opensm.log"));
    let mut ask = |words: &str| {
        let words = format!(
            "query {words} --from ca1 --format json --link {}",
            ibsim.link()
        );
        let finished = opensm.wait_for("the SA answers", |_| {
            Some(run(&mut madstack(&words))).filter(|finished| finished.status.success())
        });
        finished.json()[0].take()
    };
    let [local, peer] = ["node-records --lid 2", "node-records --lid 4"].map(&mut ask);
    assert_eq!(
        [&local["description"], &peer["description"]],
        ["ca1", "ca3"]
    );
    let path = ask("path-records --lid 4");
    assert_eq!([&path["source_lid"], &path["destination_lid"]], [2, 4]);
    assert_eq!(path["destination_gid"], "fe80::200:0:100:41");

    let table = run(&mut on(&ibsim, "query node-records --from ca1")).exited(1);
    assert!(table.stderr.contains("one record with --lid"), "{table:?}");
}

/// `ibsim-run` has made its library stand in for the kernel.
fn through_umad(ibsim: &Ibsim, words: &str) -> Command {
    let mut command = ibsim.client("");
    (command.arg(madstack_path()).args(words.split_whitespace())).args(["--link", "umad"]);
    command
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn our_sweep_through_umad_equals_ibnetdiscovers() {
    for (topology, options) in [
        (MIXED, "--timeout 30000"),
        (
            MIXED,
            "--timeout 30000 --os qnx-model --fault duplicate=0.5",
        ),
        (MIXED, "--timeout 50 --retries 1000 --fault loss=0.1"),
        (&fat_tree("36:2"), "--timeout 30000 --window 2000"),
    ] {
        let ibsim = Ibsim::start(topology);
        let words = format!("discover --format ibnetdiscover {options}");
        let ours = run(&mut through_umad(&ibsim, &words)).success();
        let theirs = ibnetdiscover(&ibsim, "");
        assert_eq!(records(&ours), records(&theirs), "{options}");
    }
}

#[test]
#[ignore = "needs ibsim"]
fn a_request_that_umad_hands_back_at_once_still_gets_all_its_time() {
    let ibsim = Ibsim::start(MIXED);
    let start = std::time::Instant::now();
    let words = "query node-info --route 0,5 --timeout 100";
    let errors = run(&mut through_umad(&ibsim, words)).exited(1).stderr;
    assert!(errors.contains("timed out after 4 attempts"), "{errors}");
    assert!(start.elapsed().as_millis() >= 400);
}

#[test]
#[ignore = "needs ibsim and opensm"]
fn opensm_answers_through_umad() {
    let ibsim = Ibsim::start(&fat_tree("4:1"));
    let mut opensm = Running::spawn(&mut ibsim.client("opensm -t 30000 -f opensm.log"));
    let mut ask = |words: &str| {
        let mut query = through_umad(&ibsim, &format!("query {words} --format json"));
        query.env("SIM_HOST", "ca1");
        let answered = |_: &Running| Some(run(&mut query)).filter(|ran| ran.status.success());
        opensm.wait_for("the SA answers", answered).json()
    };
    assert_eq!(ask("node-records --lid 4")[0]["description"], "ca3");
    let sa = ask("port-info")["sm_lid"].take();
    for (class, version) in [("sa", 2), ("performance", 1)] {
        let info = ask(&format!("class-port-info --class {class} --lid {sa}"));
        assert_eq!(
            [&info["base_version"], &info["class_version"]],
            [1, version]
        );
    }
}
