//! A connection manager that talks to itself through a wire that alters what it says.

use std::net::Ipv4Addr;

use mad_core::cm::{
    Change, Cm, Config, Connect, ConnectionId, ConnectionSlot, Event, Offer, Path, ServiceId,
};
use mad_core::link::Routing;
use mad_core::timing::{CmRetries, CmTimeout, Psn};
use mad_core::wire::{AttributeId, Gid, Guid, Lid, Qpn};

use crate::input::Input;
use crate::rig::{Rig, with_rig};

pub(crate) fn run(bytes: &[u8]) -> bool {
    with_rig(&mut Input(bytes), Routing::NoSubnetManagement, script)
}

fn script(rig: &mut Rig<'_>, input: &mut Input<'_>) -> bool {
    let mut slots = [ConnectionSlot::EMPTY; 6];
    let mut config = Config::new(Guid(1), input.pick(&[0, u16::MAX]));
    config.retries = CmRetries::new(input.below(3)).unwrap();
    let mut cm = Cm::new(&mut rig.stack, config, &mut slots).unwrap();
    cm.listen(ServiceId::tcp(1)).unwrap();
    cm.listen(ServiceId(1)).unwrap();
    let (mut open, mut established) = (Vec::new(), false);
    while let Some(action) = input.action(10) {
        match action {
            0 => open.extend(connect(&mut cm, rig, input)),
            1..4 if !open.is_empty() => {
                let id = input.pick(&open);
                act(&mut cm, rig, input, id);
            }
            4 => rig.disturb(input),
            _ => echo(rig, input),
        }
        rig.poll();
        while let Some(event) = rig.next_event() {
            if let Some(event) = cm.handle(&mut rig.stack, &event) {
                established |= event.change == Change::Established;
                note(&mut open, event);
            }
        }
        while let Some(event) = cm.poll(rig.now) {
            note(&mut open, event);
        }
        assert_eq!(cm.connections().count(), open.len());
        assert!(cm.deadline().is_none_or(|next| !rig.now.has_reached(next)));
    }
    established
}

fn note(open: &mut Vec<ConnectionId>, event: Event<'_>) {
    match (event.change, open.iter().position(|&id| id == event.id)) {
        (Change::Requested { .. }, None) => open.push(event.id),
        (Change::Closed, Some(place)) => _ = open.remove(place),
        (Change::Requested { .. }, Some(_)) | (_, None) => panic!("{event:?} is out of turn"),
        _ => {}
    }
}

fn offer(input: &mut Input<'_>) -> Offer {
    Offer::new(Qpn(input.below(16).into()), Psn::MAX)
}

fn connect(cm: &mut Cm<'_>, rig: &mut Rig<'_>, input: &mut Input<'_>) -> Option<ConnectionId> {
    let gid = input.pick(&[Ipv4Addr::new(192, 0, 2, 1).into(), Gid([0x20; 16])]);
    let port = (Lid(1), gid);
    let path = input.pick(&[Path::roce(gid, gid), Path::infiniband(port, port)]);
    let connect = if input.flag() {
        Connect::tcp(path, offer(input), 9, 1)
    } else {
        Connect::new(path, offer(input), ServiceId(1))
    };
    cm.connect(&mut rig.stack, &connect).ok()
}

fn act(cm: &mut Cm<'_>, rig: &mut Rig<'_>, input: &mut Input<'_>, id: ConnectionId) {
    let (stack, data) = (&mut rig.stack, &[7; 255][..input.pick(&[0, 0, 8, 255])]);
    let before = cm.state(id);
    let result = match input.below(8) {
        0 => cm.establish(stack, id),
        1 => cm.delay(stack, id, CmTimeout::new(input.below(32)).unwrap()),
        2 => cm.reject(stack, id, data),
        3 => cm.disconnect(stack, id, data),
        _ => cm
            .confirm(stack, id, data)
            .or_else(|_| cm.accept(stack, id, offer(input), data).map(drop)),
    };
    assert!(result.is_ok() || cm.state(id) == before);
}

fn echo(rig: &mut Rig<'_>, input: &mut Input<'_>) {
    if let Some(mut packet) = rig.recent(input) {
        if input.rarely() {
            let kind = AttributeId(0x10 + u16::from(input.below(8)));
            packet.mad.set_attribute_id(kind);
        }
        input.patch(packet.mad.as_bytes_mut());
        rig.deliver(packet);
    }
}
