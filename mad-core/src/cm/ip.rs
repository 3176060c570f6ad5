//! rdma_cm's addressing: a port in the service id, and IP addresses before the private data.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::ServiceId;
use crate::wire::field::{bytes, bytes_mut};

const TCP_PORT_SPACE: u64 = 0x0106;
const HEADER_LEN: usize = 36;

impl ServiceId {
    /// A port in rdma_cm's TCP port space, the one for reliable connections.
    pub const fn tcp(port: u16) -> Self {
        Self(TCP_PORT_SPACE << 16 | port as u64)
    }

    /// The port, if this is in the TCP port space.
    pub const fn tcp_port(self) -> Option<u16> {
        match self.0 >> 16 {
            TCP_PORT_SPACE => Some(self.0 as u16),
            _ => None,
        }
    }
}

/// Who calls whom, in a request to the TCP port space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IpAddressing {
    /// The active side's address.
    pub source: IpAddr,
    /// The active side's port.
    pub source_port: u16,
    /// The passive side's address, of the same IP version.
    pub destination: IpAddr,
}

impl IpAddressing {
    /// The header at the start of a request's private data, and the rest.
    pub(super) fn split(private_data: &[u8]) -> Option<(Self, &[u8])> {
        let (header, rest) = private_data.split_first_chunk::<HEADER_LEN>()?;
        let [version, ip_version, port @ ..] = *bytes::<0, 4, _>(header);
        let address = |field: [u8; 16]| match (version, ip_version >> 4, field) {
            (0, 4, [.., a, b, c, d]) => Some(Ipv4Addr::new(a, b, c, d).into()),
            (0, 6, _) => Some(Ipv6Addr::from(field).into()),
            _ => None,
        };
        let addressing = Self {
            source: address(*bytes::<4, _, _>(header))?,
            source_port: u16::from_be_bytes(port),
            destination: address(*bytes::<20, _, _>(header))?,
        };
        Some((addressing, rest))
    }

    /// `None` if the addresses are of different versions.
    pub(super) fn to_bytes(self) -> Option<[u8; HEADER_LEN]> {
        let (ip_version, source, destination) = match (self.source, self.destination) {
            (IpAddr::V4(from), IpAddr::V4(to)) => {
                (4, from.to_ipv6_compatible(), to.to_ipv6_compatible())
            }
            (IpAddr::V6(from), IpAddr::V6(to)) => (6, from, to),
            _ => return None,
        };
        let (mut header, [high, low]) = ([0; HEADER_LEN], self.source_port.to_be_bytes());
        *bytes_mut::<0, _, _>(&mut header) = [0, ip_version << 4, high, low];
        *bytes_mut::<4, _, _>(&mut header) = source.octets();
        *bytes_mut::<20, _, _>(&mut header) = destination.octets();
        Some(header)
    }
}
