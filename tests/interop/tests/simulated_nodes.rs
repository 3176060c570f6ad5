//! OpenSM programs the simulated nodes, and infiniband-diags reads back what they hold.

use mad_interop::under_run;

const PARTITIONS: &str = "Default=0x7fff : ALL=limited, SELF=full ;\nblue=0x12 : ALL=full ;";

/// Runs one sweep of OpenSM with this configuration file, and then `script`, on the built-in
/// fabric. The output has one space wherever the tools pad with spaces or dots.
fn after_opensm(configuration: &str, script: &str) -> String {
    // The long timeout is for a loaded machine: nothing here is lost.
    let script = format!(
        "echo '{configuration}' >options; echo '{PARTITIONS}' >partitions
         opensm -o -t 20000 -F options -f log >/dev/null; {script}"
    );
    let output = under_run("", &script);
    let words = output.split([' ', '.']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_shows(output: &str, parts: &[&str]) {
    for part in parts {
        assert!(output.contains(part), "no {part:?} in:\n{output}");
    }
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn a_port_keeps_the_lane_tables_that_it_is_given() {
    let output = after_opensm(
        "qos TRUE\nqos_sl2vl 3,2,1,0,0,0,0,0,0,0,0,0,0,0,0,7\nqos_vlarb_low 2:48,5:16\n",
        "smpquery -D sl2vl 0,1 2; smpquery -D vlarb 0,1,3",
    );
    let lanes = "in 5, out 2: | 3| 2| 1| 0|";
    assert_shows(&output, &[lanes, "VL : |0x2 |0x5 |", "WEIGHT: |0x30|0x10|"]);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn every_lid_of_a_port_is_routed() {
    let output = after_opensm("lmc 2\n", "smpquery -D portinfo 0,1,3; ibroute -D 0,1");
    assert_shows(&output, &["LMC: 2\n", "LinkState: Active", "29 valid lids"]);
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn limited_members_reach_the_manager_and_not_each_other() {
    let output = after_opensm(
        "partition_config_file partitions\n",
        "smpquery pkeys 4; export MADSTACK_NODE=ca2; perfquery 2 1; ! perfquery -t 50 4 1",
    );
    assert_shows(
        &output,
        &["0: 0x7fff 0x8012 0x0000", "Port counters: Lid 2"],
    );
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn a_protected_port_answers_only_to_its_key() {
    let output = after_opensm(
        "m_key 0x1234\nm_key_protection_level 2\n",
        "smpquery -t 50 -D nodedesc 0,1,3 || echo refused; smpquery -y 0x1234 -K -D portinfo 0,1,3",
    );
    assert_shows(
        &output,
        &["refused", "Mkey: 0x0000000000001234", "ProtectBits: 2"],
    );
    assert!(!output.contains("MkeyViolations: 0\n"), "{output}");
}

#[test]
#[ignore = "needs opensm and infiniband-diags"]
fn a_link_comes_back_from_a_reset_at_its_new_width() {
    let output = after_opensm(
        "",
        "(ibportstate 1 3 width 1; ibportstate 1 3 reset) >/dev/null
         smpquery -D portinfo 0,1,3; perfquery 1 3",
    );
    let parts = [
        "LinkWidthActive: 1X",
        "LinkState: Initialize",
        "LinkDownedCounter: 1\n",
    ];
    assert_shows(&output, &parts);
}
