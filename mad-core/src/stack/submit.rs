//! What agents ask of the stack: to register, send, modify, cancel and unregister.

use core::time::Duration;

use mad_osal::{Instant, Nanos};

use super::slot::{Flags, State};
use super::table::SlotIndex;
use super::{
    AgentConfig, AgentId, DropReason, Outcome, RegisterError, Request, RequestId, SendError, Stack,
    UnknownAgent, UnknownRequest,
};
use crate::wire::Tid;

impl Stack<'_> {
    /// Adds an agent. One slot for sends is kept for it whenever it holds none, and so is one of the
    /// receive queue if it is a server, as long as that leaves half of the queue for bursts.
    pub fn register(&mut self, config: AgentConfig) -> Result<AgentId, RegisterError> {
        self.agents.register(config)
    }

    /// Removes an agent. Its sends end as cancelled, and their events still come. MADs that it has
    /// not yet taken are dropped. This looks at every slot.
    pub fn unregister(&mut self, agent: AgentId) -> Result<(), UnknownAgent> {
        self.agents.unregister(agent)?;
        for index in (0..self.pool.table.len()).map(SlotIndex) {
            let Some(slot) = self.pool.get(index).filter(|slot| slot.agent == agent) else {
                continue;
            };
            if slot.is_live_send() {
                self.finish(index, Outcome::Cancelled);
            } else if slot.is(Flags::INCOMING) && (slot.state.is_live() || slot.state.is_event()) {
                self.discard(index, DropReason::NoAgent);
            }
        }
        Ok(())
    }

    /// Accepts a MAD for sending, and with it the duty to give exactly one [`Event::Ended`].
    /// That holds for a response too, whose slot is in use until its event is taken. Nothing is
    /// transmitted, and the stack chooses no TID, until the next poll.
    ///
    /// If no slot for sends is left, a response takes one of the receive queue. So there is always
    /// room for a response that is sent between taking its request and the next poll.
    ///
    /// [`Event::Ended`]: super::Event::Ended
    #[inline]
    pub fn send(&mut self, agent: AgentId, request: Request<'_>) -> Result<RequestId, SendError> {
        let is_response = request.flags.contains(Flags::RESPONSE);
        let flags = request.flags | self.agents.take_to_send(agent, is_response)?;
        let (index, slot) = self
            .pool
            .allocate(flags, State::New)
            .ok_or(SendError::Full)?;
        slot.packet.peer = request.peer;
        slot.packet.mad.clone_from(request.mad);
        (slot.agent, slot.context) = (agent, request.context);
        slot.timeout = request.timeout;
        (slot.retries_left, slot.doublings) = (request.retries, request.doublings);
        slot.deadline = request.deadline;
        let id = RequestId::new(index, slot.generation, self.agents.tag);

        let is_plain = flags.intersection(Flags::OWN_TID | Flags::RMPP) == Flags::OWN_TID
            && request.deadline == Instant::NEVER
            && request.data.is_none();
        if !is_plain {
            self.prepare(index, request.data)?;
        }
        self.counters.requests += 1;
        Ok(id)
    }

    /// How many more sends would be accepted now, whichever agent made them.
    pub fn send_capacity(&self) -> usize {
        self.agents.room_for_any().into()
    }

    /// How many more sends would be accepted now from `agent`. It may be more than
    /// [`send_capacity`](Self::send_capacity), since a slot is kept for an agent that holds none.
    pub fn send_capacity_for(&self, agent: AgentId) -> Result<usize, UnknownAgent> {
        Ok(self.agents.usage(agent)?.room.into())
    }

    /// Whether an agent with no end of SMPs to send should add one. Any more would wait behind the
    /// window, or leave other agents less than it has, and either would hold them up.
    pub(crate) fn invites_smp(&self, agent: AgentId) -> Result<bool, UnknownAgent> {
        let usage = self.agents.usage(agent)?;
        let fits_window = self
            .config
            .window
            .is_none_or(|window| usage.held < window.get());
        let kept = match self.config.window {
            _ if !usage.is_alone => usage.held,
            Some(_) => 0,
            // An agent may join while this one is paused.
            None => usage.held.min(1),
        };
        Ok(fits_window && usage.room > kept)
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
        let slot = self.pool.get_mut(index).ok_or(UnknownRequest)?;
        slot.timeout = Nanos::of(timeout);
        slot.restart_ack_wait();
        if slot.is(Flags::HAS_TIMEOUT) && slot.state == State::Waiting {
            self.pool.enter_untimed(index, State::Starting);
        }
        Ok(())
    }

    pub(super) fn live_send(&self, id: RequestId) -> Result<SlotIndex, UnknownRequest> {
        let slot = self.slot_of(id).filter(|slot| slot.is_live_send());
        slot.map(|_| id.index).ok_or(UnknownRequest)
    }

    /// Sees to a TID that the caller chose, a transfer and a deadline, or else frees the slot.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn prepare(&mut self, index: SlotIndex, data: super::rmpp::Data<'_>) -> Result<(), SendError> {
        let prepared = self.keep_tid(index);
        if let Err(error) = prepared.and_then(|()| self.begin_sending(index, data)) {
            self.release(index);
            return Err(error);
        }
        if let Some(slot) = self.pool.get(index)
            && !slot.is(Flags::OWN_TID)
            && slot.expects_packets()
        {
            self.pool.table.add_to_index(index, slot.packet.mad.tid());
        }
        self.pool.run_to_deadline(index);
        Ok(())
    }

    fn keep_tid(&mut self, index: SlotIndex) -> Result<(), SendError> {
        let Some(slot) = self
            .pool
            .get_mut(index)
            .filter(|slot| !slot.is(Flags::OWN_TID))
        else {
            return Ok(());
        };
        // An agent that runs RMPP itself sends many packets with one TID.
        let may_repeat = !slot.is(Flags::RMPP) && slot.packet.mad.is_rmpp();
        if !slot.is(Flags::RESPONSE) {
            self.tids.may_clash = true;
            if slot.is(Flags::WHOLE_TID) {
                return Ok(());
            }
            let mad = &mut slot.packet.mad;
            mad.set_tid(Tid::from_halves(slot.agent.number(), mad.tid().low()));
        }
        if !may_repeat && self.is_duplicate(index) {
            return Err(SendError::DuplicateTid);
        }
        Ok(())
    }
}
