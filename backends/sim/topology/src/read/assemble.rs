//! Applies lines, in order, to a growing topology.

use std::borrow::Cow;
use std::collections::HashMap;
use std::mem::take;

use mad_core::attr::NodeType;
use mad_core::wire::{Guid, Oui, PortNumber};

use super::cables::{Cables, Mention};
use super::commands;
use super::comment::Remarks;
use super::error::{Cause, Located, Place};
use super::line::{Line, LinkLine, NodeLine, Setting};
use super::listing::{self, PortLine};
use super::offer::Offer;
use crate::lookup::{parse_guid, port_with};
use crate::{BuildError, End, Node, NodeIndex, Port, Topology};

#[derive(Default)]
pub(super) struct Assembler {
    topology: Topology,
    /// The line of each node.
    lines: Vec<u32>,
    by_guid: HashMap<Guid, NodeIndex>,
    cables: Cables,
    /// They count only in a file that has no node lines, which would say the same and more.
    port_lines: Vec<(PortLine, Place)>,
    commands: Vec<(Box<str>, Place)>,
    /// The node that link lines belong to, and the rates that were the default when it began.
    current: Option<(NodeIndex, Offer)>,
    initiated_from: Option<(Guid, Option<Guid>)>,
    // Settings that last until they are changed.
    module: String,
    device_id: u16,
    rates: Offer,
    guids: HashMap<NodeType, GuidSequence>,
    // Settings for the next node only.
    vendor_id: u32,
    system_guid: Option<Guid>,
}

/// Numbers the nodes of one kind, as ibsim does.
struct GuidSequence {
    base: u64,
    next: u64,
    /// A setting has chosen `next`.
    is_set: bool,
    port_guid: Option<Guid>,
}

impl GuidSequence {
    const fn starting_at(base: u64) -> Self {
        Self {
            base,
            next: base,
            is_set: false,
            port_guid: None,
        }
    }

    /// An id such as `H-0002c90300001234` holds the GUID, should the setting have been cut out.
    fn take(&mut self, line: &NodeLine<'_>) -> Guid {
        let digits = match line.id.split_once('-') {
            Some(("S" | "H" | "R" | "s" | "h" | "r", digits)) if digits.len() == 16 => digits,
            _ => "",
        };
        if let (false, Some(guid)) = (take(&mut self.is_set), parse_guid(digits)) {
            return guid;
        }
        let guid = Guid(self.next);
        let port_guids = match line.kind {
            NodeType::SWITCH => 0,
            _ => u64::from(line.port_count),
        };
        self.next = self.next.wrapping_add(1 + port_guids);
        guid
    }
}

impl Assembler {
    pub(super) fn take(&mut self, line: Line<'_>, place: Place) -> Result<(), Cause> {
        match line {
            Line::Nothing | Line::Include(_) => {}
            Line::InitiatedFrom { node, port } => {
                self.initiated_from.get_or_insert((node, port));
            }
            Line::Command(text) => self.commands.push((text.into(), place)),
            Line::Setting(setting) => self.set(setting),
            Line::Node(node) => self.add_node(&node, place)?,
            Line::Link(link) => self.add_link(&link, place)?,
            Line::Supports(port, rate) => {
                let end = self.current.map(|(node, _)| End { node, port });
                self.cables.supported.extend(end.map(|end| (end, rate)));
            }
            Line::Port(_) if self.port_lines.len() == Topology::MAX_PORTS => {
                return Err(BuildError::TooLarge.into());
            }
            Line::Port(line) => self.port_lines.push((line, place)),
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.topology.nodes().is_empty() && self.port_lines.is_empty()
    }

    /// Gives the warnings too.
    pub(super) fn finish(mut self) -> Result<(Topology, Vec<Located>), Located> {
        if self.topology.nodes().is_empty() {
            listing::assemble(&self.port_lines, &mut self.topology, &mut self.cables)?;
        }
        let warnings = self.cables.connect(&mut self.topology)?;
        if let Some((node, port)) = self.initiated_from
            && let Some(&index) = self.by_guid.get(&node)
        {
            let end = index.port(port_with(&self.topology[index], port));
            self.topology.set_initiated_from(end);
        }
        for (text, place) in &self.commands {
            commands::carry_out(text, &mut self.topology, |id| self.cables.named(id))
                .map_err(|cause| cause.at(*place))?;
        }
        Ok((self.topology, warnings))
    }

    fn set(&mut self, setting: Setting<'_>) {
        match setting {
            Setting::VendorId(id) => self.vendor_id = id,
            Setting::DeviceId(id) => self.device_id = id,
            Setting::SystemGuid(guid) => self.system_guid = Some(guid),
            Setting::NodeGuid(kind, guid, port_guid) => {
                *self.guids_of(kind) = GuidSequence {
                    is_set: true,
                    port_guid,
                    ..GuidSequence::starting_at(guid.0)
                };
            }
            Setting::GuidOffset(kind, offset) => {
                let guids = self.guids_of(kind);
                (guids.next, guids.is_set) = (guids.base.wrapping_add(offset), true);
            }
            Setting::Rates(rates) => self.rates = rates.or(self.rates),
            Setting::Module(prefix) => self.module = prefix.into(),
        }
    }

    fn guids_of(&mut self, kind: NodeType) -> &mut GuidSequence {
        let base = match kind {
            NodeType::SWITCH => 0x20_0000,
            NodeType::ROUTER => 0x30_0000,
            _ => 0x10_0000,
        };
        self.guids
            .entry(kind)
            .or_insert(GuidSequence::starting_at(base))
    }

    fn add_node(&mut self, line: &NodeLine<'_>, place: Place) -> Result<(), Cause> {
        let node = self.make_node(line);
        let index = NodeIndex(self.lines.len() as u32);
        if let Some(first) = self.cables.name(&node.id, index) {
            let line = self.lines[first.as_usize()];
            return Err(Cause::SameId { id: node.id, line });
        }
        if let Some(first) = self.by_guid.insert(node.guid, index) {
            return Err(Cause::SameGuid {
                guid: node.guid,
                id: self.topology[first].id.clone(),
                line: self.lines[first.as_usize()],
            });
        }
        self.current = Some((self.topology.add(node)?, self.rates));
        self.lines.push(place.line);
        Ok(())
    }

    fn make_node(&mut self, line: &NodeLine<'_>) -> Node {
        let id = self.full_id(line.id).into_owned();
        let guids = self.guids_of(line.kind);
        let (guid, port_guid) = (guids.take(line), guids.port_guid.take());
        let description = line.description.unwrap_or(&id);
        let mut node = Node::new(line.kind, guid, line.port_count, description);
        node.id = id;
        node.system_guid = self.system_guid.take().unwrap_or(guid);
        node.vendor_id = Oui(take(&mut self.vendor_id));
        node.device_id = self.device_id;
        node.enhanced_port_0 = node.is_switch() && line.remarks.enhanced_port_0;
        if let Some(port) = node.port_mut(PortNumber::MANAGEMENT) {
            set_address(port, port_guid, &line.remarks);
        }
        node
    }

    fn add_link(&mut self, line: &LinkLine<'_>, place: Place) -> Result<(), Cause> {
        let (node, rates) = self.current.ok_or(Cause::LinkWithoutNode)?;
        let (port, peer) = (line.port, self.full_id(line.peer));
        let end = End { node, port };
        self.topology.check_port(end)?;
        let node = &mut self.topology[node];
        if !node.is_switch()
            && let Some(port) = node.port_mut(port)
        {
            set_address(port, line.guid, &line.remarks);
        }
        let mention = Mention {
            place,
            end,
            peer_port: line.peer_port,
            peer_guid: line.peer_guid,
            offer: line.offer.or(rates),
        };
        self.cables.mention(&peer, mention)
    }

    fn full_id<'a>(&self, id: &'a str) -> Cow<'a, str> {
        if self.module.is_empty() || id.contains('#') {
            id.into()
        } else {
            format!("{}#{id}", self.module).into()
        }
    }
}

fn set_address(port: &mut Port, guid: Option<Guid>, remarks: &Remarks) {
    port.guid = guid.unwrap_or(port.guid);
    port.lid = remarks.lid.unwrap_or(port.lid);
    port.lmc = remarks.lmc.unwrap_or(port.lmc);
}
