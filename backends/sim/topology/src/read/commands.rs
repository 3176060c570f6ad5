//! ibsim's console commands, which a file gives after `do`. They are carried out in order, once
//! every node and cable has been read.

use mad_core::perf::Counter;
use mad_core::wire::{AttributeId, Guid, Lid, PortNumber};

use super::cursor::Cursor;
use super::error::Cause;
use crate::{Action, BuildError, End, NodeIndex, Topology};

/// Those that leave the fabric as it is.
const HARMLESS: [&str; 7] = [
    "attached", "dump", "help", "route", "start", "verbose", "wait",
];
/// Those that change it.
pub(super) const CHANGING: [&str; 8] = [
    "baselid",
    "clear",
    "error",
    "guid",
    "link",
    "performanceset",
    "relink",
    "unlink",
];

/// Whether what follows `do` changes the fabric.
pub(super) fn is_changing(text: &str) -> Result<bool, Cause> {
    let name = Cursor::new(text).letters().to_ascii_lowercase();
    match name.as_str() {
        name if HARMLESS.contains(&name) => Ok(false),
        name if CHANGING.contains(&name) => Ok(true),
        _ => Err(Cause::Command(text.into())),
    }
}

/// A node, and one of its ports if the command names one.
#[derive(Clone, Copy)]
struct Subject(NodeIndex, Option<PortNumber>);

impl Subject {
    fn parse(
        cursor: &mut Cursor<'_>,
        topology: &Topology,
        find: &impl Fn(&str) -> Option<NodeIndex>,
    ) -> Result<Self, Cause> {
        let id = cursor.quoted("a node's id in double quotes")?;
        let node = find(id).ok_or_else(|| Cause::UnknownPeer(id.into()))?;
        if !cursor.eat('[') {
            return Ok(Self(node, None));
        }
        let port = PortNumber(cursor.number("a port number")?);
        cursor.require(']', "] after the port number")?;
        if !topology[node].has_port(port) {
            topology.check_port(End { node, port })?;
        }
        Ok(Self(node, Some(port)))
    }

    /// The port that was named, or else the node's usual one.
    fn end(self, topology: &Topology) -> End {
        self.0
            .port(self.1.unwrap_or(topology[self.0].default_port()).0)
    }

    /// The lower end of the port's cable, or of each of the node's.
    fn cables(self, topology: &Topology) -> Vec<End> {
        let cables = topology[self.0].cables();
        let named = cables.filter(|(port, _)| self.1.is_none_or(|named| named == *port));
        named
            .map(|(port, cable)| self.0.port(port.0).min(cable.peer))
            .collect()
    }
}

pub(super) fn carry_out(
    text: &str,
    topology: &mut Topology,
    find: impl Fn(&str) -> Option<NodeIndex>,
) -> Result<(), Cause> {
    let mut cursor = Cursor::new(text);
    let name = cursor.letters().to_ascii_lowercase();
    let subject = Subject::parse(&mut cursor, topology, &find)?;
    let (end, cables) = (subject.end(topology), subject.cables(topology));
    match name.as_str() {
        "link" => {
            let peer = Subject::parse(&mut cursor, topology, &find)?.end(topology);
            link(topology, end, peer)?;
        }
        "relink" => topology.pulled.retain(|end| !cables.contains(end)),
        "unlink" => topology.pulled.extend(cables),
        "clear" => {
            topology.pulled.extend(cables);
            set_address(topology, end, Lid::UNASSIGNED, 0);
        }
        "baselid" => {
            let lid = Lid(cursor.number("a 16-bit LID")?);
            let lmc = has_more(cursor).then(|| cursor.number_if("an LMC from 0 to 7", |n| n <= 7));
            set_address(topology, end, lid, lmc.transpose()?.unwrap_or(0));
        }
        "guid" => {
            let (guid, node) = (Guid(cursor.number("a GUID")?), &mut topology[end.node]);
            match subject.1.and_then(|port| node.port_mut(port)) {
                Some(port) => port.guid = guid,
                None => node.set_guid(guid),
            }
        }
        "error" => error(&mut cursor, subject, topology)?,
        _ => {
            let (counter, value) = counter_setting(&mut cursor)?;
            topology
                .actions
                .push(Action::SetCounter(end, counter, value));
        }
    }
    cursor.comment().map(drop)
}

fn has_more(cursor: Cursor<'_>) -> bool {
    cursor.comment().is_err()
}

/// A cable that has been pulled makes way.
fn link(topology: &mut Topology, a: End, b: End) -> Result<(), BuildError> {
    let mut rate = crate::KnownRate::default().or_default();
    for end in [b, a] {
        if let Some(cable) = topology.cable(end)
            && topology.pulled.remove(&end.min(cable.peer))
        {
            topology.disconnect(end);
            rate = cable.best;
        }
    }
    topology.connect(a, b, rate)
}

fn set_address(topology: &mut Topology, end: End, lid: Lid, lmc: u8) {
    let node = &mut topology[end.node];
    let port = if node.is_switch() {
        PortNumber::MANAGEMENT
    } else {
        end.port
    };
    if let Some(port) = node.port_mut(port) {
        (port.lid, port.lmc) = (lid, lmc);
    }
}

fn error(cursor: &mut Cursor<'_>, subject: Subject, topology: &mut Topology) -> Result<(), Cause> {
    let percent: u8 = cursor.number_if("a rate from 0 to 100", |rate| rate <= 100)?;
    let attribute = has_more(*cursor).then(|| cursor.number("an attribute's id"));
    let attribute = attribute
        .transpose()?
        .filter(|&id| id != 0)
        .map(AttributeId);
    let is_whole_node =
        subject.1.is_none_or(|port| port.0 == 0) || topology[subject.0].port_count() == 1;
    let actions = match (percent, attribute) {
        (100, None) if is_whole_node => vec![Action::Mute(subject.0)],
        (100, Some(id)) if is_whole_node => vec![Action::DropAttribute(subject.0, id)],
        (_, None) => {
            let cables = subject.cables(topology).into_iter();
            cables.map(|end| Action::BadCable(end, percent)).collect()
        }
        (_, Some(_)) => return Err(Cause::PartialAttributeError),
    };
    topology.actions.extend(actions);
    Ok(())
}

/// `Attribute.Field=VALUE`.
fn counter_setting(cursor: &mut Cursor<'_>) -> Result<(Counter, u64), Cause> {
    cursor.letters();
    cursor.require('.', "Attribute.Field=VALUE")?;
    let start = *cursor;
    let counter = match cursor.alphanumerics() {
        // ibsim's own spelling.
        "PortMalformedPacketErrors" => Ok(Counter::MalformedPackets),
        name => name.parse(),
    };
    let counter = counter.map_err(|_| start.expected("a counter's name"))?;
    cursor.require('=', "= after the counter's name")?;
    Ok((counter, cursor.number("the counter's value")?))
}
