use mad_core::attr::{Attribute, MtuCode, PortInfo, PortState};
use mad_core::sm::{self, Config, Shortage};
use mad_core::wire::{Address, AttributeId, Lid, Method, Smp};
use mad_core::{Outcome, Request};
use mad_faults::{Fault, Probability};
use mad_soak::subnet::{Subnet, end_ports, judge, random_fabric, torus};
use mad_topology::Topology;

use crate::{MINUTE, MOMENT, fat_tree, lid, managed, routes};

fn parse(text: &str) -> Topology {
    Topology::parse(text, "t").unwrap()
}

/// From any port, it must end as a sound subnet.
fn bring_up(topology: Topology, choice: u64) -> Subnet {
    let mut subnet = Subnet::new(topology);
    let ports = end_ports(&subnet.fabric);
    let port = ports[choice as usize % ports.len()];
    subnet.start(port, Config::new());
    subnet.run(MOMENT);
    assert!(subnet.manager(port).unwrap().report().is_up());
    subnet
}

/// Sets an attribute of the node at the end of `route` from `ca1`.
pub(crate) fn set(
    subnet: &mut Subnet,
    route: &str,
    id: AttributeId,
    modifier: u32,
    data: [u8; 64],
) -> Outcome {
    let mut smp = Smp::directed(Method::SET, id, modifier, &route.parse().unwrap());
    *smp.data_mut() = data;
    let ended = subnet
        .send(
            subnet.port("ca1"),
            Request::new(Address::DIRECTED, &smp.into_inner()),
        )
        .0;
    assert!(ended.message.mad.status().is_ok());
    ended.outcome
}

fn set_port(
    subnet: &mut Subnet,
    route: &str,
    name: &str,
    change: impl FnOnce(&mut PortInfo),
) -> Outcome {
    let mut info = subnet.fabric.port_info(subnet.port(name)).unwrap();
    info.set_state(PortState::NO_CHANGE);
    info.set_physical_state(mad_core::attr::PhysicalState::NO_CHANGE);
    change(&mut info);
    set(subnet, route, PortInfo::ID, 0, *info.as_bytes())
}

#[test]
fn two_hundred_random_fabrics_are_routed_with_no_credit_loop() {
    for seed in 0..200 {
        let result = judge(&bring_up(random_fabric(seed), seed).fabric);
        result.unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
    }
}

#[test]
fn so_are_rings_tori_and_two_adapters_back_to_back() {
    let pair = parse("Ca 1 \"a\"\n[1] \"b\"[1]\nCa 1 \"b\"");
    for topology in [torus(1, 5), torus(4, 5), torus(1, 40), pair] {
        routes(&bring_up(topology, 1));
    }
}

#[test]
fn the_judge_finds_the_credit_loop_of_shortest_paths_on_a_ring() {
    let mut subnet = bring_up(torus(1, 5), 0);
    let mut table = vec![[0xff; 64]; 5];
    let mut route = String::from("0");
    for (at, table) in table.iter_mut().enumerate() {
        let topology = subnet.fabric.topology();
        let (own, next) = (
            subnet.port(&format!("node{at}")).node,
            subnet.port(&format!("node{}", (at + 1) % 5)).node,
        );
        let onward = topology[own]
            .cables()
            .find(|(_, cable)| cable.peer.node == next)
            .unwrap()
            .0;
        for port in end_ports(&subnet.fabric) {
            let lid = subnet.fabric.port_info(port).unwrap().lid();
            let is_here = port.node == own
                || topology
                    .cable(port)
                    .is_some_and(|cable| cable.peer.node == own);
            table[usize::from(lid.0)] = if is_here {
                subnet.fabric.exit_port(own, lid).unwrap().0
            } else {
                onward.0
            };
        }
        let mut smp = Smp::directed(
            Method::SET,
            AttributeId::LINEAR_FORWARDING_TABLE,
            0,
            &route.parse().unwrap(),
        );
        *smp.data_mut() = *table;
        subnet.send(
            subnet.port("node0"),
            Request::new(Address::DIRECTED, &smp.into_inner()),
        );
        route += &format!(",{onward}");
    }
    assert!(judge(&subnet.fabric).unwrap_err().contains("credit loop"));
}

#[test]
fn a_fat_tree_is_evenly_loaded() {
    // Each adapter's routes to the other leaves take one of its leaf's uplinks.
    assert_eq!(routes(&fat_tree(8, 2)).busiest, 32 - 4);
    assert_eq!(routes(&fat_tree(4, 3)).busiest, 16 - 2);
}

#[test]
fn it_comes_up_in_one_sweep_when_a_tenth_of_the_packets_are_lost() {
    for seed in 0..10 {
        let mut subnet = Subnet::new(Topology::fat_tree(4, 2).unwrap());
        subnet.set_loss(Probability::percent(10), seed);
        let port = subnet.port("ca1");
        subnet.start(port, Config::new());
        while subnet.manager(port).unwrap().report().sweeps == 0 {
            subnet.run(MOMENT / 20);
        }
        assert!(
            subnet.manager(port).unwrap().report().is_up(),
            "seed {seed}"
        );
        routes(&subnet);
    }
}

#[test]
fn valid_lids_are_kept_and_the_others_fill_the_gaps() {
    let adapter =
        |name, port, lid| format!("Ca 1 \"{name}\"\n[1] \"s\"[{port}] # lid {lid} lmc 1\n");
    let adapters = [
        ("ca1", 1, 900),
        ("twin", 2, 900),
        ("none", 3, 0),
        ("first", 4, 1),
    ];
    let text = String::from_iter(adapters.map(|(name, port, lid)| adapter(name, port, lid)));
    let subnet = managed(parse(&format!("{text}Switch 4 \"s\"")));
    assert_eq!(
        ["ca1", "s", "twin", "none", "first"].map(|name| lid(&subnet, name)),
        [900, 2, 3, 4, 1]
    );
    routes(&subnet);
}

#[test]
fn it_undoes_what_another_manager_left() {
    let mut subnet = Subnet::new(Topology::built_in());
    set(
        &mut subnet,
        "0,1,3",
        AttributeId::P_KEY_TABLE,
        0,
        [0x7f; 64],
    );
    set_port(&mut subnet, "0,1,3", "ca3", |port| {
        port.set_neighbor_mtu(MtuCode::BYTES_256);
        port.set_operational_vls(1);
    });
    subnet.start(subnet.port("ca1"), Config::new());
    subnet.run(MOMENT);
    let port = subnet.fabric.port_info(subnet.port("ca3")).unwrap();
    assert_eq!(
        (port.neighbor_mtu(), port.operational_vls()),
        (MtuCode::BYTES_4096, 4)
    );
    assert_eq!(
        subnet.fabric.p_keys(subnet.port("ca3")).next(),
        Some(0xffff)
    );
    routes(&subnet);
}

#[test]
fn an_m_key_shuts_others_out_and_not_the_next_manager_with_it() {
    let mut subnet = Subnet::new(Topology::built_in());
    for _ in 0..2 {
        subnet.start(subnet.port("ca2"), Config::new().m_key(0x1234));
        subnet.fabric.reboot(subnet.port("ca5").node).unwrap();
        subnet.run(MOMENT);
        routes(&subnet);
    }
    assert_eq!(
        set_port(&mut subnet, "0,1,3", "ca3", |port| port.set_lid(Lid(99))),
        Outcome::TimedOut
    );
}

#[test]
fn a_node_that_fails_is_named_and_costs_only_itself() {
    for (fault, named) in [
        ("drop-attribute=ca5:0x16", "ca5"),
        ("drop-attribute=ca5:0x15", "ca5"),
        ("mute=ca5", "switch1-3"),
        ("drop-attribute=switch2-1:0x19", "switch2-1"),
        ("drop-attribute=switch2-1:0x12", "switch2-1"),
    ] {
        let mut subnet = Subnet::new(Topology::fat_tree(4, 2).unwrap());
        let (port, fault) = (subnet.port("ca1"), Fault::parse(fault).unwrap());
        subnet.fabric.set_fault(fault).unwrap();
        subnet.start(port, Config::new());
        while !subnet.manager(port).unwrap().is_settled() {
            subnet.run(MOMENT / 20);
        }
        let manager = subnet.manager(port).unwrap();
        let names = Vec::from_iter(
            manager
                .failures()
                .map(|gap| gap.node.unwrap().description().unwrap().text()),
        );
        assert_eq!(names, [named], "{fault}");

        // All the others can talk.
        let to = Address::general_services(Lid(lid(&subnet, "ca1")));
        let ping = mad_core::wire::Mad::new(
            mad_core::wire::Class::PERFORMANCE,
            1,
            Method::GET,
            AttributeId::CLASS_PORT_INFO,
        );
        for from in ["ca2", "ca3", "ca4", "ca6", "ca7", "ca8"] {
            assert_eq!(
                subnet
                    .send(subnet.port(from), Request::new(to, &ping))
                    .0
                    .outcome,
                Outcome::Answered,
                "{fault}"
            );
        }
        subnet.fabric.clear_faults(fault.kind());
        subnet.run(MINUTE);
        // The best is 6, but routes that work are not moved to make room.
        assert!((6..=8).contains(&routes(&subnet).busiest), "{fault}");
    }
}

#[test]
fn a_subnet_that_does_not_fit_is_left_untouched() {
    fn leak<T: Default>() -> &'static mut T {
        Box::leak(Box::default())
    }
    let lids = Shortage::Lids {
        needed: 65,
        room: 63,
    };
    for (topology, storage, shortage) in [
        (
            Topology::built_in(),
            leak::<sm::Resources<7, 64>>().into(),
            Some(Shortage::NodesOrPorts),
        ),
        (
            Topology::built_in(),
            leak::<sm::Resources<8, 15>>().into(),
            Some(Shortage::NodesOrPorts),
        ),
        (
            Topology::built_in(),
            leak::<sm::Resources<8, 16, 0>>().into(),
            Some(Shortage::Switches),
        ),
        (
            Topology::fat_tree(64, 1).unwrap(),
            leak::<sm::Resources<65, 129>>().into(),
            Some(lids),
        ),
        (
            Topology::built_in(),
            leak::<sm::Resources<8, 16, 1>>().into(),
            None,
        ),
    ] {
        let mut subnet = Subnet::new(topology);
        let port = subnet.port("ca1");
        subnet.start_in(port, Config::new(), storage);
        subnet.run(MINUTE);
        assert_eq!(subnet.manager(port).unwrap().report().shortage, shortage);
        assert_eq!(subnet.writes == 0, shortage.is_some());
    }
}

#[test]
fn replaced_nodes_do_not_use_the_storage_up() {
    let mut subnet = Subnet::new(Topology::built_in());
    let storage = Box::leak(Box::new(sm::Resources::<9, 17, 1>::new()));
    subnet.start_in(subnet.port("ca1"), Config::new(), storage.into());
    for guid in 1..6 {
        subnet
            .fabric
            .set_guid(subnet.port("ca3").node, mad_core::wire::Guid(guid << 8))
            .unwrap();
        subnet.run(MOMENT);
        routes(&subnet);
    }
    assert_eq!(lid(&subnet, "ca7"), 8);
}
