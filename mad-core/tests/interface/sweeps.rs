//! Sweeps of simulated fabrics that are awkward, or that change.

use mad_core::attr::{Attribute, ExtendedPortInfo, NodeType, PortInfo};
use mad_core::discover::{Discovery, NodeSlot, PortSlot, Problem, Subnet};
use mad_core::link::{Hook, Hooked, Link, Verdict};
use mad_core::wire::{Guid, Packet};
use mad_core::{AgentConfig, Retries};
use mad_faults::{Fault, HeldSlot, Injector};
use mad_link_sim::{Fabric, SimLink};
use mad_osal::Now;
use mad_topology::{Node, NodeIndex, Topology};

use crate::fixture::*;

/// Nodes as their GUIDs and port counts, of which those with more than two ports are switches, and
/// cables as pairs of a node's place and its port.
fn topology(nodes: &[(u64, u8)], cables: &[[(u32, u8); 2]]) -> Topology {
    let mut topology = Topology::new();
    for (index, &(guid, ports)) in nodes.iter().enumerate() {
        let kind = if ports > 2 {
            NodeType::SWITCH
        } else {
            NodeType::CHANNEL_ADAPTER
        };
        topology
            .add(Node::new(kind, Guid(guid << 8), ports, format!("n{index}")))
            .unwrap();
    }
    for cable in cables {
        let [a, b] = cable.map(|(node, port)| NodeIndex(node).port(port));
        topology.connect(a, b, "4xFDR10".parse().unwrap()).unwrap();
    }
    topology
}

fn attached(topology: &Topology) -> SimLink {
    let port = topology[NodeIndex(0)].default_port();
    SimLink::new(Fabric::new(topology.clone()), NodeIndex(0).port(port.0)).unwrap()
}

fn storage() -> (&'static mut [NodeSlot], &'static mut [PortSlot]) {
    (
        vec![NodeSlot::EMPTY; 80].leak(),
        vec![PortSlot::EMPTY; 400].leak(),
    )
}

fn sweep(link: impl Link) -> Discovery<'static> {
    let (mut ib, (nodes, ports)) = (interface(link), storage());
    let agent = ib.register(AgentConfig::client()).unwrap();
    let mut sweep = Discovery::new(agent, nodes, ports).retries(Retries(20));
    ib.run(&mut sweep);
    sweep
}

/// The nodes with their routes, the cables and the gaps.
fn result(subnet: &Subnet<'_>) -> [Vec<String>; 3] {
    let name = |node: mad_core::discover::Node<'_>| node.description().unwrap().text().to_owned();
    let end =
        |port: mad_core::discover::Port<'_>| format!("{}:{}", name(port.node()), port.number());
    let nodes = subnet
        .nodes()
        .map(|node| format!("{} {}", name(node), node.route()));
    let links = subnet
        .links()
        .map(|(a, b)| format!("{} {}", end(a), end(b)));
    let gaps = subnet
        .unreachable()
        .map(|gap| format!("{} {:?}", gap.route, gap.twin.map(name)));
    [nodes.collect(), links.collect(), gaps.collect()]
}

/// Also checks that loss and delay make no difference.
fn steady_result(topology: &Topology) -> [Vec<String>; 3] {
    let clean = result(&sweep(attached(topology)));
    for seed in 0..20 {
        let mut injector = Injector::new(seed, vec![HeldSlot::EMPTY; 64]);
        for fault in ["loss=0.03", "delay=20"] {
            injector.set(Fault::parse(fault).unwrap()).unwrap();
        }
        assert_eq!(
            result(&sweep(injector.wrap(attached(topology)))),
            clean,
            "seed {seed}"
        );
    }
    clean
}

#[test]
fn every_node_of_a_long_ring_gets_a_shortest_route_whatever_the_order_of_replies() {
    let nodes = Vec::from_iter((1..=70).map(|guid| (guid, 3)));
    let cables = Vec::from_iter((0..70).map(|node| [(node, 1), ((node + 1) % 70, 2)]));
    let [nodes, links, gaps] = steady_result(&topology(&nodes, &cables));
    assert_eq!((nodes.len(), links.len(), gaps.len()), (70, 70, 0));
    assert_eq!(
        nodes.iter().map(|node| node.matches(',').count()).max(),
        Some(35)
    );
}

#[test]
fn a_second_switch_with_a_known_guid_is_reported_and_gives_no_cable() {
    let nodes = [(1, 4), (2, 4), (2, 4), (3, 1), (4, 1)];
    // Where the second seems to be, the first has no cable, one to an adapter, or one to the root.
    for (first, more) in [
        ([(1, 3), (3, 1)], "n1:3 n3:1"),
        ([(1, 2), (3, 1)], "n1:2 n3:1"),
        ([(1, 2), (0, 3)], "n0:3 n1:2"),
    ] {
        let cables = [[(0, 1), (1, 1)], [(0, 2), (2, 2)], [(2, 3), (4, 1)], first];
        let [_, links, gaps] = steady_result(&topology(&nodes, &cables));
        assert_eq!(links, ["n0:1 n1:1", more]);
        assert_eq!(gaps, [r#"0,2 Some("n1")"#]);
    }
}

#[test]
fn two_adapters_with_one_guid_are_not_taken_for_one_with_two_ports() {
    let nodes = [(1, 4), (2, 2), (2, 2)];
    let [_, links, gaps] = steady_result(&topology(&nodes, &[[(0, 1), (1, 1)], [(0, 2), (2, 2)]]));
    assert_eq!(
        (links, gaps),
        (vec!["n0:1 n1:1".into()], vec![r#"0,2 Some("n1")"#.into()])
    );
    let [_, links, gaps] = steady_result(&topology(&nodes, &[[(0, 1), (1, 1)], [(0, 2), (1, 2)]]));
    assert_eq!((links.len(), gaps.len()), (2, 0));
}

#[test]
fn a_node_that_ignores_the_question_about_fdr10_is_no_failure() {
    let topology = topology(&[(1, 4), (2, 1)], &[[(0, 1), (1, 1)]]);
    for (answers, rate) in [(true, "4xFDR10"), (false, "4xQDR")] {
        let (link, hook) = (attached(&topology), Fdr10Filter { passes: answers });
        let sweep = sweep(Hooked { link, hook });
        assert_eq!(sweep.unreachable().count(), 0);
        assert_eq!(sweep.links().next().unwrap().0.rate(), rate.parse().ok());
    }
}

/// It sees local requests and the replies of other nodes.
struct Fdr10Filter {
    passes: bool,
}

impl Hook for Fdr10Filter {
    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        if self.passes || packet.mad.attribute_id() != ExtendedPortInfo::ID {
            Verdict::NotMine
        } else {
            Verdict::Consumed
        }
    }
}

#[test]
fn a_protected_node_answers_only_a_sweep_that_has_its_key() {
    let mut ib = interface(SimLink::built_in());
    let protect = |port: &mut PortInfo| {
        port.set_m_key(7);
        port.set_m_key_protection(2);
    };
    ib.update(route("0,1"), protect).unwrap();
    let agent = ib.register(AgentConfig::client()).unwrap();
    for (key, found) in [(0, 1), (7, 8)] {
        let (nodes, ports) = storage();
        let mut sweep = Discovery::new(agent, nodes, ports).m_key(key);
        ib.run(&mut sweep);
        assert_eq!(sweep.node_count(), found);
    }
}

#[test]
fn a_second_sweep_in_the_same_storage_finds_what_a_new_one_would() {
    let topology = Topology::fat_tree(4, 3).unwrap();
    let cables = Vec::from_iter(topology.cables().map(|(end, _)| end));
    let (mut ib, (nodes, ports)) = (interface(attached(&topology)), storage());
    let agent = ib.register(AgentConfig::client()).unwrap();
    let mut kept = Discovery::new(agent, nodes, ports);
    for round in 0..40usize {
        let fabric = ib.driver.link_mut().fabric_mut();
        for (index, &end) in cables.iter().enumerate() {
            if (index * 7 + round * round) % (2 + round % 5) == 0 {
                fabric.pull_cable(end).unwrap();
            } else {
                fabric.restore_cable(end).unwrap();
            }
        }
        kept.restart();
        ib.run(&mut kept);
        let (nodes, ports) = storage();
        let mut new = Discovery::new(agent, nodes, ports);
        ib.run(&mut new);
        let routes = |subnet: &Subnet<'_>| {
            let ends = subnet.nodes().flat_map(|node| node.ports());
            let ends =
                ends.map(|port| format!("{port:?} {:?} {}", port.peer(), port.node().route()));
            (
                subnet.node_count(),
                std::collections::BTreeSet::from_iter(ends),
            )
        };
        assert_eq!(routes(&kept), routes(&new), "round {round}");
        assert!(
            kept.unreachable()
                .all(|gap| gap.problem != Problem::DuplicateGuid)
        );
    }
}
