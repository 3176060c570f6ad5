//! Single MADs: the stack's way in, directed routes, and the services that read attributes.

use mad_core::link::Routing;
use mad_core::route::Role;
use mad_core::wire::{
    Address, AttributeId, Class, DirectedPath, DirectedSmp, Gid, Lid, Mad, Method, Oui, Packet,
    PortNumber, Smp, Status,
};
use mad_core::{
    AgentConfig, AgentId, Claim, Event, MethodMask, Request, Responder, Retries, Stack,
};

use crate::input::Input;
use crate::rig::{Rig, with_rig};
use crate::{discovery, sa, sma};

const CLASSES: [u8; 8] = [0x81, 0x01, 0x03, 0x04, 0x05, 0x07, 0x30, 0x81];

pub(crate) fn run(bytes: &[u8]) -> bool {
    let input = &mut Input(bytes);
    let port = PortNumber(1);
    match input.below(8) {
        0 => with_rig(input, Routing::Link, discovery::script),
        1 => with_rig(input, Routing::Link, sa::script),
        2 => sma::run(input),
        3 => with_rig(input, Routing::NoSubnetManagement, script),
        4 | 5 => with_rig(input, Routing::Stack(Role::Endpoint { port }), script),
        _ => with_rig(input, Routing::Stack(Role::Switch { ports: 3 }), script),
    }
}

fn script(rig: &mut Rig<'_>, input: &mut Input<'_>) -> bool {
    let mut agents = vec![rig.stack.register(AgentConfig::client()).unwrap()];
    while let Some(action) = input.action(10) {
        let agent = input.pick(&agents);
        match action {
            0 if input.rarely() => _ = rig.stack.unregister(agent),
            0 => agents.extend(register(&mut rig.stack, input)),
            1 | 2 => send(rig, input, agent),
            3 | 4 => rig.deliver(packet(input)),
            5 | 6 => answer(rig, input),
            7 => serve(rig),
            _ => rig.disturb(input),
        }
    }
    rig.stack.counters().answered > 0
}

fn register(stack: &mut Stack<'_>, input: &mut Input<'_>) -> Option<AgentId> {
    let class = Class(input.pick(&CLASSES) ^ u8::from(input.rarely()));
    let claim = Claim::new(class, 1, MethodMask(input.byte().into()));
    let config = AgentConfig::server(claim.oui(Oui(input.below(3).into())));
    let config =
        config.responder(input.pick(&[Responder::Any, Responder::Addressed, Responder::Expected]));
    stack.register(input.pick(&[config, config.rmpp()])).ok()
}

pub(crate) fn packet(input: &mut Input<'_>) -> Packet {
    let (class, method) = (Class(input.pick(&CLASSES)), Method(input.below(8)));
    let attribute = AttributeId(input.below(0x21).into());
    let ports: Vec<_> = (0..input.below(4)).map(|_| 1 + input.below(4)).collect();
    let mut mad =
        Smp::directed(method, attribute, 0, &DirectedPath::new(&ports).unwrap()).into_inner();
    let mut route = DirectedSmp::new(&mut mad).unwrap();
    route.set_hop_pointer(input.pick(&[0, 0, 1, 2, 3, 4]));
    route.set_source_lid(input.pick(&[Lid::PERMISSIVE, Lid::PERMISSIVE, Lid(1)]));
    route.set_destination_lid(input.pick(&[Lid::PERMISSIVE, Lid::PERMISSIVE, Lid(2)]));
    if class != Class::SUBNET_DIRECTED {
        mad = Mad::new(class, 1, method, attribute);
        mad.set_oui(Oui(1));
    }
    input.patch(mad.as_bytes_mut());
    let mut peer = match (class.is_subnet_management(), input.flag()) {
        (true, _) => Address::DIRECTED,
        (false, false) => Address::general_services(Lid(1)),
        (false, true) => Address::global(Gid([1; 16])),
    };
    peer.port = PortNumber(input.below(5));
    Packet { peer, mad }
}

fn send(rig: &mut Rig<'_>, input: &mut Input<'_>, agent: AgentId) {
    let Packet { peer, mad } = packet(input);
    let request = Request::new(peer, &mad).retries(Retries(input.below(3).into()));
    let request = match input.below(8) {
        0 => request.keep_tid(),
        1 => request.keep_low_tid(),
        2 => request.timeout(input.duration()).backoff(input.below(3)),
        3 => request.deadline(rig.now.deadline(input.duration())),
        _ => request,
    };
    rig.send(agent, request);
    rig.poll();
}

fn answer(rig: &mut Rig<'_>, input: &mut Input<'_>) {
    if let Some(mut packet) = rig.recent(input) {
        packet.mad.make_response(Status::OK);
        input.patch(packet.mad.as_bytes_mut());
        packet.peer.lid.0 ^= u16::from(input.rarely());
        rig.deliver(packet);
    }
}

fn serve(rig: &mut Rig<'_>) {
    if let Some(Event::Received(mut got)) = rig.next_event() {
        got.message.mad.make_response(Status::OK);
        let reply = Request::new(got.message.peer.for_reply(), &got.message.mad);
        rig.send(got.agent, reply);
    }
}
