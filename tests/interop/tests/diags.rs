//! infiniband-diags on the built-in fabric, under a resident OpenSM.
//!
//! The switch has LID 1. CA number N is on its port N, and has LID N + 1.

use mad_interop::{Running, Subnet, active_ports, run, wait_for};

fn subnet() -> Subnet {
    Subnet::up("", 14)
}

/// The value in a line like `Name:.....value` or `Name: value`.
#[track_caller]
fn field<'a>(text: &'a str, name: &str) -> &'a str {
    let value = text
        .lines()
        .find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(':'));
    value
        .unwrap_or_else(|| panic!("no {name} in {text}"))
        .trim_start_matches(['.', ' '])
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn ibstat_and_sminfo_describe_the_port_and_its_manager() {
    let subnet = subnet();
    let stat = subnet.ask("MADSTACK_NODE=ca3 ibstat");
    let fields =
        ["State", "Base lid", "SM lid", "Rate", "Port GUID"].map(|name| field(&stat, name));
    assert_eq!(fields, ["Active", "4", "2", "100", "0x0200000001000041"]);
    assert_eq!(
        field(&subnet.ask("MADSTACK_NODE=switch1 ibstat"), "Base lid"),
        "1"
    );

    for node in ["ca1", "ca3"] {
        let info = subnet.ask_manager(&format!("MADSTACK_NODE={node} sminfo"));
        assert!(
            info.contains("sm lid 2 sm guid 0x200000001000021") && info.contains("MASTER"),
            "{info}"
        );
    }
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn ibnetdiscover_and_iblinkinfo_see_every_cable() {
    let subnet = subnet();
    let (dump, links) = (subnet.ask("ibnetdiscover"), subnet.ask("iblinkinfo -l"));
    assert_eq!(active_ports(&links), 14);
    for ca in 1..=7 {
        let (start, end) = (
            format!("[{ca}]\t"),
            format!("\"ca{ca}\" lid {} 4xEDR", ca + 1),
        );
        assert!(
            dump.lines()
                .any(|line| line.starts_with(&start) && line.ends_with(&end)),
            "{dump}"
        );
        assert!(links.contains(&format!("{ca}[  ] \"switch1\"")), "{links}");
    }
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn smpquery_follows_directed_lid_and_combined_routes() {
    let subnet = subnet();
    for route in ["-D nodedesc 0,1,6", "nodedesc 7", "-c nodedesc 1 0,6"] {
        assert_eq!(
            field(
                &subnet.ask(&format!("smpquery {route}")),
                "Node Description"
            ),
            "ca6"
        );
    }
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn perfquery_counts_the_packets_that_a_port_received() {
    let subnet = subnet();
    subnet.manager.signal("STOP");
    let received = || {
        field(&subnet.ask("perfquery 7 1"), "PortRcvPkts")
            .parse::<u32>()
            .unwrap()
    };
    let [first, second] = [received(), received()];
    for _ in 0..5 {
        subnet.ask("smpquery nodeinfo 7");
    }
    assert_eq!(received() - second, second - first + 5);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn ibroute_and_ibtracert_follow_the_tables_that_opensm_set() {
    let subnet = subnet();
    let table = subnet.ask("ibroute 1");
    assert!(
        (1..=8).all(|lid| table.contains(&format!("{lid:#06x} {:03} :", lid - 1))),
        "{table}"
    );
    let trace = subnet.ask("ibtracert 3 5");
    let names: Vec<_> = trace
        .lines()
        .filter_map(|line| line.rsplit('"').nth(1))
        .collect();
    assert_eq!(names, ["ca2", "switch1", "ca4", "ca4"]);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn ibportstate_takes_a_link_down_and_ibqueryerrors_reports_it() {
    let subnet = subnet();
    assert!(
        subnet
            .ask_manager("ibqueryerrors")
            .contains("8 nodes checked, 0 bad nodes found")
    );
    subnet.ask("ibportstate 1 7 disable");
    assert_eq!(
        field(&subnet.ask("ibportstate 1 7 query"), "PhysLinkState"),
        "Disabled"
    );
    let errors = run(&mut subnet.served.client("ibqueryerrors -t 30000")).stdout;
    assert!(
        errors.contains("port 7: [LinkDownedCounter == 1 "),
        "{errors}"
    );
    subnet.ask("ibportstate 1 7 enable");
    subnet.wait_until_active(14);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn ibping_reaches_a_server_on_another_node() {
    let subnet = subnet();
    let ping = |lid| run(&mut subnet.served.client(&format!("ibping -f -c 3 {lid}"))).stdout;
    let _server = Running::spawn(&mut subnet.served.client("MADSTACK_NODE=ca5 ibping -S"));
    wait_for("three answers", || {
        ping(6).contains("3 received").then_some(())
    });
    assert!(ping(7).contains(" 0 received"));
}
