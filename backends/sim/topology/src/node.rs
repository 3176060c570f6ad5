//! The parts of a fabric.

use std::fmt;

use mad_core::attr::{LinkRate, NodeType};
use mad_core::wire::{Guid, Lid, Oui, PortNumber};

/// A node's place in [`Topology::nodes`](crate::Topology::nodes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeIndex(pub u32);

impl NodeIndex {
    /// For indexing a table with one entry a node.
    pub const fn as_usize(self) -> usize {
        self.0 as usize
    }

    /// That port of this node.
    pub const fn port(self, number: u8) -> End {
        End {
            node: self,
            port: PortNumber(number),
        }
    }
}

/// One port of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct End {
    /// The node.
    pub node: NodeIndex,
    /// Its port.
    pub port: PortNumber,
}

/// A cable, seen from one of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cable {
    /// The other end.
    pub peer: End,
    /// The active width and speed.
    pub rate: LinkRate,
}

/// A port. A switch has one address, and that is on its port 0: see [`Node::address_of`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Port {
    /// The port's GUID.
    pub guid: Guid,
    /// Its base LID, if it has one.
    pub lid: Lid,
    /// It answers to 2^LMC LIDs.
    pub lmc: u8,
    pub(crate) cable: Option<Cable>,
}

impl Port {
    /// What is plugged in. Without a cable the port is down.
    pub const fn cable(&self) -> Option<Cable> {
        self.cable
    }
}

/// A switch, a channel adapter (CA) or a router.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// Its name in a topology file, such as `S-0002c90300001234`.
    pub id: String,
    /// What it is.
    pub node_type: NodeType,
    /// Its NodeDescription. This is anybody's text: escape it for output.
    pub description: String,
    /// Its node GUID.
    pub guid: Guid,
    /// Its system image GUID.
    pub system_guid: Guid,
    /// Its maker's OUI.
    pub vendor_id: Oui,
    /// Its maker's number for the model.
    pub device_id: u16,
    /// Whether it is a switch with an enhanced port 0.
    pub enhanced_port_0: bool,
    ports: Box<[Port]>,
}

impl Node {
    /// The most ports that a node can have.
    pub const MAX_PORTS: u8 = 254;

    /// A node with no cables and no LIDs, whose id is the one that `ibnetdiscover` would print.
    ///
    /// A switch's ports share `guid`. Other ports have `guid` plus their number, as in ibsim.
    pub fn new(
        node_type: NodeType,
        guid: Guid,
        port_count: u8,
        description: impl Into<String>,
    ) -> Self {
        let step = u64::from(node_type != NodeType::SWITCH);
        let port = |number| Port {
            guid: Guid(guid.0.wrapping_add(step * u64::from(number))),
            ..Port::default()
        };
        Self {
            id: DumpId(node_type, guid).to_string(),
            node_type,
            description: description.into(),
            guid,
            system_guid: guid,
            vendor_id: Oui(0),
            device_id: 0,
            enhanced_port_0: false,
            ports: (0..=port_count).map(port).collect(),
        }
    }

    /// Whether this is a switch.
    pub fn is_switch(&self) -> bool {
        self.node_type == NodeType::SWITCH
    }

    /// How many ports can take a cable.
    pub fn port_count(&self) -> u8 {
        (self.ports.len() - 1) as u8
    }

    /// The ports, by number. Entry 0 means something only on a switch.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// That port, if the node has it.
    pub fn port(&self, number: PortNumber) -> Option<&Port> {
        self.ports
            .get(usize::from(number.0))
            .filter(|_| number.0 != 0 || self.is_switch())
    }

    /// That port, if the node has it.
    pub fn port_mut(&mut self, number: PortNumber) -> Option<&mut Port> {
        self.port(number)?;
        self.ports.get_mut(usize::from(number.0))
    }

    /// The port whose GUID, LID and LMC stand for port `number`: itself, or a switch's port 0.
    pub fn address_of(&self, number: PortNumber) -> &Port {
        match self.port(number) {
            Some(port) if !self.is_switch() => port,
            _ => &self.ports[0],
        }
    }

    /// The cables, with the port that each is in.
    pub fn cables(&self) -> impl Iterator<Item = (PortNumber, Cable)> {
        self.ports
            .iter()
            .zip(0..=u8::MAX)
            .filter_map(|(port, number)| Some((PortNumber(number), port.cable?)))
    }

    /// Where a program on this node attaches: a switch's port 0, or else the first port with a
    /// cable.
    pub fn default_port(&self) -> PortNumber {
        match self.cables().next() {
            _ if self.is_switch() => PortNumber::MANAGEMENT,
            Some((number, _)) => number,
            None => PortNumber(1),
        }
    }
}

/// The id that `ibnetdiscover` gives a node.
pub(crate) struct DumpId(pub(crate) NodeType, pub(crate) Guid);

impl fmt::Display for DumpId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.0 {
            NodeType::SWITCH => 'S',
            NodeType::ROUTER => 'R',
            _ => 'H',
        };
        write!(f, "{letter}-{:016x}", self.1.0)
    }
}
