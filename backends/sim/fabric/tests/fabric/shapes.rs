//! Nodes and cables of the less usual kinds.

use mad_core::attr::{Attribute, NodeInfo, NodeType, PhysicalState, PortInfo, PortState};
use mad_core::wire::{AttributeId, Guid, Lid, PortNumber, Status};
use mad_link_sim::Fabric;
use mad_topology::{Node, Topology};

use crate::bench::{Bench, data, get};

const EXTENDED_PORT_INFO: AttributeId = AttributeId(0xff90);

/// `ca1` is on port 1 of a switch with an enhanced port 0, and `dual` on ports 2 and 3, the last
/// at FDR10. Port 4 goes to port 5, and port 6 has a loopback plug.
fn bench() -> Bench {
    let mut topology = Topology::new();
    let mut switch = Node::new(NodeType::SWITCH, Guid(0x10), 6, "switch");
    switch.enhanced_port_0 = true;
    let [switch, ca, dual] = [
        switch,
        Node::new(NodeType::CHANNEL_ADAPTER, Guid(0x20), 1, "ca1"),
        Node::new(NodeType::CHANNEL_ADAPTER, Guid(0x30), 2, "dual"),
    ]
    .map(|node| topology.add(node).unwrap());
    for (port, peer, rate) in [
        (1, ca.port(1), "4xNDR"),
        (2, dual.port(1), "2xHDR"),
        (3, dual.port(2), "4xFDR10"),
        (4, switch.port(5), "1xSDR"),
        (6, switch.port(6), "12xQDR"),
    ] {
        topology
            .connect(switch.port(port), peer, rate.parse().unwrap())
            .unwrap();
    }
    Bench::new(Fabric::new(topology))
}

fn identity(bench: &mut Bench, path: &str) -> (Guid, PortNumber) {
    let info = NodeInfo::from_bytes(data(&bench.ask(&get(path, NodeInfo::ID, 0)).unwrap()));
    (info.port_guid(), info.local_port())
}

#[test]
fn each_port_of_an_adapter_has_its_own_guid_and_lid_and_is_set_only_through_itself() {
    let mut bench = bench();
    assert_eq!(identity(&mut bench, "0,1,2"), (Guid(0x31), PortNumber(1)));
    assert_eq!(identity(&mut bench, "0,1,3"), (Guid(0x32), PortNumber(2)));
    bench.set_port("0,1,3", 2, |port| port.set_lid(Lid(7)));
    assert_eq!(
        [1, 2].map(|port| bench.port("dual", port).lid()),
        [Lid(0), Lid(7)]
    );
    let mut sound = bench.port("dual", 1);
    sound.set_lid(Lid(8));
    sound.set_state(PortState::NO_CHANGE);
    sound.set_physical_state(PhysicalState::NO_CHANGE);
    assert_eq!(
        bench.set("0,1,3", PortInfo::ID, 1, sound.as_bytes()),
        Status::INVALID_FIELD
    );
}

#[test]
fn a_cable_may_come_back_to_its_own_switch_or_port() {
    let mut bench = bench();
    assert_eq!(identity(&mut bench, "0,1,4"), (Guid(0x10), PortNumber(5)));
    assert_eq!(identity(&mut bench, "0,1,6"), (Guid(0x10), PortNumber(6)));
}

#[test]
fn ports_show_their_cables_rates() {
    let bench = bench();
    let capabilities = bench.port("switch", 0).capabilities();
    let rates = [1, 2, 3, 4, 6].map(|port| bench.port("switch", port).active_rate(capabilities));
    let names = rates.map(|rate| rate.unwrap().to_string());
    assert_eq!(names, ["4xNDR", "2xHDR", "4xQDR", "1xSDR", "12xQDR"]);
}

#[test]
fn fdr10_shows_in_the_vendor_attribute() {
    let mut bench = bench();
    let mut ask = |path, port| bench.ask(&get(path, EXTENDED_PORT_INFO, port)).unwrap();
    assert_eq!([3, 6].map(|port| data(&ask("0,1", port))[15]), [1, 0]);
    assert_eq!(ask("0,1", 7).status(), Status::INVALID_FIELD);
    assert_eq!(ask("0", 1).status(), Status::UNSUPPORTED);
}

#[test]
fn only_an_enhanced_port_0_waits_for_a_subnet_manager() {
    assert_eq!(bench().port("switch", 0).state(), PortState::INITIALIZE);
    assert_eq!(Bench::fresh().port("switch1", 0).state(), PortState::ACTIVE);
}
