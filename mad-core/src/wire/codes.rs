//! The code points of the common MAD header.

use super::field::wire_number;

wire_number! {
    /// A management class.
    Class(u8), "{:#04x}"
}

impl Class {
    /// Subnet management, routed by LID.
    pub const SUBNET_LID_ROUTED: Self = Self(0x01);
    /// Subnet management by directed route.
    pub const SUBNET_DIRECTED: Self = Self(0x81);
    /// Subnet administration (SA).
    pub const SUBNET_ADMIN: Self = Self(0x03);
    /// Performance management.
    pub const PERFORMANCE: Self = Self(0x04);
    /// Baseboard management.
    pub const BASEBOARD: Self = Self(0x05);
    /// Communication management (CM).
    pub const CONNECTION: Self = Self(0x07);

    /// Whether the specification assigns this class, or leaves it to vendors or applications.
    pub const fn is_valid(self) -> bool {
        matches!(self.0, 0x01..=0x4f | 0x81)
    }

    /// Whether MADs of this class are SMPs, which travel on QP0.
    pub const fn is_subnet_management(self) -> bool {
        matches!(self, Self::SUBNET_LID_ROUTED | Self::SUBNET_DIRECTED)
    }

    /// Whether this is a vendor class whose MADs carry an [`Oui`]: 0x30 to 0x4f.
    pub const fn has_oui(self) -> bool {
        matches!(self.0, 0x30..=0x4f)
    }

    /// Whether MADs of this class have an RMPP header: subnet administration (0x03), device
    /// management (0x06), device administration (0x10), boot information (0x12), and vendor
    /// classes 0x30 to 0x4f.
    pub const fn has_rmpp(self) -> bool {
        matches!(self.0, 0x03 | 0x06 | 0x10 | 0x12 | 0x30..=0x4f)
    }

    /// The length of the headers that RMPP repeats in every segment; 24 for a class without RMPP.
    pub const fn header_len(self) -> usize {
        match self.0 {
            0x03 => 56,
            0x06 | 0x10 | 0x12 => 64,
            0x30..=0x4f => 40,
            _ => 24,
        }
    }
}

wire_number! {
    /// What a MAD asks for, or answers.
    Method(u8), "{:#04x}"
}

impl Method {
    /// Reads an attribute.
    pub const GET: Self = Self(0x01);
    /// Writes an attribute.
    pub const SET: Self = Self(0x02);
    /// Answers both a Get and a Set.
    pub const GET_RESPONSE: Self = Self(0x81);
    /// A datagram with no response.
    pub const SEND: Self = Self(0x03);
    /// An unsolicited notice.
    pub const TRAP: Self = Self(0x05);
    /// A notice forwarded to a subscriber.
    pub const REPORT: Self = Self(0x06);
    /// Answers a Report.
    pub const REPORT_RESPONSE: Self = Self(0x86);
    /// Answers a Trap.
    pub const TRAP_REPRESS: Self = Self(0x07);
    /// Reads a table from the SA.
    pub const GET_TABLE: Self = Self(0x12);
    /// Answers a GetTable.
    pub const GET_TABLE_RESPONSE: Self = Self(0x92);
    /// Reads the hops of a path from the SA.
    pub const GET_TRACE_TABLE: Self = Self(0x13);
    /// Reads several paths from the SA.
    pub const GET_MULTI: Self = Self(0x14);
    /// Removes a record from the SA.
    pub const DELETE: Self = Self(0x15);

    pub(crate) const RESPONSE_BIT: u8 = 0x80;

    /// Whether its top bit is set. [`Mad::is_response`](super::Mad::is_response) also knows the
    /// responses that lack it.
    pub const fn has_response_bit(self) -> bool {
        self.0 & Self::RESPONSE_BIT != 0
    }

    /// The method that answers this one.
    pub const fn response(self) -> Self {
        match self {
            Self::SET => Self::GET_RESPONSE,
            Self::TRAP => Self::TRAP_REPRESS,
            Self(method) => Self(method | Self::RESPONSE_BIT),
        }
    }
}

wire_number! {
    /// Names an attribute within its class.
    AttributeId(u16), "{:#06x}"
}

impl AttributeId {
    /// ClassPortInfo, which every general-services class has.
    pub const CLASS_PORT_INFO: Self = Self(0x0001);
    /// Notice, the body of a trap.
    pub const NOTICE: Self = Self(0x0002);
    /// The subnet management attribute NodeDescription.
    pub const NODE_DESCRIPTION: Self = Self(0x0010);
    /// The subnet management attribute NodeInfo.
    pub const NODE_INFO: Self = Self(0x0011);
    /// The subnet management attribute SwitchInfo.
    pub const SWITCH_INFO: Self = Self(0x0012);
    /// The subnet management attribute GUIDInfo.
    pub const GUID_INFO: Self = Self(0x0014);
    /// The subnet management attribute PortInfo.
    pub const PORT_INFO: Self = Self(0x0015);
    /// The subnet management attribute P_KeyTable.
    pub const P_KEY_TABLE: Self = Self(0x0016);
    /// The subnet management attribute SLtoVLMappingTable.
    pub const SL_TO_VL_TABLE: Self = Self(0x0017);
    /// The subnet management attribute VLArbitrationTable.
    pub const VL_ARBITRATION_TABLE: Self = Self(0x0018);
    /// The subnet management attribute LinearForwardingTable.
    pub const LINEAR_FORWARDING_TABLE: Self = Self(0x0019);
    /// The subnet management attribute MulticastForwardingTable.
    pub const MULTICAST_FORWARDING_TABLE: Self = Self(0x001b);
    /// The subnet management attribute SMInfo.
    pub const SM_INFO: Self = Self(0x0020);
    /// Mellanox's subnet management attribute ExtendedPortInfo.
    pub const EXTENDED_PORT_INFO: Self = Self(0xff90);

    /// Whether this is in the range that subnet management leaves to vendors.
    pub const fn is_vendor_specific(self) -> bool {
        self.0 & 0xff00 == 0xff00
    }
}

wire_number! {
    /// The status of a response. The stack delivers a reply whatever its status.
    Status(u16), "{:#06x}"
}

impl Status {
    /// Success.
    pub const OK: Self = Self(0);
    /// The responder is busy; ask again later.
    pub const BUSY: Self = Self(0x0001);
    /// The class or its version is not supported.
    pub const BAD_VERSION: Self = Self(0x0004);
    /// The method is not supported.
    pub const UNSUPPORTED_METHOD: Self = Self(0x0008);
    /// The method is not supported for this attribute.
    pub const UNSUPPORTED: Self = Self(0x000c);
    /// A field of the attribute, or the modifier, has a bad value.
    pub const INVALID_FIELD: Self = Self(0x001c);

    const REDIRECT: u16 = 0x0002;
    const CODE: u16 = 0x001c;

    /// Whether the request succeeded.
    pub const fn is_ok(self) -> bool {
        self.0 == 0
    }

    /// Whether the busy bit is set.
    pub const fn is_busy(self) -> bool {
        self.0 & Self::BUSY.0 != 0
    }

    /// Whether the reply holds a ClassPortInfo that says where to ask instead.
    pub const fn is_redirect(self) -> bool {
        self.0 & Self::REDIRECT != 0
    }

    /// The upper byte, whose meaning depends on the class.
    pub const fn class_specific(self) -> u8 {
        (self.0 >> 8) as u8
    }

    /// The meaning, in a few words.
    pub const fn meaning(self) -> &'static str {
        match Self(self.0 & Self::CODE) {
            _ if self.is_ok() => "success",
            _ if self.is_busy() => "busy",
            _ if self.is_redirect() => "redirected",
            Self::BAD_VERSION => "unsupported class version",
            Self::UNSUPPORTED_METHOD => "unsupported method",
            Self::UNSUPPORTED => "unsupported method or attribute",
            Self::INVALID_FIELD => "invalid field or modifier",
            Self::OK if self.class_specific() != 0 => "class-specific error",
            _ => "reserved status",
        }
    }
}

wire_number! {
    /// A transaction id. In a request the upper half names the sending agent.
    Tid(u64), "{:#018x}"
}

impl Tid {
    /// Joins the two halves.
    pub const fn from_halves(high: u32, low: u32) -> Self {
        Self((high as u64) << 32 | low as u64)
    }

    /// The half that names the agent.
    pub const fn high(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The half that tells an agent's requests apart.
    pub const fn low(self) -> u32 {
        self.0 as u32
    }
}

wire_number! {
    /// A 24-bit IEEE organisation id.
    Oui(u32), "{:#08x}"
}
