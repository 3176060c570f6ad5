//! Answers a Get or Set from the attributes that a node stores.

use super::key::Access;
use super::port::{Kind, LinkAction};
use super::{Data, Node, block, port};
use crate::attr::{Attribute, Capabilities, PortInfo, SwitchInfo};
use crate::link::Verdict;
use crate::wire::{AttributeId, Packet, PortNumber, SMP_CLASS_VERSION, Smp, Status};

/// The bits of PortInfo's modifier that are not flags.
const MODIFIER_PORT: u32 = 0x3fff_ffff;

/// A Get or Set that has passed the M_Key check.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) attribute: AttributeId,
    pub(super) modifier: u32,
    pub(super) is_set: bool,
    pub(super) key: u64,
    pub(super) came_in_by: PortNumber,
}

pub(super) fn answer(node: &mut impl Node, request: Request, packet: &mut Packet) -> Verdict {
    let mad = &mut packet.mad;
    let status = if request.attribute.is_vendor_specific() {
        node.vendor_attribute(mad)
    } else if mad.class_version() != SMP_CLASS_VERSION {
        Some(Status::BAD_VERSION)
    } else {
        let outcome = Smp::new(&mut *mad).map(|mut smp| serve(node, request, smp.data_mut()));
        outcome.map(|outcome| outcome.err().unwrap_or(Status::OK))
    };
    let Some(status) = status else {
        return Verdict::NotMine;
    };
    mad.make_response(status);
    Verdict::Reply
}

/// Leaves in `data` the attribute as it now stands, even if a Set was refused.
fn serve(node: &mut impl Node, request: Request, data: &mut Data) -> Result<(), Status> {
    match request.attribute {
        AttributeId::NODE_INFO if !request.is_set => {
            let mut info = node.node_info();
            info.set_local_port(request.came_in_by);
            *data = *info.as_bytes();
            Ok(())
        }
        AttributeId::NODE_DESCRIPTION if !request.is_set => {
            *data = *node.description().as_bytes();
            Ok(())
        }
        AttributeId::PORT_INFO => serve_port_info(node, request, data),
        AttributeId::SWITCH_INFO => {
            let switch = node.switch_info().ok_or(Status::UNSUPPORTED)?;
            let outcome = if request.is_set {
                set_switch_info(switch, &SwitchInfo::from_bytes(*data))
            } else {
                Ok(())
            };
            *data = *switch.as_bytes();
            outcome
        }
        other => block::serve(node, other, request.modifier, request.is_set, data),
    }
}

fn serve_port_info(node: &mut impl Node, request: Request, data: &mut Data) -> Result<(), Status> {
    let end_port = node.end_port();
    let number = match u8::try_from(request.modifier & MODIFIER_PORT) {
        Ok(0) => end_port,
        Ok(number) => PortNumber(number),
        Err(_) => return Err(Status::INVALID_FIELD),
    };
    let kind = match node.switch_info() {
        Some(_) if number != end_port => Kind::External,
        Some(switch) if !switch.enhanced_port_0() => Kind::BasePort0,
        // An adapter's port can be set only by an SMP that comes through it.
        None if number != end_port && request.is_set => return Err(Status::INVALID_FIELD),
        _ => Kind::End,
    };
    let neighbor = node.neighbor_state(number).filter(|_| request.is_set);
    let asks_to_reregister = request.is_set && PortInfo::from_bytes(*data).client_reregister();
    let stored = node.port_info(number).ok_or(Status::INVALID_FIELD)?;
    // Another port of the same adapter has a key of its own.
    let access = Access::to(stored, request.key, !request.is_set);
    if access == Access::Denied {
        return Err(Status::INVALID_FIELD);
    }

    let action = if request.is_set {
        port::set(stored, data, kind, neighbor)
    } else {
        Ok(LinkAction::Keep)
    };
    let mut shown = *stored;
    shown.set_local_port(request.came_in_by);
    if access == Access::KeyHidden {
        shown.set_m_key(0);
    }
    // Some adapters echo the bit, so a manager must not write back what it is given.
    let reregisters = asks_to_reregister
        && action.is_ok()
        && shown
            .capabilities()
            .contains(Capabilities::CLIENT_REREGISTRATION);
    shown.set_client_reregister(reregisters);
    *data = *shown.as_bytes();
    if reregisters {
        node.reregister();
    }
    if action? == LinkAction::Restart {
        node.restart_link(number);
    }
    Ok(())
}

fn set_switch_info(switch: &mut SwitchInfo, wanted: &SwitchInfo) -> Result<(), Status> {
    if wanted.linear_top().0 >= switch.linear_cap().max(1) {
        return Err(Status::INVALID_FIELD);
    }
    switch.set_linear_top(wanted.linear_top());
    switch.set_default_port(wanted.default_port());
    switch.set_default_multicast_port(wanted.default_multicast_port());
    switch.set_other_multicast_port(wanted.other_multicast_port());
    switch.set_lifetime(wanted.lifetime());
    switch.set_multicast_top(wanted.multicast_top());
    if wanted.port_state_change() {
        switch.set_port_state_change(false);
    }
    Ok(())
}
