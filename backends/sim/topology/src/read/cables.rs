//! Link lines, kept until every node that they may name has been read.

use std::cell::OnceCell;
use std::collections::HashMap;

use mad_core::wire::{Guid, PortNumber};

use super::error::{Cause, Located, Place};
use super::offer::Offer;
use crate::{BuildError, End, NodeIndex, Topology};

/// One end's account of a cable.
pub(super) struct Mention {
    pub(super) place: Place,
    pub(super) end: End,
    pub(super) peer_port: PortNumber,
    pub(super) peer_guid: Option<Guid>,
    pub(super) offer: Offer,
}

/// Ids are numbered as they turn up, so that a mention holds no text.
#[derive(Default)]
pub(super) struct Cables {
    numbers: HashMap<Box<str>, usize>,
    /// The node that has each numbered id.
    nodes: Vec<Option<NodeIndex>>,
    /// Each with the number of its peer's id.
    mentions: Vec<(usize, Mention)>,
    /// Like `nodes`, where only one node has the id in any letter case.
    any_case: OnceCell<Vec<Option<NodeIndex>>>,
}

impl Cables {
    /// Gives `id` to `node`, and returns the node that had it before.
    pub(super) fn name(&mut self, id: &str, node: NodeIndex) -> Option<NodeIndex> {
        let number = self.number(id);
        self.nodes[number].replace(node)
    }

    pub(super) fn mention(&mut self, peer: &str, mention: Mention) -> Result<(), Cause> {
        if self.mentions.len() == Topology::MAX_PORTS {
            return Err(BuildError::TooLarge.into());
        }
        let number = self.number(peer);
        self.mentions.push((number, mention));
        Ok(())
    }

    pub(super) fn connect(&self, topology: &mut Topology) -> Result<(), Located> {
        let mut first_mentions = HashMap::with_capacity(self.mentions.len());
        for (peer, mention) in &self.mentions {
            self.node(*peer, topology)
                .and_then(|peer| connect(topology, &mut first_mentions, mention, peer))
                .map_err(|cause| cause.at(mention.place))?;
        }
        Ok(())
    }

    fn number(&mut self, id: &str) -> usize {
        if let Some(&number) = self.numbers.get(id) {
            return number;
        }
        self.numbers.insert(id.into(), self.nodes.len());
        self.nodes.push(None);
        self.nodes.len() - 1
    }

    fn node(&self, number: usize, topology: &Topology) -> Result<NodeIndex, Cause> {
        let any_case = || self.any_case.get_or_init(|| self.in_any_case(topology))[number];
        self.nodes[number].or_else(any_case).ok_or_else(|| {
            let entry = self.numbers.iter().find(|entry| *entry.1 == number);
            Cause::UnknownPeer(entry.map(|(id, _)| id.to_string()).unwrap_or_default())
        })
    }

    fn in_any_case(&self, topology: &Topology) -> Vec<Option<NodeIndex>> {
        let mut by_id = HashMap::new();
        for (index, node) in topology.iter() {
            let entry = by_id.entry(node.id.to_lowercase());
            entry.and_modify(|only| *only = None).or_insert(Some(index));
        }
        let mut nodes = vec![None; self.nodes.len()];
        for (id, &number) in &self.numbers {
            nodes[number] = by_id.get(&id.to_lowercase()).copied().flatten();
        }
        nodes
    }
}

/// The first mention of a cable makes it. A later one must agree, and settles its rate.
fn connect<'a>(
    topology: &mut Topology,
    first_mentions: &mut HashMap<End, &'a Mention>,
    mention: &'a Mention,
    peer: NodeIndex,
) -> Result<(), Cause> {
    let (end, peer) = (mention.end, peer.port(mention.peer_port.0));
    topology.check_port(peer)?;
    let first = first_mentions
        .get(&end)
        .or_else(|| first_mentions.get(&peer));
    let first = first.copied().unwrap_or(mention);
    let line = first.place.line;
    if topology.cable(end).is_some_and(|cable| cable.peer == peer) {
        topology.disconnect(end);
    } else {
        let is_free = topology.check_free(end).and(topology.check_free(peer));
        is_free.map_err(|cause| Cause::Conflict { cause, line })?;
        first_mentions.extend([(end, mention), (peer, mention)]);
    }
    let rate = mention.offer.settle(first.offer);
    let rate = rate.map_err(|what| Cause::NothingInCommon { what, line })?;
    topology.connect(end, peer, rate)?;
    let node = &mut topology[peer.node];
    if !node.is_switch()
        && let (Some(guid), Some(port)) = (mention.peer_guid, node.port_mut(peer.port))
    {
        port.guid = guid;
    }
    Ok(())
}
