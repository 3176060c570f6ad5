//! `manage`, with no other program.

mod support;

use mad_interop::{Running, Served, run};
use support::{MADSTACK, virtually};

#[test]
fn once_succeeds_only_if_every_linked_port_is_active() {
    let sweep = virtually("manage --once --format json --fault loss=0.1")
        .exited(0)
        .json();
    assert_eq!(
        (&sweep["up"], &sweep["active_ports"]),
        (&true.into(), &14.into())
    );
    let text = virtually("manage --once --fault drop-attribute=ca3:0x16")
        .exited(1)
        .stdout;
    assert!(
        text.contains("12 of 14") && text.contains("P_KeyTable of port 1 of ca3"),
        "{text}"
    );
    assert!(virtually("manage").exited(2).stderr.contains("--once"));
}

#[test]
fn a_simulated_fabric_has_records_with_no_outside_manager() {
    for options in ["", "--from switch1", "--fault loss=0.1"] {
        let records = virtually(&format!("query node-records --format json {options}"))
            .exited(0)
            .json();
        assert_eq!(records.as_array().unwrap().len(), 8);
    }
}

#[test]
fn on_a_served_fabric_it_answers_repairs_and_ends_on_a_signal() {
    let served = Served::start(MADSTACK, "--fabric fat-tree:8:2");
    let mut manager = Running::spawn(&mut served.linked("manage --timeout 5000"));
    let mut wait_until = |text: &str| {
        manager.wait_for(text, |manager| {
            manager.output().contains(text).then_some(())
        })
    };
    wait_until("128 of 128");
    let records =
        run(&mut served.linked("query path-records --from ca9 --format json --timeout 30000"));
    assert_eq!(records.exited(0).json().as_array().unwrap().len(), 44);
    assert!(
        run(&mut served.linked("manage"))
            .exited(2)
            .stderr
            .contains("does another run")
    );
    served.fault("--power-off switch2-1");
    wait_until("112 of 112");
    manager.signal("TERM");
    manager.finish().exited(0);
}
