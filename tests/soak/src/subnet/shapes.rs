//! Fabrics on which shortest paths have credit loops.

use mad_core::attr::NodeType;
use mad_core::wire::Guid;
use mad_topology::{Node, NodeIndex, Topology};

use crate::random::Random;

/// Hands out each node's ports in turn.
#[derive(Default)]
struct Builder(Topology);

impl Builder {
    fn add(&mut self, kind: NodeType, guid: u64, ports: u8) -> NodeIndex {
        let mut node = Node::new(
            kind,
            Guid(guid << 8),
            ports,
            format!("node{}", self.0.nodes().len()),
        );
        node.enhanced_port_0 = kind == NodeType::SWITCH && guid.is_multiple_of(3);
        self.0.add(node).expect("its GUID is new")
    }

    fn join(&mut self, a: NodeIndex, b: NodeIndex) {
        let next = |node: NodeIndex| self.0[node].cables().count() as u8 + 1;
        let (a, b) = (a.port(next(a)), b.port(next(b) + u8::from(a == b)));
        self.0
            .connect(a, b, "4xEDR".parse().expect("it is a rate"))
            .expect("both ports are free");
    }
}

/// Up to 12 switches, joined as a tree and then at random, with parallel and looped cables. Up to 20
/// adapters have one or two ports.
pub fn random_fabric(seed: u64) -> Topology {
    let (mut random, mut builder) = (Random::new(!seed), Builder::default());
    let mut switches = Vec::new();
    for count in 0..=random.below(12) {
        let switch = builder.add(
            NodeType::SWITCH,
            random.bits() >> 16,
            36 + 36 * u8::from(count < 4),
        );
        if count > 0 {
            builder.join(switch, random.pick(&switches));
        }
        switches.push(switch);
    }
    for _ in 0..random.below(switches.len() + 3) {
        builder.join(random.pick(&switches), random.pick(&switches));
    }
    for _ in 0..random.below(21) {
        let ports = random.pick(&[1, 1, 2]);
        let adapter = builder.add(NodeType::CHANNEL_ADAPTER, random.bits() >> 16, ports);
        (0..ports).for_each(|_| builder.join(adapter, random.pick(&switches)));
    }
    builder.0
}

/// Rows and columns that are rings, with an adapter on each switch.
pub fn torus(rows: usize, columns: usize) -> Topology {
    let (mut builder, count) = (Builder::default(), rows * columns);
    let switches =
        Vec::from_iter((0..count).map(|at| builder.add(NodeType::SWITCH, 1 + at as u64, 8)));
    for (at, &switch) in switches.iter().enumerate() {
        let adapter = builder.add(NodeType::CHANNEL_ADAPTER, (1 + count + at) as u64, 1);
        builder.join(switch, adapter);
        builder.join(switch, switches[at - at % columns + (at + 1) % columns]);
        builder.join(switch, switches[(at + columns) % count]);
    }
    builder.0
}
