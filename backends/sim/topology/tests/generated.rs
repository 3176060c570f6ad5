//! Generated fabrics, and finding nodes in them.

use std::collections::HashSet;

use mad_core::attr::NodeType;
use mad_topology::{LookupError, NodeIndex, Topology};

/// Switches, CAs and cables.
fn size(fabric: &Topology) -> [usize; 3] {
    let [switches, cas] =
        [NodeType::SWITCH, NodeType::CHANNEL_ADAPTER].map(|kind| fabric.count(kind));
    [switches, cas, fabric.cables().count()]
}

/// How many hops it takes to reach every node from the first CA.
fn depth(fabric: &Topology) -> usize {
    let mut edge = vec![fabric.attachment_point(None).unwrap().node];
    let mut seen: HashSet<NodeIndex> = edge.iter().copied().collect();
    let mut hops = 0;
    while seen.len() < fabric.nodes().len() {
        assert!(!edge.is_empty(), "the fabric is in pieces");
        edge = edge
            .iter()
            .flat_map(|&node| fabric[node].cables())
            .map(|(_, cable)| cable.peer.node)
            .filter(|&peer| seen.insert(peer))
            .collect();
        hops += 1;
    }
    hops
}

#[test]
fn the_built_in_fabric_is_a_switch_with_seven_cas() {
    assert_eq!(size(&Topology::built_in()), [1, 7, 7]);
}

#[test]
fn fat_trees_are_full_and_as_deep_as_they_should_be() {
    for (radix, levels, expected) in [
        (4, 1, [1, 4, 4]),
        (2, 3, [5, 2, 6]),
        (4, 4, [56, 32, 128]),
        (36, 2, [54, 648, 1_296]),
        (36, 3, [1_620, 11_664, 34_992]),
    ] {
        let fabric = Topology::fat_tree(radix, levels).unwrap();
        assert_eq!(size(&fabric), expected);
        assert_eq!(depth(&fabric), 2 * levels as usize);
        let mut nodes = fabric.nodes().iter();
        assert!(nodes.all(|node| node.cables().count() == node.port_count().into()));
    }
}

#[test]
fn an_impossible_fat_tree_is_refused_with_the_reason() {
    for (fabric, reason) in [
        ("fat-tree:35:2", "even"),
        ("fat-tree:256:1", "254"),
        ("fat-tree:4:0", "levels"),
        ("fat-tree:254:16", "100000 nodes"),
        ("fat-tree:36", "RADIX:LEVELS"),
    ] {
        let error = Topology::load(fabric).unwrap_err().to_string();
        assert!(error.contains(reason), "{fabric}: {error}");
    }
}

#[test]
fn a_node_is_found_by_id_description_or_guid() {
    let fabric = Topology::built_in();
    for name in [
        "ca3",
        "H-0200000001000040",
        "0x0200000001000040",
        "200000001000041",
        "0200:0000:0100:0040",
    ] {
        assert_eq!(fabric.find(name), Ok(NodeIndex(3)), "{name}");
    }
    assert!(matches!(
        fabric.find("ca8"),
        Err(LookupError::Unknown { .. })
    ));
}

#[test]
fn a_shared_description_is_refused_with_ids_to_choose_from() {
    let mut fabric = Topology::built_in();
    fabric[NodeIndex(2)].description = "ca1".into();
    let error = fabric.find("ca1").unwrap_err().to_string();
    assert!(error.contains("2 nodes") && error.contains("H-0200000001000030"));
}
