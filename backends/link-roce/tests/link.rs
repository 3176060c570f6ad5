//! The link against frames that Linux made or accepted, and against a second link.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use mad_core::connection::Parameters;
use mad_core::link::{Link, LinkError, Received, SendToken, Sent, TransmitError};
use mad_core::rc::{Completion, QueuePair, WorkSlot};
use mad_core::timing::Psn;
use mad_core::wire::{Address, Gid, Lid, Mad, Packet, Qpn};
use mad_link_roce::{
    Config, ConfigError, DropReason, Ethernet, FRAME_LEN, NeighbourSlot, QueuePairs, RoceLink,
};
use mad_osal::{Instant, Now};

const NOW: Now = Now::exact(Instant::ZERO);
const TOKEN: SendToken = SendToken(7);

#[derive(Default)]
struct Cable {
    sent: Vec<Vec<u8>>,
    arrived: VecDeque<Vec<u8>>,
}

impl Ethernet for Cable {
    fn send(&mut self, frame: &[u8]) -> Result<(), TransmitError> {
        self.sent.push(frame.to_vec());
        Ok(())
    }

    fn receive(&mut self, frame: &mut [u8]) -> Option<usize> {
        let next = self.arrived.pop_front()?;
        frame[..next.len()].copy_from_slice(&next);
        Some(next.len())
    }
}

type Host<Q = ()> = RoceLink<'static, Cable, Q>;

fn ipv4(n: u8) -> Ipv4Addr {
    Ipv4Addr::new(192, 0, 2, n)
}

fn link_local(n: u16) -> Gid {
    Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0xff, 0xfe00, n).into()
}

fn host(n: u8) -> Host {
    let config = Config::new([2, 0, 0, 0, 0, n]).ipv4(ipv4(n), 24, Some(ipv4(1)));
    let neighbours = Box::leak(Box::new([NeighbourSlot::EMPTY; 2]));
    RoceLink::new(
        config.unwrap(),
        Cable::default(),
        vec![0; FRAME_LEN].leak(),
        neighbours,
    )
    .unwrap()
}

fn to(gid: impl Into<Gid>) -> Packet {
    let (peer, mad) = (Address::global(gid.into()), Mad::ZERO);
    Packet { peer, mad }
}

fn drain(host: &mut Host<impl QueuePairs>, now: Now) -> Vec<Received> {
    std::iter::from_fn(|| host.receive(now, &mut Packet::EMPTY.clone())).collect()
}

/// Moves what `from` has sent to `to`, which takes it in.
fn carry(from: &mut Host<impl QueuePairs>, to: &mut Host<impl QueuePairs>) -> Vec<Received> {
    to.ethernet_mut()
        .arrived
        .extend(from.ethernet_mut().sent.drain(..));
    drain(to, NOW)
}

/// For each family: the kernel's GID, a Get that it accepted, and the response that it made.
fn golden() -> [(Gid, Vec<u8>, Vec<u8>); 2] {
    let frames = |gid, text: &str| {
        let mut frames = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(|line| {
                let byte = |at| u8::from_str_radix(&line[at..at + 2], 16).unwrap();
                (0..line.len()).step_by(2).map(byte).collect()
            });
        (gid, frames.next().unwrap(), frames.next().unwrap())
    };
    [
        frames(ipv4(1).into(), include_str!("frames/golden_ipv4.hex")),
        frames(link_local(1), include_str!("frames/golden_ipv6.hex")),
    ]
}

fn mad_in(frame: &[u8]) -> Mad {
    Mad::from_slice(&frame[frame.len() - 260..][..256]).unwrap()
}

#[test]
fn a_mad_waits_for_its_neighbour_and_leaves_as_the_frame_that_linux_accepted() {
    for (kernel, get, _) in golden() {
        let (mut us, mut them, mut packet) = (host(2), host(1), to(kernel));
        packet.mad = mad_in(&get);
        assert_eq!(us.transmit(NOW, &packet, TOKEN), Ok(Sent::Pending));
        assert_eq!(us.transmit(NOW, &packet, TOKEN), Err(TransmitError::Busy));
        carry(&mut us, &mut them);
        let completion = Received::Completion(TOKEN, Ok(()));
        assert_eq!(carry(&mut them, &mut us), [Received::Other, completion]);
        assert_eq!(us.transmit(NOW, &packet, TOKEN), Ok(Sent::Done));
        assert_eq!(us.ethernet_mut().sent, [get.clone(), get]);
        assert_eq!(us.deadline(NOW), None);
    }
}

#[test]
fn a_frame_from_linux_gives_its_mad_and_sender() {
    for (kernel, _, response) in golden() {
        let (mut us, mut packet) = (host(2), Packet::EMPTY);
        us.ethernet_mut().arrived.push_back(response.clone());
        assert_eq!(us.receive(NOW, &mut packet), Some(Received::Packet));
        assert_eq!(packet.mad, mad_in(&response));
        assert_eq!(
            (packet.peer.global.unwrap().gid, packet.peer.qpn),
            (kernel, Qpn(1))
        );
    }
}

#[test]
fn only_the_bytes_that_a_router_may_change_escape_the_icrc() {
    let [_, (_, _, response)] = golden();
    let mut us = host(2);
    let survives = |at: &usize| {
        let mut frame = response.clone();
        frame[*at] ^= 2;
        us.ethernet_mut().arrived.push_back(frame);
        drain(&mut us, NOW) == [Received::Packet]
    };
    let survivors: Vec<_> = (14..response.len()).filter(survives).collect();
    assert_eq!(survivors, [14, 15, 16, 17, 21, 60, 61, 66]);
    assert!(us.drops().get(DropReason::BadIcrc) > 256);
}

#[test]
fn no_cut_or_altered_frame_panics_and_every_cut_is_counted() {
    let (mut us, mut them) = (host(2), host(1));
    let mut frames = golden().map(|(_, _, response)| response).to_vec();
    them.transmit(NOW, &to(ipv4(2)), TOKEN).unwrap();
    them.transmit(NOW, &to(link_local(2)), TOKEN).unwrap();
    frames.append(&mut them.ethernet_mut().sent);
    for frame in &frames {
        let cuts = (0..frame.len()).map(|len| frame[..len].to_vec());
        us.ethernet_mut().arrived.extend(cuts);
    }
    let cuts = drain(&mut us, NOW).len();
    let counts = DropReason::ALL.iter().map(|&reason| us.drops().get(reason));
    assert_eq!(counts.sum::<u32>() as usize, cuts);
    for frame in &frames {
        for (at, value) in (0..frame.len().min(90)).flat_map(|at| (0..=255).map(move |v| (at, v))) {
            let mut frame = frame.clone();
            frame[at] = value;
            us.ethernet_mut().arrived.push_back(frame);
            assert_eq!(drain(&mut us, NOW).len(), 1);
        }
    }
}

#[test]
fn a_silent_neighbour_is_asked_three_times_and_then_its_mad_fails() {
    let (mut us, mut now, mut seen) = (host(2), NOW, Vec::new());
    us.transmit(now, &to(ipv4(9)), TOKEN).unwrap();
    while let Some(deadline) = us.deadline(now) {
        now = Now::exact(deadline);
        seen.extend(drain(&mut us, now));
    }
    assert_eq!(
        seen,
        [Received::Completion(TOKEN, Err(LinkError::BadAddress))]
    );
    assert_eq!(
        (
            us.ethernet_mut().sent.len(),
            now.since(Instant::ZERO).as_secs()
        ),
        (3, 3)
    );
    assert_eq!(
        us.transmit(now, &to(ipv4(9)), TOKEN),
        Err(LinkError::BadAddress.into())
    );

    let later = Now::exact(Instant::from_nanos(7_000_000_000));
    assert_eq!(us.transmit(later, &to(ipv4(9)), TOKEN), Ok(Sent::Pending));
}

#[test]
fn a_full_table_never_forgets_a_held_mad() {
    let mut us = host(2);
    let sent = [7, 8, 9].map(|n| us.transmit(NOW, &to(ipv4(n)), TOKEN));
    assert_eq!(
        sent,
        [
            Ok(Sent::Pending),
            Ok(Sent::Pending),
            Err(TransmitError::Busy)
        ]
    );
}

#[test]
fn a_peer_beyond_the_prefix_is_reached_through_the_gateway() {
    let (mut us, mut gateway) = (host(2), host(1));
    us.transmit(NOW, &to(Ipv4Addr::new(198, 51, 100, 1)), TOKEN)
        .unwrap();
    carry(&mut us, &mut gateway);
    carry(&mut gateway, &mut us);
    let frame = &us.ethernet_mut().sent[0];
    assert_eq!(
        (&frame[..6], &frame[30..34]),
        (&[2, 0, 0, 0, 0, 1][..], &[198, 51, 100, 1][..])
    );
}

#[test]
fn what_cannot_be_sent_or_configured_is_refused() {
    let mut us = host(2);
    for address in ["192.0.2.2", "224.0.0.1", "::", "2001:db8::1"] {
        let packet = to(address.parse::<IpAddr>().unwrap());
        assert_eq!(
            us.transmit(NOW, &packet, TOKEN),
            Err(LinkError::BadAddress.into())
        );
    }
    let mut smp = Packet::EMPTY;
    smp.peer = Address::subnet_management(Lid(1));
    assert_eq!(
        us.transmit(NOW, &smp, TOKEN),
        Err(LinkError::Unsupported.into())
    );
    assert_eq!(
        us.config().ipv4(ipv4(2), 33, None),
        Err(ConfigError::PrefixTooLong(33))
    );
}

#[test]
fn queue_pairs_exchange_padded_messages_through_the_link() {
    let end = |n: u8, other: u8| {
        let slots = || Box::leak(Box::new([WorkSlot::<Vec<u8>>::EMPTY; 1]));
        let mut qp = QueuePair::new(Qpn(17), slots(), slots());
        let mut peer = Address::global(link_local(other.into()));
        peer.qpn = qp.qpn();
        qp.connect(Parameters::new(peer, Psn::MAX, Psn::MAX))
            .unwrap();
        host(n).with_queue_pairs([qp])
    };
    let (mut us, mut them) = (end(2, 1), end(1, 2));
    for len in 2048..2052 {
        let message: Vec<u8> = (0..len).map(|n| n as u8).collect();
        them.queue_pairs_mut()[0]
            .post_receive(vec![0; len])
            .unwrap();
        us.queue_pairs_mut()[0].post_send(message.clone()).unwrap();
        drain(&mut us, NOW);
        for _ in 0..2 {
            carry(&mut us, &mut them);
            carry(&mut them, &mut us);
        }
        let received = them.queue_pairs_mut()[0].next_completion();
        assert!(matches!(received, Some(Completion::Received(got, Ok(_))) if got == message));
        assert_eq!(
            us.queue_pairs_mut()[0].next_completion(),
            Some(Completion::Sent(message, Ok(())))
        );
    }
}
