//! The agents of a simulated switch and its adapters, and the forwarding that they set up.

use mad_core::link::{Link, Routing, SendToken};
use mad_core::wire::{Address, AttributeId, Class, DirectedPath, Lid, Mad, Method, Packet, Smp};
use mad_link_sim::{Fabric, SimLink};
use mad_osal::{Instant, Now};
use mad_topology::Topology;

use crate::input::Input;
use crate::rig::PATIENCE;

pub(crate) fn run(input: &mut Input<'_>) -> bool {
    let topology = Topology::built_in();
    let from = topology.attachment_point(None).unwrap();
    let fabric = if input.flag() {
        Fabric::new(topology)
    } else {
        Fabric::managed(topology).unwrap()
    };
    let mut link = SimLink::new(fabric, from).unwrap();
    let (mut now, mut last, mut changed) = (Now::exact(Instant::ZERO), None, false);
    while let Some(action) = input.action(4) {
        let mut packet = request(input);
        // A Set of what was last read, with small changes, is the kind that gets accepted.
        if let (0 | 1, Some(Packet { mad, .. })) = (action, &last) {
            packet.mad.set_method(Method::SET);
            packet.mad.set_attribute_id(mad.attribute_id());
            packet.mad.set_attribute_modifier(mad.attribute_modifier());
            packet.mad.as_bytes_mut()[64..128].copy_from_slice(&mad.as_bytes()[64..128]);
            input.patch(&mut packet.mad.as_bytes_mut()[64..128]);
        } else {
            input.patch(packet.mad.as_bytes_mut());
            now = Now::exact(now.deadline(input.duration()));
        }
        let is_set = packet.mad.method() == Method::SET;
        if let Routing::Stack(role) = link.routing() {
            _ = role.send(&mut packet);
        }
        _ = link.transmit(now, &packet, SendToken::UNTRACKED);
        let arrivals = std::iter::from_fn(|| link.receive(now, &mut packet));
        let arrivals = arrivals.take(PATIENCE).count();
        assert!(arrivals < PATIENCE, "the fabric never falls silent");
        changed |= is_set && packet.mad.is_response() && packet.mad.status().is_ok();
        last = Some(packet);
    }
    changed
}

fn request(input: &mut Input<'_>) -> Packet {
    let method = input.pick(&[Method::GET, Method::SET, Method::TRAP_REPRESS]);
    let attribute = AttributeId(0x10 + u16::from(input.below(13)));
    let (modifier, place) = (input.near(1), 1 + input.below(9));
    let path = DirectedPath::new(&[1, place][..usize::from(input.pick(&[1u8, 1, 2]))]).unwrap();
    let (peer, mad) = match input.below(4) {
        0 => (
            Address::subnet_management(Lid(place.into())),
            Smp::lid_routed(method, attribute, modifier).into_inner(),
        ),
        1 => (
            Address::general_services(Lid(place.into())),
            Mad::new(Class::PERFORMANCE, 1, method, attribute),
        ),
        _ => (
            Address::DIRECTED,
            Smp::directed(method, attribute, modifier, &path).into_inner(),
        ),
    };
    Packet { peer, mad }
}
