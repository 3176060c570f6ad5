//! `madstack manage`, judged by OpenSM, osmtest, ibsim and infiniband-diags.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, thread};

use mad_interop::{
    Ibsim, OPENSM, Running, Served, Subnet, active_ports, madstack, madstack_path, run, wait_for,
};
use tempfile::NamedTempFile;

const FAT_TREE: &str = "--fabric fat-tree:4:2";
const FAT_TREE_PORTS: usize = 32;

fn ours(options: &str, manage: &str) -> Subnet {
    let served = Served::start(madstack_path(), options);
    let mut manager = Running::spawn(&mut served.linked(&format!("manage {manage}")));
    manager.wait_for("it is up", |manager| {
        manager.output().contains("is up").then_some(())
    });
    Subnet { manager, served }
}

fn dump(options: &str) -> String {
    run(&mut madstack(&format!(
        "discover --format ibnetdiscover {options}"
    )))
    .success()
}

/// With no LIDs, as ibsim has it at power-on.
fn ibsim(options: &str) -> Ibsim {
    let text = dump(options);
    let pieces = text.split(" lid ").enumerate().map(|(at, piece)| match at {
        0 => piece.to_owned(),
        _ => format!(
            " lid 0{}",
            piece.trim_start_matches(|c: char| c.is_ascii_digit())
        ),
    });
    Ibsim::start(&String::from_iter(pieces))
}

fn assert_up_on_ibsim(ibsim: &Ibsim) {
    assert_eq!(
        active_ports(&run(&mut ibsim.client("iblinkinfo -l -t 30000")).success()),
        FAT_TREE_PORTS
    );
    let tables = run(&mut ibsim.client("dump_fts -n -t 30000")).success();
    assert_eq!(tables.matches("14 valid lids").count(), 6, "{tables}");
    let health = run(&mut madstack(&format!(
        "health --routes --format json --link {}",
        ibsim.link()
    )))
    .json();
    let kinds = Vec::from_iter(
        health["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| &finding["kind"]),
    );
    assert_eq!(
        (kinds, &health["routes"]["busiest_load"]),
        (vec![&"no_manager".into()], &6.into())
    );
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn on_ibsim_it_comes_up_twenty_times_of_twenty_at_ten_percent_loss() {
    thread::scope(|scope| {
        for seed in 1..=20 {
            scope.spawn(move || {
                let ibsim = ibsim(FAT_TREE);
                let words = format!(
                    "manage --once --fault loss=0.1 --seed {seed} --from ca1 --link {}",
                    ibsim.link()
                );
                run(&mut madstack(&words)).success();
                assert_up_on_ibsim(&ibsim);
            });
        }
    });
}

#[test]
#[ignore = "needs ibsim and infiniband-diags"]
fn through_umad_it_brings_ibsim_up_and_answers_there() {
    let ibsim = ibsim(FAT_TREE);
    let manage = |words: &str| {
        let mut command = ibsim.client("");
        command
            .arg(madstack_path())
            .args(words.split(' '))
            .env("SIM_HOST", "ca1");
        command
    };
    run(&mut manage("manage --once --link umad")).success();
    assert_up_on_ibsim(&ibsim);

    let mut manager = Running::spawn(&mut manage("manage --link umad --priority 7"));
    manager.wait_for("it is up", |manager| {
        manager.output().contains("is up").then_some(())
    });
    let info = run(ibsim.client("sminfo -t 30000").env("SIM_HOST", "ca5")).success();
    assert!(info.contains("priority 7 state 3"), "{info}");
    let path = run(&mut madstack(&format!(
        "query path-records --lid 1 --from ca5 --timeout 30000 --link {}",
        ibsim.link()
    )));
    assert!(path.success().contains("reversible"));
}

/// Each record of a listing, as its fields.
fn records(listing: &str, left_out: &[&str]) -> BTreeSet<BTreeMap<String, String>> {
    let field = |line: &str| {
        let (name, value) = line.trim().split_once("..")?;
        let name = name.trim_end_matches(':');
        (!left_out.contains(&name)).then(|| (name.into(), value.trim_start_matches('.').into()))
    };
    let records = listing
        .split("Record dump")
        .skip(1)
        .map(|record| record.lines().filter_map(field).collect());
    records.collect()
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn saquery_gives_the_same_records_as_under_opensm() {
    let (theirs, ours) = (Subnet::up(FAT_TREE, FAT_TREE_PORTS), ours(FAT_TREE, ""));
    let ask =
        |subnet: &Subnet, query| subnet.ask_manager(&format!("MADSTACK_NODE=ca5 saquery {query}"));
    // The manual lists these differences.
    let of_ports = &["LocalPort", "PartEnforceInb", "PartEnforceOutb"];
    let mut faults = Vec::new();
    for (query, count, left_out) in [
        ("NR", 14, &[][..]),
        ("NR 9", 1, &[]),
        ("LR", 32, &[]),
        ("LR 1/3", 1, &[]),
        ("PR", 196, &[]),
        ("PR --slid 7 --dlid 14", 1, &[]),
        ("SWIR", 6, &["MulticastFDBTop"]),
        ("PIR", 38, of_ports),
        ("PIR 2/3", 1, of_ports),
        ("-s", 1, &[]),
        ("SMIR", 1, &["ActCount"]),
        ("MCMR", 1, &[]),
    ] {
        let [theirs, ours] = [&theirs, &ours].map(|subnet| records(&ask(subnet, query), left_out));
        let differences = theirs
            .iter()
            .zip(&ours)
            .flat_map(|(theirs, ours)| theirs.iter().zip(ours));
        let differences = BTreeSet::from_iter(differences.filter(|(theirs, ours)| theirs != ours));
        let counts = [theirs.len(), ours.len()];
        if !differences.is_empty() || counts != [count; 2] {
            faults.push(format!("{query}: {counts:?} records, {differences:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn osmtest_passes_its_inventory_and_multicast_flows() {
    let subnet = ours("", "");
    for flow in ["c", "m"] {
        let report = subnet.ask(&format!("MADSTACK_NODE=ca2 osmtest -f {flow}"));
        assert!(report.trim_end().ends_with("PASS"), "flow {flow}: {report}");
    }
    assert_eq!(
        subnet.ask("cat osmtest.dat").matches("DEFINE_PATH").count(),
        64
    );
}

fn wait_until(served: &Served, port: u8, state: &str) {
    let info =
        || run(&mut served.client(&format!("MADSTACK_NODE=ca7 sminfo -D 0,1,{port}"))).stdout;
    wait_for(state, || info().contains(state).then_some(()));
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn it_shares_a_subnet_with_a_default_opensm() {
    // The lower GUID wins among equals, and that is OpenSM's.
    let subnet = ours("--from ca2", "");
    let served = &subnet.served;
    let opensm = Running::spawn(&mut served.client(&format!("MADSTACK_NODE=ca1 {OPENSM}")));
    wait_until(served, 1, "MASTER");
    wait_until(served, 2, "STANDBY");

    let better = Running::spawn(&mut served.linked("manage --from ca3 --priority 1"));
    wait_until(served, 3, "MASTER");
    wait_until(served, 1, "STANDBY");

    drop((better, opensm));
    wait_until(served, 2, "MASTER");
    served.fault("--reboot switch1");
    subnet.wait_until_active(14);
    assert!(subnet.ask("MADSTACK_NODE=ca7 ibstat").contains("SM lid: 3"));
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn it_mends_the_credit_loop_that_opensm_leaves_on_a_ring() {
    let file = NamedTempFile::new().unwrap();
    fs::write(
        &file,
        include_str!("../../../backends/sim/topology/tests/fixtures/ring5.topo"),
    )
    .unwrap();
    let subnet = Subnet::up(&format!("--fabric {}", file.path().display()), 20);
    let check = || run(&mut subnet.served.linked("health --routes --format json")).json();
    let found = check();
    assert_eq!(found["findings"][0]["kind"], "credit_loop", "{found}");
    assert_eq!(found["findings"][0]["ends"].as_array().unwrap().len(), 5);

    let mut manager = Running::spawn(&mut subnet.served.linked("manage --from h3 --priority 1"));
    manager.wait_for("it is up", |manager| {
        manager.output().contains("is up").then_some(())
    });
    assert_eq!(check()["findings"], serde_json::json!([]));
}
