//! Which nodes share a box in the picture, and in which tier it stands.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use mad_core::discover::{Node, Port, Subnet};

/// With more nodes than this, adapters are folded into their switches.
const MOST_NODES: usize = 40;
/// With more switches than this, those that are cabled alike share a box.
const MOST_SWITCHES: usize = 64;

/// One box.
pub(super) struct Shape<'s> {
    pub(super) nodes: Vec<Node<'s>>,
    pub(super) adapters: usize,
    /// Adapters are in tier 0, and leaves in tier 1.
    pub(super) tier: usize,
}

pub(super) struct Layout<'s> {
    pub(super) shapes: Vec<Shape<'s>>,
    /// By the index of each node, but for folded adapters.
    pub(super) shape_of: HashMap<usize, usize>,
    pub(super) is_folded: bool,
}

fn neighbours(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.ports().filter_map(Port::peer).map(Port::node)
}

fn is_switch(node: &Node<'_>) -> bool {
    node.info().is_switch()
}

/// The nodes in `marked` keep boxes of their own.
pub(super) fn lay_out<'s>(subnet: &'s Subnet<'_>, marked: &HashSet<usize>) -> Layout<'s> {
    let (tiers, is_folded) = (tiers(subnet), subnet.node_count() > MOST_NODES);
    let shares = subnet.nodes().filter(is_switch).count() > MOST_SWITCHES;
    let mut nodes = Vec::from_iter(subnet.nodes());
    nodes.sort_by_key(|node| {
        (
            tiers[node.index()],
            node.description().map(|name| natural(name.text())),
            node.info().node_guid(),
        )
    });
    let mut layout = Layout {
        shapes: Vec::new(),
        shape_of: HashMap::new(),
        is_folded,
    };
    // Leaves are alike if they have the same switches above, and others if the same kinds below.
    let (mut kinds, mut kind_of, mut boxes, mut folded) = (
        HashMap::new(),
        vec![0; nodes.len()],
        HashMap::new(),
        Vec::new(),
    );
    for node in nodes {
        let (index, tier) = (node.index(), tiers[node.index()]);
        let is_plain = !marked.contains(&index);
        if let Some(switch) = neighbours(node)
            .find(is_switch)
            .filter(|_| is_folded && tier == 0 && is_plain)
        {
            folded.push(switch.index());
            continue;
        }
        let near = neighbours(node).filter(is_switch).map(Node::index);
        let key: BTreeSet<usize> = match tier {
            0 | 1 => near.collect(),
            _ => near
                .filter(|&other| tiers[other] < tier)
                .map(|other| kind_of[other])
                .collect(),
        };
        let (kind_count, next) = (kinds.len(), layout.shapes.len());
        kind_of[index] = *kinds.entry((tier, key)).or_insert(kind_count);
        let shape = if shares && tier > 0 && is_plain {
            *boxes.entry(kind_of[index]).or_insert(next)
        } else {
            next
        };
        if shape == next {
            layout.shapes.push(Shape {
                nodes: Vec::new(),
                adapters: 0,
                tier,
            });
        }
        layout.shapes[shape].nodes.push(node);
        layout.shape_of.insert(index, shape);
    }
    for switch in folded {
        layout.shapes[layout.shape_of[&switch]].adapters += 1;
    }
    layout
}

/// So that `ca2` comes before `ca10`.
fn natural(name: &str) -> (usize, &str) {
    (name.len(), name)
}

/// Some switches have an adapter built in, so a leaf is one with at least a quarter of the most.
fn tiers(subnet: &Subnet<'_>) -> Vec<usize> {
    let adapters = |node: Node<'_>| neighbours(node).filter(|peer| !is_switch(peer)).count();
    let most = subnet
        .nodes()
        .filter(is_switch)
        .map(adapters)
        .max()
        .unwrap_or(0);
    let mut leaves = Vec::from_iter(
        subnet
            .nodes()
            .filter(|&node| is_switch(&node) && 4 * adapters(node) >= most),
    );
    if most == 0 {
        leaves.truncate(1);
    }
    let mut tiers = vec![0; subnet.node_count()];
    leaves.iter().for_each(|leaf| tiers[leaf.index()] = 1);
    let mut queue = VecDeque::from(leaves);
    while let Some(node) = queue.pop_front() {
        for next in neighbours(node).filter(is_switch) {
            if tiers[next.index()] == 0 {
                tiers[next.index()] = tiers[node.index()] + 1;
                queue.push_back(next);
            }
        }
    }
    tiers
}
