//! The invariant CRC: a CRC-32 of everything that routers do not change.

use crc::{CRC_32_ISO_HDLC, Crc};

pub(crate) const LEN: usize = 4;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

/// Stands where InfiniBand has its local route header.
const NO_LRH: [u8; 8] = [0xff; 8];
// The bits that count as ones. In IPv4: type of service, time to live and checksum.
const IPV4: &[u8] = &[0, 0xff, 0, 0, 0, 0, 0, 0, 0xff, 0, 0xff, 0xff];
// Traffic class, flow label and hop limit.
const IPV6: &[u8] = &[0x0f, 0xff, 0xff, 0xff, 0, 0, 0, 0xff];
// The UDP checksum, and the congestion bits of the BTH that follows it.
const UDP_AND_BTH: &[u8] = &[0, 0, 0, 0, 0, 0, 0xff, 0xff, 0, 0, 0, 0, 0xff];

/// The ICRC as on the wire. `udp` runs from the UDP header through the padding.
pub(crate) fn compute(ip_header: &[u8], udp: &[u8]) -> [u8; LEN] {
    let is_ipv4 = ip_header.first().is_some_and(|byte| byte >> 4 == 4);
    let ip_variant = if is_ipv4 { IPV4 } else { IPV6 };
    let mut digest = CRC.digest();
    digest.update(&NO_LRH);
    for (bytes, variant) in [(ip_header, ip_variant), (udp, UDP_AND_BTH)] {
        for (byte, ones) in bytes.iter().zip(variant) {
            digest.update(&[byte | ones]);
        }
        digest.update(bytes.get(variant.len()..).unwrap_or_default());
    }
    digest.finalize().to_le_bytes()
}
