//! The checks at the end of a run, when everything should have come back.

use mad_core::DropReason;
use mad_core::wire::{Address, AttributeId, Class, Mad, Method, Packet};

use crate::Mark;
use crate::link::lid_of;
use crate::network::Cargo;
use crate::node::Node;
use crate::world::World;

impl Node<'_> {
    /// Checks that nothing is left over, and adds the stack's counters to the tally. It gives the
    /// number of lives that the node has not used.
    pub(crate) fn finish(mut self, world: &mut World) -> usize {
        let stuck = self.ledger.unfinished().next();
        assert!(stuck.is_none(), "it has no outcome: {stuck:?}");
        assert_eq!(self.free_slots(), self.ledger.limits.send_slots);
        assert!(self.stack.is_idle());
        self.tally_counters(world);
        if let Some(connections) = self.connections.take() {
            connections.finish(world, &mut self.stack);
        }
        self.check_receive_slots(world);
        self.lives.len()
    }

    pub(crate) fn tally_counters(&self, world: &mut World) {
        let counters = self.stack.counters();
        world.tally[Mark::Retried] += counters.retries;
        for (reason, mark) in [
            (DropReason::Unmatched, Mark::LateReply),
            (DropReason::WrongResponder, Mark::WrongResponder),
            (DropReason::WrongAnswer, Mark::WrongAnswer),
            (DropReason::ReceiveQueueFull, Mark::ReceiveQueueFull),
            (DropReason::NotSent, Mark::OwnPacketNotSent),
            (DropReason::RmppStray, Mark::RmppStray),
            (DropReason::RmppNoRoom, Mark::RmppNoRoom),
            (DropReason::RmppAbandoned, Mark::RmppAbandoned),
        ] {
            world.tally[mark] += counters.drops.get(reason);
        }
    }

    /// Floods the receive queue, to see that all of its slots are there.
    fn check_receive_slots(&mut self, world: &mut World) {
        let slots = self.ledger.limits.receive_slots;
        let packet = Packet {
            peer: Address::general_services(lid_of(0)),
            mad: Mad::new(Class::PERFORMANCE, 1, Method::SEND, AttributeId(0)),
        };
        self.keep_only_the_performance_server();
        for _ in 0..=slots {
            self.adapter.inbox.push_back(Cargo::Mad(packet.clone()));
            self.poll(world);
        }
        let queued = std::iter::from_fn(|| self.stack.next_event()).count();
        assert_eq!(queued, slots, "receive slots");
    }
}
