//! Plays our stack in the place of each end of transfers recorded from Linux 6.1 over soft-RoCE.

use mad_core::wire::{Class, Mad, Tid};
use mad_core::{Claim, MethodMask, Outcome, Request};

use super::*;

/// The MADs of a capture, each with whether the host with address 1 sent it.
fn mads(pcap: &[u8]) -> Vec<(bool, Mad)> {
    let mut rest = &pcap[24..];
    std::iter::from_fn(|| {
        let len = u32::from_le_bytes(*rest.get(8..)?.first_chunk()?) as usize;
        let frame;
        (frame, rest) = rest[16..].split_at(len);
        Some((
            frame[11] == 1,
            Mad::from_slice(&frame[len - 260..len - 4]).unwrap(),
        ))
    })
    .collect()
}

/// The data of the transfer that starts with `mads[0]`, if one does.
fn data_of(mads: &[&Mad]) -> Option<Vec<u8>> {
    let first = Rmpp::new(mads[0]).filter(Rmpp::is_active)?;
    let RmppHeader::Data { payload_len, .. } = first.header().ok()? else {
        return None;
    };
    let segments = payload_len.div_ceil(220) as usize;
    let is_data = |mad: &&&Mad| mad.as_bytes()[25] == 1;
    let mut data: Vec<u8> = mads
        .iter()
        .filter(is_data)
        .flat_map(|mad| mad.data())
        .copied()
        .collect();
    data.truncate(payload_len as usize - segments * (mads[0].class().header_len() - 36));
    Some(data)
}

/// Feeds in one side's packets, and checks that ours are the other side's, byte for byte.
fn replay(pcap: &[u8], as_requester: bool) {
    let mut host = plain_host();
    let sa = Claim::new(Class::SUBNET_ADMIN, 1, MethodMask(1 << 0x12));
    let mut recorded = mads(pcap);
    if recorded[0].1.class() == Class::SUBNET_ADMIN {
        host.agent = host.stack.register(AgentConfig::server(sa).rmpp()).unwrap();
    }
    for (_, mad) in &mut recorded {
        mad.set_tid(Tid::from_halves(host.agent.number(), 1));
        if mad.class() == Class::SUBNET_ADMIN {
            mad.set_class_version(1);
        }
    }
    let side = |ours| {
        Vec::from_iter(
            recorded
                .iter()
                .filter(|r| (r.0 == as_requester) == ours)
                .map(|r| &r.1),
        )
    };
    let (ours, theirs) = (side(true), side(false));
    let is_message = |mad: &&Mad| mad.as_bytes()[25] != 2;
    let message = |side: &[&Mad]| {
        let start = side.iter().position(is_message).unwrap();
        (side[start].clone(), data_of(&side[start..]))
    };
    let ((our_first, our_data), (their_first, their_data)) = (message(&ours), message(&theirs));

    let (mut has_sent, mut received) = (false, None);
    for (from_requester, mad) in &recorded {
        if *from_requester != as_requester {
            let (peer, mad) = (PEER, mad.clone());
            host.arrive(Packet { peer, mad });
        } else if *mad == our_first && !std::mem::replace(&mut has_sent, true) {
            let request = Request::new(PEER, &our_first).keep_tid();
            host.send(our_data.as_ref().map_or(request, |data| request.data(data)));
        }
        if received.is_none() && host.stack.has_events() {
            received = Some(next_message(&mut host).1);
        }
    }
    let sent: Vec<_> = host
        .link
        .sent
        .iter()
        .map(|sent| sent.packet.mad.as_bytes())
        .collect();
    assert_eq!(
        sent,
        ours.iter().map(|mad| mad.as_bytes()).collect::<Vec<_>>()
    );
    let header_len = their_first.class().header_len();
    let expected = their_data.unwrap_or_else(|| their_first.data().to_vec());
    assert_eq!(received.unwrap()[header_len..], expected);
    assert_eq!(
        host.outcomes(),
        Vec::from_iter((!as_requester).then_some(Outcome::Sent))
    );
}

#[test]
fn our_segments_and_acks_are_the_kernels() {
    for pcap in [
        &include_bytes!("../captures/rmpp_response_1000.pcap")[..],
        include_bytes!("../captures/rmpp_sa_1000.pcap"),
        include_bytes!("../captures/rmpp_double_sided.pcap"),
    ] {
        replay(pcap, true);
        replay(pcap, false);
    }
}

#[test]
fn broken_packets_draw_what_they_drew_from_the_kernel_but_for_a_bad_length() {
    let mut host = plain_host();
    let (mut kernel, mut ours) = (Vec::new(), Vec::new());
    for (from_kernel, mad) in mads(include_bytes!("../captures/host_rmpp_errors.pcap")) {
        let packet = from_peer(mad);
        if !from_kernel {
            host.arrive(packet);
            continue;
        }
        if header(&packet) == data(1, false, 1528) {
            host.send(Request::new(PEER, &packet.mad).data(&pattern(1500)));
        }
        kernel.push(header(&packet));
        ours.extend(take_headers(&mut host));
        host.events();
    }
    // Linux acknowledges a single segment that claims 999 bytes.
    *kernel
        .iter_mut()
        .find(|header| **header == ack(1, 1))
        .unwrap() = end(119);
    assert_eq!(ours, kernel);
}
