//! Ethernet and IP headers.

use core::net::IpAddr;

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{
    ETHERNET_HEADER_LEN, EthernetFrame, EthernetProtocol, EthernetRepr, IPV4_HEADER_LEN,
    IPV6_HEADER_LEN, IpProtocol, IpRepr, Ipv4Packet, Ipv4Repr, Ipv6Packet, Ipv6Repr,
};

use crate::DropReason;

/// The fields of an IP header of either version. Both addresses are of that version.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IpHeader {
    pub(crate) source: IpAddr,
    pub(crate) destination: IpAddr,
    pub(crate) protocol: IpProtocol,
    pub(crate) hop_limit: u8,
    pub(crate) traffic_class: u8,
    pub(crate) flow_label: u32,
}

pub(crate) struct IpPacket<'a> {
    pub(crate) header: IpHeader,
    pub(crate) header_bytes: &'a [u8],
    pub(crate) payload: &'a [u8],
}

pub(crate) fn malformed<E>(_: E) -> DropReason {
    DropReason::Malformed
}

impl<'a> IpPacket<'a> {
    pub(crate) fn parse_v4(bytes: &'a [u8]) -> Result<Self, DropReason> {
        let packet = Ipv4Packet::new_checked(bytes).map_err(malformed)?;
        let has_options = usize::from(packet.header_len()) != IPV4_HEADER_LEN;
        if has_options || packet.more_frags() || packet.frag_offset() != 0 {
            return Err(DropReason::OtherProtocol);
        }
        let repr = Ipv4Repr::parse(&packet, &ChecksumCapabilities::default()).map_err(malformed)?;
        Ok(Self {
            header: IpHeader::new(&repr.into(), packet.dscp() << 2 | packet.ecn(), 0),
            header_bytes: bytes.get(..IPV4_HEADER_LEN).unwrap_or_default(),
            payload: packet.payload(),
        })
    }

    pub(crate) fn parse_v6(bytes: &'a [u8]) -> Result<Self, DropReason> {
        let packet = Ipv6Packet::new_checked(bytes).map_err(malformed)?;
        let repr = Ipv6Repr::parse(&packet).map_err(malformed)?;
        Ok(Self {
            header: IpHeader::new(&repr.into(), packet.traffic_class(), packet.flow_label()),
            header_bytes: bytes.get(..IPV6_HEADER_LEN).unwrap_or_default(),
            payload: packet.payload(),
        })
    }
}

impl IpHeader {
    fn new(repr: &IpRepr, traffic_class: u8, flow_label: u32) -> Self {
        Self {
            source: repr.src_addr().into(),
            destination: repr.dst_addr().into(),
            protocol: repr.next_header(),
            hop_limit: repr.hop_limit(),
            traffic_class,
            flow_label,
        }
    }

    pub(crate) fn ethertype(&self) -> EthernetProtocol {
        match self.source {
            IpAddr::V4(_) => EthernetProtocol::Ipv4,
            IpAddr::V6(_) => EthernetProtocol::Ipv6,
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self.source {
            IpAddr::V4(_) => IPV4_HEADER_LEN,
            IpAddr::V6(_) => IPV6_HEADER_LEN,
        }
    }

    /// Writes itself at the start of `packet`, and splits that into header and payload.
    pub(crate) fn emit<'a>(&self, packet: &'a mut [u8]) -> Option<(&'a mut [u8], &'a mut [u8])> {
        u16::try_from(packet.len()).ok()?;
        let (header, payload) = packet.split_at_mut_checked(self.len())?;
        let (next_header, hop_limit, payload_len) = (self.protocol, self.hop_limit, payload.len());
        match (self.source, self.destination) {
            (IpAddr::V4(src_addr), IpAddr::V4(dst_addr)) => {
                let mut header = Ipv4Packet::new_unchecked(&mut *header);
                Ipv4Repr {
                    src_addr,
                    dst_addr,
                    next_header,
                    payload_len,
                    hop_limit,
                }
                .emit(&mut header, &ChecksumCapabilities::ignored());
                header.set_dscp(self.traffic_class >> 2);
                header.set_ecn(self.traffic_class);
                header.fill_checksum();
            }
            (IpAddr::V6(src_addr), IpAddr::V6(dst_addr)) => {
                let mut header = Ipv6Packet::new_unchecked(&mut *header);
                Ipv6Repr {
                    src_addr,
                    dst_addr,
                    next_header,
                    payload_len,
                    hop_limit,
                }
                .emit(&mut header);
                header.set_traffic_class(self.traffic_class);
                header.set_flow_label(self.flow_label);
            }
            _ => return None,
        }
        Some((header, payload))
    }
}

/// Builds a frame in `buffer`, if it fits. `fill` is given `payload_len` zero bytes.
pub(crate) fn build(
    buffer: &mut [u8],
    header: EthernetRepr,
    payload_len: usize,
    fill: impl FnOnce(&mut [u8]) -> Option<()>,
) -> Option<&[u8]> {
    let bytes = buffer.get_mut(..ETHERNET_HEADER_LEN.checked_add(payload_len)?)?;
    bytes.fill(0);
    let mut frame = EthernetFrame::new_unchecked(bytes);
    header.emit(&mut frame);
    fill(frame.payload_mut())?;
    Some(frame.into_inner())
}
