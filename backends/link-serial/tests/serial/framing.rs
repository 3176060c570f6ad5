use mad_core::wire::{Gid, GlobalRoute, Mad, Packet, PortNumber, Qpn};
use mad_link_serial::{Decoder, Frame, FrameError};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::packet;

fn decode(line: &[u8]) -> Vec<Result<Packet, FrameError>> {
    let (mut decoder, mut packet) = (Decoder::new(), Packet::EMPTY);
    let mut push = |byte| Some(decoder.push(byte, &mut packet)?.map(|()| packet.clone()));
    line.iter().filter_map(|&byte| push(byte)).collect()
}

fn frame_around(body: &[u8]) -> Vec<u8> {
    let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(body);
    let mut frame = vec![0; 2 * Frame::MAX_LEN];
    cobs::encode(&[body, &checksum.to_be_bytes()].concat(), &mut frame);
    frame
}

prop_compose! {
    fn any_packet()(
        mad in prop_oneof![any::<[u8; 256]>(), any::<u8>().prop_map(|fill| [fill; 256])],
        local in any::<(u16, u32, u16, u8, u8, u8)>(),
        global in any::<Option<([u8; 16], u32, u8, u8, u8)>>(),
    ) -> Packet {
        let mut packet = Packet { mad: Mad::from_bytes(mad), ..Packet::EMPTY };
        let peer = &mut packet.peer;
        (peer.lid.0, peer.qpn.0, peer.p_key_index, peer.service_level, peer.path_bits, peer.port.0) = local;
        peer.global = global.map(|fields| {
            let mut route = GlobalRoute::to(Gid::default());
            (route.gid.0, route.flow_label, route.gid_index, route.hop_limit, route.traffic_class) = fields;
            route
        });
        packet
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(128) })]

    #[test]
    fn a_packet_arrives_whole_after_any_noise(sent in any_packet(), noise in vec(any::<u8>(), 0..700)) {
        let mut results = decode(&[&noise, Frame::new(&sent).as_bytes()].concat());
        prop_assert_eq!(results.pop(), Some(Ok(sent)));
        prop_assert!(results.iter().all(Result::is_err));
    }
}

#[test]
fn the_bytes_on_the_line_are_as_documented() {
    let header = [0, 4, 1, 0x12, 0x34, 1, 1, 2, 1, 1, 1, 1, 1];
    // As zlib's crc32 gives it.
    let checksum = [0x15, 0x96, 0xfa, 0x53];
    let mad = [&[0xff][..], &[7; 254], &[7], &[7; 2]].concat();
    let expected = [&header[..], &mad, &checksum, &[0]].concat();
    assert_eq!(Frame::new(&packet(7)).as_bytes(), expected);
}

#[test]
fn the_longest_frame_fits() {
    let mut sent = packet(0xff);
    let mut route = GlobalRoute::to(Gid([1; 16]));
    (route.flow_label, route.gid_index, route.traffic_class) = (u32::MAX, 1, 1);
    let peer = &mut sent.peer;
    (peer.qpn, peer.port, peer.global) = (Qpn(u32::MAX), PortNumber(1), Some(route));
    (peer.p_key_index, peer.service_level, peer.path_bits) = (u16::MAX, 1, 1);
    let frame = Frame::new(&sent);
    assert_eq!(frame.as_bytes().len(), Frame::MAX_LEN);
    assert_eq!(decode(frame.as_bytes()), [Ok(sent)]);
}

#[test]
fn any_flipped_bit_costs_that_frame_alone() {
    let (first, second) = (Frame::new(&packet(1)), Frame::new(&packet(2)));
    for bit in 0..first.as_bytes().len() * 8 {
        let mut line = [first.as_bytes(), second.as_bytes()].concat();
        line[bit / 8] ^= 1 << (bit % 8);
        let mut results = decode(&line);
        assert_eq!(results.pop(), Some(Ok(packet(2))), "bit {bit}");
        assert!(
            !results.is_empty() && results.iter().all(Result::is_err),
            "bit {bit}"
        );
    }
}

#[test]
fn a_line_with_no_delimiter_is_reported_once() {
    assert_eq!(decode(&[0x55; 5000]), [Err(FrameError::TooLong)]);
}

#[test]
fn an_intact_frame_of_another_kind_or_length_is_an_unknown_format() {
    assert!(decode(&frame_around(&[1; 268]))[0].is_ok());
    for body in [&[3; 268][..], &[1; 267], &[1; 269], &[]] {
        assert_eq!(
            decode(&frame_around(body)),
            [Err(FrameError::UnknownFormat)]
        );
    }
}

#[test]
fn a_frame_is_closed_however_long_its_last_run_without_a_zero() {
    for zero_at in 0..Mad::LEN {
        let mut sent = Packet::EMPTY;
        sent.mad.as_bytes_mut().fill(0x17);
        sent.mad.as_bytes_mut()[zero_at] = 0;
        assert_eq!(decode(Frame::new(&sent).as_bytes()), [Ok(sent)]);
    }
}
