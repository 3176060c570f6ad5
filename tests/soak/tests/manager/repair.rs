use std::time::Duration;

use mad_core::sm::Config;
use mad_core::wire::Lid;
use mad_faults::{Fault, Probability};
use mad_soak::subnet::{Routes, Subnet, judge, torus};

use crate::{MINUTE, MOMENT, fat_tree, lid, routes};

fn moved(before: &Routes, after: &Routes) -> Vec<(u32, Lid)> {
    let exits = before
        .exits
        .iter()
        .filter(|(key, exit)| after.exits.get(key).is_some_and(|now| now != *exit));
    exits.map(|(&key, _)| key).collect()
}

#[test]
fn a_quiet_subnet_is_never_written_to() {
    let mut subnet = fat_tree(4, 3);
    let (writes, sweeps) = (subnet.writes, |subnet: &Subnet| {
        subnet.manager(subnet.port("ca1")).unwrap().report().sweeps
    });
    let before = sweeps(&subnet);
    subnet.run(MINUTE);
    assert_eq!((subnet.writes, sweeps(&subnet)), (writes, before));
}

#[test]
fn a_pulled_cable_moves_only_the_routes_that_used_it_and_gets_them_back() {
    let mut subnet = fat_tree(8, 2);
    let (before, cable) = (routes(&subnet), subnet.port("switch1-5").node.port(6));
    let spine = subnet.fabric.topology().cable(cable).unwrap().peer;
    subnet.fabric.pull_cable(cable).unwrap();
    subnet.run(MOMENT);
    let moved = moved(&before, &routes(&subnet));
    assert!(!moved.is_empty());
    for (switch, lid) in moved {
        let first = mad_topology::NodeIndex(switch).port(before.exits[&(switch, lid)]);
        let next = subnet.fabric.topology().cable(first).unwrap().peer.node;
        let second = next.port(before.exits[&(next.0, lid)]);
        assert!(
            [first, second]
                .iter()
                .any(|hop| [cable, spine].contains(hop)),
            "{first:?} to {lid}"
        );
    }
    subnet.fabric.restore_cable(cable).unwrap();
    subnet.run(MOMENT);
    assert_eq!(routes(&subnet), before);
}

#[test]
fn the_root_stays_when_another_switch_has_one_more_adapter() {
    let mut subnet = fat_tree(8, 2);
    let before = routes(&subnet);
    let cables = [subnet.port("ca2"), subnet.port("switch1-5").node.port(6)];
    for cable in cables {
        subnet.fabric.pull_cable(cable).unwrap();
        subnet.run(MOMENT);
    }
    subnet.fabric.restore_cable(cables[1]).unwrap();
    subnet.run(MOMENT);
    // A way from one spine to another goes through the root.
    let (spine, other) = (subnet.port("switch2-1").node, lid(&subnet, "switch2-2"));
    let way = |routes: &Routes| routes.exits[&(spine.0, Lid(other))];
    assert_eq!(way(&routes(&subnet)), way(&before));
}

#[test]
fn a_cable_that_loses_packets_costs_no_node_that_has_another_way() {
    for seed in 0..10 {
        let mut subnet = fat_tree(4, 2);
        let fault = Fault::parse("bad-cable=switch1-1:3:0.7").unwrap();
        subnet.fabric.set_seed(seed);
        subnet.fabric.set_fault(fault).unwrap();
        subnet.fabric.reboot(subnet.port("ca8").node).unwrap();
        subnet.run(MINUTE);
        let report = subnet.manager(subnet.port("ca1")).unwrap().report();
        assert_eq!(report.nodes, 14, "seed {seed}");
        routes(&subnet);
    }
}

#[test]
fn adapters_come_and_go_with_their_lids_and_move_no_route() {
    let mut subnet = fat_tree(4, 3);
    let (before, old_lid) = (routes(&subnet), lid(&subnet, "ca2"));
    subnet.fabric.power_off(subnet.port("ca2").node).unwrap();
    subnet.run(MOMENT);
    let without = routes(&subnet);
    assert_eq!(moved(&before, &without), []);
    subnet.fabric.power_on(subnet.port("ca2").node).unwrap();
    subnet.run(MOMENT);
    assert_eq!(moved(&without, &routes(&subnet)), []);
    assert_eq!(lid(&subnet, "ca2"), old_lid);
}

#[test]
fn a_rebooted_switch_is_found_by_a_light_sweep_if_its_traps_are_lost() {
    let mut subnet = fat_tree(4, 2);
    let before = routes(&subnet);
    for name in ["switch1-1", "switch2-2"] {
        subnet.set_loss(Probability::percent(100), 1);
        subnet.fabric.reboot(subnet.port(name).node).unwrap();
        subnet.run(MOMENT / 10);
        subnet.set_loss(Probability::NEVER, 1);
        subnet.run(MINUTE);
        assert_eq!(routes(&subnet), before);
    }
}

#[test]
fn a_switch_may_reboot_at_any_moment_of_the_first_sweep() {
    for moment in (0..).step_by(5).map(Duration::from_micros) {
        let mut subnet = Subnet::new(torus(1, 3));
        let (manager, switch) = (subnet.port("node3"), subnet.port("node2").node);
        assert!(subnet.fabric.topology()[switch].enhanced_port_0);
        subnet.start(manager, Config::new());
        subnet.run(moment);
        if subnet.manager(manager).unwrap().is_settled() {
            break;
        }
        subnet.fabric.reboot(switch).unwrap();
        subnet.run(MINUTE);
        judge(&subnet.fabric).unwrap_or_else(|fault| panic!("at {moment:?}: {fault}"));
    }
}

#[test]
fn a_restart_changes_no_table_whatever_came_before() {
    let mut subnet = fat_tree(4, 3);
    // A manager that started now would choose another root.
    subnet.fabric.pull_cable(subnet.port("ca2")).unwrap();
    subnet
        .fabric
        .pull_cable(subnet.port("switch2-5").node.port(3))
        .unwrap();
    subnet.run(MOMENT);
    let before = routes(&subnet);
    subnet.kill(subnet.port("ca1"));
    subnet.writes = 0;
    subnet.start(subnet.port("ca1"), Config::new());
    subnet.run(MINUTE);
    assert_eq!(routes(&subnet), before);
    // Each adapter is told to register again, and nothing else is written.
    assert_eq!(
        (
            subnet.writes,
            subnet.fabric.reregistrations(subnet.port("ca9"))
        ),
        (15, 2)
    );
}

#[test]
fn a_new_adapter_that_needs_a_longer_table_moves_no_route() {
    let mut topology = mad_topology::Topology::fat_tree(4, 2).unwrap();
    let late = topology.attachment_point(Some("ca8")).unwrap();
    topology[late.node].port_mut(late.port).unwrap().lid = Lid(700);
    let mut subnet = Subnet::new(topology);
    subnet.fabric.pull_cable(late).unwrap();
    subnet.start(subnet.port("ca1"), Config::new());
    subnet.run(MOMENT);
    let before = routes(&subnet);
    subnet.fabric.restore_cable(late).unwrap();
    subnet.run(MOMENT);
    assert_eq!(
        (moved(&before, &routes(&subnet)), lid(&subnet, "ca8")),
        (vec![], 700)
    );
}
