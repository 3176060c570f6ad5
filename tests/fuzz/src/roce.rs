//! Two RoCE ports, and a wire that alters their frames and then repairs the checksums.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, Ipv6Addr};

use crc::{CRC_32_ISO_HDLC, Crc};
use mad_core::link::{Link, Received, SendToken, TransmitError};
use mad_core::rc::WorkSlot;
use mad_core::timing::Psn;
use mad_core::wire::{Address, Gid, Packet};
use mad_link_roce::{Config, Ethernet, FRAME_LEN, NeighbourSlot, RoceLink};
use mad_osal::{Instant, Now};

use crate::input::Input;
use crate::rc::{DATA, Pair, QPN, parameters};
use crate::rig::PATIENCE;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
const ETHERNET_HEADER: usize = 14;
const ICMP_V6: u8 = 58;

#[derive(Default)]
struct Cable {
    is_busy: bool,
    sent: VecDeque<Vec<u8>>,
    arriving: Option<Vec<u8>>,
}

impl Ethernet for Cable {
    fn send(&mut self, frame: &[u8]) -> Result<(), TransmitError> {
        if self.is_busy {
            return Err(TransmitError::Busy);
        }
        self.sent.push_back(frame.to_vec());
        Ok(())
    }

    fn receive(&mut self, frame: &mut [u8]) -> Option<usize> {
        let arriving = self.arriving.take()?;
        frame[..arriving.len()].copy_from_slice(&arriving);
        Some(arriving.len())
    }
}

fn addresses(subnet: u8, host: u8) -> (Ipv4Addr, Ipv6Addr) {
    let v6 = Ipv6Addr::new(0x2001, 0xdb8, subnet.into(), 0, 0, 0, 0, host.into());
    (Ipv4Addr::new(192, 0, 2, subnet * 128 + host), v6)
}

fn peer(subnet: u8, host: u8, is_v6: bool) -> Address {
    let (v4, v6) = addresses(subnet, host);
    Address::global(if is_v6 { Gid(v6.octets()) } else { v4.into() })
}

pub(crate) fn run(bytes: &[u8]) -> bool {
    let input = &mut Input(bytes);
    let mut storage = [1, 2].map(|host| {
        let work = ([WorkSlot::EMPTY; 2], [WorkSlot::EMPTY; 2]);
        (host, [0; FRAME_LEN], [NeighbourSlot::EMPTY; 2], work)
    });
    let is_v6 = input.flag();
    let mut ports = storage.each_mut().map(|(host, frame, neighbours, work)| {
        let ((v4, v6), other) = (addresses(0, *host), addresses(0, 3 - *host));
        let config = Config::new([2, 0, 0, 0, 0, *host]).ipv4(v4, 25, Some(other.0));
        let config = config.unwrap().ipv6(v6, 64, None).unwrap();
        let mut pair = Pair::new(QPN, &mut work.0, &mut work.1);
        pair.connect(parameters(peer(0, 3 - *host, is_v6), Psn::MAX, input))
            .unwrap();
        let link = RoceLink::new(config, Cable::default(), frame, neighbours);
        link.unwrap().with_queue_pairs(pair)
    });
    let (mut now, mut packet, mut delivered) = (Now::exact(Instant::ZERO), Packet::EMPTY, false);
    while let Some(action) = input.action(10) {
        ports.rotate_left(input.flag().into());
        let [port, other] = &mut ports;
        match action {
            0 | 1 => {
                packet.peer = peer(input.rarely().into(), input.pick(&[1, 2, 1, 2, 3]), is_v6);
                _ = port.transmit(now, &packet, SendToken(1));
            }
            2 => {
                _ = port
                    .queue_pairs_mut()
                    .post_send(&DATA[..input.pick(&[0, 5, 600])])
            }
            3 => _ = port.queue_pairs_mut().post_receive(vec![0; 600]),
            4 => port.ethernet_mut().is_busy = input.rarely(),
            5 => now = Now::exact(now.deadline(input.duration())),
            _ => port.ethernet_mut().arriving = other.ethernet_mut().sent.pop_front(),
        }
        if let Some(frame) = &mut port.ethernet_mut().arriving {
            alter(frame, input);
        }
        let arrivals = std::iter::from_fn(|| port.receive(now, &mut packet)).take(PATIENCE);
        let arrivals: Vec<_> = arrivals.collect();
        assert!(arrivals.len() < PATIENCE, "the link never falls silent");
        delivered |= arrivals.contains(&Received::Packet);
        port.deadline(now);
        while port.queue_pairs_mut().next_completion().is_some() {}
    }
    delivered
}

fn alter(frame: &mut Vec<u8>, input: &mut Input<'_>) {
    if input.rarely() {
        frame.resize(input.near(input.0.len() as u32) as usize % FRAME_LEN, 0);
    }
    if input.flag() {
        input.patch(frame);
        if !input.rarely() {
            frame.get_mut(ETHERNET_HEADER..).and_then(reseal);
        }
    }
}

/// Puts the checksums of an IP packet right, if it is whole enough to have them.
fn reseal(ip: &mut [u8]) -> Option<()> {
    let word = |at: usize| Some(usize::from(*ip.get(at)?) << 8 | usize::from(*ip.get(at + 1)?));
    match ip.first()? >> 4 {
        4 => {
            let len = word(2)?;
            fill_checksum(ip.get_mut(..20)?, 10, 0)?;
            fill_icrc(ip.get_mut(..len)?, &[1, 8, 10, 11, 26, 27, 32])
        }
        6 if *ip.get(6)? == ICMP_V6 => {
            // The two addresses precede the message, as they do in the pseudo-header.
            let len = word(4)?;
            let rest = len as u32 + u32::from(ICMP_V6);
            fill_checksum(ip.get_mut(8..40 + len)?, 34, rest)
        }
        6 => {
            let len = word(4)?;
            fill_icrc(ip.get_mut(..40 + len)?, &[1, 2, 3, 7, 46, 47, 52])
        }
        _ => None,
    }
}

fn fill_checksum(bytes: &mut [u8], at: usize, initial: u32) -> Option<()> {
    bytes.get_mut(at..at + 2)?.fill(0);
    let weighted = bytes.iter().zip([8, 0].iter().cycle());
    let sum = weighted.fold(initial, |sum, (&byte, at)| sum + (u32::from(byte) << at));
    let folded = (sum.wrapping_sub(1) % 0xffff + 1) as u16;
    bytes[at..at + 2].copy_from_slice(&(!folded).to_be_bytes());
    Some(())
}

/// `variant` lists the bytes that count as all ones.
fn fill_icrc(ip: &mut [u8], variant: &[usize]) -> Option<()> {
    let (covered, icrc) = ip.split_last_chunk_mut()?;
    let mut masked = [&[0xff; 8], &*covered].concat();
    for at in variant {
        *masked.get_mut(8 + at)? = 0xff;
    }
    if masked[8] >> 4 == 6 {
        masked[8] |= 0x0f;
    }
    *icrc = CRC.checksum(&masked).to_le_bytes();
    Some(())
}
