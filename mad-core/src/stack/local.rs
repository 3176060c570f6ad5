//! SMPs whose route ends at this port. Each stays in the table like any other request, so it gets
//! its retries and its timeout if an agent takes it and never answers.

use super::slot::State;
use super::{Failure, Outcome, Port, Slot, Stack};
use crate::wire::{Address, Packet};

impl Stack<'_> {
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    pub(super) fn loop_back(&mut self, port: &mut Port<'_>, scratch: &mut Packet) {
        for _ in self.budget() {
            let Some((index, slot)) = self.pool.first_mut(State::ForLocal) else {
                return;
            };
            if port.now.has_reached(slot.deadline) {
                self.pool.enter(index, State::Waiting);
                continue;
            }
            slot.attempts += 1;
            scratch.mad.clone_from(&slot.packet.mad);
            scratch.peer = Address::DIRECTED;
            scratch.peer.p_key_index = slot.packet.peer.p_key_index;
            let is_response = scratch.mad.is_response();

            let delivery = self.deliver(port, scratch, true);
            if let Err(reason) = delivery {
                self.counters.count_drop(reason);
            }
            match delivery {
                _ if !self.pool.get(index).is_some_and(Slot::is_live_send) => {}
                Err(reason) if !is_response => {
                    self.finish(index, Outcome::Failed(Failure::Undelivered(reason)));
                }
                _ => self.departed(index),
            }
        }
    }
}
