//! The port's addresses, and the choice of source and next hop.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use mad_core::wire::Gid;
use smoltcp::wire::{EthernetAddress, IpCidr};

const LINK_LOCAL: usize = 0;
const IPV4: usize = 1;
const IPV6: usize = 2;

/// A port's addresses. GID 0 is the IPv6 link-local address made from the MAC address, GID 1 the
/// IPv4 address and GID 2 a further IPv6 address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub(crate) mac: EthernetAddress,
    subnets: [Option<Subnet>; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Subnet {
    address: IpCidr,
    gateway: Option<IpAddr>,
}

/// Why a link cannot be set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The MAC address is a group's.
    #[error("the MAC address is multicast: clear the low bit of its first byte")]
    MulticastMac,
    /// An IP address cannot be a port's.
    #[error("{0} is not a unicast address: give the port its own")]
    NotUnicast(IpAddr),
    /// The prefix is longer than the address.
    #[error("a prefix of {0} bits is longer than the address")]
    PrefixTooLong(u8),
    /// The frame buffer cannot hold a MAD.
    #[error("the frame buffer needs at least {0} bytes")]
    FrameTooSmall(usize),
    /// There is nowhere to keep a neighbour.
    #[error("the link needs at least one neighbour slot")]
    NoNeighbourSlots,
}

/// How a packet leaves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Route {
    pub(crate) source: IpAddr,
    pub(crate) next_hop: IpAddr,
}

impl Config {
    /// A port with only its IPv6 link-local address.
    pub fn new(mac: [u8; 6]) -> Self {
        let [a, b, c, d, e, f] = mac;
        let interface_id = u64::from_be_bytes([a ^ 2, b, c, 0xff, 0xfe, d, e, f]);
        let link_local = Ipv6Addr::from_bits(0xfe80 << 112 | u128::from(interface_id));
        let address = IpCidr::new(link_local.into(), 64);
        let gateway = None;
        Self {
            mac: EthernetAddress(mac),
            subnets: [Some(Subnet { address, gateway }), None, None],
        }
    }

    /// Gives it an IPv4 address. Peers outside the prefix are reached through `gateway`.
    pub fn ipv4(
        mut self,
        address: Ipv4Addr,
        prefix_len: u8,
        gateway: Option<Ipv4Addr>,
    ) -> Result<Self, ConfigError> {
        self.subnets[IPV4] = Some(Subnet::new(
            address.into(),
            prefix_len,
            gateway.map(Into::into),
        )?);
        Ok(self)
    }

    /// Gives it an IPv6 address. Peers outside the prefix are reached through `gateway`.
    pub fn ipv6(
        mut self,
        address: Ipv6Addr,
        prefix_len: u8,
        gateway: Option<Ipv6Addr>,
    ) -> Result<Self, ConfigError> {
        self.subnets[IPV6] = Some(Subnet::new(
            address.into(),
            prefix_len,
            gateway.map(Into::into),
        )?);
        Ok(self)
    }

    /// The GID that packets to `peer` come from, if it can be reached.
    pub fn source_for(&self, peer: Gid) -> Option<Gid> {
        Some(self.route(peer.into())?.source.into())
    }

    pub(crate) fn gid_index(&self, address: IpAddr) -> Option<u8> {
        let is_it = |subnet: &Option<Subnet>| subnet.is_some_and(|s| s.source() == address);
        self.subnets.iter().position(is_it).map(|index| index as u8)
    }

    pub(crate) fn route(&self, destination: IpAddr) -> Option<Route> {
        if !is_unicast(destination) || self.gid_index(destination).is_some() {
            return None;
        }
        let subnet = match destination {
            IpAddr::V4(_) => self.subnets[IPV4],
            IpAddr::V6(address) if address.is_unicast_link_local() => self.subnets[LINK_LOCAL],
            IpAddr::V6(_) => self.subnets[IPV6],
        }?;
        let next_hop = if subnet.address.contains_addr(&destination.into()) {
            destination
        } else {
            subnet.gateway?
        };
        let source = subnet.source();
        Some(Route { source, next_hop })
    }
}

impl Subnet {
    fn new(address: IpAddr, prefix_len: u8, gateway: Option<IpAddr>) -> Result<Self, ConfigError> {
        if let Some(bad) = [address]
            .into_iter()
            .chain(gateway)
            .find(|&ip| !is_unicast(ip))
        {
            return Err(ConfigError::NotUnicast(bad));
        }
        if prefix_len > if address.is_ipv4() { 32 } else { 128 } {
            return Err(ConfigError::PrefixTooLong(prefix_len));
        }
        let address = IpCidr::new(address.into(), prefix_len);
        Ok(Self { address, gateway })
    }

    fn source(&self) -> IpAddr {
        self.address.address().into()
    }
}

pub(crate) fn is_unicast(address: IpAddr) -> bool {
    !address.is_multicast() && !address.is_unspecified() && address != Ipv4Addr::BROADCAST
}
