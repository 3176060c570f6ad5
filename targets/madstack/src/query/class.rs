//! ClassPortInfo, which every general-services class has.

use anyhow::Result;
use mad_core::Request;
use mad_core::attr::ClassPortInfo;
use mad_core::wire::{Address, AttributeId, Class, Mad, Method};

use super::fields::Fields;
use super::smp;
use crate::console::Failure;
use crate::options::{RequestOptions, parse_number};
use crate::session::Session;

const NAMES: [(&str, Class); 3] = [
    ("sa", Class::SUBNET_ADMIN),
    ("performance", Class::PERFORMANCE),
    ("cm", Class::CONNECTION),
];

pub(super) fn parse(text: &str) -> Result<Class, &'static str> {
    let named = NAMES.iter().find(|(name, _)| *name == text);
    let numbered = || parse_number(text).ok().map(Class);
    named
        .map(|&(_, class)| class)
        .or_else(numbered)
        .filter(|class| class.is_valid() && !class.is_subnet_management() && !class.has_oui())
        .ok_or("try sa, performance, cm, or a number from 2 to 0x2f")
}

pub(super) fn port_info(
    session: &mut Session<'_>,
    options: &RequestOptions,
    peer: Address,
    class: Class,
) -> Result<Fields> {
    let version = match class {
        Class::SUBNET_ADMIN | Class::CONNECTION => 2,
        _ => 1,
    };
    let get = Mad::new(class, version, Method::GET, AttributeId::CLASS_PORT_INFO);
    let reply = smp::exchange(session, options, Request::new(peer, &get));
    let reply = reply.map_err(|why| Failure(format!("{}: ClassPortInfo: {why}", name(&peer))))?;
    let info = ClassPortInfo::of(&reply);
    Ok(Fields::default()
        .value("base_version", info.base_version())
        .value("class_version", info.class_version())
        .hex("capabilities", info.capabilities())
        .hex("capabilities2", info.capabilities2())
        .value("response_time", info.response_time()))
}

/// A peer, as a message names it.
pub(super) fn name(peer: &Address) -> String {
    match peer.global {
        Some(global) => format!("GID {}", global.gid),
        None => format!("LID {}", peer.lid),
    }
}
