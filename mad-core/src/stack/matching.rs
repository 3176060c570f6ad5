//! Whether a reply that has a request's TID and class is the answer to it.
//!
//! A TID alone can mislead: a restarted program, or a second one on the same port, may use it again
//! while a reply to its first use is still on the way.

use super::rmpp::holds_record_asked_for;
use super::slot::Flags;
use super::{DropReason, Slot};
use crate::wire::{Address, AttributeId, Class, DirectedSmp, Lid, Mad, Method, Packet};

const PATH_RECORD: AttributeId = AttributeId(0x35);
const TRACE_RECORD: AttributeId = AttributeId(0x39);

impl Slot {
    /// Checks a reply against the request in this slot, as strictly as its agent chose.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn check_reply(&self, reply: &Packet) -> Result<(), DropReason> {
        if self.is(Flags::ANY_REPLY) {
            Ok(())
        } else if !self.accepts_source(reply) {
            Err(DropReason::WrongResponder)
        } else if !answers(&self.packet.mad, &reply.mad) {
            Err(DropReason::WrongAnswer)
        } else {
            Ok(())
        }
    }

    /// Whether `packet` comes from where this slot's request went.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn accepts_source(&self, packet: &Packet) -> bool {
        let request = &self.packet;
        if let Some((asked, taken)) =
            DirectedSmp::new(&request.mad).zip(DirectedSmp::new(&packet.mad))
        {
            return asked.has_route_of(&taken);
        }
        request.peer.is_same_peer(&packet.peer)
            || !self.is(Flags::EXACT_SOURCE) && may_come_from_elsewhere(request, packet)
    }
}

#[cold]
fn may_come_from_elsewhere(request: &Packet, reply: &Packet) -> bool {
    let moves_lid = request.mad.class() == Class::SUBNET_LID_ROUTED
        && request.mad.method() == Method::SET
        && request.mad.attribute_id() == AttributeId::PORT_INFO;
    moves_lid
        || reply.mad.status().is_redirect()
        || !are_known_to_differ(&request.peer, &reply.peer)
}

/// A request may go to the permissive LID or to one of a port's several LIDs or GIDs, and a link may
/// not say where a packet came from. OpenSM answers from its first LID, whichever was asked.
fn are_known_to_differ(asked: &Address, source: &Address) -> bool {
    if asked.lid.is_unicast() && source.lid.is_unicast() {
        !may_be_base_of(source.lid, asked.lid)
    } else {
        asked.global.is_some() && source.global.is_some()
    }
}

/// Whether one port could have both LIDs, with `base` as its first. It has up to 2^7, aligned.
pub(super) fn may_be_base_of(base: Lid, lid: Lid) -> bool {
    (base.0 ^ lid.0) >> base.0.trailing_zeros().min(7) == 0
}

#[cfg_attr(target_pointer_width = "64", inline(always))]
fn answers(request: &Mad, reply: &Mad) -> bool {
    let is_echo = reply.method() == request.method().response()
        && reply.attribute_id() == request.attribute_id()
        && reply.attribute_modifier() == request.attribute_modifier();
    match request.class() {
        class if is_echo && class.is_subnet_management() => true,
        _ => answers_in_its_class(request, reply, is_echo),
    }
}

#[inline(never)]
fn answers_in_its_class(request: &Mad, reply: &Mad, is_echo: bool) -> bool {
    let (class, method, attribute) = (request.class(), request.method(), reply.attribute_id());
    let status = reply.status();
    if status.is_redirect() {
        // It holds a ClassPortInfo, whatever was asked.
        return true;
    } else if !status.is_ok() {
        // A responder that could not read the request may leave these out.
        return has_subject_of(request, reply)
            || (class, method, attribute) == (Class::SUBNET_ADMIN, Method::GET_MULTI, PATH_RECORD);
    }
    match (class, method) {
        (Class::SUBNET_ADMIN, Method::GET_MULTI) if attribute == PATH_RECORD => {
            reply.method() == method.response()
        }
        (Class::SUBNET_ADMIN, Method::GET_TRACE_TABLE) => is_echo || attribute == TRACE_RECORD,
        (Class::SUBNET_ADMIN, _) => is_echo && holds_record_asked_for(request, reply),
        // The response is a Send too, and the modifier says that it is one.
        (Class::BASEBOARD, Method::SEND) => reply.method() == Method::SEND,
        _ => is_echo && (!class.has_oui() || reply.oui() == request.oui()),
    }
}

/// Whether `other` repeats the attribute and the modifier of `mad`, or leaves them out.
pub(super) fn has_subject_of(mad: &Mad, other: &Mad) -> bool {
    let (attribute, modifier) = (other.attribute_id(), other.attribute_modifier());
    (attribute == mad.attribute_id() || attribute == AttributeId(0))
        && (modifier == mad.attribute_modifier() || modifier == 0)
}
