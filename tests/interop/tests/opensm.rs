//! Debian's OpenSM and its SA on the simulated fabric. OpenSM is judged by Active ports.

use std::thread;

use mad_interop::{
    Ibsim, OPENSM, Running, Subnet, active_ports, madstack, run, under_run, wait_for,
};

const BUILT_IN_PORTS: usize = 14;
const FAT_TREE: &str = "--fabric fat-tree:36:2";
const FAT_TREE_PORTS: usize = 2592;

fn active_after_one_sweep(options: &str) -> usize {
    active_ports(&under_run(options, &format!("{OPENSM} -o; iblinkinfo -l")))
}

fn records(listing: &str) -> usize {
    listing.matches("Record dump").count()
}

/// How many packets the faults have lost, if any.
fn losses(subnet: &Subnet) -> Option<u64> {
    subnet.served.status()["injected"]["lost"].as_u64()
}

/// Watches without sending, so that the faults hit OpenSM alone.
fn wait_for_loss(subnet: &Subnet) {
    wait_for("a loss", || losses(subnet));
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn one_sweep_makes_every_linked_port_active() {
    assert_eq!(active_ports(&under_run("", "iblinkinfo -l")), 0);
    assert_eq!(active_after_one_sweep(""), BUILT_IN_PORTS);
    assert_eq!(
        active_after_one_sweep("--from switch1 --os qnx-model --window 2"),
        BUILT_IN_PORTS
    );
    assert_eq!(active_after_one_sweep(FAT_TREE), FAT_TREE_PORTS);
}

#[test]
#[ignore = "needs opensm, infiniband-diags and ibsim"]
fn over_ibsim_the_subnet_comes_up_and_tables_are_whole() {
    let ibsim = Ibsim::start(&run(&mut madstack("discover --format ibnetdiscover")).success());
    let subnet = Subnet::up(
        &format!("--link {} --from ca1", ibsim.link()),
        BUILT_IN_PORTS,
    );
    assert_eq!(records(&subnet.ask_manager("saquery")), 8);
}

#[test]
#[ignore = "needs opensm and tshark"]
fn in_process_every_linked_port_is_set_active() {
    let answers = "infiniband.mad.method == 0x81 && infiniband.portinfo.portstate == 4";
    let paths = format!(
        "{OPENSM} -o >/dev/null; tshark -r capture -Y '{answers}' -T fields \
         -e infiniband.smpdirected.initialpath -e infiniband.mad.attributemodifier | sort -u"
    );
    // The switch's port 0 is Active too.
    assert_eq!(
        under_run("--in-process --pcap capture", &paths)
            .lines()
            .count(),
        BUILT_IN_PORTS + 1
    );
}

#[test]
#[ignore = "needs opensm"]
fn run_ends_a_manager_left_in_the_background() {
    let script =
        format!("{OPENSM} >/dev/null & until sminfo >/dev/null 2>&1; do sleep 0.1; done; echo $!");
    let pid: u32 = under_run("", &script).trim().parse().unwrap();
    let status = format!("/proc/{pid}/status");
    // Where nothing reaps orphans, it stays as a zombie.
    wait_for("OpenSM to end", || {
        let is_running =
            std::fs::read_to_string(&status).is_ok_and(|text| !text.contains("zombie"));
        (!is_running).then_some(())
    });
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn the_subnet_comes_up_at_five_percent_loss_whatever_the_seed() {
    thread::scope(|scope| {
        for seed in 1..=20 {
            scope.spawn(move || {
                let subnet = Subnet::start(&format!("--fault loss=0.05 --seed {seed}"), "");
                wait_for_loss(&subnet);
                subnet.wait_until_active(BUILT_IN_PORTS);
            });
        }
    });
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn the_subnet_comes_up_when_nodes_overrun() {
    let subnet = Subnet::start("--fault overrun=2", "--maxsmps 4");
    wait_for("an overrun", || {
        subnet.served.status()["fabric_dropped"]["overrun"].as_u64()
    });
    subnet.wait_until_active(BUILT_IN_PORTS);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn the_subnet_comes_up_after_a_lost_smp_with_the_clock_frozen() {
    let subnet = Subnet::start("--fault drop-nth=17 --fault clock=frozen", "");
    wait_for_loss(&subnet);
    subnet.wait_until_active(BUILT_IN_PORTS);
    let status = subnet.served.status();
    assert_eq!(status["clock"], "frozen");
    let retries = status["ports"][0]["counters"]["retries"].as_u64();
    assert!(retries > Some(0), "{status}");
    assert!(
        subnet
            .served
            .process()
            .output()
            .contains("the clock is frozen")
    );
}

/// saquery never repeats a request that is lost, so this does. No table may come cut short.
fn assert_whole_tables(subnet: &Subnet, queries: &[(&str, usize)]) {
    let table = |query: &str| {
        wait_for("a request to get through", || {
            let finished = run(&mut subnet.served.client(query));
            let was_lost = finished.stderr.contains("timed out") && finished.stdout.is_empty();
            (!was_lost).then(|| records(&finished.success()))
        })
    };
    for &(query, count) in queries {
        assert_eq!(records(&subnet.ask_manager(query)), count, "{query}");
    }
    subnet.served.fault("loss=0.05");
    wait_for("ten losses", || {
        for &(query, count) in queries {
            assert_eq!(table(query), count, "{query}");
        }
        losses(subnet).filter(|&lost| lost >= 10)
    });
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn saquery_lists_whole_tables_with_and_without_loss() {
    let queries = [
        ("saquery", 8),
        ("MADSTACK_NODE=ca5 saquery", 8),
        ("saquery -p", 8 * 8),
    ];
    assert_whole_tables(&Subnet::up("", BUILT_IN_PORTS), &queries);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn the_command_lists_2500_nodes_under_loss_with_its_default_settings() {
    let subnet = Subnet::up("--fabric fat-tree:20:3", 12_000);
    subnet.served.fault("loss=0.05");
    let query = "query node-records --from ca5 --format json";
    let table = run(&mut subnet.served.linked(query)).exited(0).json();
    assert_eq!(table.as_array().unwrap().len(), 2500);
    assert!(losses(&subnet) > Some(0));
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn opensm_is_heard_whichever_of_its_lids_was_asked() {
    let subnet = Subnet::start("", "--lmc 2");
    subnet.wait_until_active(BUILT_IN_PORTS);
    let ask = |words: &str| {
        let query = format!("query {words} --from ca5 --format json");
        run(&mut subnet.served.linked(&query)).exited(0).json()
    };
    let first = ask("port-info")["sm_lid"].as_u64().unwrap();
    for lid in first..first + 4 {
        ask(&format!("class-port-info --class sa --lid {lid}"));
    }
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn saquery_lists_whole_tables_of_702_nodes_with_and_without_loss() {
    let queries = [
        ("saquery -t 5000", 702),
        ("saquery -t 5000 PR --slid 100", 702),
    ];
    assert_whole_tables(&Subnet::up(FAT_TREE, FAT_TREE_PORTS), &queries);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn osmtest_passes_every_flow() {
    let subnet = Subnet::up("", BUILT_IN_PORTS);
    // Flow c makes the inventory that the others check. In Debian's build, e does nothing.
    for flow in ["c", "v", "s", "e", "m", "a"] {
        let report = subnet.ask(&format!("MADSTACK_NODE=ca2 osmtest -f {flow}"));
        assert!(report.trim_end().ends_with("PASS"), "flow {flow}: {report}");
    }
    let inventory = subnet.ask("cat osmtest.dat");
    assert_eq!(inventory.matches("DEFINE_NODE").count(), 8);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn a_pulled_cable_is_routed_around_and_comes_back() {
    // With periodic sweeps off, only a trap can tell OpenSM.
    let subnet = Subnet::start("--fabric fat-tree:4:2", "--sweep 0");
    subnet.wait_until_active(32);
    let far = subnet
        .ask("ibhosts")
        .lines()
        .next()
        .unwrap()
        .split_whitespace()
        .nth(2)
        .unwrap()
        .to_owned();
    let far = u64::from_str_radix(far.trim_start_matches("0x"), 16).unwrap() + 1;
    let near = subnet.ask("ibstat -p");
    let trace = format!("ibtracert -G {} {far:#x}", near.trim());
    let hops = || {
        let finished = run(&mut subnet.served.client(&trace));
        let hops = finished.stdout.lines().filter(|line| line.starts_with('['));
        finished
            .status
            .success()
            .then(|| hops.map(str::to_owned).collect::<Vec<_>>())
    };

    let before = wait_for("a route", hops);
    assert_eq!(before.len(), 4, "{before:?}");
    let leaf = before[0].rsplit('"').nth(1).unwrap();
    let uplink = before[1].split(['[', ']']).nth(1).unwrap();
    subnet.served.fault(&format!("--pull {leaf}:{uplink}"));
    let after = wait_for("a new route", hops);
    assert_ne!(after[1], before[1]);
    subnet.wait_until_active(30);
    subnet.served.fault(&format!("--restore {leaf}:{uplink}"));
    subnet.wait_until_active(32);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn a_standby_takes_over_when_the_master_is_killed() {
    let subnet = Subnet::start("", "--priority 9");
    subnet.wait_until_active(BUILT_IN_PORTS);
    let config = "sminfo_polling_timeout 500\npolling_retry_number 2";
    run(subnet
        .served
        .client("sh -c")
        .arg(format!("echo '{config}' > standby.conf")))
    .success();
    let standby = "MADSTACK_NODE=ca2 opensm -e -F standby.conf -f standby.log";
    let _standby = Running::spawn(&mut subnet.served.client(standby));
    let wait_until_ca2_is = |state: &str| {
        let info = || run(&mut subnet.served.client("MADSTACK_NODE=ca5 sminfo -D 0,1,2")).stdout;
        wait_for(state, || info().contains(state).then_some(()));
    };

    wait_until_ca2_is("SMINFO_STANDBY");
    subnet.manager.signal("KILL");
    wait_until_ca2_is("SMINFO_MASTER");
    // Only a working master can bring these back.
    subnet.served.fault("--pull ca7 --restore ca7");
    subnet.wait_until_active(BUILT_IN_PORTS);
    assert!(subnet.ask("MADSTACK_NODE=ca7 ibstat").contains("SM lid: 3"));
    assert!(!subnet.ask("smpquery -D portinfo 0").contains("IsSM\n"));
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn a_hundred_clients_run_at_once() {
    let subnet = Subnet::up("", BUILT_IN_PORTS);
    // While their SA is stopped, none of them can finish.
    subnet.manager.signal("STOP");
    let start = |index| format!("MADSTACK_NODE=ca{} saquery -t 100000", 1 + index % 7);
    let clients: Vec<_> = (0..100)
        .map(|index| Running::spawn(&mut subnet.served.client(&start(index))))
        .collect();
    wait_for("a hundred requests", || {
        let status = subnet.served.status();
        let lists = status["ports"]
            .as_array()?
            .iter()
            .filter_map(|port| port["outstanding"].as_array());
        (lists
            .flatten()
            .filter(|request| request["class"] == 3)
            .count()
            >= 100)
            .then_some(())
    });
    subnet.manager.signal("CONT");
    for client in clients {
        assert_eq!(records(&client.finish().success()), 8);
    }
}
