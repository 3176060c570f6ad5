//! Agents: their ids, and what they are registered with.

use super::Claim;
use super::slot::Flags;
use super::tid::StackTag;
use crate::wire::Class;

/// Names a registered agent. It is refused once that agent is unregistered, and by any other stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct AgentId(u64);

impl AgentId {
    /// No table of agents has this index, so it equals no id that is looked up in one.
    pub(super) const NOBODY: Self = Self::new(StackTag(0), 0, u16::MAX);

    pub(super) const fn new(stack: StackTag, number: u32, index: u16) -> Self {
        Self((stack.0 as u64) << 48 | (number as u64) << 16 | index as u64)
    }

    /// The upper half of the TID of this agent's requests. Numbers are given out in a cycle of 16
    /// million, so a new agent does not get an old one's late replies.
    pub const fn number(self) -> u32 {
        (self.0 >> 16) as u32
    }

    pub(super) const fn index(self) -> usize {
        self.0 as u16 as usize
    }

    /// The id as a number that is never zero, to pass through C.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// Undoes [`to_bits`](Self::to_bits). Other values give an id that the stack refuses.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// Which reply may end a request. The TID and the class must always agree. Any other is dropped and
/// counted, and the request goes on waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Responder {
    /// One that answers what was asked, and is not known to come from another address or route.
    ///
    /// It must have the request's attribute and modifier, and the method that answers it. With the
    /// `rmpp` feature, its first node or path record must have the LIDs and GUIDs that were asked for.
    /// A LID that could be the first of the same port's will do, as a source or in a node record.
    /// Error replies, redirections and the SA's answers in another attribute are allowed for, and so
    /// is the reply to a Set that moves a port's LID.
    #[default]
    Expected,
    /// The same, but it must name the very LID or GID that was asked, with no exception.
    Addressed,
    /// Any, as in Linux.
    Any,
}

/// What an agent is registered with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentConfig {
    pub(super) claim: Option<Claim>,
    pub(super) flags: Flags,
}

impl AgentConfig {
    /// A client that runs RMPP if this build has it.
    pub(crate) const FOR_CALLS: Self = Self {
        claim: None,
        flags: super::rmpp::FLAG,
    };

    /// An agent that sends requests and gets their replies.
    pub const fn client() -> Self {
        Self {
            claim: None,
            flags: Flags::empty(),
        }
    }

    /// An agent that also receives the requests that it claims.
    pub const fn server(claim: Claim) -> Self {
        Self {
            claim: Some(claim),
            flags: Flags::empty(),
        }
    }

    /// Chooses which replies are accepted.
    #[must_use]
    pub const fn responder(mut self, responder: Responder) -> Self {
        self.flags = self.flags.intersection(Flags::RMPP).union(match responder {
            Responder::Expected => Flags::empty(),
            Responder::Addressed => Flags::EXACT_SOURCE,
            Responder::Any => Flags::ANY_REPLY,
        });
        self
    }

    /// Has the stack run RMPP for this agent. A client needs it to receive a long reply.
    ///
    /// Other agents see RMPP packets one by one: the first segment of a reply ends the request,
    /// and [`Stack::data`](super::Stack::data) refuses it.
    #[cfg(feature = "rmpp")]
    #[must_use]
    pub const fn rmpp(mut self) -> Self {
        self.flags = self.flags.union(Flags::RMPP);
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
    #[error("agent {} already receives one of those methods: claim others", .0.number())]
    Overlap(AgentId),
}

/// The agent has been unregistered, or belongs to another stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the agent is not registered: use an id that this stack gave and that still holds")]
pub struct UnknownAgent;
