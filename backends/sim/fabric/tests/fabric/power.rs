//! Nodes that lose power or are replaced.

use mad_core::attr::{Attribute, NodeInfo, PortState, SwitchInfo};
use mad_core::perf::Counter;
use mad_core::wire::{AttributeId, Guid, Lid};

use crate::bench::{Bench, data, get, name_at, name_of};

#[test]
fn a_rebooted_switch_has_no_lid_tables_or_counters() {
    let mut bench = Bench::managed();
    bench.fault("counter=switch1:3:SymbolErrorCounter:9");
    bench.set("0,1", AttributeId::MULTICAST_FORWARDING_TABLE, 0, &[0, 6]);
    bench.fabric.reboot(bench.end("switch1", 0).node).unwrap();

    assert_eq!(bench.port("switch1", 0).lid(), Lid(0));
    assert_eq!(bench.port("ca3", 1).state(), PortState::INITIALIZE);
    assert_eq!(bench.port("ca3", 1).lid(), Lid(4));
    let mut read = |id| data(&bench.ask(&get("0,1", id, 0)).unwrap());
    assert_eq!(read(AttributeId::LINEAR_FORWARDING_TABLE), [0xff; 64]);
    assert_eq!(read(AttributeId::MULTICAST_FORWARDING_TABLE), [0; 64]);
    let info = SwitchInfo::from_bytes(read(SwitchInfo::ID));
    assert_eq!(info.linear_top(), Lid(0));
    assert_eq!(bench.name(&name_of(4)), None);

    bench.fabric.manage().unwrap();
    assert_eq!(bench.counter(1, 3, Counter::SymbolErrors), 0);
}

#[test]
fn a_node_that_is_off_has_no_links_and_answers_nobody() {
    let mut bench = Bench::fresh();
    let [own, other] = ["ca1", "ca3"].map(|name| bench.end(name, 1).node);
    bench.fabric.power_off(other).unwrap();
    assert_eq!(bench.port("switch1", 3).state(), PortState::DOWN);
    bench.fabric.power_on(other).unwrap();
    assert_eq!(bench.name(&name_at("0,1,3")).unwrap(), "ca3");

    bench.fabric.power_off(own).unwrap();
    assert_eq!(bench.name(&name_at("0")), None);
    assert_eq!(bench.drops(), [("powered_off", 1)]);
}

#[test]
fn a_replaced_adapter_has_new_guids_and_no_lid() {
    let mut bench = Bench::managed();
    let node = bench.end("ca3", 1).node;
    bench.fabric.set_guid(node, Guid(0x500)).unwrap();
    let info = NodeInfo::from_bytes(data(&bench.ask(&get("0,1,3", NodeInfo::ID, 0)).unwrap()));
    assert_eq!(
        [info.node_guid(), info.port_guid()],
        [0x500, 0x501].map(Guid)
    );
    assert_eq!(bench.port("ca3", 1).lid(), Lid(0));
}
