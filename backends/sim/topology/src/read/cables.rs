//! Link lines, kept until every node that they may name has been read.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use mad_core::attr::LinkRate;
use mad_core::wire::{Guid, PortNumber};

use super::error::{Cause, Located, Place};
use super::offer::{Offer, Settled};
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
    /// What ports support, where a line says so.
    pub(super) supported: HashMap<End, LinkRate>,
}

impl Cables {
    /// Gives `id` to `node`, and returns the node that had it before.
    pub(super) fn name(&mut self, id: &str, node: NodeIndex) -> Option<NodeIndex> {
        let number = self.number(id);
        self.nodes[number].replace(node)
    }

    pub(super) fn named(&self, id: &str) -> Option<NodeIndex> {
        self.nodes[*self.numbers.get(id)?]
    }

    pub(super) fn mention(&mut self, peer: &str, mention: Mention) -> Result<(), Cause> {
        if self.mentions.len() == Topology::MAX_PORTS {
            return Err(BuildError::TooLarge.into());
        }
        let number = self.number(peer);
        self.mentions.push((number, mention));
        Ok(())
    }

    /// Gives the warnings, of which a cable has one at most.
    pub(super) fn connect(&self, topology: &mut Topology) -> Result<Vec<Located>, Located> {
        let mut joiner = Joiner {
            first_mentions: HashMap::with_capacity(self.mentions.len()),
            supported: &self.supported,
            warnings: BTreeMap::new(),
        };
        for (peer, mention) in &self.mentions {
            self.node(*peer, topology)
                .and_then(|peer| joiner.connect(topology, mention, peer))
                .map_err(|cause| cause.at(mention.place))?;
        }
        Ok(joiner.warnings.into_values().collect())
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

struct Joiner<'a> {
    first_mentions: HashMap<End, &'a Mention>,
    supported: &'a HashMap<End, LinkRate>,
    /// By the lower end of the cable.
    warnings: BTreeMap<End, Located>,
}

impl<'a> Joiner<'a> {
    /// The first mention of a cable makes it. A later one must agree, and settles its rate.
    fn connect(
        &mut self,
        topology: &mut Topology,
        mention: &'a Mention,
        peer: NodeIndex,
    ) -> Result<(), Cause> {
        let (end, peer) = (mention.end, peer.port(mention.peer_port.0));
        topology.check_port(peer)?;
        let firsts = &mut self.first_mentions;
        let first = firsts.get(&end).or_else(|| firsts.get(&peer));
        let first = first.copied().unwrap_or(mention);
        let line = first.place.line;
        if topology.cable(end).is_some_and(|cable| cable.peer == peer) {
            topology.disconnect(end);
        } else {
            let is_free = topology.check_free(end).and(topology.check_free(peer));
            is_free.map_err(|cause| Cause::Conflict { cause, line })?;
            firsts.extend([(end, mention), (peer, mention)]);
        }
        let settled = mention.offer.settle(first.offer);
        let Settled {
            rate,
            best,
            dispute,
        } = settled.map_err(|what| Cause::NothingInCommon { what, line })?;
        let stated = [end, peer].iter().find_map(|end| self.supported.get(end));
        topology.connect_as_seen(end, peer, rate, stated.copied().or(best))?;

        let doubt = match dispute {
            Some(ends) => Some(Cause::EndsDisagree { ends, line, rate }),
            None => rate.whole().is_none().then_some(Cause::UnknownRate(rate)),
        };
        match doubt {
            Some(cause) => self.warnings.insert(end.min(peer), cause.at(mention.place)),
            None => self.warnings.remove(&end.min(peer)),
        };
        let node = &mut topology[peer.node];
        if !node.is_switch()
            && let (Some(guid), Some(port)) = (mention.peer_guid, node.port_mut(peer.port))
        {
            port.guid = guid;
        }
        Ok(())
    }
}
