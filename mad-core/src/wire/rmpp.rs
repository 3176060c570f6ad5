//! The header of the reliable multi-packet protocol.

use core::borrow::{Borrow, BorrowMut};

use super::Mad;
use super::field::{Place, bytes_mut, wire_number};

const HEADER: usize = 24;
/// Where the RMPP header ends, and what PayloadLength counts begins.
pub const RMPP_HEADER_END: usize = 36;
const RMPP_VERSION: u8 = 1;

type Version = Place<24, 0, 8>;
type Type = Place<25, 0, 8>;
type Last = Place<26, 5, 1>;
type First = Place<26, 6, 1>;
type Active = Place<26, 7, 1>;
type StatusCode = Place<27, 0, 8>;
type Segment = Place<28, 0, 32>;
type LengthOrWindow = Place<32, 0, 32>;

wire_number! {
    /// Why a transfer was stopped or aborted.
    RmppStatus(u8), "{}"
}

impl RmppStatus {
    /// The status of DATA and ACK packets.
    pub const NORMAL: Self = Self(0);
    /// The receiver has no room. This is the status of a STOP.
    pub const NO_RESOURCES: Self = Self(1);
    /// The whole transfer took too long.
    pub const TOO_SLOW: Self = Self(118);
    /// The Last flag and the payload length disagree.
    pub const BAD_LENGTH: Self = Self(119);
    /// The First flag and the segment number disagree.
    pub const BAD_FIRST: Self = Self(120);
    /// The packet's type is unknown.
    pub const BAD_TYPE: Self = Self(121);
    /// An ACK's window ends before its own segment.
    pub const WINDOW_TOO_SMALL: Self = Self(122);
    /// An ACK names a segment that was not sent.
    pub const SEGMENT_TOO_BIG: Self = Self(123);
    /// The status is not allowed in that type of packet.
    pub const BAD_STATUS: Self = Self(124);
    /// The RMPP version is not supported.
    pub const BAD_VERSION: Self = Self(125);
    /// The sender ran out of retries.
    pub const TOO_MANY_RETRIES: Self = Self(126);
    /// Any other reason, such as a cancelled request.
    pub const UNSPECIFIED: Self = Self(127);

    /// The meaning, in a few words.
    pub const fn meaning(self) -> &'static str {
        match self {
            Self::NORMAL => "no error",
            Self::NO_RESOURCES => "the receiver has no room for the message",
            Self::TOO_SLOW => "the transfer took too long",
            Self::BAD_LENGTH => "the payload lengths are inconsistent",
            Self::BAD_FIRST => "the First flag and the segment number disagree",
            Self::BAD_TYPE => "the packet type is unknown",
            Self::WINDOW_TOO_SMALL => "the window ends before the acknowledged segment",
            Self::SEGMENT_TOO_BIG => "a segment that was not sent was acknowledged",
            Self::BAD_STATUS => "the status does not suit the packet type",
            Self::BAD_VERSION => "the RMPP version is not supported",
            Self::TOO_MANY_RETRIES => "the sender ran out of retries",
            _ => "no reason was given",
        }
    }
}

/// A valid RMPP header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RmppHeader {
    /// A segment of a message.
    Data {
        /// Its number, from 1.
        segment: u32,
        /// Whether it ends the message.
        last: bool,
        /// Bytes after the RMPP header: of this segment if it is the last, else of all segments
        /// if it is the first. Otherwise, or if the sender does not know, zero.
        payload_len: u32,
    },
    /// An acknowledgement.
    Ack {
        /// The last segment received with no gap before it.
        segment: u32,
        /// The last segment that may be sent.
        window_end: u32,
    },
    /// The transfer is over: a STOP if the status is [`RmppStatus::NO_RESOURCES`], else an ABORT.
    End(RmppStatus),
}

const DATA: u64 = 1;
const ACK: u64 = 2;
const STOP: u64 = 3;
const ABORT: u64 = 4;

/// A view of a [`Mad`] whose class has an RMPP header.
#[derive(Clone, Debug)]
pub struct Rmpp<M>(M);

impl<M: Borrow<Mad>> Rmpp<M> {
    /// `None` unless the class of `mad` has RMPP.
    #[inline]
    pub fn new(mad: M) -> Option<Self> {
        mad.borrow().class().has_rmpp().then_some(Self(mad))
    }

    /// Whether the packet is part of a transfer. If not, the rest of the header means nothing.
    #[inline]
    pub fn is_active(&self) -> bool {
        Active::get(self.0.borrow().as_bytes()) != 0
    }

    /// The header, or the status of the ABORT that it deserves.
    pub fn header(&self) -> Result<RmppHeader, RmppStatus> {
        let bytes = self.0.borrow().as_bytes();
        if Version::get(bytes) != RMPP_VERSION.into() {
            return Err(RmppStatus::BAD_VERSION);
        }
        let status = RmppStatus(StatusCode::get(bytes) as u8);
        let segment = Segment::get(bytes) as u32;
        let word = LengthOrWindow::get(bytes) as u32;
        match (Type::get(bytes), status.0) {
            (DATA, 0) if (First::get(bytes) != 0) != (segment == 1) => Err(RmppStatus::BAD_FIRST),
            (DATA, 0) => Ok(RmppHeader::Data {
                segment,
                last: Last::get(bytes) != 0,
                payload_len: word,
            }),
            (ACK, 0) if word < segment => Err(RmppStatus::WINDOW_TOO_SMALL),
            (ACK, 0) => Ok(RmppHeader::Ack {
                segment,
                window_end: word,
            }),
            (STOP, 1) | (ABORT, 118..=127) => Ok(RmppHeader::End(status)),
            (DATA..=ABORT, _) => Err(RmppStatus::BAD_STATUS),
            _ => Err(RmppStatus::BAD_TYPE),
        }
    }
}

impl<M: BorrowMut<Mad>> Rmpp<M> {
    /// Zeroes the header, which makes the packet an ordinary MAD.
    pub fn clear(&mut self) {
        *bytes_mut::<HEADER, { RMPP_HEADER_END - HEADER }, _>(self.0.borrow_mut().as_bytes_mut()) =
            Default::default();
    }

    /// Writes `header`, and marks the packet active.
    pub fn set_header(&mut self, header: RmppHeader) {
        self.clear();
        let bytes = self.0.borrow_mut().as_bytes_mut();
        Version::set(bytes, RMPP_VERSION.into());
        Active::set(bytes, 1);
        let (kind, segment, word) = match header {
            RmppHeader::Data {
                segment,
                last,
                payload_len,
            } => {
                First::set(bytes, (segment == 1).into());
                Last::set(bytes, last.into());
                (DATA, segment, payload_len)
            }
            RmppHeader::Ack {
                segment,
                window_end,
            } => (ACK, segment, window_end),
            RmppHeader::End(status) => {
                StatusCode::set(bytes, status.0.into());
                let stop = status == RmppStatus::NO_RESOURCES;
                (if stop { STOP } else { ABORT }, 0, 0)
            }
        };
        Type::set(bytes, kind);
        Segment::set(bytes, segment.into());
        LengthOrWindow::set(bytes, word.into());
    }
}
