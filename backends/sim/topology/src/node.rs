//! The parts of a fabric.

use std::fmt;

use mad_core::attr::NodeType;
use mad_core::wire::{Guid, Lid, Oui, PortNumber};

use crate::Cable;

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

/// A port. A switch has one address, and that is on its port 0: see [`Node::address_of`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    ports: Ports,
}

/// Only a port that has been changed takes memory.
#[derive(Clone, Debug, Eq)]
struct Ports {
    count: u8,
    /// An unchanged port's GUID is the first, plus its number times the step.
    first_guid: u64,
    guid_step: u8,
    /// In order of their numbers.
    changed: Vec<(u8, Port)>,
}

impl Ports {
    fn place(&self, number: u8) -> Result<usize, usize> {
        self.changed.binary_search_by_key(&number, |entry| entry.0)
    }

    fn get(&self, number: u8) -> Port {
        let unchanged = |_| Port {
            guid: Guid(
                self.first_guid
                    .wrapping_add((self.guid_step * number).into()),
            ),
            ..Port::default()
        };
        self.place(number)
            .map_or_else(unchanged, |at| self.changed[at].1)
    }

    fn get_mut(&mut self, number: u8) -> &mut Port {
        let at = self.place(number).unwrap_or_else(|at| {
            // Most nodes are adapters with one port.
            if self.changed.is_empty() {
                self.changed.reserve_exact(1);
            }
            self.changed.insert(at, (number, self.get(number)));
            at
        });
        &mut self.changed[at].1
    }
}

impl PartialEq for Ports {
    fn eq(&self, other: &Self) -> bool {
        self.count == other.count && (0..=self.count).all(|n| self.get(n) == other.get(n))
    }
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
        Self {
            id: DumpId(node_type, guid).to_string(),
            node_type,
            description: description.into(),
            guid,
            system_guid: guid,
            vendor_id: Oui(0),
            device_id: 0,
            enhanced_port_0: false,
            ports: Ports {
                count: port_count,
                first_guid: guid.0,
                guid_step: (node_type != NodeType::SWITCH).into(),
                changed: Vec::new(),
            },
        }
    }

    /// Changes its GUID. Its ports' GUIDs move by as much, and so does a system GUID that was the same.
    pub fn set_guid(&mut self, guid: Guid) {
        let shift = guid.0.wrapping_sub(self.guid.0);
        if self.system_guid == self.guid {
            self.system_guid = guid;
        }
        self.guid = guid;
        self.ports.first_guid = self.ports.first_guid.wrapping_add(shift);
        for (_, port) in &mut self.ports.changed {
            port.guid.0 = port.guid.0.wrapping_add(shift);
        }
    }

    /// Whether this is a switch.
    pub fn is_switch(&self) -> bool {
        self.node_type == NodeType::SWITCH
    }

    /// How many ports can take a cable.
    pub fn port_count(&self) -> u8 {
        self.ports.count
    }

    /// A copy of every port, by number. Entry 0 means something only on a switch.
    pub fn ports(&self) -> Vec<Port> {
        let numbers = 0..=self.port_count();
        numbers.map(|number| self.ports.get(number)).collect()
    }

    /// Whether the node has that port. Only a switch has a port 0.
    pub fn has_port(&self, number: PortNumber) -> bool {
        number.0 <= self.port_count() && (number.0 != 0 || self.is_switch())
    }

    /// That port, if the node has it.
    pub fn port(&self, number: PortNumber) -> Option<Port> {
        self.has_port(number).then(|| self.ports.get(number.0))
    }

    /// That port, if the node has it.
    pub fn port_mut(&mut self, number: PortNumber) -> Option<&mut Port> {
        self.has_port(number).then(|| self.ports.get_mut(number.0))
    }

    /// The port whose GUID, LID and LMC stand for port `number`: itself, or a switch's port 0.
    pub fn address_of(&self, number: PortNumber) -> Port {
        let is_own = self.has_port(number) && !self.is_switch();
        self.ports.get(if is_own { number.0 } else { 0 })
    }

    /// The cables, with the port that each is in.
    pub fn cables(&self) -> impl Iterator<Item = (PortNumber, Cable)> {
        let ports = self.ports.changed.iter();
        ports.filter_map(|(number, port)| Some((PortNumber(*number), port.cable?)))
    }

    pub(crate) fn drop_cables(&mut self) {
        for (_, port) in &mut self.ports.changed {
            port.cable = None;
        }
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
