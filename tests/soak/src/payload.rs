//! What messages hold. Each carries a label, from which anyone can work out all of its bytes.

use std::ops::Range;
use std::sync::LazyLock;

use mad_core::wire::{AttributeId, Mad, Rmpp, RmppHeader, Status};

/// The most data in any message: more than two windows of segments.
pub(crate) const LONGEST: usize = 30_000;
/// A request's attribute is the length of its RMPP data, or else this.
const NO_DATA: AttributeId = AttributeId(u16::MAX);
/// Where every class has room in a single MAD.
const SINGLE: Range<usize> = 64..128;
/// Reserved bytes of the header, which hold the sender's place in its ledger.
const PLACE: Range<usize> = 18..20;
const PLACE_BITS: u32 = 10;
const FORGED: usize = 0xffff;
const OFFSETS: usize = 4099;

static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut noise = vec![0; OFFSETS + LONGEST];
    let mut random = oorandom::Rand32::new(0);
    noise.fill_with(|| random.rand_u32() as u8);
    noise
});

pub(crate) fn noise(key: u32, len: usize) -> &'static [u8] {
    &NOISE[key as usize % OFFSETS..][..len]
}

/// A length that depends only on `key`. Most are short, and some end on a segment's edge.
pub(crate) fn length(key: u32) -> usize {
    let hash = (u64::from(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
    match (hash % 64, hash / 64) {
        (0..2, rest) => rest % LONGEST,
        (2..16, rest) => [192, 200, 216][rest % 3] * (rest / 3 % 4) + rest / 12 % 2,
        (_, rest) => rest % 1000,
    }
}

/// Names a request and its replies, throughout a run. It travels as the attribute modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub(crate) u32);

impl Label {
    pub(crate) fn new(serial: u32, place: usize) -> Self {
        Self(serial << PLACE_BITS | place as u32)
    }

    pub(crate) fn of(mad: &Mad) -> Self {
        Self(mad.attribute_modifier())
    }

    /// The request's place in its sender's ledger.
    pub(crate) fn place(self) -> usize {
        self.0 as usize % (1 << PLACE_BITS)
    }
}

pub(crate) fn place(mad: &Mad) -> usize {
    u16::from_le_bytes(mad.as_bytes()[PLACE].try_into().unwrap()).into()
}

pub(crate) fn set_place(mad: &mut Mad, place: usize) {
    mad.as_bytes_mut()[PLACE].copy_from_slice(&(place as u16).to_le_bytes());
}

pub(crate) fn mark_forged(mad: &mut Mad) {
    set_place(mad, FORGED);
}

pub(crate) fn is_forged(mad: &Mad) -> bool {
    place(mad) == FORGED
}

/// Labels a request, and gives its RMPP data.
pub(crate) fn make_request(mad: &mut Mad, label: Label, is_long: bool) -> Option<&'static [u8]> {
    mad.set_attribute_modifier(label.0);
    mad.set_attribute_id(if is_long {
        AttributeId(length(label.0) as u16)
    } else {
        NO_DATA
    });
    fill(mad)
}

/// Turns a request into its response, and gives that one's RMPP data.
pub(crate) fn make_response(mad: &mut Mad) -> Option<&'static [u8]> {
    mad.make_response(Status::OK);
    fill(mad)
}

pub(crate) fn check(first: &Mad, whole: &[u8]) {
    let label = Label::of(first);
    assert!(!is_forged(first), "a forged reply was taken");
    assert!(whole[..24] == first.as_bytes()[..24], "{label:?}: headers");
    let is_intact = match data(first) {
        Some(data) => whole[first.class().header_len()..] == *data,
        None => whole.len() == Mad::LEN && whole[SINGLE] == *noise(key(first), SINGLE.len()),
    };
    assert!(is_intact, "{label:?} arrived with other contents");
}

pub(crate) fn rmpp_header(mad: &Mad) -> Option<RmppHeader> {
    let rmpp = Rmpp::new(mad).filter(Rmpp::is_active)?;
    Some(rmpp.header().expect("a stack sent a bad RMPP header"))
}

fn fill(mad: &mut Mad) -> Option<&'static [u8]> {
    let single = noise(key(mad), SINGLE.len());
    mad.as_bytes_mut()[SINGLE].copy_from_slice(single);
    data(mad)
}

fn data(mad: &Mad) -> Option<&'static [u8]> {
    let len = match (mad.is_response(), mad.attribute_id()) {
        (true, _) if mad.class().has_rmpp() && !length(key(mad)).is_multiple_of(7) => {
            length(key(mad))
        }
        (true, _) | (false, NO_DATA) => return None,
        (false, AttributeId(len)) => len.into(),
    };
    Some(noise(key(mad), len))
}

fn key(mad: &Mad) -> u32 {
    if mad.is_response() {
        !Label::of(mad).0
    } else {
        Label::of(mad).0
    }
}
