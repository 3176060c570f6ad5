//! A transport packet in UDP, with its padding and ICRC.

use mad_core::wire::{Bth, DEFAULT_P_KEY, Qpn, TransportPacket};
use smoltcp::wire::{UDP_HEADER_LEN, UdpPacket};

use crate::frame::{IpHeader, IpPacket, malformed};
use crate::{DropReason, icrc};

const UDP_PORT: u16 = 4791;
/// The source port only spreads flows over paths, and lies in the range that starts here.
const FIRST_SOURCE_PORT: u16 = 0xc000;
const FULL_MEMBER: u16 = 0x8000;

/// The length of the UDP datagram that carries `body_len` bytes after the BTH.
pub(crate) const fn datagram_len(body_len: usize) -> usize {
    UDP_HEADER_LEN + Bth::LEN + body_len.next_multiple_of(4) + icrc::LEN
}

pub(crate) fn parse<'a>(ip: &IpPacket<'a>) -> Result<TransportPacket<'a>, DropReason> {
    let udp = UdpPacket::new_checked(ip.payload).map_err(malformed)?;
    if udp.dst_port() != UDP_PORT {
        return Err(DropReason::OtherProtocol);
    }
    // The ICRC stands in for the UDP checksum, which most senders leave at zero.
    let (covered, found) = ip.payload.split_last_chunk().ok_or(DropReason::Malformed)?;
    if icrc::compute(ip.header_bytes, covered) != *found {
        return Err(DropReason::BadIcrc);
    }
    let (bth, padded) = covered
        .get(UDP_HEADER_LEN..)
        .and_then(Bth::split)
        .filter(|(bth, padded)| bth.version() == 0 && padded.len().is_multiple_of(4))
        .ok_or(DropReason::Malformed)?;
    if bth.p_key() | FULL_MEMBER != DEFAULT_P_KEY {
        return Err(DropReason::BadPartition);
    }
    let len = padded.len().checked_sub(bth.pad_count().into());
    let body = len
        .and_then(|len| padded.get(..len))
        .ok_or(DropReason::Malformed)?;
    Ok(TransportPacket { bth, body })
}

/// Fills `packet`, which is zeroed and has exactly the room needed. The body comes in two parts.
pub(crate) fn emit(
    packet: &mut [u8],
    ip: &IpHeader,
    from: Option<Qpn>,
    mut bth: Bth,
    body: [&[u8]; 2],
) -> Option<()> {
    let (ip_header, datagram) = ip.emit(packet)?;
    let len = u16::try_from(datagram.len()).ok()?;
    let (covered, crc) = datagram.split_last_chunk_mut()?;
    let (udp, mut rest) = covered.split_at_mut_checked(UDP_HEADER_LEN)?;
    let mut udp = UdpPacket::new_unchecked(udp);
    udp.set_src_port(source_port(ip.flow_label, from, bth.destination()));
    udp.set_dst_port(UDP_PORT);
    udp.set_len(len);
    let [headers, payload] = body;
    bth.set_pad_count((payload.len().next_multiple_of(4) - payload.len()) as u8);
    bth.set_p_key(DEFAULT_P_KEY);
    for part in [bth.as_bytes(), headers, payload] {
        rest.split_off_mut(..part.len())?.copy_from_slice(part);
    }
    *crc = icrc::compute(ip_header, covered);
    Some(())
}

/// As Linux's `rdma_get_udp_sport`, which is the same in both directions of a connection. A MAD
/// belongs to none, and has no `from`.
fn source_port(flow_label: u32, from: Option<Qpn>, to: Qpn) -> u16 {
    let label = if let (0, Some(from)) = (flow_label, from) {
        let product = u64::from(from.0) * u64::from(to.0);
        let folded = product ^ product >> 20;
        (folded ^ folded >> 40) as u32
    } else {
        flow_label
    };
    FIRST_SOURCE_PORT | ((label & 0x3fff) ^ (label >> 14 & 0x3f)) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_source_port_comes_from_the_label_or_else_from_the_queue_pairs() {
        assert_eq!(source_port(0xabcde, Some(Qpn(17)), Qpn(18)), 0xfcf4);
        assert_eq!(source_port(0, Some(Qpn(17)), Qpn(18)), 0xc132);
        assert_eq!(source_port(0, Some(Qpn(0x1234)), Qpn(0x5678)), 0xc01a);
    }
}
