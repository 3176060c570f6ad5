//! The fields by which a query to the subnet administrator (SA) names a node or a path.

use crate::stack::matching::may_be_base_of;
use crate::wire::{AttributeId, Lid, Mad, Rmpp, RmppHeader};

/// The last two bytes of the component mask, which hold every component below.
const MASK: usize = 54;
const RECORD: usize = 56;

const NODE_RECORD: AttributeId = AttributeId(0x11);
const PATH_RECORD: AttributeId = AttributeId(0x35);

/// A record, a bit of its component mask, and the offset and length of that field.
const KEYS: [(AttributeId, u8, u8, u8); 7] = [
    (NODE_RECORD, 0, 0, 2),  // LID
    (NODE_RECORD, 7, 16, 8), // NodeGUID
    (NODE_RECORD, 8, 24, 8), // PortGUID
    (PATH_RECORD, 2, 16, 8), // The GUID in DGID, since a port answers to two prefixes
    (PATH_RECORD, 3, 32, 8), // The GUID in SGID
    (PATH_RECORD, 4, 40, 2), // DLID
    (PATH_RECORD, 5, 42, 2), // SLID
];

/// Whether the first record in `reply`, if it has one, could be one that `request` asked for.
pub(in crate::stack) fn holds_record_asked_for(request: &Mad, reply: &Mad) -> bool {
    let header = Rmpp::new(reply)
        .filter(Rmpp::is_active)
        .map(|rmpp| rmpp.header());
    if !matches!(header, None | Some(Ok(RmppHeader::Data { segment: 1, .. }))) {
        return true;
    }
    let mask = number(request, MASK, 2);
    KEYS.iter().all(|&(record, component, offset, len)| {
        let field = |mad| number(mad, RECORD + usize::from(offset), len.into());
        if record != request.attribute_id() || mask >> component & 1 == 0 {
            return true;
        }
        let (asked, given) = (field(request), field(reply));
        // A node record has its port's first LID.
        let is_base_lid = (record, component) == (NODE_RECORD, 0)
            && may_be_base_of(Lid(given as u16), Lid(asked as u16));
        // An empty table is padded with zeros.
        given == asked || given == 0 || is_base_lid
    })
}

fn number(mad: &Mad, offset: usize, len: usize) -> u64 {
    let bytes = mad.as_bytes().iter().skip(offset).take(len);
    bytes.fold(0, |number, &byte| number << 8 | u64::from(byte))
}
