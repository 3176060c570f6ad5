//! Packets for a group.

use mad_core::wire::{AttributeId, Lid};
use mad_link_sim::Fabric;
use mad_topology::Topology;

use crate::bench::Bench;

/// Two switches that are joined twice, with two adapters on each.
const PAIR: &str = r#"
Switch 4 "a"
[1] "ca1"[1]
[2] "ca2"[1]
[3] "b"[3]
[4] "b"[4]
Switch 4 "b"
[1] "ca3"[1]
[2] "ca4"[1]
Ca 1 "ca1"
Ca 1 "ca2"
Ca 1 "ca3"
Ca 1 "ca4"
"#;

/// Who gets a packet from `ca1` when the switches mark these ports, and what is dropped.
fn deliver(at_a: u8, at_b: u8) -> (Vec<String>, Vec<(&'static str, u64)>) {
    let mut bench = Bench::new(Fabric::managed(Topology::parse(PAIR, "t").unwrap()).unwrap());
    for (path, mask) in [("0,1", at_a), ("0,1,3", at_b)] {
        bench.set(path, AttributeId::MULTICAST_FORWARDING_TABLE, 0, &[0, mask]);
        bench.set_multicast_top(path, Lid::FIRST_MULTICAST);
    }
    let from = bench.end("ca1", 1);
    let ends = bench
        .fabric
        .send_multicast(from, Lid::FIRST_MULTICAST)
        .unwrap();
    let name = |end: &mad_topology::End| bench.fabric.topology()[end.node].description.clone();
    (ends.iter().map(name).collect(), bench.drops())
}

#[test]
fn each_marked_port_gets_one_copy_and_the_sender_none() {
    let (reached, drops) = deliver(0b0_1110, 0b0_1100);
    assert_eq!((reached, drops), (vec!["ca2".into(), "ca4".into()], vec![]));
}

#[test]
fn a_dead_end_and_a_loop_are_counted() {
    assert_eq!(deliver(0b0_1010, 0b0_1000), (vec![], vec![("no_route", 1)]));
    assert_eq!(deliver(0b1_1000, 0b1_1000).1, [("loop", 2)]);
}
