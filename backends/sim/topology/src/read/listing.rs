//! The output of `ibnetdiscover -p`, which has a line for each port and none for a node.
//!
//! ```text
//! SW  1  2 0x0002c90300000a00 4x HDR - CA  3  1 0x0002c90300000201 ( 'leaf' - 'host' )
//! SW  1  3 0x0002c90300000a00 4x HDR                               'leaf'
//! ```

use std::collections::HashMap;

use mad_core::attr::NodeType;
use mad_core::wire::{Guid, Lid, PortNumber};

use super::cables::{Cables, Mention};
use super::comment::starts_with_digit;
use super::cursor::Cursor;
use super::error::{Cause, Located, Place};
use super::offer::Offer;
use crate::{KnownRate, Node, Topology};

/// What parts the two names of a cable's ends. A name may hold it too.
const BETWEEN_NAMES: &str = "' - '";

#[derive(Clone, Copy)]
struct ListedPort {
    kind: NodeType,
    lid: Lid,
    number: u8,
    /// The port's, which on a switch is also the node's.
    guid: Guid,
}

pub(super) struct PortLine {
    own: ListedPort,
    offer: Offer,
    peer: Option<ListedPort>,
    /// One name, or two with [`BETWEEN_NAMES`].
    names: Box<str>,
}

impl PortLine {
    /// Whether a line starts as one of these does.
    pub(super) fn is_one(text: &str) -> bool {
        let mut words = text.split_whitespace();
        words.next().is_some_and(|word| kind_of(word).is_some())
            && words.by_ref().take(2).all(starts_with_digit)
            && words.next().is_some_and(|word| word.starts_with('0'))
    }

    pub(super) fn parse(text: &str) -> Result<Self, Cause> {
        // Text from a web page has no-break spaces.
        let text = text.replace(char::is_whitespace, " ");
        let unnamed = || Cursor::new("").expected("a description in single quotes");
        let (facts, names) = text.split_once('\'').ok_or_else(unnamed)?;
        let (names, _) = names.rsplit_once('\'').ok_or_else(unnamed)?;
        let mut cursor = Cursor::new(facts);
        let own = listed_port(&mut cursor)?;
        let (rate, peer) = match cursor.rest().split_once('-') {
            Some((rate, peer)) => (rate, Some(listed_port(&mut Cursor::new(peer))?)),
            None => (cursor.rest(), None),
        };
        if peer.is_some() && !names.contains(BETWEEN_NAMES) {
            return Err(Cursor::new("").expected("the description of the peer"));
        }
        let rate = Offer::parse_rate(&rate.replace(' ', ""));
        Ok(Self {
            own,
            offer: rate.unwrap_or(Offer::seen_at(KnownRate::default())),
            peer,
            names: names.into(),
        })
    }

    /// Each way to read the names of the two ends.
    fn readings(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = &*self.names;
        let splits = names.match_indices(BETWEEN_NAMES);
        splits.map(|(at, between)| (&names[..at], &names[at + between.len()..]))
    }
}

fn kind_of(word: &str) -> Option<NodeType> {
    match word.to_ascii_uppercase().as_str() {
        "SW" => Some(NodeType::SWITCH),
        "CA" => Some(NodeType::CHANNEL_ADAPTER),
        "RT" => Some(NodeType::ROUTER),
        _ => None,
    }
}

fn listed_port(cursor: &mut Cursor<'_>) -> Result<ListedPort, Cause> {
    let start = *cursor;
    let is_port = |number| number <= Node::MAX_PORTS.into();
    Ok(ListedPort {
        kind: kind_of(cursor.letters()).ok_or_else(|| start.expected("SW, CA or RT"))?,
        lid: Lid(cursor.number("a 16-bit LID")?),
        number: cursor.number_if("a port number up to 254", is_port)?,
        guid: Guid(cursor.hex("a port GUID in hex")?),
    })
}

/// The ports of one node, as they are gathered.
struct Draft<'a> {
    name: &'a str,
    place: Place,
    port_count: u8,
    /// Those that have addresses.
    ports: Vec<ListedPort>,
}

#[derive(Default)]
struct Drafts<'a> {
    nodes: Vec<Draft<'a>>,
    by_guid: HashMap<Guid, usize>,
    /// The listing has no node GUIDs. An adapter's ports share a name, and count up from one GUID.
    by_base: HashMap<(&'a str, u64), usize>,
}

impl<'a> Drafts<'a> {
    fn add(&mut self, port: ListedPort, name: &'a str, place: Place) {
        let next = self.nodes.len();
        let index = match self.by_guid.get(&port.guid) {
            Some(&index) => index,
            None if port.kind == NodeType::SWITCH => next,
            None => {
                let base = port.guid.0.wrapping_sub(port.number.into());
                *self.by_base.entry((name, base)).or_insert(next)
            }
        };
        if index == next {
            self.nodes.push(Draft {
                name,
                place,
                port_count: 1,
                ports: Vec::new(),
            });
        }
        let node = &mut self.nodes[index];
        node.port_count = node.port_count.max(port.number);
        if self.by_guid.insert(port.guid, index).is_none() {
            node.ports.push(port);
        }
    }

    fn name_of(&self, port: Option<ListedPort>) -> Option<&'a str> {
        Some(self.nodes[*self.by_guid.get(&port?.guid)?].name)
    }

    fn add_line(&mut self, line: &'a PortLine, place: Place) {
        let known = (self.name_of(Some(line.own)), self.name_of(line.peer));
        let fits = |&(own, peer): &(&str, &str)| Some(own) == known.0 || Some(peer) == known.1;
        let names = line.readings().find(fits).or(line.readings().next());
        match line.peer.zip(names) {
            Some((peer, (own_name, peer_name))) => {
                self.add(line.own, own_name, place);
                self.add(peer, peer_name, place);
            }
            None => self.add(line.own, &line.names, place),
        }
    }
}

impl Draft<'_> {
    fn node(&self) -> Node {
        let first = self.ports.iter().min_by_key(|port| port.number);
        let first = first.expect("a draft starts with a port");
        let mut node = Node::new(first.kind, first.guid, self.port_count, self.name);
        for listed in &self.ports {
            let number = if node.is_switch() { 0 } else { listed.number };
            if let Some(port) = node.port_mut(PortNumber(number)) {
                (port.guid, port.lid) = (listed.guid, listed.lid);
            }
        }
        node
    }
}

/// Adds the nodes that `lines` list, and mentions their cables.
pub(super) fn assemble(
    lines: &[(PortLine, Place)],
    topology: &mut Topology,
    cables: &mut Cables,
) -> Result<(), Located> {
    let mut drafts = Drafts::default();
    // The names that can be read in only one way decide the others.
    for is_clear in [true, false] {
        for (line, place) in lines {
            if is_clear == (line.peer.is_none() || line.readings().count() == 1) {
                drafts.add_line(line, *place);
            }
        }
    }
    let mut indexes = Vec::new();
    for draft in &drafts.nodes {
        let index = topology.add(draft.node());
        let index = index.map_err(|error| Cause::from(error).at(draft.place))?;
        cables.name(&topology[index].id, index);
        indexes.push(index);
    }
    for (line, place) in lines {
        let Some(peer) = line.peer else {
            continue;
        };
        let [own_node, peer_node] =
            [line.own, peer].map(|port| indexes[drafts.by_guid[&port.guid]]);
        let mention = Mention {
            place: *place,
            end: own_node.port(line.own.number),
            peer_port: PortNumber(peer.number),
            peer_guid: None,
            offer: line.offer,
        };
        let mentioned = cables.mention(&topology[peer_node].id, mention);
        mentioned.map_err(|cause| cause.at(*place))?;
    }
    Ok(())
}
