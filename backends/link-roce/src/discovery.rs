//! ARP and IPv6 neighbour discovery, as the one question and answer that both are.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, EthernetAddress, EthernetProtocol, EthernetRepr,
    Icmpv6Message, Icmpv6Packet, IpProtocol, NdiscNeighborFlags, NdiscRepr, RawHardwareAddress,
};

use crate::DropReason;
use crate::frame::{self, IpHeader, IpPacket, malformed};

/// Proves that a message crossed no router.
const ON_LINK: u8 = 255;
const ALL_NODES: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 1);
const SOLICITED_NODES: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 1, 0xff00, 0);

/// The sender gives its own addresses, and asks for the target's MAC address or answers it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Discovery {
    pub(crate) is_question: bool,
    pub(crate) sender: IpAddr,
    pub(crate) sender_mac: EthernetAddress,
    pub(crate) target: IpAddr,
}

impl Discovery {
    pub(crate) fn parse_arp(bytes: &[u8]) -> Result<Self, DropReason> {
        match ArpRepr::parse(&ArpPacket::new_unchecked(bytes)).map_err(malformed)? {
            ArpRepr::EthernetIpv4 {
                operation: operation @ (ArpOperation::Request | ArpOperation::Reply),
                source_hardware_addr,
                source_protocol_addr,
                target_protocol_addr,
                ..
            } => Ok(Self {
                is_question: operation == ArpOperation::Request,
                sender: source_protocol_addr.into(),
                sender_mac: source_hardware_addr,
                target: target_protocol_addr.into(),
            }),
            _ => Err(DropReason::OtherProtocol),
        }
    }

    /// `frame_source` stands in for a MAC address that the message leaves out.
    pub(crate) fn parse_icmp(
        ip: &IpPacket<'_>,
        frame_source: EthernetAddress,
    ) -> Result<Self, DropReason> {
        let kind = ip.payload.first().map(|&kind| Icmpv6Message::from(kind));
        let (
            IpAddr::V6(source),
            IpAddr::V6(destination),
            Some(Icmpv6Message::NeighborSolicit | Icmpv6Message::NeighborAdvert),
        ) = (ip.header.source, ip.header.destination, kind)
        else {
            return Err(DropReason::OtherProtocol);
        };
        let icmp = Icmpv6Packet::new_checked(ip.payload).map_err(malformed)?;
        if ip.header.hop_limit != ON_LINK || !icmp.verify_checksum(&source, &destination) {
            return Err(DropReason::Malformed);
        }
        let (is_question, sender, mac, target) = match NdiscRepr::parse(&icmp).map_err(malformed)? {
            NdiscRepr::NeighborSolicit {
                target_addr,
                lladdr,
            } => (true, source, lladdr, target_addr),
            NdiscRepr::NeighborAdvert {
                target_addr,
                lladdr,
                ..
            } => (false, target_addr, lladdr, destination),
            _ => return Err(DropReason::OtherProtocol),
        };
        let mac = mac.and_then(|mac| mac.as_bytes().first_chunk().copied());
        Ok(Self {
            is_question,
            sender: sender.into(),
            sender_mac: mac.map_or(frame_source, EthernetAddress),
            target: target.into(),
        })
    }

    /// Builds the frame: to `asker` if this is an answer, otherwise to all who may be the target.
    pub(crate) fn emit<'a>(
        &self,
        buffer: &'a mut [u8],
        asker: EthernetAddress,
    ) -> Option<&'a [u8]> {
        match (self.sender, self.target) {
            (IpAddr::V4(sender), IpAddr::V4(target)) => {
                self.emit_arp(buffer, sender, target, asker)
            }
            (IpAddr::V6(sender), IpAddr::V6(target)) => {
                self.emit_icmp(buffer, sender, target, asker)
            }
            _ => None,
        }
    }

    fn emit_arp<'a>(
        &self,
        buffer: &'a mut [u8],
        sender: Ipv4Addr,
        target: Ipv4Addr,
        asker: EthernetAddress,
    ) -> Option<&'a [u8]> {
        let (operation, dst_addr, target_hardware_addr) = if self.is_question {
            (
                ArpOperation::Request,
                EthernetAddress::BROADCAST,
                EthernetAddress([0; 6]),
            )
        } else {
            (ArpOperation::Reply, asker, asker)
        };
        let arp = ArpRepr::EthernetIpv4 {
            operation,
            source_hardware_addr: self.sender_mac,
            source_protocol_addr: sender,
            target_hardware_addr,
            target_protocol_addr: target,
        };
        let (src_addr, ethertype) = (self.sender_mac, EthernetProtocol::Arp);
        let header = EthernetRepr {
            src_addr,
            dst_addr,
            ethertype,
        };
        frame::build(buffer, header, arp.buffer_len(), |payload| {
            arp.emit(&mut ArpPacket::new_unchecked(payload));
            Some(())
        })
    }

    fn emit_icmp<'a>(
        &self,
        buffer: &'a mut [u8],
        sender: Ipv6Addr,
        target: Ipv6Addr,
        asker: EthernetAddress,
    ) -> Option<&'a [u8]> {
        let (message, destination) = self.icmp_message(sender, target);
        let dst_addr = match destination.octets() {
            [0xff, .., a, b, c, d] => EthernetAddress([0x33, 0x33, a, b, c, d]),
            _ => asker,
        };
        let ip = IpHeader {
            source: sender.into(),
            destination: destination.into(),
            protocol: IpProtocol::Icmpv6,
            hop_limit: ON_LINK,
            traffic_class: 0,
            flow_label: 0,
        };
        let (src_addr, ethertype) = (self.sender_mac, ip.ethertype());
        let header = EthernetRepr {
            src_addr,
            dst_addr,
            ethertype,
        };
        frame::build(buffer, header, ip.len() + message.buffer_len(), |packet| {
            let mut icmp = Icmpv6Packet::new_unchecked(ip.emit(packet)?.1);
            message.emit(&mut icmp);
            icmp.fill_checksum(&sender, &destination);
            Some(())
        })
    }

    fn icmp_message(&self, sender: Ipv6Addr, target: Ipv6Addr) -> (NdiscRepr<'static>, Ipv6Addr) {
        let lladdr = Some(RawHardwareAddress::from(self.sender_mac));
        if self.is_question {
            let group = SOLICITED_NODES.to_bits() | target.to_bits() & 0xff_ffff;
            let target_addr = target;
            return (
                NdiscRepr::NeighborSolicit {
                    target_addr,
                    lladdr,
                },
                group.into(),
            );
        }
        // An asker with no address is checking that ours is free, and only hears a multicast.
        let (solicited, destination) = if target.is_unspecified() {
            (NdiscNeighborFlags::empty(), ALL_NODES)
        } else {
            (NdiscNeighborFlags::SOLICITED, target)
        };
        let (flags, target_addr) = (solicited | NdiscNeighborFlags::OVERRIDE, sender);
        (
            NdiscRepr::NeighborAdvert {
                flags,
                target_addr,
                lladdr,
            },
            destination,
        )
    }
}
