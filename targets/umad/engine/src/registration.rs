//! What an agent is registered with.

use mad_core::wire::{Class, Oui};
use mad_core::{AgentConfig, Claim, MethodMask, Responder};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The arguments of `umad_register2`. The default is an agent that only sends requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registration {
    /// The management class, or zero for none.
    pub class: u8,
    /// The version of the class.
    pub class_version: u8,
    /// The vendor, for the classes that have one.
    pub oui: u32,
    /// The methods to receive: the first word has methods 0 to 63.
    pub methods: [u64; 2],
    /// Zero for no RMPP, or one.
    pub rmpp_version: u8,
    /// The program runs RMPP itself, and sees each segment.
    pub runs_own_rmpp: bool,
    /// The program is a MAD layer itself, and repeats requests that are still outstanding here.
    /// Linux has no such setting.
    pub repeats_requests: bool,
}

impl Registration {
    pub(crate) fn stack_runs_rmpp(&self) -> bool {
        self.rmpp_version != 0 && !self.runs_own_rmpp
    }

    pub(crate) fn config(&self) -> Result<AgentConfig, Error> {
        let class = Class(self.class);
        if self.rmpp_version > 1 {
            return Err(Error::invalid("the only RMPP version is 1"));
        }
        if self.rmpp_version != 0 && self.class != 0 && !class.has_rmpp() {
            return Err(Error::invalid(format!("class {class} has no RMPP")));
        }
        let [low, high] = self.methods.map(u128::from);
        let claim = Claim::new(class, self.class_version, MethodMask(high << 64 | low));
        let config = match self.class {
            0 => AgentConfig::client(),
            _ => AgentConfig::server(claim.oui(Oui(self.oui))),
        };
        // Programs written for Linux do their own checking, and some expect odd replies.
        let config = config.responder(Responder::Any);
        Ok(if self.stack_runs_rmpp() {
            config.rmpp()
        } else {
            config
        })
    }
}
