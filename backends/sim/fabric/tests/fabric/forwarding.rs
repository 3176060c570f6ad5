//! Directed routes, forwarding tables and partitions.

use mad_core::attr::{Attribute, NodeInfo, NodeType, PortState, SwitchInfo};
use mad_core::link::{Link, Routing, SendToken};
use mad_core::wire::{AttributeId, DirectedSmp, Guid, Lid, Method, PortNumber, Status};
use mad_link_sim::{Fabric, FabricError};
use mad_osal::{Instant, Now};
use mad_topology::{Node, NodeIndex, Topology};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::bench::{Bench, data, get, name_at, name_of, ping};

const LINEAR: AttributeId = AttributeId::LINEAR_FORWARDING_TABLE;

/// `ca1`, and then a row of two-port switches, each joined to the last by its port 1.
fn chain(switches: u64) -> Topology {
    let mut topology = Topology::new();
    let ca = Node::new(NodeType::CHANNEL_ADAPTER, Guid(0x100), 1, "ca1");
    let mut last = topology.add(ca).unwrap().port(1);
    for number in 1..=switches {
        let switch = Node::new(NodeType::SWITCH, Guid(number), 2, format!("s{number}"));
        let switch = topology.add(switch).unwrap();
        topology
            .connect(last, switch.port(1), "4xQDR".parse().unwrap())
            .unwrap();
        last = switch.port(2);
    }
    topology
}

#[test]
fn directed_routes_reach_nodes_and_bad_ones_are_counted() {
    let mut bench = Bench::fresh();
    for (path, name) in [
        ("0", "ca1"),
        ("0,1", "switch1"),
        ("0,1,7", "ca7"),
        ("0,1,1", "ca1"),
    ] {
        assert_eq!(bench.name(&name_at(path)).unwrap(), name);
    }
    for path in ["0,1,8", "0,1,9", "0,1,2,1"] {
        assert_eq!(bench.name(&name_at(path)), None);
    }
    assert_eq!(bench.drops(), [("port_down", 1), ("bad_route", 2)]);
}

#[test]
fn a_route_of_63_hops_goes_out_and_back() {
    let mut bench = Bench::new(Fabric::new(chain(63)));
    assert_eq!(
        bench
            .name(&name_at(&format!("0,1{}", ",2".repeat(62))))
            .unwrap(),
        "s63"
    );
}

#[test]
fn node_info_names_the_port_that_the_request_came_in_by() {
    let mut bench = Bench::fresh();
    let host = bench.attach("ca5");
    let reply = bench.ask_from(host, &get("0,1", NodeInfo::ID, 0)).unwrap();
    assert_eq!(
        NodeInfo::from_bytes(data(&reply)).local_port(),
        PortNumber(5)
    );
}

#[test]
fn lids_follow_the_table_that_was_programmed() {
    let mut bench = Bench::fresh();
    assert_eq!(bench.name(&name_of(3)), None);

    // LID 4 is led to the wrong port, and LID 5 is above the top.
    assert_eq!(
        bench.set("0,1", LINEAR, 0, &[0xff, 0, 1, 2, 7, 4]),
        Status::OK
    );
    let mut switch = SwitchInfo::ZERO;
    switch.set_linear_top(Lid(4));
    assert_eq!(
        bench.set("0,1", SwitchInfo::ID, 0, switch.as_bytes()),
        Status::OK
    );

    let names = [1, 2, 3, 4, 5].map(|lid| bench.name(&name_of(lid)).unwrap_or_default());
    assert_eq!(names, ["switch1", "ca1", "ca2", "", ""]);
    assert_eq!(bench.drops(), [("no_route", 2), ("wrong_lid", 1)]);
}

#[test]
fn a_forwarding_loop_ends() {
    let mut bench = Bench::new(Fabric::managed(chain(3)).unwrap());
    assert_eq!(bench.name(&name_of(4)).unwrap(), "s3");
    bench.set("0,1,2", LINEAR, 0, &[0xff, 1, 1, 0, 1]);
    assert_eq!(bench.name(&name_of(4)), None);
    assert_eq!(bench.drops(), [("loop", 1)]);
}

#[test]
fn a_managed_fat_tree_reaches_every_lid() {
    let topology = Topology::fat_tree(4, 3).unwrap();
    let mut bench = Bench::new(Fabric::managed(topology.clone()).unwrap());
    for (lid, node) in (1..).zip(topology.nodes()) {
        assert_eq!(bench.name(&name_of(lid)).as_ref(), Some(&node.description));
        assert!(bench.ask(&ping(lid)).is_some());
    }
}

#[test]
fn a_managed_fabric_keeps_sound_lids_and_replaces_the_others() {
    let mut topology = Topology::built_in();
    for (ca, lid, lmc) in [
        (2, 16, 2),
        (3, 18, 0),
        (4, 0, 0),
        (5, 0xc000, 0),
        (6, 33, 1),
    ] {
        let port = topology[NodeIndex(ca)].port_mut(PortNumber(1)).unwrap();
        (port.lid, port.lmc) = (Lid(lid), lmc);
    }
    let mut bench = Bench::new(Fabric::managed(topology).unwrap());
    let names = [16, 18, 3, 4, 33, 8].map(|lid| bench.name(&name_of(lid)).unwrap());
    assert_eq!(names, ["ca2", "ca3", "ca4", "ca5", "ca6", "ca7"]);
}

#[test]
fn more_end_ports_than_lids_cannot_be_managed() {
    let managed = Fabric::managed(Topology::fat_tree(58, 3).unwrap());
    assert_eq!(managed.err(), Some(FabricError::OutOfLids));
}

#[test]
fn each_subnet_of_a_fabric_is_managed() {
    let text = "Ca 2 \"ca1\"\n[1] \"a\"[1]\n[2] \"b\"[1]\nSwitch 1 \"a\"\nSwitch 1 \"b\"";
    let bench = Bench::new(Fabric::managed(Topology::parse(text, "t").unwrap()).unwrap());
    assert_eq!([1, 2].map(|port| bench.port("ca1", port).state().0), [4, 4]);
}

#[test]
fn a_route_may_begin_and_end_by_lid() {
    let mut bench = Bench::new(Fabric::managed(chain(5)).unwrap());
    for (far_lid, name) in [(Lid::PERMISSIVE, "s3"), (Lid(6), "s5")] {
        let mut packet = name_at("0,2");
        packet.peer.lid = Lid(3);
        let mut route = DirectedSmp::new(&mut packet.mad).unwrap();
        route.set_source_lid(Lid(1));
        route.set_destination_lid(far_lid);
        assert_eq!(bench.name(&packet).unwrap(), name);
    }
}

#[test]
fn only_smps_cross_a_link_that_is_not_active() {
    let mut bench = Bench::managed();
    bench.set_port("0,1", 2, |port| port.set_state(PortState::DOWN));
    assert!(bench.ask(&name_of(3)).is_some());
    assert!(bench.ask(&ping(3)).is_none());
    assert_eq!(bench.drops(), [("port_not_active", 1)]);
}

#[test]
fn two_limited_members_cannot_talk() {
    let mut bench = Bench::managed();
    for path in ["0", "0,1,2"] {
        bench.set(path, AttributeId::P_KEY_TABLE, 0, &[0x7f, 0xff]);
    }
    assert!(bench.ask(&ping(4)).is_some());
    assert!(bench.ask(&ping(3)).is_none());
    assert_eq!(bench.port("ca2", 1).p_key_violations(), 1);
    assert_eq!(
        bench.fabric.p_keys(bench.end("ca2", 1)).next(),
        Some(0x7fff)
    );
}

#[test]
fn an_enforcing_switch_port_stops_a_false_claim_of_full_membership() {
    let mut bench = Bench::managed();
    bench.set("0,1", AttributeId::P_KEY_TABLE, 1 << 16, &[0x7f, 0xff]);
    assert!(bench.ask(&ping(3)).is_some());
    bench.set_port("0,1", 1, |port| port.set_enforce_partitions_in(true));
    assert!(bench.ask(&ping(3)).is_none());
    assert_eq!(bench.drops(), [("bad_p_key", 1)]);
}

#[test]
fn each_block_of_a_switch_is_kept_apart_and_ends_where_it_says() {
    let mut bench = Bench::fresh();
    for (id, first, second, beyond) in [
        (AttributeId::P_KEY_TABLE, 0, 8 << 16, 9 << 16),
        (AttributeId::SL_TO_VL_TABLE, 0x0102, 0x0201, 0x0109),
        (
            AttributeId::VL_ARBITRATION_TABLE,
            0x1_0001,
            0x3_0001,
            0x2_0001,
        ),
        (LINEAR, 767, 0, 768),
        (AttributeId::MULTICAST_FORWARDING_TABLE, 0, 31, 1 << 28),
    ] {
        assert_eq!(bench.set("0,1", id, first, &[1]), Status::OK);
        assert_eq!(bench.set("0,1", id, second, &[2]), Status::OK);
        assert_eq!(bench.set("0,1", id, beyond, &[3]), Status::INVALID_FIELD);
        let stored = [first, second].map(|at| data(&bench.ask(&get("0,1", id, at)).unwrap())[0]);
        assert_eq!(stored, [1, 2], "{id}");
    }
}

/// New values for bytes of a MAD. Many are small, because those reach the most code.
fn changes() -> impl Strategy<Value = Vec<(usize, u8)>> {
    vec((0..136_usize, prop_oneof![0..9_u8, any::<u8>()]), 0..6)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mangled_request_gets_one_answer_or_one_named_drop(
        requests in vec((0x10..0x1e_u16, 1..3_u8, 0..3_usize, changes()), 64),
    ) {
        // The fabric is never polled, so it sends no trap that would be counted too.
        let mut fabric = Fabric::managed(Topology::built_in()).unwrap();
        let home = fabric.attach(NodeIndex(1).port(1)).unwrap();
        let now = Now::exact(Instant::ZERO);
        for (attribute, method, form, changes) in requests {
            let mut packet = [name_at("0,1,2"), name_of(1), ping(1)][form].clone();
            let Routing::Stack(role) = fabric.port(home).routing() else { unreachable!() };
            role.send(&mut packet).unwrap();
            packet.mad.set_attribute_id(AttributeId(attribute));
            packet.mad.set_method(Method(method));
            for (at, value) in changes {
                packet.mad.as_bytes_mut()[at] = value;
            }
            if packet.mad.method() == Method::TRAP_REPRESS {
                continue;
            }
            let before = fabric.drops().total();
            let mut link = fabric.port(home);
            link.transmit(now, &packet, SendToken::UNTRACKED).unwrap();
            let answers = std::iter::from_fn(|| link.receive(now, &mut packet)).count() as u64;
            prop_assert_eq!(answers + fabric.drops().total() - before, 1);
        }
    }
}
