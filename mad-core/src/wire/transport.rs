//! Transport headers: what lies between a packet's routing headers and its payload.

use core::fmt;

use super::field::{fields, wire_number};
use super::{DEFAULT_P_KEY, Qpn};
use crate::timing::{Psn, RnrTimer};

wire_number! {
    /// A packet's transport service, operation and place in its message.
    Opcode(u8), "{:#04x}"
}

impl Opcode {
    /// The first packet of a Send on a reliable connection.
    pub const SEND_FIRST: Self = Self(0x00);
    /// Neither the first nor the last.
    pub const SEND_MIDDLE: Self = Self(0x01);
    /// The last of several.
    pub const SEND_LAST: Self = Self(0x02);
    /// The last of several, with four bytes of immediate data.
    pub const SEND_LAST_IMMEDIATE: Self = Self(0x03);
    /// A whole Send.
    pub const SEND_ONLY: Self = Self(0x04);
    /// A whole Send, with four bytes of immediate data.
    pub const SEND_ONLY_IMMEDIATE: Self = Self(0x05);
    /// An ACK or a NAK. An [`Aeth`] follows.
    pub const ACKNOWLEDGE: Self = Self(0x11);
    /// An unreliable datagram, such as a MAD. A [`Deth`] follows.
    pub const DATAGRAM: Self = Self(0x64);

    /// Whether this belongs to the reliable-connection service.
    pub const fn is_reliable_connection(self) -> bool {
        self.0 < 0x20
    }

    /// Whether this goes from the responder of a reliable connection to its requester.
    pub const fn is_response(self) -> bool {
        matches!(self.0, 0x0d..=0x12)
    }
}

/// The most payload that one packet on a path can carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Mtu {
    /// 256 bytes.
    Bytes256 = 1,
    /// 512 bytes.
    Bytes512,
    /// 1,024 bytes: the most that fits a standard Ethernet frame.
    Bytes1024,
    /// 2,048 bytes.
    Bytes2048,
    /// 4,096 bytes.
    Bytes4096,
}

impl Mtu {
    /// `None` unless `code` is 1 to 5.
    pub const fn from_code(code: u8) -> Option<Self> {
        Some(match code {
            1 => Self::Bytes256,
            2 => Self::Bytes512,
            3 => Self::Bytes1024,
            4 => Self::Bytes2048,
            5 => Self::Bytes4096,
            _ => return None,
        })
    }

    /// The code, as on the wire.
    pub const fn code(self) -> u8 {
        self as u8
    }

    /// The size.
    pub const fn bytes(self) -> usize {
        128 << self.code()
    }
}

macro_rules! header {
    ($(#[$doc:meta])* $name:ident, $len:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        pub struct $name([u8; $len]);

        impl $name {
            /// Its length on the wire.
            pub const LEN: usize = $len;

            /// The header at the start of `bytes`, and the rest. `None` if they are too few.
            pub fn split(bytes: &[u8]) -> Option<(Self, &[u8])> {
                let (header, rest) = bytes.split_first_chunk()?;
                Some((Self(*header), rest))
            }

            /// The bytes, as on the wire.
            #[inline]
            pub const fn as_bytes(&self) -> &[u8; $len] {
                &self.0
            }

            #[inline]
            const fn as_bytes_mut(&mut self) -> &mut [u8; $len] {
                &mut self.0
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:02x?})", stringify!($name), self.0)
            }
        }
    };
}

header! {
    /// The base transport header, which every packet has.
    Bth, 12
}

impl Bth {
    /// A header in the default partition.
    pub fn new(opcode: Opcode, destination: Qpn, psn: Psn) -> Self {
        let mut bth = Self::default();
        bth.set_opcode(opcode);
        bth.set_p_key(DEFAULT_P_KEY);
        bth.set_destination(destination);
        bth.set_psn(psn);
        bth
    }

    fields! {
        /// What the packet is.
        pub opcode, set_opcode: Opcode = (0, 0, 8);
        /// How many bytes pad the payload to a multiple of four.
        pub pad_count, set_pad_count: u8 = (1, 2, 2);
        /// The version of the transport headers. Only 0 exists.
        pub version, set_version: u8 = (1, 4, 4);
        /// The partition.
        pub p_key, set_p_key: u16 = (2, 0, 16);
        /// The queue pair that the packet is for.
        pub destination, set_destination: Qpn = (5, 0, 24);
        /// Whether the sender asks for an acknowledgement.
        pub ack_request, set_ack_request: bool = (8, 0, 1);
        /// The sequence number.
        pub psn, set_psn: Psn = (9, 0, 24);
    }
}

header! {
    /// The datagram extended transport header.
    Deth, 8
}

impl Deth {
    /// The header of a datagram from the queue pair `source`.
    pub fn new(q_key: u32, source: Qpn) -> Self {
        let mut deth = Self::default();
        deth.set_q_key(q_key);
        deth.set_source(source);
        deth
    }

    fields! {
        /// The key of the receiving queue pair.
        pub q_key, set_q_key: u32 = (0, 0, 32);
        /// The sending queue pair.
        pub source, set_source: Qpn = (5, 0, 24);
    }
}

header! {
    /// The acknowledgement extended transport header.
    Aeth, 4
}

impl Aeth {
    fields! {
        /// The verdict.
        pub syndrome, set_syndrome: Syndrome = (0, 0, 8);
        /// How many messages the responder has completed, modulo 2²⁴.
        pub msn, set_msn: u32 = (1, 0, 24);
    }
}

wire_number! {
    /// What a responder says of the requests up to a PSN.
    Syndrome(u8), "{:#04x}"
}

impl Syndrome {
    /// An ACK that sets no credit limit.
    pub const ACK: Self = Self(0x1f);
    /// A packet is missing. The PSN is the one expected.
    pub const SEQUENCE_ERROR: Self = Self(0x60);
    /// The operation is unsupported or malformed.
    pub const INVALID_REQUEST: Self = Self(0x61);
    /// The request named memory that it may not use.
    pub const REMOTE_ACCESS_ERROR: Self = Self(0x62);
    /// The responder has a fault of its own.
    pub const REMOTE_OPERATIONAL_ERROR: Self = Self(0x63);

    const KIND: u8 = 0xe0;
    const NOT_READY: u8 = 0x20;

    /// The NAK of a receiver that has no buffer.
    pub const fn not_ready(wait: RnrTimer) -> Self {
        Self(Self::NOT_READY | wait.code())
    }

    /// Whether this is an ACK, with any credit count.
    pub const fn is_ack(self) -> bool {
        self.0 & Self::KIND == 0
    }

    /// How long to wait, if this is an RNR NAK.
    pub const fn rnr_timer(self) -> Option<RnrTimer> {
        match self.0 & Self::KIND {
            Self::NOT_READY => Some(RnrTimer(self.0 & !Self::KIND)),
            _ => None,
        }
    }
}

/// A packet without its routing headers, padding and checksums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TransportPacket<'a> {
    /// The base header. A link fills in the pad count and the P_Key.
    pub bth: Bth,
    /// Any further headers, then the payload.
    pub body: &'a [u8],
}
