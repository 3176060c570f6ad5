//! Agents, and the table of those that are registered.

use super::Claim;
use crate::wire::{Class, Mad};

/// Agent numbers fill 24 bits: some adapters use a TID's top byte themselves.
const LAST_NUMBER: u32 = 0x00ff_ffff;

/// Names a registered agent. It is refused once that agent is unregistered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct AgentId {
    number: u32,
    index: u16,
}

impl AgentId {
    pub(super) const NOBODY: Self = Self::from_bits(0);

    /// The upper half of the TID of this agent's requests. Numbers are given out in a cycle of 16
    /// million, so a new agent does not get an old one's late replies.
    pub const fn number(self) -> u32 {
        self.number
    }

    /// The id as a number that is never zero, to pass through C.
    pub const fn to_bits(self) -> u64 {
        (self.number as u64) << 16 | self.index as u64
    }

    /// Undoes [`to_bits`](Self::to_bits). Other values give an id that the stack refuses.
    pub const fn from_bits(bits: u64) -> Self {
        Self {
            number: if bits >> 48 == 0 {
                (bits >> 16) as u32
            } else {
                0
            },
            index: bits as u16,
        }
    }
}

/// Whose reply may end a request. The TID and the class must always agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Responder {
    /// Anyone's, as in Linux.
    #[default]
    Any,
    /// Only that of the LID or GID that the request went to. A directed route names no address,
    /// so those replies are not checked.
    Addressed,
}

/// What an agent is registered with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentConfig {
    claim: Option<Claim>,
    traits: Traits,
}

/// How the stack treats an agent's traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Traits {
    pub(super) responder: Responder,
    pub(super) rmpp: bool,
}

impl Traits {
    pub(super) const PLAIN: Self = Self {
        responder: Responder::Any,
        rmpp: false,
    };
}

impl AgentConfig {
    /// An agent that sends requests and gets their replies.
    pub const fn client() -> Self {
        Self {
            claim: None,
            traits: Traits::PLAIN,
        }
    }

    /// An agent that also receives the requests that it claims.
    pub const fn server(claim: Claim) -> Self {
        Self {
            claim: Some(claim),
            traits: Traits::PLAIN,
        }
    }

    /// Chooses whose replies are accepted.
    #[must_use]
    pub const fn responder(mut self, responder: Responder) -> Self {
        self.traits.responder = responder;
        self
    }

    /// Has the stack run RMPP for this agent. A client needs it to receive a long reply.
    ///
    /// Other agents see RMPP packets one by one: the first segment of a reply ends the request,
    /// and [`Stack::data`](super::Stack::data) refuses it.
    #[cfg(feature = "rmpp")]
    #[must_use]
    pub const fn rmpp(mut self) -> Self {
        self.traits.rmpp = true;
        self
    }
}

/// Why an agent was not registered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum RegisterError {
    /// Every agent slot is in use.
    #[error("every agent slot is in use: unregister an agent or give the stack more")]
    Full,
    /// The claim names no management class.
    #[error("class {0} is reserved: claim 0x01 to 0x4f, or 0x81")]
    BadClass(Class),
    /// A vendor class was claimed without an OUI.
    #[error("classes 0x30 to 0x4f need a non-zero 24-bit OUI: give the claim one")]
    BadOui,
    /// Another agent has claimed one of the methods.
    #[error("agent {} already receives one of those methods: claim others", .0.number)]
    Overlap(AgentId),
}

/// The agent has been unregistered, or belongs to another stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the agent is not registered: use an id that this stack gave and that still holds")]
pub struct UnknownAgent;

/// Room for one agent.
#[derive(Clone, Copy, Debug)]
pub struct AgentSlot {
    /// Zero while the slot is free.
    number: u32,
    claim: Claim,
    traits: Traits,
}

impl AgentSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        number: 0,
        claim: Claim::NOTHING,
        traits: Traits::PLAIN,
    };
}

#[derive(Debug)]
pub(super) struct Agents<'a> {
    slots: &'a mut [AgentSlot],
    last_number: u32,
}

impl<'a> Agents<'a> {
    pub(super) fn new(slots: &'a mut [AgentSlot]) -> Self {
        slots.fill(AgentSlot::EMPTY);
        Self {
            slots,
            last_number: 0,
        }
    }

    pub(super) fn register(&mut self, config: AgentConfig) -> Result<AgentId, RegisterError> {
        config.claim.as_ref().map_or(Ok(()), Claim::check)?;
        let claim = config.claim.unwrap_or(Claim::NOTHING);
        if let Some((owner, _)) = self.find(|slot| slot.claim.overlaps(&claim)) {
            return Err(RegisterError::Overlap(owner));
        }
        let number = self.unused_number();
        let (slot, index) = (self.slots.iter_mut().zip(0..u16::MAX))
            .find(|(slot, _)| slot.number == 0)
            .ok_or(RegisterError::Full)?;
        *slot = AgentSlot {
            number,
            claim,
            traits: config.traits,
        };
        self.last_number = number;
        Ok(AgentId { number, index })
    }

    pub(super) fn unregister(&mut self, id: AgentId) -> Result<(), UnknownAgent> {
        self.traits(id)?;
        if let Some(slot) = self.slots.get_mut(usize::from(id.index)) {
            *slot = AgentSlot::EMPTY;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn traits(&self, id: AgentId) -> Result<Traits, UnknownAgent> {
        match self.slots.get(usize::from(id.index)) {
            Some(slot) if slot.number == id.number && id.number != 0 => Ok(slot.traits),
            _ => Err(UnknownAgent),
        }
    }

    /// The agent that a MAD is for: by TID if it is a response, otherwise by claim.
    pub(super) fn addressee(&self, mad: &Mad) -> Option<(AgentId, Traits)> {
        if mad.is_response() {
            self.find(|slot| slot.number == mad.tid().high())
        } else {
            let wanted = Claim::for_request(mad);
            self.find(|slot| slot.claim.overlaps(&wanted))
        }
    }

    fn find(&self, wanted: impl Fn(&AgentSlot) -> bool) -> Option<(AgentId, Traits)> {
        let mut slots = self.slots.iter().zip(0..u16::MAX);
        let (slot, index) = slots.find(|(slot, _)| slot.number != 0 && wanted(slot))?;
        let number = slot.number;
        Some((AgentId { number, index }, slot.traits))
    }

    /// There are far more numbers than slots, so this ends.
    fn unused_number(&self) -> u32 {
        let mut number = self.last_number;
        loop {
            number = number % LAST_NUMBER + 1;
            if self.find(|slot| slot.number == number).is_none() {
                return number;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_wrap_past_zero_and_those_in_use() {
        let mut slots = [AgentSlot::EMPTY; 3];
        let mut agents = Agents::new(&mut slots);
        agents.register(AgentConfig::client()).unwrap();
        agents.last_number = LAST_NUMBER - 1;
        let mut next = || agents.register(AgentConfig::client()).unwrap().number();
        assert_eq!([next(), next()], [LAST_NUMBER, 2]);
    }
}
