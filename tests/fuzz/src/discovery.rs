//! A sweep of a fabric that says whatever it likes.

use std::hint::black_box;

use mad_core::discover::{Discovery, NodeSlot, PortSlot};
use mad_core::wire::{AttributeId, Mad, Smp, Status};
use mad_core::{AgentConfig, Retries};

use crate::input::Input;
use crate::rig::{PATIENCE, Rig};

pub(crate) fn script(rig: &mut Rig<'_>, input: &mut Input<'_>) -> bool {
    let agent = rig.stack.register(AgentConfig::client()).unwrap();
    let (mut nodes, mut ports) = (vec![NodeSlot::EMPTY; 66], vec![PortSlot::EMPTY; 200]);
    let room = input.pick(&[66, 3]);
    let mut sweep = Discovery::new(agent, &mut nodes[..room], &mut ports).retries(Retries(0));
    let mut answered = 0;
    for _ in 0..PATIENCE {
        sweep.advance(&mut rig.stack).unwrap();
        rig.poll();
        if sweep.is_finished() {
            inspect(&sweep);
            return sweep.links().count() > 0;
        }
        match (rig.wire.sent.get(answered).cloned(), input.action(16)) {
            (Some(_), Some(15)) => answered += 1,
            (Some(mut packet), Some(_)) => {
                answered += 1;
                answer(&mut packet.mad, input);
                rig.deliver(packet);
            }
            _ => rig.wait_until(rig.stack.deadline().unwrap_or_default()),
        }
        while let Some(event) = rig.next_event() {
            assert!(sweep.handle(&event));
        }
    }
    panic!("the sweep never finishes");
}

fn answer(mad: &mut Mad, input: &mut Input<'_>) {
    mad.make_response(Status::OK);
    let attribute = mad.attribute_id();
    let mut smp = Smp::new(&mut *mad).unwrap();
    let data = smp.data_mut();
    if attribute == AttributeId::NODE_INFO {
        let (kind, ports) = (input.pick(&[2, 1, 2, 3]), input.pick(&[2, 2, 3, 1]));
        data[..4].copy_from_slice(&[1, 1, kind, ports]);
        // The node GUID, and the port that was reached.
        (data[19], data[36]) = (input.byte(), input.pick(&[1, 2, 1, 3, 0]));
    } else if attribute == AttributeId::PORT_INFO {
        // Active, and physically up.
        (data[32], data[33]) = (0x14, 0x52);
    }
    if input.rarely() {
        input.patch(mad.as_bytes_mut());
    }
}

fn inspect(sweep: &Discovery<'_>) {
    for node in sweep.nodes() {
        black_box((node.route(), node.description().map(|name| name.text())));
        for port in node.ports() {
            black_box((port.rate(), port.guid(), port.end_port_info()));
            let back = port.peer().map(|far| far.peer().expect("half a cable"));
            let here = (node.index(), port.number());
            assert!(back.is_none_or(|back| (back.node().index(), back.number()) == here));
        }
    }
    black_box(sweep.unreachable().count());
}
