//! The SA client, given any reply.

use mad_core::sa::{Filter, NodeRecord, PathRecord, Query, Record};
use mad_core::wire::{Address, Lid, Status};
use mad_core::{AgentConfig, AgentId};

use crate::input::Input;
use crate::rig::Rig;
use crate::rmpp::deliver_message;

/// The low byte of AttributeOffset: the distance between records, in words of 8 bytes.
const STRIDE: usize = 45;

pub(crate) fn script(rig: &mut Rig<'_>, input: &mut Input<'_>) -> bool {
    let agent = rig.stack.register(AgentConfig::client().rmpp()).unwrap();
    ask::<NodeRecord>(rig, input, agent) | ask::<PathRecord>(rig, input, agent)
}

fn ask<R: Record>(rig: &mut Rig<'_>, input: &mut Input<'_>, agent: AgentId) -> bool {
    let sa = Address::general_services(Lid(1));
    let mut query = if input.flag() {
        Query::get(agent, sa, Filter::<R>::ANY)
    } else {
        Query::table(agent, sa, Filter::<R>::ANY)
    };
    while let Some(action) = input.action(4) {
        query.advance(&mut rig.stack, rig.now).unwrap();
        rig.poll();
        match rig.recent(input).filter(|_| action < 3) {
            Some(mut reply) => {
                let status = Status(input.pick(&[0, 0, 0, 1, 0x300, 0x200]));
                reply.mad.make_response(status);
                let words = input.pick(&[8, 14, 16, 0, 1, 255]);
                reply.mad.as_bytes_mut()[STRIDE] = words;
                input.patch(reply.mad.as_bytes_mut());
                let len = u32::from(words) * 8 * u32::from(input.below(6));
                match action {
                    0 => rig.deliver(reply),
                    _ => deliver_message(rig, reply, input.near(len) % 2048),
                }
            }
            None => rig.disturb(input),
        }
        while !query.is_finished()
            && let Some(event) = rig.next_event()
        {
            query.handle(&event);
        }
        if query.is_finished() {
            let counts = query
                .records(&rig.stack)
                .map(|all| (all.len(), all.count()));
            let (promised, given) = counts.map_err(|error| error.to_string()).unwrap_or((0, 0));
            assert_eq!(promised, given);
            return given > 1;
        }
    }
    false
}
