//! Cables, link training and the traps that report them.

use std::time::Duration;

use mad_core::attr::{Attribute, Capabilities, Notice, PhysicalState, PortState, SwitchInfo};
use mad_core::wire::{Class, Lid, Method, Packet, Status};
use mad_link_sim::FabricError;

use crate::bench::{Bench, HOME, data, get, name_at};

/// A managed fabric in which the node at `path` sends its traps to `ca1`.
fn with_manager(path: &str) -> Bench {
    let mut bench = Bench::managed();
    bench.listen(HOME, Class::SUBNET_LID_ROUTED, Method::TRAP);
    bench.set_port(path, 0, |port| port.set_sm_lid(Lid(2)));
    bench
}

fn traps(bench: &Bench) -> Vec<(u16, Lid)> {
    let notices = bench.hosts[HOME]
        .received
        .iter()
        .map(|trap| Notice::from_bytes(data(&trap.mad)));
    notices
        .map(|notice| (notice.trap_number(), notice.issuer_lid()))
        .collect()
}

fn port_state_change(bench: &mut Bench) -> bool {
    SwitchInfo::from_bytes(data(&bench.ask(&get("0,1", SwitchInfo::ID, 0)).unwrap()))
        .port_state_change()
}

#[test]
fn a_pulled_cable_takes_both_ports_down_until_it_is_restored() {
    let mut bench = Bench::managed();
    let states = |bench: &Bench| {
        [
            bench.port("switch1", 3).state(),
            bench.port("ca3", 1).state(),
        ]
    };
    bench.fabric.pull_cable(bench.end("ca3", 1)).unwrap();
    assert_eq!(states(&bench), [PortState::DOWN; 2]);
    assert_eq!(bench.name(&name_at("0,1,3")), None);
    assert_eq!(
        bench.fabric.pulled_cables().collect::<Vec<_>>(),
        [bench.end("switch1", 3)]
    );

    bench.fabric.restore_cable(bench.end("switch1", 3)).unwrap();
    assert_eq!(states(&bench), [PortState::INITIALIZE; 2]);
    assert_eq!(bench.name(&name_at("0,1,3")).unwrap(), "ca3");
}

#[test]
fn only_a_cable_can_be_pulled() {
    let mut bench = Bench::fresh();
    let mut pull = |node, port| bench.fabric.pull_cable(bench.end(node, port)).unwrap_err();
    assert_eq!(
        pull("switch1", 8).to_string(),
        "port 8 of \"switch1\" has no cable"
    );
    assert!(matches!(pull("switch1", 9), FabricError::NoSuchPort { .. }));
    assert!(matches!(pull("ca1", 0), FabricError::NoSuchPort { .. }));
}

#[test]
fn port_state_change_stays_set_until_it_is_cleared() {
    let mut bench = Bench::managed();
    assert!(!port_state_change(&mut bench));
    bench.fabric.pull_cable(bench.end("ca3", 1)).unwrap();
    let mut switch = SwitchInfo::ZERO;
    for clear in [false, true] {
        switch.set_port_state_change(clear);
        bench.set("0,1", SwitchInfo::ID, 0, switch.as_bytes());
        assert_eq!(port_state_change(&mut bench), !clear);
    }
}

#[test]
fn trap_128_repeats_until_it_is_repressed() {
    let mut bench = with_manager("0,1");
    bench.fabric.pull_cable(bench.end("ca3", 1)).unwrap();
    bench.run(Duration::from_millis(2500));
    assert_eq!(traps(&bench), [(128, Lid(1)); 3]);

    let trap = bench.hosts[HOME].received[0].clone();
    let mut repress = Packet {
        peer: trap.peer.for_reply(),
        mad: trap.mad,
    };
    repress.mad.make_response(Status::OK);
    bench.send(HOME, &repress, 0);
    bench.run(Duration::from_secs(10));
    assert_eq!((traps(&bench).len(), bench.fabric.deadline()), (3, None));
    assert_eq!(bench.drops(), []);
}

#[test]
fn a_new_subnet_manager_is_announced_by_trap_144() {
    let mut bench = with_manager("0,1,4");
    let standby = bench.attach("ca4");
    bench
        .fabric
        .set_is_sm(bench.hosts[standby].attachment, true);
    bench.run(Duration::ZERO);
    assert_eq!(traps(&bench), [(144, Lid(5))]);
    assert!(
        bench
            .port("ca4", 1)
            .capabilities()
            .contains(Capabilities::IS_SM)
    );
}

#[test]
fn a_wrong_m_key_is_dropped_and_reported_by_trap_256() {
    let mut bench = with_manager("0,1,4");
    bench.set_port("0,1,4", 0, |port| {
        port.set_m_key(7);
        port.set_m_key_protection(2);
    });
    assert_eq!(bench.name(&name_at("0,1,4")), None);
    assert_eq!(traps(&bench), [(256, Lid(5))]);
    assert_eq!(bench.drops(), [("bad_m_key", 1)]);
}

#[test]
fn a_port_answers_the_set_that_disables_it_and_stays_down_until_enabled() {
    let mut bench = Bench::managed();
    bench.set_port("0", 1, |port| {
        port.set_physical_state(PhysicalState::DISABLED)
    });
    bench.set_port("0", 1, |port| port.set_state(PortState::DOWN));
    assert_eq!(
        bench.port("switch1", 1).physical_state(),
        PhysicalState::POLLING
    );
    bench.set_port("0", 1, |port| {
        port.set_physical_state(PhysicalState::POLLING)
    });
    assert_eq!(bench.port("switch1", 1).state(), PortState::INITIALIZE);

    bench.set_port("0,1", 1, |port| {
        port.set_physical_state(PhysicalState::DISABLED)
    });
    assert_eq!(bench.port("ca1", 1).state(), PortState::DOWN);
}

#[test]
fn a_link_trains_to_the_best_rate_that_both_ends_enable() {
    let mut bench = Bench::fresh();
    let rate = |bench: &Bench| {
        bench
            .port("ca2", 1)
            .active_rate(Capabilities::all())
            .unwrap()
            .to_string()
    };
    bench.set_port("0,1", 2, |port| {
        port.set_width_enabled(1);
        port.set_speed_enabled(3);
        port.set_extended_speed_enabled(30);
    });
    assert_eq!(rate(&bench), "4xEDR");
    bench.set_port("0,1", 2, |port| port.set_state(PortState::DOWN));
    assert_eq!(rate(&bench), "1xDDR");
}
