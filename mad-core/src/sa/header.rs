//! The SA's own header, which follows the RMPP header.

use crate::wire::field::Place;
use crate::wire::{AttributeId, Class, Mad, Method, Status};

/// The version of the subnet administration class.
pub const CLASS_VERSION: u8 = 2;
/// AttributeOffset counts in words of this many bytes.
const WORD: usize = 8;

type AttributeOffset = Place<44, 0, 16>;
type ComponentMask = Place<48, 0, 64>;

/// The class-specific status of a query that matched nothing.
pub(crate) const NO_RECORDS: Status = Status(0x0300);

/// A query for the records that equal `template` in the fields of `mask`.
pub(super) fn request(method: Method, attribute: AttributeId, mask: u64, template: &[u8]) -> Mad {
    let mut mad = Mad::new(Class::SUBNET_ADMIN, CLASS_VERSION, method, attribute);
    ComponentMask::set(mad.as_bytes_mut(), mask);
    for (place, byte) in mad.data_mut().iter_mut().zip(template) {
        *place = *byte;
    }
    mad
}

/// The bytes from one record of a table to the next. It may be zero if there are none.
pub(super) fn stride(reply: &Mad) -> usize {
    AttributeOffset::get(reply.as_bytes()) as usize * WORD
}

/// The meaning of a status from the SA, in a few words.
pub(super) fn meaning(status: &Status) -> &'static str {
    match status.class_specific() {
        1 => "the SA is out of resources",
        2 => "the query is invalid",
        4 => "more than one record matches: ask for a table",
        5 => "a GID is invalid",
        6 => "the query needs more fields",
        7 => "the query was denied",
        _ => status.meaning(),
    }
}

/// What the administrator itself needs.
#[cfg(feature = "sm")]
mod server {
    use super::{AttributeOffset, ComponentMask, Mad, Place, Status, WORD};

    type Key = Place<36, 0, 64>;

    pub(crate) const NO_RESOURCES: Status = Status(0x0100);
    pub(crate) const INVALID: Status = Status(0x0200);
    pub(crate) const TOO_MANY_RECORDS: Status = Status(0x0400);
    pub(crate) const BAD_GID: Status = Status(0x0500);
    pub(crate) const TOO_FEW_FIELDS: Status = Status(0x0600);

    pub(crate) fn mask(mad: &Mad) -> u64 {
        ComponentMask::get(mad.as_bytes())
    }

    pub(crate) fn key(mad: &Mad) -> u64 {
        Key::get(mad.as_bytes())
    }

    pub(crate) fn set_key(mad: &mut Mad, key: u64) {
        Key::set(mad.as_bytes_mut(), key);
    }

    pub(crate) fn set_stride(mad: &mut Mad, bytes: u32) {
        AttributeOffset::set(mad.as_bytes_mut(), u64::from(bytes) / WORD as u64);
    }
}
#[cfg(feature = "sm")]
pub(crate) use server::*;
