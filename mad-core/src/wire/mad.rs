//! The management datagram and its common header.

use core::fmt;

use super::field::{bytes, bytes_mut, fields};
use super::{AttributeId, Class, Method, Oui, Rmpp, Status, Tid};

/// In a directed-route SMP, the top bit of the status word is the direction.
const DIRECTION_BIT: u16 = 0x8000;
/// Every packet's TID is read several times, so it moves as one word and not as a field's bytes.
const TID: usize = 8;

/// A management datagram. Any 256 bytes are one, so no accessor can fail.
#[derive(PartialEq, Eq)]
pub struct Mad([u8; Self::LEN]);

/// Bytes that are too few or too many to be a MAD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a MAD has 24 to 256 bytes, not {len}")]
#[non_exhaustive]
pub struct LengthError {
    /// How many there were.
    pub len: usize,
}

impl Mad {
    /// The length of every MAD on the wire.
    pub const LEN: usize = 256;
    /// The length of the header that all classes share.
    pub const HEADER_LEN: usize = 24;
    /// The only base version of InfiniBand MADs.
    pub const BASE_VERSION: u8 = 1;
    /// All zeros.
    pub const ZERO: Self = Self([0; Self::LEN]);

    /// A MAD with this header and no data. For classes 0x30 to 0x4f, also call
    /// [`set_oui`](Self::set_oui): it picks the agent that answers.
    pub fn new(class: Class, class_version: u8, method: Method, attribute: AttributeId) -> Self {
        let mut mad = Self::ZERO;
        mad.set_base_version(Self::BASE_VERSION);
        mad.set_class(class);
        mad.set_class_version(class_version);
        mad.set_method(method);
        mad.set_attribute_id(attribute);
        mad
    }

    /// Takes the bytes as they are.
    pub const fn from_bytes(bytes: [u8; Self::LEN]) -> Self {
        Self(bytes)
    }

    /// Copies at least a header, and pads it with zeros.
    pub fn from_slice(bytes: &[u8]) -> Result<Self, LengthError> {
        if !(Self::HEADER_LEN..=Self::LEN).contains(&bytes.len()) {
            return Err(LengthError { len: bytes.len() });
        }
        let mut mad = Self::ZERO;
        for (place, byte) in mad.0.iter_mut().zip(bytes) {
            *place = *byte;
        }
        Ok(mad)
    }

    /// The bytes, as on the wire.
    #[inline]
    pub const fn as_bytes(&self) -> &[u8; Self::LEN] {
        &self.0
    }

    /// The bytes, as on the wire.
    #[inline]
    pub const fn as_bytes_mut(&mut self) -> &mut [u8; Self::LEN] {
        &mut self.0
    }

    fields! {
        /// The version of this header.
        pub base_version, set_base_version: u8 = (0, 0, 8);
        /// The management class.
        pub class, set_class: Class = (1, 0, 8);
        /// The version of the class.
        pub class_version, set_class_version: u8 = (2, 0, 8);
        /// The method, with its response bit.
        pub method, set_method: Method = (3, 0, 8);
        status_word, set_status_word: u16 = (4, 0, 16);
        /// Which attribute this is about.
        pub attribute_id, set_attribute_id: AttributeId = (16, 0, 16);
        /// Which instance of the attribute, such as a port or a block of a table.
        pub attribute_modifier, set_attribute_modifier: u32 = (20, 0, 32);
        /// The vendor. It has this meaning only where [`Class::has_oui`] holds.
        pub oui, set_oui: Oui = (37, 0, 24);
    }

    /// The transaction id.
    #[inline]
    pub fn tid(&self) -> Tid {
        Tid(u64::from_be_bytes(*bytes::<TID, _, _>(&self.0)))
    }

    /// Sets [`tid`](Self::tid).
    #[inline]
    pub fn set_tid(&mut self, tid: Tid) {
        *bytes_mut::<TID, _, _>(&mut self.0) = tid.0.to_be_bytes();
    }

    /// The status, without the direction bit of a directed-route SMP.
    #[inline]
    pub fn status(&self) -> Status {
        Status(self.status_word() & !self.direction_mask())
    }

    /// Sets the status, and leaves the direction bit of a directed-route SMP alone.
    #[inline]
    pub fn set_status(&mut self, status: Status) {
        let direction = self.direction_mask();
        self.set_status_word(self.status_word() & direction | status.0 & !direction);
    }

    /// Everything after the common header.
    pub fn body(&self) -> &[u8; Self::LEN - Self::HEADER_LEN] {
        bytes::<{ Self::HEADER_LEN }, _, _>(&self.0)
    }

    /// Everything after the common header.
    pub fn body_mut(&mut self) -> &mut [u8; Self::LEN - Self::HEADER_LEN] {
        bytes_mut::<{ Self::HEADER_LEN }, _, _>(&mut self.0)
    }

    /// Everything after [`Class::header_len`]. An SMP's attribute starts later, and is
    /// [`Smp::data`](super::Smp::data).
    pub fn data(&self) -> &[u8] {
        self.0.get(self.class().header_len()..).unwrap_or_default()
    }

    /// Everything after [`Class::header_len`].
    pub fn data_mut(&mut self) -> &mut [u8] {
        let start = self.class().header_len();
        self.0.get_mut(start..).unwrap_or_default()
    }

    /// Whether this answers a request. Traps and all CM messages are requests.
    #[inline]
    pub fn is_response(&self) -> bool {
        self.method().has_response_bit()
            || self.method() == Method::TRAP_REPRESS
            || (self.class() == Class::BASEBOARD && self.attribute_modifier() & 1 != 0)
    }

    /// Whether this is a packet of an RMPP transfer: a segment, or what answers one.
    #[inline]
    pub fn is_rmpp(&self) -> bool {
        Rmpp::new(self).is_some_and(|rmpp| rmpp.is_active())
    }

    /// Turns a request into its response, keeping the TID, the route and the data.
    #[inline]
    pub fn make_response(&mut self, status: Status) {
        if self.class() == Class::BASEBOARD && self.method() == Method::SEND {
            self.set_attribute_modifier(self.attribute_modifier() | 1);
        } else {
            self.set_method(self.method().response());
        }
        self.set_status_word(status.0 | self.direction_mask());
    }

    #[inline]
    fn direction_mask(&self) -> u16 {
        match self.class() {
            Class::SUBNET_DIRECTED => DIRECTION_BIT,
            _ => 0,
        }
    }
}

// A derived `clone_from` goes through a temporary, which a small stack cannot spare.
impl Clone for Mad {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0)
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.0 = source.0;
    }
}

impl fmt::Debug for Mad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mad")
            .field("class", &self.class())
            .field("method", &self.method())
            .field("status", &self.status())
            .field("tid", &self.tid())
            .field("attribute_id", &self.attribute_id())
            .field("attribute_modifier", &self.attribute_modifier())
            .finish_non_exhaustive()
    }
}
