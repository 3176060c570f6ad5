//! One Get.

use std::fmt;

use anyhow::Result;
use mad_core::wire::{Address, AttributeId, DirectedPath, Lid, Mad, Method, SMP_DATA_LEN, Smp};
use mad_core::{AgentConfig, Ended, Event, Outcome, Request};

use super::attribute_name;
use crate::console::{Failure, count};
use crate::options::RequestOptions;
use crate::session::Session;

const OFF_TOPIC: &str = "the reply is about something else";

#[derive(Clone, Copy)]
pub(super) enum Target {
    Route(DirectedPath),
    Lid(Lid),
}

impl Target {
    pub(super) const LOCAL: Self = Self::Route(DirectedPath::LOCAL);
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
    let reply = exchange(session, options, peer, &smp.into_inner())?;
    let data = reply.and_then(|mad| Ok(*Smp::new(&mad).ok_or(OFF_TOPIC)?.data()));
    let name = attribute_name(attribute);
    data.map_err(|why| Failure(format!("{target}: {name}: {why}")).into())
}

/// Sends `mad`, and gives a good reply or else the reason that there is none.
pub(super) fn exchange(
    session: &mut Session<'_>,
    options: &RequestOptions,
    peer: Address,
    mad: &Mad,
) -> Result<Result<Mad, String>> {
    let request = Request::new(peer, mad)
        .timeout(options.timeout())
        .retries(options.retries());
    let agent = session.stack.register(AgentConfig::client())?;
    session.stack.send(agent, request)?;
    loop {
        if let Event::Ended(ended) = session.next_event() {
            return Ok(answer(&ended, mad.attribute_id()));
        }
    }
}

fn answer(ended: &Ended, attribute: AttributeId) -> Result<Mad, String> {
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
    let on_topic = mad.attribute_id() == attribute;
    on_topic.then(|| mad.clone()).ok_or(OFF_TOPIC.into())
}
