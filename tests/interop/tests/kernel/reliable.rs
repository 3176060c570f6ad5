//! Messages on a reliable connection, against rxe.

use crate::rig::{Frame, Guest, Host, Job, Sender, complement, pattern};
use mad_core::cm::ConnectionId;
use mad_core::rc::{Failure, State};
use mad_core::timing::Psn;
use mad_core::wire::{Opcode, Syndrome};

use crate::rdma::{SIZE, await_sent, be_disconnected, receive, serve};

fn reply(host: &mut Host, size: usize) {
    assert!(receive(host) == pattern(size), "the message was damaged");
    host.qp().post_send(complement(&pattern(size))).unwrap();
}

fn conclude(host: &mut Host, (mut client, id): (Job, ConnectionId), size: usize) {
    await_sent(host);
    be_disconnected(host, id);
    assert_eq!(host.finish(&mut client), [format!("{size} bytes intact")]);
}

fn is_send(frame: &Frame, sender: Sender) -> bool {
    frame.sender == sender && frame.bth.opcode().0 <= Opcode::SEND_ONLY.0
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn messages_of_any_size_arrive_intact() {
    let guest = Guest::take();
    for size in [0, 1, 1023, 1024, 1025, 1_000_000] {
        let mut host = Host::new(&guest);
        host.qp().post_receive(vec![0; size + 1]).unwrap();
        let connection = serve(&guest, &mut host, size, "send");
        reply(&mut host, size);
        conclude(&mut host, connection, size);
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn a_lost_packet_draws_one_sequence_nak_and_the_resend_starts_there_in_each_direction() {
    let guest = Guest::take();
    for sender in [Sender::Guest, Sender::Host] {
        let (mut host, mut sends) = (Host::new(&guest), 0);
        host.cable().lose(move |frame| {
            sends += u32::from(is_send(frame, sender));
            is_send(frame, sender) && sends == 4
        });
        host.qp().post_receive(vec![0; SIZE]).unwrap();
        let connection = serve(&guest, &mut host, SIZE, "send");
        reply(&mut host, SIZE);
        conclude(&mut host, connection, SIZE);

        assert_eq!(host.qp().counters().timeouts, 0);
        let frames = host.cable().frames();
        let psns = |wanted: &dyn Fn(&Frame) -> bool| -> Vec<Psn> {
            frames
                .iter()
                .filter(|frame| wanted(frame))
                .map(|frame| frame.bth.psn())
                .collect()
        };
        let (lost, sent) = (
            psns(&|frame| frame.lost),
            psns(&|frame| is_send(frame, sender)),
        );
        let naks = psns(&|frame| frame.syndrome == Some(Syndrome::SEQUENCE_ERROR));
        let steps_back = sent.windows(2).filter(|pair| !pair[1].is_after(pair[0]));
        let restarts: Vec<_> = steps_back.map(|pair| pair[1]).collect();
        assert_eq!([lost, naks, restarts], [[sent[3]]; 3], "{sender:?}");
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn the_kernel_recovers_from_our_rnr_nak() {
    let guest = Guest::take();
    let mut host = Host::new(&guest);
    let connection = serve(&guest, &mut host, SIZE, "send");
    host.until(|host| (host.qp().counters().rnr_naks_sent >= 10).then_some(()));
    host.qp().post_receive(vec![0; SIZE]).unwrap();
    reply(&mut host, SIZE);
    conclude(&mut host, connection, SIZE);
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn we_recover_from_the_kernels_rnr_nak() {
    let guest = Guest::take();
    let mut host = Host::new(&guest);
    host.qp().post_receive(vec![0; SIZE]).unwrap();
    let connection = serve(&guest, &mut host, SIZE, "late /tmp/ready");
    reply(&mut host, SIZE);
    host.until(|host| (host.qp().counters().rnr_naks_received >= 2).then_some(()));
    host.finish(&mut guest.spawn("touch /tmp/ready"));
    conclude(&mut host, connection, SIZE);
    assert_eq!(host.qp().counters().timeouts, 0);
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn the_kernel_is_told_that_rdma_and_atomics_are_invalid_requests() {
    let guest = Guest::take();
    for operation in ["write", "read", "add"] {
        let mut host = Host::new(&guest);
        let (mut client, id) = serve(&guest, &mut host, 8, operation);
        be_disconnected(&mut host, id);
        assert_eq!(host.finish(&mut client), ["remote invalid request error"]);
        assert_eq!(host.qp().state(), State::Ended(Failure::UnsupportedRequest));
    }
}
