//! The subnet administrator, given any request and any acknowledgement.

use mad_core::link::{Link, SendToken};
use mad_core::wire::{
    Address, AttributeId, Class, Lid, Mad, Method, Packet, Rmpp, RmppHeader, Tid,
};
use mad_link_sim::{Fabric, SimLink};
use mad_osal::{Instant, Now};
use mad_topology::Topology;

use crate::input::Input;

/// The manager is on the switch. The client is the first adapter, whose GID this is.
const MANAGER: Lid = Lid(1);
const CLIENT: [u8; 16] = 0xfe80_0000_0000_0000_0200_0000_0100_0021_u128.to_be_bytes();

pub(crate) fn run(bytes: &[u8]) -> bool {
    let (input, topology) = (&mut Input(bytes), Topology::built_in());
    let [switch, client] =
        ["switch1", "ca1"].map(|name| topology.attachment_point(Some(name)).unwrap());
    let mut fabric = Fabric::new(topology);
    fabric.start_manager(switch).unwrap();
    let mut link = SimLink::new(fabric, client).unwrap();
    let (mut now, mut packet, mut has_succeeded) =
        (Now::exact(Instant::ZERO), Packet::EMPTY, false);
    while let Some(action) = input.action(8) {
        let mad = match action {
            0 => {
                now = Now::exact(now.deadline(input.duration()));
                continue;
            }
            1 | 2 => acknowledgement(packet.mad.clone(), input),
            _ => request(input),
        };
        let peer = Address::general_services(MANAGER);
        link.transmit(now, &Packet { peer, mad }, SendToken::UNTRACKED)
            .unwrap();
        for turn in 0.. {
            assert!(turn < 100_000, "the manager never rests");
            if link.receive(now, &mut packet).is_some() {
                has_succeeded |= packet.mad.status().is_ok();
            } else if link.deadline(now).is_none_or(|due| !now.has_reached(due)) {
                break;
            }
        }
    }
    has_succeeded
}

fn request(input: &mut Input<'_>) -> Mad {
    let method = input.pick(&[Method::GET, Method::GET_TABLE, Method::SET, Method::DELETE]);
    let attribute = input.pick(&[0x38, 0x38, 0x35, 0x11, 0x12, 0x14, 0x18, 0x20, 0x01]);
    let mut mad = Mad::new(Class::SUBNET_ADMIN, 2, method, AttributeId(attribute));
    mad.set_tid(Tid(input.below(4).into()));
    let mask = input.pick(&[0, 0x1_30c7, 0x1_0003, 0x1_7ff7, 0x30, 1, u64::MAX]);
    mad.as_bytes_mut()[48..56].copy_from_slice(&mask.to_be_bytes());
    if attribute == 0x38 {
        let record = mad.data_mut();
        record[..4].copy_from_slice(&[0xff, 0x12, 0x40, input.below(3)]);
        record[16..32].copy_from_slice(&CLIENT);
        record[38..49].copy_from_slice(&[
            input.byte(),
            0,
            0xff,
            0xff,
            input.byte(),
            0xc0,
            0,
            0,
            0,
            0,
            input.below(16),
        ]);
    }
    input.patch(mad.as_bytes_mut());
    mad
}

fn acknowledgement(mut mad: Mad, input: &mut Input<'_>) -> Mad {
    mad.set_method(Method::GET_TABLE);
    if let Some(mut rmpp) = Rmpp::new(&mut mad) {
        let segment = match rmpp.header() {
            Ok(RmppHeader::Data { segment, .. }) => input.near(segment),
            _ => 1,
        };
        let window_end = input.near(segment.saturating_add(4));
        rmpp.set_header(RmppHeader::Ack {
            segment,
            window_end,
        });
    }
    mad
}
