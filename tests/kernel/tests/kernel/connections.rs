//! The connection manager and reliable connections, against rdma_cm and rxe.

use std::net::IpAddr;

use mad_core::cm::{self, Change, Connect, ConnectionId, Offer, Path, RejectReason, ServiceId};
use mad_core::rc::{Completion, Failure, State};
use mad_core::timing::{CmTimeout, PacketLifetime, Psn, RnrTimer};
use mad_core::wire::{Gid, Opcode, Syndrome};
use mad_test_kernel::{Frame, Guest, Host, Job, Sender, complement, pattern};

/// Ten packets.
const SIZE: usize = 10_000;
/// What `rdma_client` and `rdma_server` send.
const THEIR_MESSAGE: [u8; 16] = [0; 16];
const REP: u16 = 0x13;
const RTU: u16 = 0x14;
const DREQ: u16 = 0x15;
const DREP: u16 = 0x16;

fn offer(host: &mut Host) -> Offer {
    // The kernel's third packet is the first after the wrap.
    let mut offer = Offer::new(host.qp().qpn(), Psn::MAX.minus(1));
    offer.rnr_timer = RnrTimer::new(20).unwrap();
    // Otherwise the kernel would hold back the Read and the atomic that are to be refused.
    offer.responder_resources = 1;
    offer
}

/// Starts a client of `port`, and waits for its request.
fn called_by(guest: &Guest, host: &mut Host, port: u16, command: &str) -> (Job, ConnectionId) {
    host.cm.listen(ServiceId::tcp(port)).unwrap();
    let mut client = guest.spawn(&format!("exec {command}"));
    let (id, change) = host.until(|host| {
        assert!(!client.has_ended());
        host.changes.pop_front()
    });
    let Change::Requested {
        addressing: Some(addressing),
        ..
    } = change
    else {
        panic!("{change:?}");
    };
    assert!(command.contains(&addressing.destination.to_string()));
    (client, id)
}

fn accept(host: &mut Host, id: ConnectionId) {
    let offer = offer(host);
    let parameters = host.cm.accept(&mut host.stack, id, offer, &[]).unwrap();
    host.qp().connect(parameters).unwrap();
    assert_eq!(host.next_change(), (id, Change::Established));
}

fn connect(host: &mut Host, kernel: IpAddr, port: u16) -> (ConnectionId, Change) {
    let local = host.link().config().source_for(kernel.into()).unwrap();
    let mut path = Path::roce(local, Gid::from(kernel));
    // Eight attempts then last 34 s, which a loaded guest can meet.
    path.lifetime = PacketLifetime::new(19).unwrap();
    let connect = Connect::tcp(path, offer(host), 40_000, port);
    host.cm.connect(&mut host.stack, &connect).unwrap();
    host.next_change()
}

fn receive(host: &mut Host) -> Vec<u8> {
    match host.until(|host| host.qp().next_completion()) {
        Completion::Received(data, Ok(message)) => data[..message.len].to_vec(),
        other => panic!("{other:?}"),
    }
}

fn await_sent(host: &mut Host) {
    let completion = host.until(|host| host.qp().next_completion());
    assert!(
        matches!(completion, Completion::Sent(_, Ok(()))),
        "{completion:?}"
    );
}

/// Answers the kernel's DREQ.
fn be_disconnected(host: &mut Host, id: ConnectionId) {
    assert_eq!(host.next_change(), (id, Change::DisconnectRequested));
    host.qp().close();
    host.cm.disconnect(&mut host.stack, id, &[]).unwrap();
    await_cm(host, DREP);
}

/// Accepts `rc_peer`, which sends `size` bytes in `mode`.
fn serve(guest: &Guest, host: &mut Host, size: usize, mode: &str) -> (Job, ConnectionId) {
    let (client, id) = called_by(
        guest,
        host,
        7000,
        &format!("rc_peer 192.0.2.2 7000 {size} {mode}"),
    );
    accept(host, id);
    (client, id)
}

fn reply(host: &mut Host, size: usize) {
    assert!(receive(host) == pattern(size), "the message was damaged");
    host.qp().post_send(complement(&pattern(size))).unwrap();
}

fn conclude(host: &mut Host, (mut client, id): (Job, ConnectionId), size: usize) {
    await_sent(host);
    be_disconnected(host, id);
    assert_eq!(host.finish(&mut client), [format!("{size} bytes intact")]);
}

fn is_cm(frame: &Frame, attribute: u16) -> bool {
    frame
        .mad
        .as_ref()
        .is_some_and(|mad| mad.attribute_id().0 == attribute)
}

fn await_cm(host: &mut Host, attribute: u16) {
    host.until(|host| {
        host.cable()
            .frames()
            .iter()
            .rfind(|frame| is_cm(frame, attribute))
            .map(drop)
    });
}

fn is_send(frame: &Frame, sender: Sender) -> bool {
    frame.sender == sender && frame.bth.opcode().0 <= Opcode::SEND_ONLY.0
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn rdma_client_connects_to_us_over_ipv4_and_ipv6() {
    let guest = Guest::take();
    for address in ["192.0.2.2", "2001:db8::2"] {
        let mut host = Host::new(&guest);
        host.qp().post_receive(vec![0xff; 64]).unwrap();
        let (mut client, id) = called_by(
            &guest,
            &mut host,
            7471,
            &format!("rdma_client -s {address}"),
        );
        accept(&mut host, id);
        assert_eq!(receive(&mut host), THEIR_MESSAGE);
        host.qp().post_send(pattern(16)).unwrap();
        await_sent(&mut host);
        be_disconnected(&mut host, id);
        assert_eq!(
            host.finish(&mut client),
            ["rdma_client: start", "rdma_client: end 0"]
        );
        assert_eq!(host.next_change(), (id, Change::Closed));
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn we_connect_to_rdma_server_over_ipv4_and_ipv6() {
    let guest = Guest::take();
    for (address, port) in [
        (IpAddr::from(Guest::IPV4), 7472),
        (Guest::IPV6.into(), 7473),
    ] {
        let mut host = Host::new(&guest);
        let mut server = guest.spawn(&format!("exec rdma_server -s {address} -p {port}"));
        guest.run(&format!(
            "until rdma resource show cm_id | grep 'LISTEN.*:{port}'; do sleep 0.1; done"
        ));
        let (id, change) = connect(&mut host, address, port);
        assert_eq!(change, Change::Replied);
        let parameters = host.cm.parameters(id).unwrap();
        host.qp().connect(parameters).unwrap();
        host.cm.confirm(&mut host.stack, id, &[]).unwrap();
        host.qp().post_send(pattern(16)).unwrap();
        await_sent(&mut host);
        // Posted only now, so that the completions come in a known order.
        host.qp().post_receive(vec![0xff; 64]).unwrap();
        assert_eq!(receive(&mut host), THEIR_MESSAGE);
        be_disconnected(&mut host, id);
        assert_eq!(
            host.finish(&mut server),
            ["rdma_server: start", "rdma_server: end 0"]
        );
    }
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn the_kernel_answers_our_disconnect() {
    let guest = Guest::take();
    let mut host = Host::new(&guest);
    // With no receive buffer here, the client cannot get as far as disconnecting first.
    let (mut client, id) = serve(&guest, &mut host, SIZE, "send");
    host.qp().close();
    host.cm.disconnect(&mut host.stack, id, &[]).unwrap();
    // The kernel leaves the DREP to the program, or to its exit.
    await_cm(&mut host, DREQ);
    assert!(!client.has_ended());
    drop(client);
    assert_eq!(
        host.next_change(),
        (id, Change::Disconnected { answered: true })
    );
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn a_connection_survives_a_delay_and_a_lost_rtu() {
    let guest = Guest::take();
    let mut host = Host::new(&guest);
    let mut first = true;
    host.cable()
        .lose(move |frame| is_cm(frame, RTU) && std::mem::take(&mut first));
    let (mut client, id) = called_by(&guest, &mut host, 7471, "rdma_client -s 192.0.2.2");
    host.cm
        .delay(&mut host.stack, id, CmTimeout::new(24).unwrap())
        .unwrap();
    accept(&mut host, id);
    assert!(
        host.cable()
            .frames()
            .iter()
            .filter(|frame| is_cm(frame, REP))
            .count()
            >= 2
    );
    host.qp().post_receive(vec![0xff; 64]).unwrap();
    assert_eq!(receive(&mut host), THEIR_MESSAGE);
    host.qp().post_send(pattern(16)).unwrap();
    be_disconnected(&mut host, id);
    host.finish(&mut client);
}

#[test]
#[ignore = "needs cargo xtask kernel"]
fn each_side_rejects_a_port_that_nobody_listens_on() {
    let guest = Guest::take();
    let mut host = Host::new(&guest);
    let refused = Change::Failed(cm::Failure::Rejected(RejectReason::BAD_SERVICE_ID));
    assert_eq!(connect(&mut host, Guest::IPV4.into(), 9).1, refused);
    let output = host.finish(&mut guest.spawn("! rdma_client -s 192.0.2.2 -p 9"));
    assert!(
        output.contains(&"rdma_connect: Connection refused".to_owned()),
        "{output:?}"
    );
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
