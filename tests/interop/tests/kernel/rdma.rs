//! The host's half of a connection with `guest/rc_peer.c`, `rdma_client` or `rdma_server`.

use crate::rig::{Frame, Guest, Host, Job};
use mad_core::cm::{Change, ConnectionId, Offer, ServiceId};
use mad_core::rc::Completion;
use mad_core::timing::{Psn, RnrTimer};

/// Ten packets.
pub(crate) const SIZE: usize = 10_000;
const DREP: u16 = 0x16;

pub(crate) fn offer(host: &mut Host) -> Offer {
    // The kernel's third packet is the first after the wrap.
    let mut offer = Offer::new(host.qp().qpn(), Psn::MAX.minus(1));
    offer.rnr_timer = RnrTimer::new(20).unwrap();
    // Otherwise the kernel would hold back the Read and the atomic that are to be refused.
    offer.responder_resources = 1;
    offer
}

/// Starts a client of `port`, and waits for its request.
pub(crate) fn called_by(
    guest: &Guest,
    host: &mut Host,
    port: u16,
    command: &str,
) -> (Job, ConnectionId) {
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

pub(crate) fn accept(host: &mut Host, id: ConnectionId) {
    let offer = offer(host);
    let parameters = host.cm.accept(&mut host.stack, id, offer, &[]).unwrap();
    host.qp().connect(parameters).unwrap();
    assert_eq!(host.next_change(), (id, Change::Established));
}

pub(crate) fn receive(host: &mut Host) -> Vec<u8> {
    match host.until(|host| host.qp().next_completion()) {
        Completion::Received(data, Ok(message)) => data[..message.len].to_vec(),
        other => panic!("{other:?}"),
    }
}

pub(crate) fn await_sent(host: &mut Host) {
    let completion = host.until(|host| host.qp().next_completion());
    assert!(
        matches!(completion, Completion::Sent(_, Ok(()))),
        "{completion:?}"
    );
}

/// Answers the kernel's DREQ.
pub(crate) fn be_disconnected(host: &mut Host, id: ConnectionId) {
    assert_eq!(host.next_change(), (id, Change::DisconnectRequested));
    host.qp().close();
    host.cm.disconnect(&mut host.stack, id, &[]).unwrap();
    await_cm(host, DREP);
}

/// Accepts `rc_peer`, which sends `size` bytes in `mode`.
pub(crate) fn serve(
    guest: &Guest,
    host: &mut Host,
    size: usize,
    mode: &str,
) -> (Job, ConnectionId) {
    let (client, id) = called_by(
        guest,
        host,
        7000,
        &format!("rc_peer 192.0.2.2 7000 {size} {mode}"),
    );
    accept(host, id);
    (client, id)
}

pub(crate) fn is_cm(frame: &Frame, attribute: u16) -> bool {
    frame
        .mad
        .as_ref()
        .is_some_and(|mad| mad.attribute_id().0 == attribute)
}

pub(crate) fn await_cm(host: &mut Host, attribute: u16) {
    host.until(|host| {
        host.cable()
            .frames()
            .iter()
            .rfind(|frame| is_cm(frame, attribute))
            .map(drop)
    });
}
