//! The table of registered agents, and how many slots each holds.

use core::mem;

use super::managed::Managed;
use super::share::Share;
use super::slot::Flags;
use super::tid::StackTag;
use super::{AgentConfig, AgentId, Claim, RegisterError, SendError, UnknownAgent};
use crate::wire::Mad;

/// Agent numbers fill 24 bits: some adapters use a TID's top byte themselves.
const LAST_NUMBER: u32 = 0x00ff_ffff;
/// What a holder counts as holding if no slot is to be kept for it.
const OWED_NOTHING: u16 = 1;

/// Room for one agent.
#[derive(Clone, Copy, Debug)]
pub struct AgentSlot {
    /// `NOBODY` while the slot is free.
    id: AgentId,
    claim: Claim,
    flags: Flags,
    /// The slots that it holds for sends, and of the receive queue.
    sending: u16,
    receiving: u16,
    /// It has taken a MAD, and may have that one's slot back for the reply.
    may_reply: bool,
}

impl AgentSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        id: AgentId::NOBODY,
        claim: Claim::NOTHING,
        flags: Flags::empty(),
        sending: 0,
        receiving: 0,
        may_reply: false,
    };
}

/// One agent's use of the slots for sends.
pub(super) struct Usage {
    pub(super) held: u16,
    pub(super) room: u16,
    pub(super) is_alone: bool,
}

#[derive(Debug)]
pub(super) struct Agents<'a> {
    slots: Managed<'a, [AgentSlot]>,
    pub(super) tag: StackTag,
    count: u16,
    last_number: u32,
    /// The two shares are apart, so a flood of MADs cannot take the room for an outcome.
    sends: Share,
    receive_queue: Share,
}

impl<'a> Agents<'a> {
    pub(super) fn new(
        mut slots: Managed<'a, [AgentSlot]>,
        tag: StackTag,
        seed: u32,
        (sends, receive_queue): (u16, u16),
    ) -> Self {
        slots.fill(AgentSlot::EMPTY);
        Self {
            slots,
            tag,
            count: 0,
            // ibsim takes a TID's top two bytes, so numbers start well below those.
            last_number: seed >> 17,
            sends: Share::new(sends, sends),
            // A refused send can be made again, but a dropped MAD is gone, so bursts need room.
            receive_queue: Share::new(receive_queue, receive_queue / 2),
        }
    }

    pub(super) fn register(&mut self, config: AgentConfig) -> Result<AgentId, RegisterError> {
        config.claim.as_ref().map_or(Ok(()), Claim::check)?;
        let claim = config.claim.unwrap_or(Claim::NOTHING);
        if let Some((owner, _)) = self.claimant(&claim) {
            return Err(RegisterError::Overlap(owner));
        }
        let number = self.unused_number();
        let (index, slot) = self
            .slots
            .iter_mut()
            .enumerate()
            .find(|(_, slot)| slot.id == AgentId::NOBODY)
            .ok_or(RegisterError::Full)?;
        *slot = AgentSlot {
            id: AgentId::new(self.tag, number, index as u16),
            claim,
            flags: config.flags,
            sending: 0,
            receiving: config.claim.map_or(OWED_NOTHING, |_| 0),
            may_reply: false,
        };
        self.sends.join(slot.sending);
        self.receive_queue.join(slot.receiving);
        (self.last_number, self.count) = (number, self.count + 1);
        Ok(slot.id)
    }

    pub(super) fn unregister(&mut self, id: AgentId) -> Result<(), UnknownAgent> {
        let slot = find_mut(&mut self.slots, id).ok_or(UnknownAgent)?;
        self.sends.leave(slot.sending);
        self.receive_queue.leave(slot.receiving);
        (slot.id, self.count) = (AgentId::NOBODY, self.count - 1);
        Ok(())
    }

    /// Takes a slot for a send, and gives the flags that it starts with.
    #[inline]
    pub(super) fn take_to_send(
        &mut self,
        id: AgentId,
        is_response: bool,
    ) -> Result<Flags, SendError> {
        let agent = find_mut(&mut self.slots, id).ok_or(UnknownAgent)?;
        if self.sends.take(&mut agent.sending, false) {
            Ok(agent.flags | Flags::SEND | Flags::IN_SEND_SHARE)
        } else if is_response
            && self
                .receive_queue
                .take(&mut agent.receiving, mem::take(&mut agent.may_reply))
        {
            Ok(agent.flags | Flags::SEND)
        } else {
            Err(SendError::Full)
        }
    }

    /// Takes a slot of the receive queue, for an agent or else for the stack itself.
    pub(super) fn take_to_receive(&mut self, id: AgentId) -> bool {
        let mut of_the_stack = OWED_NOTHING;
        let agent = find_mut(&mut self.slots, id);
        let held = agent.map_or(&mut of_the_stack, |agent| &mut agent.receiving);
        self.receive_queue.take(held, false)
    }

    /// Whether the receive queue has a slot for an agent.
    pub(super) fn can_receive(&self, id: AgentId) -> bool {
        let agent = self.slots.get(id.index());
        agent.is_some_and(|agent| self.receive_queue.room(agent.receiving) > 0)
    }

    /// Any agent at all.
    pub(super) fn any(&self) -> Option<AgentId> {
        Some(self.find(|_| true)?.0)
    }

    /// Gives back a slot that was taken for `id`, and has these flags.
    #[inline]
    pub(super) fn give_back(&mut self, id: AgentId, flags: Flags) {
        let agent = find_mut(&mut self.slots, id);
        if flags.contains(Flags::IN_SEND_SHARE) {
            self.sends.give_back(agent.map(|agent| &mut agent.sending));
        } else {
            self.receive_queue.give_back(agent.map(|agent| {
                agent.may_reply |= flags.contains(Flags::INCOMING);
                &mut agent.receiving
            }));
        }
    }

    #[inline]
    pub(super) fn usage(&self, id: AgentId) -> Result<Usage, UnknownAgent> {
        let agent = self.slots.get(id.index()).filter(|agent| agent.id == id);
        let held = agent.ok_or(UnknownAgent)?.sending;
        Ok(Usage {
            held,
            room: self.sends.room(held),
            is_alone: self.count == 1,
        })
    }

    /// The room of the agent that has least.
    pub(super) fn room_for_any(&self) -> u16 {
        self.sends.room(self.count - self.sends.idle())
    }

    pub(super) fn free_slots(&self) -> u16 {
        self.sends.free() + self.receive_queue.free()
    }

    /// The agent that a MAD is for: by TID if it is a response, otherwise by claim.
    pub(super) fn addressee(&self, mad: &Mad) -> Option<(AgentId, Flags)> {
        if mad.is_response() {
            self.numbered(mad.tid().high())
        } else {
            self.claimant(&Claim::for_request(mad))
        }
    }

    fn claimant(&self, claim: &Claim) -> Option<(AgentId, Flags)> {
        self.find(|slot| slot.claim.overlaps(claim))
    }

    fn numbered(&self, number: u32) -> Option<(AgentId, Flags)> {
        self.find(|slot| slot.id.number() == number)
    }

    fn find(&self, wanted: impl Fn(&AgentSlot) -> bool) -> Option<(AgentId, Flags)> {
        let mut slots = self.slots.iter();
        let slot = slots.find(|slot| slot.id != AgentId::NOBODY && wanted(slot))?;
        Some((slot.id, slot.flags))
    }

    /// There are far more numbers than slots, so this ends.
    fn unused_number(&self) -> u32 {
        let mut number = self.last_number;
        loop {
            number = number % LAST_NUMBER + 1;
            if self.numbered(number).is_none() {
                return number;
            }
        }
    }
}

#[inline]
fn find_mut(slots: &mut [AgentSlot], id: AgentId) -> Option<&mut AgentSlot> {
    slots.get_mut(id.index()).filter(|slot| slot.id == id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_wrap_past_zero_and_those_in_use() {
        let mut slots = [AgentSlot::EMPTY; 3];
        let mut agents = Agents::new(slots.as_mut_slice().into(), StackTag(0), 0, (1, 1));
        agents.register(AgentConfig::client()).unwrap();
        agents.last_number = LAST_NUMBER - 1;
        let mut next = || agents.register(AgentConfig::client()).unwrap().number();
        assert_eq!([next(), next()], [LAST_NUMBER, 2]);
    }
}
