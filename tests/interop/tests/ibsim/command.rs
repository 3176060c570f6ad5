//! `discover` and `query` on `--link ibsim`, and the topology files that both programs read.

use mad_interop::{Ibsim, madstack, run};
use mad_topology::Topology;
use tempfile::NamedTempFile;

use crate::fixture::{MIXED, fat_tree, ibnetdiscover, on, records, start_opensm};

fn simulated_dump(topology: &str) -> String {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, topology).unwrap();
    run(madstack("discover --format ibnetdiscover --fabric").arg(file.path())).success()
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
    assert_eq!(
        from[from.attachment_point(None).unwrap().node].description,
        "ca4"
    );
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
#[ignore = "needs ibsim and opensm"]
fn opensm_gives_a_node_record_and_a_path_record() {
    let ibsim = Ibsim::start(&fat_tree("4:1"));
    let mut opensm = start_opensm(&ibsim);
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
