//! `health`.

mod support;

use std::fs;

use mad_interop::{Running, Served, run};
use mad_topology::{End, Topology};
use serde_json::{Value, json};
use support::{MADSTACK, command, virtually};
use tempfile::NamedTempFile;

fn file(text: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

/// Each finding's kind, and its ends as `NAME:PORT`.
fn findings(result: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let ends = finding["ends"].as_array().unwrap().iter();
        let ends = ends.map(|end| {
            format!(
                " {}:{}",
                end["description"].as_str().unwrap_or("?"),
                end["port"]
            )
        });
        format!(
            "{}{}",
            finding["kind"].as_str().unwrap(),
            String::from_iter(ends)
        )
    };
    result["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

fn check(words: &str) -> Value {
    let finished = virtually(&format!("health --format json {words}"));
    let result = finished.json();
    finished.exited((result["findings"] != json!([])).into());
    result
}

fn against(plan: &str, fabric: &str) -> Value {
    let (plan, fabric) = (file(plan), file(fabric));
    check(&format!(
        "--against {} --fabric {}",
        plan.path().display(),
        fabric.path().display()
    ))
}

/// One fault of each kind in turn, on a cable that is not ours, with what must be found.
fn plant(topology: &Topology, seed: usize) -> Option<(String, &'static [&'static str], [End; 2])> {
    let own = topology.attachment_point(None).unwrap();
    let cables = topology.cables().map(|(end, cable)| [end, cable.peer]);
    let cables = Vec::from_iter(cables.filter(|ends| {
        ends[0].node != ends[1].node && ends.iter().all(|end| end.node != own.node)
    }));
    let mut ends = *cables.get(seed % cables.len().max(1))?;
    ends.sort_by_key(|end| topology[end.node].is_switch());
    let (name, port) = (&topology[ends[0].node].description, ends[0].port);
    let is_beside = topology
        .cable(own)
        .is_some_and(|cable| cable.peer.node == ends[0].node);
    let (fault, kinds): (_, &[_]) = match seed % 7 {
        0 => (format!("bad-cable={name}:{port}:0.05"), &["errors"]),
        1 => (format!("degrade={name}:{port}:1xEDR"), &["degraded_link"]),
        2 => (
            format!("counter={name}:{port}:PortXmitDiscards:101"),
            &["errors"],
        ),
        3 => (
            format!("counter={name}:{port}:LinkErrorRecoveryCounter:2/s --interval 1"),
            &["errors"],
        ),
        4 => (
            format!("flap={name}:{port}:3600000"),
            &["missing_link", "missing_node"],
        ),
        _ if is_beside => return None,
        5 => (format!("mute={name}"), &["unreachable"]),
        _ => (format!("drop-attribute={name}:0x1d"), &["unreachable"]),
    };
    Some((fault, kinds, ends))
}

#[test]
fn in_200_fabrics_each_fault_is_found_once_and_placed_and_nothing_else() {
    let mut planted = 0;
    for seed in 0.. {
        let topology = mad_soak::subnet::random_fabric(seed as u64);
        let Some((fault, kinds, ends)) = plant(&topology, seed) else {
            continue;
        };
        let mut text = Vec::new();
        topology.write_ibnetdiscover("random", &mut text).unwrap();
        let file = file(text);
        let path = file.path().display();
        let options = format!("--fabric {path} --against {path} --fault loss=0.1 --seed {seed}");
        assert_eq!(
            findings(&check(&format!("{options} --routes"))),
            [""; 0],
            "seed {seed}"
        );
        let found = findings(&check(&format!("{options} --fault {fault}")));
        let name = |end: End| format!(" {}:", topology[end.node].description);
        let is_placed = |line: &String| match seed % 7 {
            5 | 6 => {
                line.contains(&name(ends[0]))
                    || topology[ends[0].node].cables().any(|(_, cable)| {
                        line.contains(&format!("{}{}", name(cable.peer), cable.peer.port))
                    })
            }
            _ => ends
                .iter()
                .all(|&end| line.contains(&format!("{}{}", name(end), end.port))),
        };
        let is_right =
            |line: &String| kinds.iter().any(|kind| line.starts_with(kind)) && is_placed(line);
        assert!(
            found.len() == 1 && is_right(&found[0]),
            "seed {seed}, {fault}: {found:?}"
        );
        planted += 1;
        if planted == 200 {
            break;
        }
    }
}

#[test]
fn a_silent_leaf_is_one_finding_that_lists_what_lay_behind_it() {
    let result = check("--fabric fat-tree:4:2 --fault mute=switch1-3 --fault mute=ca8");
    assert_eq!(
        findings(&result),
        [
            "unreachable switch2-1:3 switch2-2:3",
            "unreachable switch1-4:2"
        ]
    );
    let behind = &result["findings"][0]["behind"];
    assert_eq!(
        [&behind[0]["description"], &behind[1]["description"]],
        ["ca5", "ca6"]
    );
}

#[test]
fn one_cause_does_not_make_healthy_nodes_look_sick() {
    let tree = "--fabric fat-tree:4:2";
    let plan = file(virtually(&format!("discover {tree} --format ibnetdiscover")).success());
    let against = format!("--against {}", plan.path().display());
    for (options, expected) in [
        (
            "--fault mute=switch2-1 --routes",
            &["unreachable switch1-1:3 switch1-2:3 switch1-3:3 switch1-4:3"][..],
        ),
        ("--fault mute=switch1-1", &["unreachable ca1:1"]),
        (
            "--fault bad-cable=switch1-3:1:1",
            &["unreachable switch1-3:1"],
        ),
        (
            "--fault drop-attribute=switch1-3:0x1d",
            &["unreachable switch1-3:0"],
        ),
        ("--fault flap=ca1:1:3600000", &["inactive_link ca1:1"]),
        (
            &format!("{against} --fault drop-attribute=ca5:0x10"),
            &["unreachable ?:1 switch1-3:1"],
        ),
        (
            &format!("{against} --fault drop-attribute=switch1-3:0x15"),
            &["unreachable switch1-3:0"],
        ),
        (
            &format!(
                "{against} --fault flap=switch1-1:3:3600000 --fault counter=switch1-1:3:SymbolErrorCounter:99"
            ),
            &["missing_link switch1-1:3 switch2-1:1"],
        ),
    ] {
        let found = findings(&check(&format!("{tree} {options}")));
        assert_eq!(found, expected, "{options}");
    }

    let lossy = check("--fabric fat-tree:12:2 --fault bad-cable=switch1-1:7:0.5");
    let found = findings(&lossy);
    assert!(
        found.len() == 2 && found[1] == "errors switch1-1:7 switch2-1:1",
        "{found:?}"
    );
    let detail = lossy["findings"][0]["detail"].to_string();
    assert!(detail.contains("port 7, which has errors"), "{detail}");
}

#[test]
fn its_own_requests_are_not_found_as_errors() {
    let served = Served::start(MADSTACK, "--fabric fat-tree:8:2");
    run(&mut served.linked("manage --once --timeout 30000")).success();
    served.fault("--pull switch1-1:5");
    let check = |options| findings(&run(&mut served.linked(options)).json());
    assert_eq!(check("health --format json"), ["no_manager"]);
}

#[test]
fn waiting_outlasts_the_agents_that_a_server_can_give() {
    let served = Served::start(MADSTACK, "");
    let result = run(&mut served.linked("health --format json --timeout 30000 --wait 10")).json();
    assert_eq!(
        findings(&result),
        ["inactive_link ca1:1 switch1:1", "no_manager"]
    );
}

#[test]
fn an_interval_judges_growth_and_not_old_counts() {
    let options = "--interval 5 --fault counter=switch1:2:SymbolErrorCounter:500";
    assert_eq!(findings(&check(options)), [""; 0]);
    let result = check(&format!(
        "{options} --fault counter=ca4:1:PortRcvErrors:1/s"
    ));
    assert_eq!(
        result["findings"][0]["detail"],
        "PortRcvErrors +5 at ca4 port 1"
    );
}

const PLAN: &str = r#"
Ca 1 "a"
[1] "left"[1]
Switch 8 "left"
[2] "b"[1]
[7] "right"[7]
[8] "right"[8]
Switch 8 "right"
[1] "c"[1]
[2] "d"[1]
Ca 1 "b"
Ca 1 "c"
Ca 1 "d"
"#;

#[test]
fn a_plan_with_no_guids_shows_each_change_of_cabling_once() {
    let changed = |from: &str, to: &str| findings(&against(PLAN, &PLAN.replace(from, to)));
    assert_eq!(
        changed("Ca 1 \"a\"", "caguid=0x2c9030000a000\nCa 1 \"a\""),
        [""; 0]
    );
    assert_eq!(changed("[2] \"b\"", "[3] \"b\""), ["moved_link b:1 left:3"]);
    assert_eq!(
        changed("[8] \"right\"[8]", ""),
        ["missing_link left:8 right:8"]
    );
    assert_eq!(
        changed("[8] \"right\"[8]", "[8] \"right\"[8]\n[6] \"right\"[6]"),
        ["new_link left:6 right:6"]
    );
    assert_eq!(
        changed("[1] \"c\"[1]\n[2] \"d\"", "[2] \"c\"[1]\n[1] \"d\""),
        ["moved_link c:1 right:2", "moved_link d:1 right:1"]
    );
    assert_eq!(
        changed("\"d\"", "\"e\""),
        ["missing_node d:1 right:2", "new_node e:1 right:2"]
    );

    let faster = PLAN.replace("[2] \"b\"[1]", "[2] \"b\"[1] # 4xEDR");
    assert_eq!(
        findings(&against(&faster, PLAN)),
        ["degraded_link b:1 left:2"]
    );
    let cut = against(
        PLAN,
        &PLAN.replace("[7] \"right\"[7]\n[8] \"right\"[8]", ""),
    );
    assert_eq!(findings(&cut), ["missing_node right:7 left:7"]);
    assert_eq!(cut["findings"][0]["behind"].as_array().unwrap().len(), 2);
    // With no name in common, the shape is all that there is to go by.
    let renamed = ["a", "b", "c", "d", "left", "right"]
        .iter()
        .fold(PLAN.to_owned(), |plan, name| {
            plan.replace(&format!("\"{name}\""), &format!("\"my {name}\""))
        });
    assert_eq!(findings(&against(PLAN, &renamed)), [""; 0]);
}

#[test]
fn it_sees_what_is_done_to_a_served_fabric() {
    let (served, plan) = (
        Served::start(MADSTACK, ""),
        file(virtually("discover --format ibnetdiscover").success()),
    );
    let check = |options: &str| {
        let words = format!(
            "health --format json --timeout 30000 --against {} {options}",
            plan.path().display()
        );
        run(&mut served.linked(&words)).json()
    };
    let unmanaged = check("--routes");
    assert_eq!(
        findings(&unmanaged),
        ["inactive_link ca1:1 switch1:1", "no_manager"]
    );
    assert!(
        unmanaged["skipped"][0]
            .to_string()
            .contains("counters of 8 nodes")
    );

    let manager = Running::spawn(&mut served.linked("manage --from ca2 --timeout 30000"));
    assert_eq!(findings(&check("--wait 100")), [""; 0]);
    drop(manager);
    served.fault("--power-off ca3 --connect ca4:1 switch1:8 --set-guid ca5 0x0200000001000080 --set-guid ca6 0x0200000009000000");
    let found = findings(&check(""));
    for expected in [
        "missing_node ca3:1 switch1:3",
        "moved_link ca4:1 switch1:8",
        "inactive_link switch1:8 ca4:1",
        "duplicate_guid switch1:7 ca5:null",
        "missing_node ca6:1 switch1:6",
        "new_node ca6:1 switch1:6",
    ] {
        assert!(
            found.iter().any(|line| line == expected),
            "{expected}: {found:?}"
        );
    }
}

#[test]
fn two_subnets_that_are_joined_have_two_masters_and_shared_lids() {
    let fabric = file(PLAN.replace("[7] \"right\"[7]\n[8] \"right\"[8]", ""));
    let served = Served::start(MADSTACK, &format!("--fabric {}", fabric.path().display()));
    // With different keys, neither can read the other's, so neither gives way.
    let managers = [("b", 1), ("c", 2)].map(|(node, key)| {
        let mut manager =
            Running::spawn(&mut served.linked(&format!("manage --from {node} --m-key {key}")));
        manager.wait_for("it is up", |manager| {
            manager.output().contains("is up").then_some(())
        });
        manager
    });
    served.fault("drop-attribute=left:0x19 drop-attribute=right:0x19 --connect left:8 right:8");
    let found = findings(&run(&mut served.linked("health --format json --retries 3")).json());
    assert!(
        found.contains(&"several_masters b:1 c:1".into()),
        "{found:?}"
    );
    assert!(
        found.contains(&"duplicate_lid left:0 right:0".into()),
        "{found:?}"
    );
    // An answer from a shared LID could be either node's.
    served.fault("counter=left:2:SymbolErrorCounter:500 counter=right:1:SymbolErrorCounter:500");
    let found = findings(&run(&mut served.linked("health --format json --retries 3")).json());
    assert!(
        !found.iter().any(|line| line.starts_with("errors")),
        "{found:?}"
    );
    drop(managers);
}

#[test]
fn the_plan_is_never_overwritten_or_passed_over() {
    let plan = file(PLAN);
    let path = plan.path().display();
    run(&mut command(&format!(
        "health --against {path} --pcap {path}"
    )))
    .exited(2);
    assert_eq!(fs::read_to_string(&plan).unwrap(), PLAN);
    assert!(
        run(&mut command("health --against absent"))
            .exited(2)
            .stderr
            .contains("--against: absent")
    );
}
