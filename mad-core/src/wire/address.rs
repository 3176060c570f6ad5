//! How ports are named, and where a packet comes from or goes.

use core::fmt;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::Mad;
use super::field::wire_number;

wire_number! {
    /// A local identifier: a port's address within its subnet.
    Lid(u16), "{}"
}

impl Lid {
    /// No LID has been assigned.
    pub const UNASSIGNED: Self = Self(0);
    /// The highest LID that names one port.
    pub const LAST_UNICAST: Self = Self(0xbfff);
    /// The lowest LID that names a group.
    pub const FIRST_MULTICAST: Self = Self(0xc000);
    /// Any port accepts this LID. Directed routes use it.
    pub const PERMISSIVE: Self = Self(0xffff);

    /// Whether this names one port.
    pub const fn is_unicast(self) -> bool {
        self.0 != Self::UNASSIGNED.0 && self.0 <= Self::LAST_UNICAST.0
    }

    /// Whether this names a group.
    pub const fn is_multicast(self) -> bool {
        self.0 >= Self::FIRST_MULTICAST.0 && self.0 != Self::PERMISSIVE.0
    }
}

wire_number! {
    /// The globally unique id of a node, a port or a system.
    Guid(u64), "{:#018x}"
}

wire_number! {
    /// A port of a node. Cables go to ports 1 to 254; port 0 is a switch's own.
    PortNumber(u8), "{}"
}

impl PortNumber {
    /// A switch's management port.
    pub const MANAGEMENT: Self = Self(0);
}

wire_number! {
    /// A 24-bit queue pair number.
    Qpn(u32), "{}"
}

impl Qpn {
    /// QP0, for subnet management.
    pub const SUBNET_MANAGEMENT: Self = Self(0);
    /// QP1, for every other class.
    pub const GENERAL_SERVICES: Self = Self(1);

    /// Whether a connection can use this number: it is not QP0, QP1 or the multicast number.
    pub const fn is_connectable(self) -> bool {
        matches!(self.0, 2..=0xff_fffe)
    }
}

/// The Q_Key of every packet to QP1.
pub const GENERAL_SERVICES_Q_KEY: u32 = 0x8001_0000;

/// The P_Key of a full member of the default partition. Every table starts with it.
pub const DEFAULT_P_KEY: u16 = 0xffff;

/// A global identifier: a port's address across subnets, or its IP address on RoCE.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Gid(pub [u8; 16]);

impl Gid {
    /// A port's GID.
    pub const fn from_parts(prefix: u64, guid: Guid) -> Self {
        Self(((prefix as u128) << 64 | guid.0 as u128).to_be_bytes())
    }

    /// The subnet prefix, and the port's GUID.
    pub const fn parts(self) -> (u64, Guid) {
        let bits = u128::from_be_bytes(self.0);
        ((bits >> 64) as u64, Guid(bits as u64))
    }
}

impl From<Ipv6Addr> for Gid {
    fn from(address: Ipv6Addr) -> Self {
        Self(address.octets())
    }
}

impl From<Ipv4Addr> for Gid {
    fn from(address: Ipv4Addr) -> Self {
        address.to_ipv6_mapped().into()
    }
}

impl From<IpAddr> for Gid {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => address.into(),
            IpAddr::V6(address) => address.into(),
        }
    }
}

impl From<Gid> for IpAddr {
    fn from(gid: Gid) -> Self {
        Ipv6Addr::from(gid.0).to_canonical()
    }
}

impl fmt::Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ipv6Addr::from(self.0).fmt(f)
    }
}

impl fmt::Debug for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gid({self})")
    }
}

/// The part of an [`Address`] that travels in a global route header (GRH).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalRoute {
    /// The peer.
    pub gid: Gid,
    /// Which of our port's GIDs is this end.
    pub gid_index: u8,
    /// How many routers the packet may cross.
    pub hop_limit: u8,
    /// The traffic class.
    pub traffic_class: u8,
    /// The 20-bit flow label.
    pub flow_label: u32,
    pub(crate) marker: Marker,
}

/// Fills a byte of padding, whose other values then stand for `None`, so that every slot is smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Marker {
    Present = 1,
}

impl GlobalRoute {
    /// To the subnet administrator of the subnet with this prefix. It has a well-known GUID, which
    /// Linux's `ib_sa` uses too.
    pub const fn to_administrator(gid_prefix: u64) -> Self {
        Self::to(Gid::from_parts(gid_prefix, Guid(2)))
    }

    /// To `gid` from our first GID, with hop limit 64.
    pub const fn to(gid: Gid) -> Self {
        Self {
            gid,
            gid_index: 0,
            hop_limit: 64,
            traffic_class: 0,
            flow_label: 0,
            marker: Marker::Present,
        }
    }
}

/// The peer of a packet: its destination when we send it, its source when we receive it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Address {
    /// The peer's LID.
    pub lid: Lid,
    /// The peer's queue pair.
    pub qpn: Qpn,
    /// The service level, 0 to 15.
    pub service_level: u8,
    /// The low bits of our own LID, where the port has several (LMC above 0).
    pub path_bits: u8,
    /// The packet's place in our port's P_Key table.
    pub p_key_index: u16,
    /// On a switch, the port by which a packet came in, or by which a directed route leaves.
    /// Port 0 means that it leaves by the forwarding table.
    pub port: PortNumber,
    /// The global route, if the packet has one.
    pub global: Option<GlobalRoute>,
}

impl Address {
    /// Where a directed-route SMP goes.
    pub const DIRECTED: Self = Self::subnet_management(Lid::PERMISSIVE);

    /// QP0 of the port with this LID.
    pub const fn subnet_management(lid: Lid) -> Self {
        Self {
            lid,
            qpn: Qpn::SUBNET_MANAGEMENT,
            service_level: 0,
            path_bits: 0,
            p_key_index: 0,
            port: PortNumber::MANAGEMENT,
            global: None,
        }
    }

    /// QP1 of the port with this LID.
    pub const fn general_services(lid: Lid) -> Self {
        Self {
            qpn: Qpn::GENERAL_SERVICES,
            ..Self::subnet_management(lid)
        }
    }

    /// QP1 of the port with this GID, where there are no LIDs (RoCE).
    pub const fn global(gid: Gid) -> Self {
        Self {
            global: Some(GlobalRoute::to(gid)),
            ..Self::general_services(Lid::UNASSIGNED)
        }
    }

    /// Where to send the answer to a packet that came from this address.
    pub fn for_reply(mut self) -> Self {
        self.port = PortNumber::MANAGEMENT;
        if let Some(global) = &mut self.global {
            global.hop_limit = u8::MAX;
        }
        self
    }

    /// Whether both name the same port: by GID if both have one, otherwise by LID.
    pub fn is_same_peer(&self, other: &Self) -> bool {
        match (&self.global, &other.global) {
            (Some(ours), Some(theirs)) => {
                u128::from_ne_bytes(ours.gid.0) == u128::from_ne_bytes(theirs.gid.0)
            }
            _ => self.lid == other.lid,
        }
    }
}

/// A MAD and its peer.
#[derive(Debug, PartialEq, Eq)]
pub struct Packet {
    /// Where it goes, or where it came from.
    pub peer: Address,
    /// The datagram.
    pub mad: Mad,
}

impl Clone for Packet {
    #[inline]
    fn clone(&self) -> Self {
        let (peer, mad) = (self.peer, self.mad.clone());
        Self { peer, mad }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.peer = source.peer;
        self.mad.clone_from(&source.mad);
    }
}

impl Packet {
    /// All zeros.
    pub const EMPTY: Self = Self {
        peer: Address::subnet_management(Lid::UNASSIGNED),
        mad: Mad::ZERO,
    };
}
