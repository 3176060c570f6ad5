//! One subnet management Get.

use std::fmt;

use anyhow::Result;
use mad_core::wire::{Address, AttributeId, Lid, Method, Path, SMP_DATA_LEN, Smp};
use mad_core::{AgentConfig, Ended, Event, Outcome, Request};

use super::attribute_name;
use crate::console::{Failure, count};
use crate::options::RequestOptions;
use crate::session::Session;

#[derive(Clone, Copy)]
pub(super) enum Target {
    Route(Path),
    Lid(Lid),
}

impl Target {
    pub(super) const LOCAL: Self = Self::Route(Path::LOCAL);
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Route(route) => write!(f, "route {route}"),
            Self::Lid(lid) => write!(f, "LID {lid}"),
        }
    }
}

pub(super) fn get(
    session: &mut Session<'_>,
    options: &RequestOptions,
    target: Target,
    attribute: AttributeId,
    modifier: u32,
) -> Result<[u8; SMP_DATA_LEN]> {
    let (peer, smp) = match target {
        Target::Route(route) => (
            Address::DIRECTED,
            Smp::directed(Method::GET, attribute, modifier, &route),
        ),
        Target::Lid(lid) => (
            Address::subnet_management(lid),
            Smp::lid_routed(Method::GET, attribute, modifier),
        ),
    };
    let mad = smp.into_inner();
    let request = (Request::new(peer, &mad).timeout(options.timeout())).retries(options.retries());
    let agent = session.stack.register(AgentConfig::client())?;
    session.stack.send(agent, request)?;
    loop {
        if let Event::Ended(ended) = session.next_event() {
            let name = attribute_name(attribute);
            return answer(&ended, attribute)
                .map_err(|why| Failure(format!("{target}: {name}: {why}")).into());
        }
    }
}

fn answer(ended: &Ended, attribute: AttributeId) -> Result<[u8; SMP_DATA_LEN], String> {
    let mad = match ended.reply() {
        Ok(reply) => &reply.mad,
        Err(outcome @ Outcome::TimedOut) => {
            let attempts = count(ended.attempts, "attempt", "attempts");
            return Err(format!("{outcome} after {attempts}"));
        }
        Err(outcome) => return Err(outcome.to_string()),
    };
    if !mad.status().is_ok() {
        return Err(format!(
            "status {} ({})",
            mad.status(),
            mad.status().meaning()
        ));
    }
    let smp = Smp::new(mad).filter(|_| mad.attribute_id() == attribute);
    Ok(*smp.ok_or("the reply is about something else")?.data())
}
