//! Finds the node that a user means.

use mad_core::attr::NodeType;
use mad_core::wire::{Guid, PortNumber};

use crate::{End, Node, NodeIndex, Topology};

/// How many nodes an error lists.
const EXAMPLES: usize = 3;

/// Why a name does not pick one node.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LookupError {
    /// The fabric has no nodes.
    #[error("the fabric has no nodes")]
    Empty,
    /// No node has that name.
    #[error("no node has the id, description or GUID {name:?}; the fabric has {examples:?} ...")]
    Unknown {
        /// What was asked for.
        name: String,
        /// A few descriptions: those that contain the name, or else the first.
        examples: Vec<String>,
    },
    /// Several nodes have that name.
    #[error("{name:?} names {count} nodes; choose one by its id, such as {examples:?}")]
    Ambiguous {
        /// What was asked for.
        name: String,
        /// How many nodes have it.
        count: usize,
        /// The ids of a few.
        examples: Vec<String>,
    },
}

impl Topology {
    /// The node with this id, else this description, else this node or port GUID (in hex).
    pub fn find(&self, name: &str) -> Result<NodeIndex, LookupError> {
        self.locate(name).map(|end| end.node)
    }

    /// The port to attach at: that of the node [`find`](Self::find) gives for `name`, and the very
    /// port if `name` is a port GUID. With no name it is the port that a dump was initiated from,
    /// else the first CA's, else the first node's.
    pub fn attachment_point(&self, name: Option<&str>) -> Result<End, LookupError> {
        if let Some(name) = name {
            return self.locate(name);
        }
        let first_ca = self
            .iter()
            .find(|(_, node)| node.node_type == NodeType::CHANNEL_ADAPTER);
        let first = first_ca.or_else(|| self.iter().next());
        let first = first.map(|(index, node)| index.port(node.default_port().0));
        self.initiated_from().or(first).ok_or(LookupError::Empty)
    }

    /// A name by which [`find`](Self::find) gives this node: its description if that will do.
    pub fn name_of(&self, node: NodeIndex) -> &str {
        let Node {
            id, description, ..
        } = &self[node];
        if self.find(description) == Ok(node) {
            description
        } else {
            id
        }
    }

    fn locate(&self, name: &str) -> Result<End, LookupError> {
        let guid = parse_guid(name);
        let tests: [&dyn Fn(&Node) -> bool; 4] = [
            &|node| node.id == name,
            &|node| node.description == name,
            &|node| Some(node.guid) == guid,
            &|node| guid.is_some() && node.ports().iter().any(|port| Some(port.guid) == guid),
        ];
        for test in tests {
            let mut matches = self.iter().filter(|(_, node)| test(node));
            match (matches.next(), matches.count()) {
                (None, _) => {}
                (Some((index, node)), 0) => return Ok(index.port(port_with(node, guid))),
                (Some(_), others) => return Err(self.ambiguous(name, others + 1, test)),
            }
        }
        Err(self.unknown(name))
    }

    fn ambiguous(&self, name: &str, count: usize, test: &dyn Fn(&Node) -> bool) -> LookupError {
        let matches = self.nodes().iter().filter(|node| test(node));
        LookupError::Ambiguous {
            name: name.into(),
            count,
            examples: matches.take(EXAMPLES).map(|node| node.id.clone()).collect(),
        }
    }

    fn unknown(&self, name: &str) -> LookupError {
        let descriptions = || self.nodes().iter().map(|node| node.description.clone());
        let part = name.to_lowercase();
        let similar = descriptions().filter(|text| text.to_lowercase().contains(&part));
        let mut examples: Vec<_> = similar.take(EXAMPLES).collect();
        if examples.is_empty() {
            examples.extend(descriptions().take(EXAMPLES));
        }
        LookupError::Unknown {
            name: name.into(),
            examples,
        }
    }
}

/// The port of `node` that has `guid`, or else its default port.
pub(crate) fn port_with(node: &Node, guid: Option<Guid>) -> u8 {
    let has_it = |&number: &u8| Some(node.address_of(PortNumber(number)).guid) == guid;
    let own = (1..=node.port_count()).find(has_it);
    own.filter(|_| !node.is_switch())
        .unwrap_or(node.default_port().0)
}

/// Reads hex digits, with or without `0x`, and with or without the colons that `ibv_devinfo` prints.
pub fn parse_guid(text: &str) -> Option<Guid> {
    let digits = text
        .strip_prefix("0x")
        .or(text.strip_prefix("0X"))
        .unwrap_or(text);
    let value = u64::from_str_radix(&digits.replace(':', ""), 16);
    value.ok().map(Guid)
}
