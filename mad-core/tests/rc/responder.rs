//! The receiving half, against forged requests.

use mad_core::rc::{Completion, DropReason, Failure, State};
use mad_core::wire::{Address, Bth, Lid, Opcode, Syndrome, TransportPacket};

use crate::fixture::{End, MTU, psn, recovery};

fn receiver(buffers: usize) -> End {
    let mut end = End::new(recovery(7, 7));
    for _ in 0..buffers {
        end.qp.post_receive(vec![0; 4 * MTU]).unwrap();
    }
    end
}

#[test]
fn each_gap_draws_one_nak_that_names_the_expected_psn() {
    let mut end = receiver(1);
    end.request(Opcode::SEND_FIRST, 0, &[1; MTU]).unwrap();
    for expected in [1, 2] {
        let early = end.request(Opcode::SEND_LAST, 3, &[3]);
        assert_eq!(early, Err(DropReason::OutOfSequence));
        assert_eq!(end.reply(), Some((Syndrome::SEQUENCE_ERROR, psn(expected))));
        end.request(Opcode::SEND_LAST, 3, &[3]).unwrap_err();
        assert_eq!(end.reply(), None);
        end.request(Opcode::SEND_MIDDLE, expected, &[2; MTU])
            .unwrap();
    }
    end.request(Opcode::SEND_LAST, 3, &[3]).unwrap();
    assert_eq!(end.reply(), Some((Syndrome::ACK, psn(3))));
    assert_eq!(
        end.completed(),
        [Ok([&[1; MTU][..], &[2; 2 * MTU], &[3]].concat())]
    );
}

#[test]
fn a_duplicate_is_acknowledged_and_not_delivered_again() {
    let mut end = receiver(3);
    end.request(Opcode::SEND_ONLY, 0, b"a").unwrap();
    end.request(Opcode::SEND_ONLY, 1, b"").unwrap();
    end.poll();
    assert_eq!(
        end.request(Opcode::SEND_ONLY, 0, b"a"),
        Err(DropReason::Duplicate)
    );
    let ack = &end.poll()[0];
    assert_eq!(
        (ack.bth.psn(), &ack.body[..]),
        (psn(1), &[0x1f, 0, 0, 2][..])
    );
    assert_eq!(end.completed(), [Ok(b"a".to_vec()), Ok(vec![])]);
}

#[test]
fn no_buffer_draws_an_rnr_nak_and_no_sequence_nak() {
    let mut end = receiver(0);
    assert_eq!(
        end.request(Opcode::SEND_FIRST, 0, &[0; MTU]),
        Err(DropReason::NotReady)
    );
    assert_eq!(end.reply(), Some((Syndrome(0x20 + 14), psn(0))));
    end.request(Opcode::SEND_LAST, 1, &[0]).unwrap_err();
    assert_eq!(end.reply(), None);
}

#[test]
fn immediate_data_comes_with_the_completion() {
    let mut end = receiver(1);
    end.request(Opcode::SEND_ONLY_IMMEDIATE, 0, &[0, 0, 1, 2, 9])
        .unwrap();
    let Some(Completion::Received(buffer, Ok(message))) = end.qp.next_completion() else {
        panic!("nothing was received");
    };
    assert_eq!(
        (&buffer[..message.len], message.immediate),
        (&[9][..], Some(0x102))
    );
}

#[test]
fn rdma_atomics_and_malformed_sends_draw_an_invalid_request_nak() {
    let unsupported = (0x06..=0x0c).chain(0x13..=0x1f);
    let unsupported = unsupported.map(|code| (Opcode(code), 28, Failure::UnsupportedRequest));
    let malformed = [
        (Opcode::SEND_MIDDLE, MTU),
        (Opcode::SEND_LAST, 1),
        (Opcode::SEND_FIRST, MTU - 4),
        (Opcode::SEND_ONLY, MTU + 1),
        (Opcode::SEND_ONLY_IMMEDIATE, 3),
    ];
    let malformed = malformed.map(|(opcode, len)| (opcode, len, Failure::MalformedRequest));
    for (opcode, len, failure) in unsupported.chain(malformed) {
        let mut end = receiver(1);
        assert_eq!(
            end.request(opcode, 0, &vec![0; len]),
            Err(DropReason::InvalidRequest)
        );
        assert_eq!(
            end.reply(),
            Some((Syndrome::INVALID_REQUEST, psn(0))),
            "{opcode}"
        );
        assert_eq!(end.qp.state(), State::Ended(failure));
        assert_eq!(end.outcomes(), [Err(Failure::Flushed)]);
    }
}

#[test]
fn a_message_longer_than_its_buffer_ends_the_connection() {
    let mut end = receiver(0);
    end.qp.post_receive(vec![0; MTU]).unwrap();
    end.request(Opcode::SEND_FIRST, 0, &[0; MTU]).unwrap();
    end.request(Opcode::SEND_LAST, 1, &[0]).unwrap_err();
    assert_eq!(end.reply(), Some((Syndrome::INVALID_REQUEST, psn(1))));
    assert_eq!(end.outcomes(), [Err(Failure::BufferTooSmall)]);
}

#[test]
fn a_packet_from_another_port_is_dropped() {
    let mut end = receiver(1);
    let bth = Bth::new(Opcode::SEND_ONLY, end.qp.qpn(), psn(0));
    let (stranger, packet) = (
        Address::general_services(Lid(3)),
        TransportPacket { bth, body: &[] },
    );
    let handled = end.qp.handle_packet(end.now(), &stranger, packet);
    assert_eq!(
        (handled, end.outcomes()),
        (Err(DropReason::Misdirected), vec![])
    );
}

#[test]
fn a_message_received_just_before_a_close_is_still_acknowledged() {
    let mut end = receiver(1);
    end.request(Opcode::SEND_ONLY, 0, b"last").unwrap();
    end.qp.close();
    assert_eq!(end.reply(), Some((Syndrome::ACK, psn(0))));
}
