//! Registers agents.

use mad_core::wire::{Class, Oui};
use mad_core::{AgentConfig, AgentId, Claim, MethodMask, Responder};

use self::madstack_agent_flag::*;
use crate::argument::{self, Growable, Out};
use crate::handle::madstack;
use crate::status::madstack_status::MADSTACK_E_INVALID;
use crate::status::{Result, madstack_status, status_of};

/// Names an agent to the stack that registered it. It is never zero.
pub type madstack_agent_id = u64;

/// Options of an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_agent_flag {
    /// The stack runs RMPP for it. Other agents see RMPP packets one by one.
    MADSTACK_AGENT_RMPP = 1,
    /// A reply must name the very LID or GID that was asked. By default it must only not be known to
    /// come from elsewhere, and a redirection may come from anywhere.
    MADSTACK_AGENT_CHECK_RESPONDER = 2,
    /// Any reply with the right TID and class ends a request, as in Linux. By default it must also
    /// have the attribute, modifier, method and route that were asked for.
    MADSTACK_AGENT_ANY_REPLY = 4,
}

/// What an agent receives. Replies need no claim, so a client sets only `size`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_agent_config {
    /// `sizeof(madstack_agent_config)`.
    pub size: u32,
    /// Any `madstack_agent_flag`s.
    pub flags: u32,
    /// The requests that it claims: method `m` is bit `m % 64` of `methods[m / 64]`.
    pub methods: [u64; 2],
    /// The vendor, for classes 0x30 to 0x4f.
    pub oui: u32,
    /// The class of those requests.
    pub mgmt_class: u8,
    /// Their class version.
    pub class_version: u8,
}

// SAFETY: it has only integers.
unsafe impl Growable for madstack_agent_config {}

impl madstack_agent_config {
    fn parse(&self) -> Result<AgentConfig> {
        let known = MADSTACK_AGENT_RMPP as u32
            | MADSTACK_AGENT_CHECK_RESPONDER as u32
            | MADSTACK_AGENT_ANY_REPLY as u32;
        argument::check_flags(self.flags, known)?;
        let has = |flag| self.flags & flag as u32 != 0;
        let [low, high] = self.methods.map(u128::from);
        let claim = Claim::new(
            Class(self.mgmt_class),
            self.class_version,
            MethodMask(high << 64 | low),
        );
        let mut config = match self.methods {
            [0, 0] => AgentConfig::client(),
            _ => AgentConfig::server(claim.oui(Oui(self.oui))),
        };
        if has(MADSTACK_AGENT_RMPP) {
            config = config.rmpp();
        }
        let responder = match (
            has(MADSTACK_AGENT_CHECK_RESPONDER),
            has(MADSTACK_AGENT_ANY_REPLY),
        ) {
            (false, false) => Responder::Expected,
            (true, false) => Responder::Addressed,
            (false, true) => Responder::Any,
            (true, true) => return Err(MADSTACK_E_INVALID),
        };
        Ok(config.responder(responder))
    }
}

/// Adds an agent.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_register(
    stack: *mut madstack,
    config: *const madstack_agent_config,
    agent: *mut madstack_agent_id,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null or a handle, and the other pointers are null or have their stated sizes.
        let (handle, config, out) = unsafe {
            (
                madstack::get(stack)?,
                argument::read(config)?,
                Out::new(agent)?,
            )
        };
        let agent = handle.enter(|owned| Ok(owned.ib.stack.register(config.parse()?)?))?;
        out.write(agent.to_bits());
        Ok(())
    })
}

/// Removes an agent. Its sends end as cancelled, and their events still come.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_unregister(
    stack: *mut madstack,
    agent: madstack_agent_id,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null, or a handle whose memory is still in place.
        let handle = unsafe { madstack::get(stack) }?;
        handle.enter(|owned| Ok(owned.ib.stack.unregister(AgentId::from_bits(agent))?))
    })
}
