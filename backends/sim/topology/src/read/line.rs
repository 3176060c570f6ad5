//! The syntax of one line.

use mad_core::attr::{LinkRate, NodeType};
use mad_core::wire::{Guid, PortNumber};

use super::commands;
use super::comment::{Remarks, description, starts_with_digit};
use super::cursor::Cursor;
use super::error::Cause;
use super::listing::PortLine;
use super::offer::Offer;
use crate::lookup::parse_guid;
use crate::{BuildError, Node};

/// The settings that take a number.
const SETTINGS: [&str; 10] = [
    "caguid",
    "devid",
    "extspeed",
    "hcaguids",
    "rtguid",
    "speed",
    "switchguid",
    "sysimgguid",
    "vendid",
    "width",
];

pub(super) enum Line<'a> {
    /// A blank, a comment, a heading of `ibnetdiscover -g`, or a stray message.
    Nothing,
    InitiatedFrom {
        node: Guid,
        port: Option<Guid>,
    },
    Setting(Setting<'a>),
    Include(&'a str),
    /// What follows `do`, if it changes the fabric.
    Command(&'a str),
    Node(NodeLine<'a>),
    Link(LinkLine<'a>),
    /// `# [PORT] supports RATE`, of a cable that runs below that.
    Supports(PortNumber, LinkRate),
    Port(PortLine),
}

pub(super) enum Setting<'a> {
    VendorId(u32),
    DeviceId(u16),
    SystemGuid(Guid),
    NodeGuid(NodeType, Guid, Option<Guid>),
    GuidOffset(NodeType, u64),
    Rates(Offer),
    Module(&'a str),
}

pub(super) struct NodeLine<'a> {
    pub(super) kind: NodeType,
    pub(super) port_count: u8,
    pub(super) id: &'a str,
    pub(super) description: Option<&'a str>,
    pub(super) remarks: Remarks,
}

pub(super) struct LinkLine<'a> {
    pub(super) port: PortNumber,
    pub(super) guid: Option<Guid>,
    pub(super) peer: &'a str,
    pub(super) peer_port: PortNumber,
    pub(super) peer_guid: Option<Guid>,
    /// What the comment says of this port, rather than of its peer.
    pub(super) remarks: Remarks,
    pub(super) offer: Offer,
}

impl<'a> Line<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, Cause> {
        let mut cursor = Cursor::new(text);
        if cursor.eat('#') {
            let line = initiated_from(cursor).or_else(|| supports(cursor));
            return Ok(line.unwrap_or(Self::Nothing));
        }
        if PortLine::is_one(text) {
            return PortLine::parse(text).map(Self::Port);
        }
        if cursor.eat('[') {
            // A shell prompt or a log's timestamp may start with a bracket too.
            let is_prompt = text
                .split_once(']')
                .is_some_and(|(inside, _)| inside.contains('@'));
            let is_link = text.contains('"') || port(&mut cursor.clone()).is_ok();
            return if is_link && !is_prompt {
                link(cursor).map(Self::Link)
            } else {
                Ok(Self::Nothing)
            };
        }
        if cursor.eat('@') {
            return Err(Cause::Alias);
        }
        let keyword = cursor.letters().to_ascii_lowercase();
        if let Some((name, _)) = text.split_once('=') {
            let letters = name.replace(['_', '-', ' ', '\t'], "").to_ascii_lowercase();
            if letters != keyword && SETTINGS.contains(&letters.as_str()) {
                return Err(Cause::UnknownSetting(name.into()));
            }
        }
        match keyword.as_str() {
            "" if text.contains("\"[") => Err(cursor.expected("[PORT] at the start of a link")),
            "" => Ok(Self::Nothing),
            "switch" => node(NodeType::SWITCH, cursor),
            "ca" | "hca" => node(NodeType::CHANNEL_ADAPTER, cursor),
            "rt" | "router" => node(NodeType::ROUTER, cursor),
            "include" => cursor.quoted("a file name in quotes").map(Self::Include),
            "do" if commands::is_changing(cursor.rest())? => Ok(Self::Command(cursor.rest())),
            "do" => Ok(Self::Nothing),
            "pdebug" => Ok(Self::Nothing),
            _ if cursor.rest().starts_with(['=', '+']) => setting(&keyword, cursor),
            name if SETTINGS.contains(&name) && starts_with_digit(cursor.rest()) => {
                Err(cursor.expected("= after the setting's name"))
            }
            name if commands::CHANGING.contains(&name) && cursor.rest().starts_with('"') => {
                Err(Cursor::new(text).expected("`do` before a command"))
            }
            // Skipping a misspelt node would give its links to the one before.
            _ if is_like_a_node(&keyword, cursor) => Err(Cause::UnknownKind(keyword)),
            _ => Ok(Self::Nothing),
        }
    }
}

/// Whether `word` is followed by a port count and an id, or by an id and nothing more. After a
/// word that is one slip away from a kind of node, the count is enough.
fn is_like_a_node(word: &str, cursor: Cursor<'_>) -> bool {
    let (mut counted, mut bare) = (cursor, cursor);
    let is_near = |kind| strsim::osa_distance(word, kind) == 1;
    let is_slip = || ["switch", "hca", "router"].into_iter().any(is_near);
    (counted.number::<u64>("").is_ok() && (counted.quoted("").is_ok() || is_slip()))
        || (bare.quoted("").is_ok() && bare.comment().is_ok())
}

fn initiated_from(mut cursor: Cursor<'_>) -> Option<Line<'_>> {
    let mut words = ["initiated", "from", "node"].into_iter();
    words.all(|word| cursor.eat_word(word)).then_some(())?;
    let node = parse_guid(cursor.alphanumerics())?;
    cursor.eat_word("port");
    let port = parse_guid(cursor.alphanumerics());
    Some(Line::InitiatedFrom { node, port })
}

fn supports(mut cursor: Cursor<'_>) -> Option<Line<'_>> {
    let port = cursor.eat('[').then(|| port(&mut cursor).ok())??;
    cursor.eat_word("supports").then_some(())?;
    Some(Line::Supports(port, cursor.word().parse().ok()?))
}

fn setting<'a>(name: &str, mut cursor: Cursor<'a>) -> Result<Line<'a>, Cause> {
    let guid_of = match name {
        "switchguid" | "switchguids" => Some(NodeType::SWITCH),
        "caguid" | "hcaguid" | "hcaguids" => Some(NodeType::CHANNEL_ADAPTER),
        "rtguid" => Some(NodeType::ROUTER),
        _ => None,
    };
    let is_offset = guid_of.is_some() && cursor.eat('+');
    if !is_offset {
        cursor.require('=', "=")?;
    }
    let setting = match (name, guid_of) {
        (_, Some(kind)) if is_offset => Setting::GuidOffset(kind, cursor.number("an offset")?),
        (_, Some(kind)) => Setting::NodeGuid(kind, guid(&mut cursor)?, port_guid(&mut cursor)?),
        ("sysimgguid", _) => Setting::SystemGuid(guid(&mut cursor)?),
        ("vendid", _) => {
            Setting::VendorId(cursor.number_if("a 24-bit vendor id", |id| id >> 24 == 0)?)
        }
        ("devid", _) => Setting::DeviceId(cursor.number("a 16-bit device id")?),
        ("module", _) => Setting::Module(cursor.quoted("a prefix in quotes")?),
        _ => Setting::Rates(Offer::parse_mask(name, &mut cursor)?),
    };
    cursor.comment().map(|_| Line::Setting(setting))
}

/// Decimal, as ibsim reads it, unless it has `0x` or all 16 digits.
fn guid(cursor: &mut Cursor<'_>) -> Result<Guid, Cause> {
    const WHAT: &str = "a 64-bit GUID such as 0x2c90300001234";
    match cursor.clone().alphanumerics().len() {
        16 => cursor.hex(WHAT).map(Guid),
        _ => cursor.number(WHAT).map(Guid),
    }
}

fn node(kind: NodeType, mut cursor: Cursor<'_>) -> Result<Line<'_>, Cause> {
    if !starts_with_digit(cursor.rest()) && !cursor.rest().contains('"') {
        return Ok(Line::Nothing);
    }
    let count: u64 = cursor.number("the number of ports")?;
    let port_count = u8::try_from(count).map_err(|_| BuildError::PortCount(count))?;
    let id = cursor.quoted("the node's id in double quotes")?;
    let (description, remarks) = description(cursor.comment()?)?;
    Ok(Line::Node(NodeLine {
        kind,
        port_count,
        id,
        description,
        remarks: Remarks::parse(remarks)?,
    }))
}

/// What follows the opening bracket of a link line.
fn link(mut cursor: Cursor<'_>) -> Result<LinkLine<'_>, Cause> {
    let own_port = port(&mut cursor)?;
    let guid = port_guid(&mut cursor)?;
    let peer = cursor.quoted("the peer's id in double quotes")?;
    if peer.contains('@') && !cursor.rest().starts_with('[') {
        return Err(Cause::Alias);
    }
    let peer_port = if cursor.eat('[') {
        port(&mut cursor)?
    } else {
        PortNumber(1)
    };
    let peer_guid = port_guid(&mut cursor)?;
    let mut options = Offer::default();
    loop {
        let mut ahead = cursor;
        let option = if let Some(rate) = Offer::parse_rate(ahead.word()) {
            cursor = ahead;
            rate
        } else if cursor.rest().starts_with(|c: char| c.is_ascii_alphabetic()) {
            let name = cursor.letters();
            cursor.require('=', "= after an option's name")?;
            Offer::parse_mask(name, &mut cursor)?
        } else {
            break;
        };
        options = option.or(options);
    }
    let comment = cursor.comment()?;
    let (before, after) = match comment.split_once('"') {
        Some((before, rest)) => (before, rest.rsplit('"').next().unwrap_or_default()),
        None => (comment, comment),
    };
    let remarks = Remarks::parse(before)?;
    Ok(LinkLine {
        port: own_port,
        guid,
        peer,
        peer_port,
        peer_guid,
        offer: Remarks::parse(after)?.offer.or(remarks.offer).or(options),
        remarks,
    })
}

/// `N]`, and then the number on a chassis's panel if `ibnetdiscover -g` gave one.
fn port(cursor: &mut Cursor<'_>) -> Result<PortNumber, Cause> {
    let is_valid = |number| number <= Node::MAX_PORTS.into();
    let number = cursor.number_if("a port number from 1 to 254", is_valid)?;
    cursor.require(']', "] after the port number")?;
    let mut ahead = *cursor;
    if ahead.eat('[') && ahead.eat_word("ext") {
        ahead.number::<u32>("an external port number")?;
        ahead.require(']', "] after the external port number")?;
        *cursor = ahead;
    }
    Ok(PortNumber(number))
}

fn port_guid(cursor: &mut Cursor<'_>) -> Result<Option<Guid>, Cause> {
    if !cursor.eat('(') {
        return Ok(None);
    }
    let guid = cursor.hex("a port GUID in hex")?;
    cursor.require(')', ") after the port GUID")?;
    Ok(Some(Guid(guid)))
}
