use mad_core::attr::SmState;
use mad_core::sm::Config;
use mad_soak::subnet::Subnet;
use mad_topology::Topology;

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

#[test]
fn two_subnets_that_are_joined_end_with_one_master_and_no_shared_lid() {
    let mut subnet = Subnet::new(mad_soak::subnet::torus(1, 2));
    let between = Vec::from_iter(
        subnet
            .fabric
            .topology()
            .cables()
            .filter(|(end, cable)| end.node.0 + cable.peer.node.0 == 1),
    );
    between
        .iter()
        .for_each(|&(end, _)| subnet.fabric.pull_cable(end).unwrap());
    for name in ["node2", "node3"] {
        subnet.start(subnet.port(name), Config::new());
    }
    subnet.run(MOMENT);
    assert_eq!(lid(&subnet, "node2"), lid(&subnet, "node3"));
    subnet.fabric.restore_cable(between[0].0).unwrap();
    subnet.run(MINUTE);
    assert_eq!(states(&subnet, ["node2", "node3"]), [MASTER, STANDBY]);
    routes(&subnet);
}
