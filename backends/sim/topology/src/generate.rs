//! Fabrics that need no file. Their LIDs count from 1, as if a subnet manager had run.

use mad_core::attr::{LinkRate, LinkSpeed, LinkWidth, NodeType};
use mad_core::wire::{Guid, Lid};

use crate::{BuildError, End, Node, NodeIndex, Topology};

/// Generated GUIDs have the "locally administered" bit, so they are no vendor's.
const CA_GUIDS: u64 = 0x0200_0000_0100_0000;
const SWITCH_GUIDS: u64 = 0x0200_0000_0200_0000;
/// The gap between nodes leaves room for their ports' GUIDs.
const GUID_STEP: u64 = 0x10;
const BUILT_IN_CAS: u8 = 7;
/// A route across the tree and back into it must fit in 63 hops.
const MAX_LEVELS: u32 = 16;

/// Why there is no such fat tree.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FatTreeError {
    /// The radix is odd, or out of range.
    #[error("a fat tree's radix is an even number from 2 to 254, not {0}")]
    Radix(u32),
    /// The number of levels is out of range.
    #[error("a fat tree has 1 to {MAX_LEVELS} levels, not {0}")]
    Levels(u32),
    /// It has too many nodes or ports.
    #[error(transparent)]
    Size(#[from] BuildError),
}

impl Topology {
    /// An eight-port switch, `switch1`, with CAs `ca1` to `ca7` on its first seven ports.
    pub fn built_in() -> Self {
        let build = || {
            let mut fabric = Self::new();
            let switch = fabric.add_generated(NodeType::SWITCH, 8, "switch1".into())?;
            (1..=BUILT_IN_CAS)
                .try_for_each(|port| fabric.add_ca(port.into(), switch.port(port)))
                .map(|()| fabric)
        };
        build().expect("the built-in fabric is consistent")
    }

    /// A full fat tree of switches with `radix` ports.
    ///
    /// Its CAs are `ca1` onwards. `switch1-1` is the first leaf, and `switch2-1` is above it.
    pub fn fat_tree(radix: u32, levels: u32) -> Result<Self, FatTreeError> {
        let tree = FatTree::new(radix, levels)?;
        let mut fabric = Self::new();
        for level in 0..levels {
            for place in 1..=tree.switches_at(level) {
                let description = format!("switch{}-{place}", level + 1);
                fabric.add_generated(NodeType::SWITCH, radix as u8, description)?;
            }
        }
        for level in 0..levels - 1 {
            for place in 0..tree.switches_at(level) {
                for uplink in 0..tree.half {
                    let (lower, upper) = tree.uplink(level, place, uplink);
                    fabric.join(lower, upper)?;
                }
            }
        }
        let per_leaf = if levels == 1 { radix } else { tree.half };
        for ca in 0..tree.cas() {
            fabric.add_ca(ca + 1, tree.port(0, ca / per_leaf, ca % per_leaf))?;
        }
        Ok(fabric)
    }

    fn add_ca(&mut self, number: u32, switch_port: End) -> Result<(), BuildError> {
        let ca = self.add_generated(NodeType::CHANNEL_ADAPTER, 1, format!("ca{number}"))?;
        self.join(switch_port, ca.port(1))
    }

    fn add_generated(
        &mut self,
        kind: NodeType,
        port_count: u8,
        description: String,
    ) -> Result<NodeIndex, BuildError> {
        let number = self.nodes().len() as u64 + 1;
        let base = match kind {
            NodeType::SWITCH => SWITCH_GUIDS,
            _ => CA_GUIDS,
        };
        let guid = Guid(base + number * GUID_STEP);
        let mut node = Node::new(kind, guid, port_count, description);
        let lid = u16::try_from(number).ok().map(Lid);
        if let Some(port) = node.port_mut(node.default_port()) {
            port.lid = lid.filter(|lid| lid.is_unicast()).unwrap_or_default();
        }
        self.add(node)
    }

    fn join(&mut self, a: End, b: End) -> Result<(), BuildError> {
        self.connect(a, b, LinkRate::new(LinkWidth::X4, LinkSpeed::Edr))
    }
}

/// The top level has `top` switches and every other level twice as many. A switch's place in its
/// level is a number in base `half`, and going up from level n changes digit n.
struct FatTree {
    half: u32,
    levels: u32,
    top: u32,
}

impl FatTree {
    fn new(radix: u32, levels: u32) -> Result<Self, FatTreeError> {
        if !radix.is_multiple_of(2) || !(2..=Node::MAX_PORTS.into()).contains(&radix) {
            return Err(FatTreeError::Radix(radix));
        }
        if !(1..=MAX_LEVELS).contains(&levels) {
            return Err(FatTreeError::Levels(levels));
        }
        let half = radix / 2;
        let top = half.saturating_pow(levels - 1);
        if top.saturating_mul(radix + 2 * levels - 1) as usize > Topology::MAX_NODES {
            return Err(BuildError::TooLarge.into());
        }
        Ok(Self { half, levels, top })
    }

    fn cas(&self) -> u32 {
        2 * self.half * self.top
    }

    fn switches_at(&self, level: u32) -> u32 {
        if level + 1 == self.levels {
            self.top
        } else {
            2 * self.top
        }
    }

    fn port(&self, level: u32, place: u32, offset: u32) -> End {
        NodeIndex(level * 2 * self.top + place).port(offset as u8 + 1)
    }

    fn uplink(&self, level: u32, place: u32, uplink: u32) -> (End, End) {
        let weight = self.half.pow(level);
        let digit = place / weight % self.half;
        let above = place - digit * weight + uplink * weight;
        // The top level is shared by both halves of the tree, each on half of its ports.
        let width = self.switches_at(level + 1);
        let upper = self.port(level + 1, above % width, above / width * self.half + digit);
        (self.port(level, place, self.half + uplink), upper)
    }
}
