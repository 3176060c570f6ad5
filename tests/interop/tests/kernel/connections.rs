//! Making, refusing and ending connections, against rdma_cm.

use std::net::IpAddr;

use crate::rig::{Guest, Host, pattern};
use mad_core::cm::{self, Change, Connect, ConnectionId, Path, RejectReason};
use mad_core::timing::{CmTimeout, PacketLifetime};
use mad_core::wire::Gid;

use crate::rdma::*;

/// What `rdma_client` and `rdma_server` send.
const THEIR_MESSAGE: [u8; 16] = [0; 16];
const REP: u16 = 0x13;
const RTU: u16 = 0x14;
const DREQ: u16 = 0x15;

fn connect(host: &mut Host, kernel: IpAddr, port: u16) -> (ConnectionId, Change) {
    let local = host.link().config().source_for(kernel.into()).unwrap();
    let mut path = Path::roce(local, Gid::from(kernel));
    // Eight attempts then last 34 s, which a loaded guest can meet.
    path.lifetime = PacketLifetime::new(19).unwrap();
    let connect = Connect::tcp(path, offer(host), 40_000, port);
    host.cm.connect(&mut host.stack, &connect).unwrap();
    host.next_change()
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
