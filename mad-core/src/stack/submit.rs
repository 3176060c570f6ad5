//! What agents ask of the stack: to register, send, modify, cancel and unregister.

use core::time::Duration;

use super::agent::Traits;
use super::request::TidSource;
use super::slot::{Kind, State};
use super::table::SlotIndex;
use super::{
    AgentConfig, AgentId, DropReason, Outcome, RegisterError, Request, RequestId, SendError, Slot,
    Stack, UnknownAgent, UnknownRequest,
};
use crate::wire::Tid;

impl Stack<'_> {
    /// Adds an agent.
    pub fn register(&mut self, config: AgentConfig) -> Result<AgentId, RegisterError> {
        self.agents.register(config)
    }

    /// Removes an agent. Its sends end as cancelled, and their events still come. MADs that it has
    /// not yet taken are dropped. This looks at every slot.
    pub fn unregister(&mut self, agent: AgentId) -> Result<(), UnknownAgent> {
        self.agents.unregister(agent)?;
        for index in self.pool.table.indices() {
            let slot = &self.pool[index];
            if slot.agent != agent {
                continue;
            }
            if slot.is_live_send() {
                self.finish(index, Outcome::Cancelled);
            } else if slot.kind == Kind::Incoming
                && (slot.state.is_live() || slot.state == State::Done)
            {
                self.discard(index, DropReason::NoAgent);
            }
        }
        Ok(())
    }

    /// Accepts a MAD for sending, and with it the duty to give exactly one [`Event::Ended`].
    /// That holds for a response too, whose slot is in use until its event is taken. Nothing is
    /// transmitted until the next poll.
    ///
    /// [`Event::Ended`]: super::Event::Ended
    #[inline]
    pub fn send(&mut self, agent: AgentId, request: Request<'_>) -> Result<RequestId, SendError> {
        let traits = self.agents.traits(agent)?;
        let index = (self.pool.allocate(Kind::Send, State::Accepted)).ok_or(SendError::Full)?;
        let slot = &mut self.pool[index];
        slot.packet.peer = request.peer;
        slot.packet.mad.clone_from(request.mad);
        (slot.agent, slot.traits, slot.context) = (agent, traits, request.context);
        slot.has_timeout = request.timeout.is_some();
        slot.timeout = request.timeout.unwrap_or_default();
        (slot.retries_left, slot.doublings) = (request.retries, request.doublings);
        slot.deadline = request.deadline;

        if let Err(error) = self.prepare(index, traits, &request) {
            self.pool.release(index);
            return Err(error);
        }
        self.counters.requests += 1;
        Ok(self.pool.id(index))
    }

    /// How many more sends would be accepted now.
    pub fn send_capacity(&self) -> usize {
        self.pool.send_room().into()
    }

    /// Ends a send as [`Outcome::Cancelled`]. Its packet may have left already.
    pub fn cancel(&mut self, id: RequestId) -> Result<(), UnknownRequest> {
        self.finish(self.live_send(id)?, Outcome::Cancelled);
        Ok(())
    }

    /// Gives a send a new timeout, for the present wait, which starts again, and for its retries.
    /// It has no effect on a send that expects no reply.
    pub fn modify(&mut self, id: RequestId, timeout: Duration) -> Result<(), UnknownRequest> {
        let index = self.live_send(id)?;
        let slot = &mut self.pool[index];
        slot.timeout = timeout;
        #[cfg(feature = "rmpp")]
        slot.restart_ack_wait();
        if slot.has_timeout && slot.state == State::Waiting {
            self.pool.enter_untimed(index, State::Starting);
        }
        Ok(())
    }

    fn live_send(&self, id: RequestId) -> Result<SlotIndex, UnknownRequest> {
        (self.pool.live(id))
            .filter(|&index| self.pool[index].kind == Kind::Send)
            .ok_or(UnknownRequest)
    }

    /// Gives the send its TID and its transfer, and lets packets find it.
    #[inline]
    fn prepare(
        &mut self,
        index: SlotIndex,
        traits: Traits,
        request: &Request<'_>,
    ) -> Result<(), SendError> {
        let mad = request.mad;
        self.tids_may_clash |= request.tid != TidSource::Allocate;
        let clashes = match request.tid {
            _ if mad.is_response() => self.is_duplicate(index),
            TidSource::Verbatim => false,
            TidSource::LowHalf => {
                self.set_low_tid(index, mad.tid().low());
                self.is_duplicate(index)
            }
            TidSource::Allocate => {
                self.allocate_tid(index);
                false
            }
        };
        // An agent that runs RMPP itself sends many packets with one TID.
        if clashes && (traits.rmpp || !mad.is_rmpp()) {
            return Err(SendError::DuplicateTid);
        }
        let findable = self.pool[index].wants_reply();
        #[cfg(feature = "rmpp")]
        let findable = self.begin_sending(index, request.data)? || findable;
        if findable {
            self.pool.table.add_to_index(index);
        }
        Ok(())
    }

    /// One count serves all agents, so the lower half alone is unique. Links that rewrite the
    /// upper half rely on that. There are far more TIDs than slots, so this ends.
    #[inline]
    fn allocate_tid(&mut self, index: SlotIndex) {
        loop {
            self.last_tid = self.last_tid.wrapping_add(1);
            self.set_low_tid(index, self.last_tid);
            self.tids_may_clash |= self.last_tid == 0;
            if !(self.tids_may_clash && self.is_duplicate(index)) {
                return;
            }
        }
    }

    #[inline]
    fn set_low_tid(&mut self, index: SlotIndex, low: u32) {
        let slot = &mut self.pool[index];
        (slot.packet.mad).set_tid(Tid::from_halves(slot.agent.number(), low));
    }

    /// Requests clash whatever their destinations; responses only if they go to the same peer.
    fn is_duplicate(&self, index: SlotIndex) -> bool {
        let new = &self.pool[index].packet;
        let clashes = |old: &Slot| {
            old.is_live_send()
                && old.packet.mad.is_response() == new.mad.is_response()
                && (!new.mad.is_response() || old.packet.peer.is_same_peer(&new.peer))
        };
        self.pool.table.find(&new.mad, clashes).is_some()
    }
}

#[cfg(test)]
mod tests {
    use crate::wire::{Address, Mad};
    use crate::{AgentConfig, AgentSlot, Config, Request, Slot, Stack};

    #[test]
    fn a_tid_that_is_still_in_use_when_the_count_wraps_is_skipped() {
        let (mut slots, mut agents) = ([Slot::EMPTY; 4], [AgentSlot::EMPTY]);
        let mut stack = Stack::new(Config::default(), &mut slots, &mut agents).unwrap();
        let agent = stack.register(AgentConfig::client()).unwrap();
        let request = Request::new(Address::DIRECTED, &Mad::ZERO);
        stack.send(agent, request).unwrap();
        stack.last_tid = u32::MAX;
        let mut next = || {
            let id = stack.send(agent, request).unwrap();
            stack.pool[id.index].packet.mad.tid().low()
        };
        assert_eq!([next(), next()], [0, 2]);
    }
}
