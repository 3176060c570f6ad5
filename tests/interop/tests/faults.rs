//! Unmodified tools see each fault of the simulated fabric.

use mad_interop::{Subnet, run, wait_for};

/// The output has one space wherever the tools pad with spaces or dots.
fn words(output: &str) -> String {
    Vec::from_iter(output.split([' ', '.']).filter(|word| !word.is_empty())).join(" ")
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn ibqueryerrors_finds_the_bad_cable_and_iblinkinfo_the_degraded_link() {
    let subnet = Subnet::up("", 14);
    let errors = || run(&mut subnet.served.client("ibqueryerrors --skip-sl")).stdout;
    assert!(!errors().contains("SymbolErrorCounter"));
    subnet
        .served
        .fault("bad-cable=switch1:3:0.01 degrade=switch1:5:1xEDR");

    let report = errors();
    let sick = |line: &&str| line.contains("SymbolErrorCounter") && !line.contains("port ALL");
    let sick = Vec::from_iter(report.lines().filter(sick));
    let is_placed = |line: &&str| line.contains(" port 3:") || line.contains("1000041 port 1:");
    assert!(!sick.is_empty() && sick.iter().all(is_placed), "{report}");

    subnet.served.fault("--clear bad-cable");
    let links = subnet.ask("iblinkinfo -l");
    let slow = Vec::from_iter(links.lines().filter(|line| line.contains("Could be 4X")));
    assert!(
        slow.len() == 2 && slow.iter().all(|line| line.contains("ca5")),
        "{links}"
    );
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn perfquery_reads_every_kind_of_counter() {
    let subnet = Subnet::up("", 14);
    for (option, name, value, shown) in [
        ("", "PortXmitWait", 1u64 << 40, u64::from(u32::MAX)),
        ("", "LocalLinkIntegrityErrors", 99, 15),
        ("-x", "SymbolErrorCounter", 1 << 40, 1 << 40),
        ("-D", "PortInactiveDiscards", 3, 3),
        ("-E", "PortLoopingErrors", 4, 4),
        ("--oprcvcounters", "PortOpRcvData", 5, 5),
        ("--flowctlcounters", "PortRcvFlowPkts", 6, 6),
        ("--vloppackets", "PortVLOpPackets15", 7, 7),
        ("--vlopdata", "PortVLOpData2", 8, 8),
        (
            "--vlxmitflowctlerrors",
            "PortVLXmitFlowCtlUpdateErrors1",
            9,
            3,
        ),
        ("--vlxmitcounters", "PortVLXmitWait7", 10, 10),
    ] {
        subnet
            .served
            .fault(&format!("counter=switch1:8:{name}:{value}"));
        let read = words(&subnet.ask(&format!("perfquery {option} 1 8")));
        assert!(read.contains(&format!("{name}: {shown}\n")), "{read}");
    }
    subnet.ask("perfquery -R 1 8");
    assert!(words(&subnet.ask("perfquery 1 8")).contains("LocalLinkIntegrityErrors: 0\n"));
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn status_lists_what_ibportstate_has_done() {
    let subnet = Subnet::up("", 14);
    subnet.ask("ibportstate 1 3 disable");
    subnet.ask("ibportstate 1 4 width 1");
    let status = subnet.served.status();
    assert_eq!(status["disabled"][0], "switch1:3");
    assert!(
        status["slowed"][0].to_string().contains("switch1:4"),
        "{status}"
    );
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn opensm_programs_a_rebooted_switch_again() {
    let subnet = Subnet::start("--fabric fat-tree:4:2", "--sweep 1");
    subnet.wait_until_active(32);
    let table = || run(&mut subnet.served.client("ibroute -D 0,1")).stdout;
    assert!(table().contains("14 valid lids"));
    subnet.manager.signal("STOP");
    subnet.served.fault("--reboot switch1-1");
    assert!(!table().contains("14 valid lids"));
    subnet.manager.signal("CONT");
    wait_for("the table", || {
        table().contains("14 valid lids").then_some(())
    });
    subnet.wait_until_active(32);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn opensm_routes_round_a_flapping_link() {
    // With periodic sweeps off, only a trap can tell OpenSM.
    let subnet = Subnet::start("--fabric fat-tree:4:2", "--sweep 0");
    subnet.wait_until_active(32);
    let wait_until_used = |is_used: bool| {
        wait_for("the table to change", || {
            let table = run(&mut subnet.served.client("ibroute -D 0,1")).stdout;
            (table.contains(" 003 :") == is_used && table.contains("14 valid")).then_some(())
        });
    };
    wait_until_used(true);
    subnet.served.fault("flap=switch1-1:3:4000");
    wait_until_used(false);
    subnet.wait_until_active(32);
    subnet.wait_until_active(30);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn opensm_reports_a_duplicate_guid() {
    let mut subnet = Subnet::up("", 14);
    subnet.served.fault("--set-guid ca5 0x0200000001000040");
    subnet.manager.wait_for("OpenSM's complaint", |opensm| {
        opensm
            .output()
            .contains("duplicated node GUID")
            .then_some(())
    });
}
