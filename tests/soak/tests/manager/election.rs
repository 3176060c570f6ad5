use mad_core::Request;
use mad_core::attr::{Attribute, PhysicalState, PortInfo, PortState, SmState, SwitchInfo};
use mad_core::sm::Config;
use mad_core::wire::{Address, Lid, Method, Smp};
use mad_soak::subnet::{Subnet, torus};
use mad_topology::{End, Topology};

use crate::{MINUTE, MOMENT, fat_tree, lid, routes};

const MASTER: SmState = SmState::MASTER;
const STANDBY: SmState = SmState::STANDBY;

fn states<const N: usize>(subnet: &Subnet, names: [&str; N]) -> [SmState; N] {
    names.map(|name| subnet.manager(subnet.port(name)).unwrap().state())
}

fn sm_lid(subnet: &Subnet) -> u16 {
    subnet
        .fabric
        .port_info(subnet.port("ca8"))
        .unwrap()
        .sm_lid()
        .0
}

#[test]
fn a_worse_manager_writes_nothing_until_the_master_is_killed() {
    let mut subnet = fat_tree(4, 2);
    let (before, writes) = (routes(&subnet), subnet.writes);
    subnet.start(subnet.port("ca5"), Config::new());
    subnet.run(MINUTE);
    assert_eq!(
        (states(&subnet, ["ca1", "ca5"]), subnet.writes),
        ([MASTER, STANDBY], writes)
    );

    subnet.kill(subnet.port("ca1"));
    subnet.run(2 * MOMENT);
    assert_eq!(
        (sm_lid(&subnet), routes(&subnet)),
        (lid(&subnet, "ca5"), before)
    );
    assert_eq!(subnet.fabric.reregistrations(subnet.port("ca8")), 2);
}

#[test]
fn a_better_manager_is_handed_the_subnet() {
    let mut subnet = fat_tree(4, 2);
    subnet.start(subnet.port("ca5"), Config::new().priority(1));
    subnet.run(2 * MOMENT);
    assert_eq!(states(&subnet, ["ca1", "ca5"]), [STANDBY, MASTER]);
    assert_eq!(sm_lid(&subnet), lid(&subnet, "ca5"));
}

#[test]
fn of_equals_that_start_together_the_lowest_guid_wins() {
    let mut subnet = Subnet::new(Topology::fat_tree(4, 2).unwrap());
    for name in ["ca7", "ca2", "ca4"] {
        subnet.start(subnet.port(name), Config::new());
    }
    subnet.run(5 * MOMENT);
    assert_eq!(
        states(&subnet, ["ca7", "ca2", "ca4"]),
        [STANDBY, MASTER, STANDBY]
    );
    routes(&subnet);
}

/// Two switches that no cable joins, each with a manager on its adapter. Also gives a cable for them.
fn two_subnets(priority_of_second: u8) -> (Subnet, End) {
    let mut subnet = Subnet::new(torus(1, 2));
    let cables = subnet.fabric.topology().cables();
    let between = cables.filter(|(end, cable)| end.node.0 + cable.peer.node.0 == 1);
    let between = Vec::from_iter(between.map(|(end, _)| end));
    for &end in &between {
        subnet.fabric.pull_cable(end).unwrap();
    }
    for (name, priority) in [("node2", 0), ("node3", priority_of_second)] {
        subnet.start(subnet.port(name), Config::new().priority(priority));
    }
    subnet.run(MOMENT);
    assert_eq!(lid(&subnet, "node2"), lid(&subnet, "node3"));
    (subnet, between[0])
}

#[test]
fn two_subnets_that_are_joined_end_with_one_master_and_no_shared_lid() {
    let (mut subnet, cable) = two_subnets(0);
    subnet.fabric.restore_cable(cable).unwrap();
    subnet.run(MINUTE);
    assert_eq!(states(&subnet, ["node2", "node3"]), [MASTER, STANDBY]);
    routes(&subnet);
}

#[test]
fn a_master_learns_of_a_better_one_whose_link_came_up_unseen() {
    let (mut subnet, cable) = two_subnets(3);
    let update = |subnet: &mut Subnet, id, change: fn(&mut [u8; 64])| {
        let (from, route) = (subnet.port("node2"), "0,1".parse().unwrap());
        let get = Smp::directed(Method::GET, id, 0, &route).into_inner();
        let read = subnet.send(from, Request::new(Address::DIRECTED, &get)).0;
        let mut set = Smp::directed(Method::SET, id, 0, &route);
        *set.data_mut() = *Smp::new(read.success().unwrap()).unwrap().data();
        change(set.data_mut());
        let set = set.into_inner();
        let written = subnet.send(from, Request::new(Address::DIRECTED, &set)).0;
        written.success().unwrap();
    };
    // The switch's trap goes astray, and someone else clears its PortStateChange.
    update(&mut subnet, PortInfo::ID, |data| {
        let mut info = PortInfo::from_bytes(*data);
        info.set_sm_lid(Lid(99));
        info.set_state(PortState::NO_CHANGE);
        info.set_physical_state(PhysicalState::NO_CHANGE);
        *data = *info.as_bytes();
    });
    subnet.fabric.restore_cable(cable).unwrap();
    update(&mut subnet, SwitchInfo::ID, |_| {});

    subnet.run(MINUTE);
    assert_eq!(states(&subnet, ["node2", "node3"]), [STANDBY, MASTER]);
    routes(&subnet);
}

#[test]
fn a_manager_that_starts_before_its_link_is_up_moves_no_lid() {
    let mut subnet = fat_tree(4, 2);
    let lids = |subnet: &Subnet| ["ca1", "switch1-1"].map(|name| lid(subnet, name));
    let (late, before) = (subnet.port("ca2"), lids(&subnet));
    assert!(before.contains(&1));
    subnet.fabric.pull_cable(late).unwrap();
    subnet.fabric.reboot(late.node).unwrap();
    subnet.start(late, Config::new().priority(9));
    subnet.run(MINUTE);
    subnet.fabric.restore_cable(late).unwrap();
    subnet.run(MINUTE);
    assert_eq!(states(&subnet, ["ca1", "ca2"]), [STANDBY, MASTER]);
    assert_eq!(lids(&subnet), before);
}

#[test]
fn the_subnet_goes_to_a_better_manager_unless_that_lacks_its_m_key() {
    for (first_key, second_key, priority, expected) in [
        (5, 0, 0, [MASTER, STANDBY]),
        (5, 0, 9, [MASTER, STANDBY]),
        (5, 6, 9, [MASTER, STANDBY]),
        (5, 5, 9, [STANDBY, MASTER]),
        (0, 5, 9, [STANDBY, MASTER]),
    ] {
        let mut subnet = Subnet::new(Topology::fat_tree(4, 2).unwrap());
        let second = Config::new().m_key(second_key).priority(priority);
        for (name, config) in [("ca1", Config::new().m_key(first_key)), ("ca2", second)] {
            subnet.start(subnet.port(name), config);
            subnet.run(MINUTE);
        }
        let case = (first_key, second_key, priority);
        assert_eq!(states(&subnet, ["ca1", "ca2"]), expected, "{case:?}");
        let sweeps = |subnet: &Subnet| subnet.manager(subnet.port("ca1")).unwrap().report().sweeps;
        let before = sweeps(&subnet);
        subnet.run(MINUTE);
        assert_eq!(sweeps(&subnet), before, "{case:?}");
        subnet.fabric.reboot(subnet.port("ca5").node).unwrap();
        subnet.run(MINUTE);
        routes(&subnet);
    }
}
