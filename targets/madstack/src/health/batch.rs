//! Many Gets by directed route, with the window kept full.

use anyhow::Result;
use mad_core::wire::{Address, AttributeId, DirectedPath, Mad, Method, Smp};
use mad_core::{AgentConfig, AgentId, Event, Origin, Request, Retries, Service, Stack};
use mad_osal::{Instant, Now};

use crate::options::RequestOptions;
use crate::session::{Session, run_with_progress};

pub(super) struct Get {
    pub(super) route: DirectedPath,
    pub(super) attribute: AttributeId,
    pub(super) modifier: u32,
}

struct Batch<'a, G, T> {
    agent: AgentId,
    options: &'a RequestOptions,
    retries: Retries,
    count: usize,
    sent: usize,
    ended: usize,
    get: G,
    take: T,
}

/// Sends `get(0)` to `get(count - 1)`, and gives `take` each reply that came and is no error.
pub(super) fn run(
    session: &mut Session<'_>,
    (options, retries): (&RequestOptions, Retries),
    (doing, count): (&str, usize),
    get: impl FnMut(usize) -> Get,
    take: impl FnMut(usize, &Mad),
) -> Result<()> {
    let agent = session.register(AgentConfig::client())?;
    let mut batch = Batch {
        agent,
        options,
        retries,
        count,
        sent: 0,
        ended: 0,
        get,
        take,
    };
    run_with_progress(
        session,
        &mut batch,
        (doing, "requests", Some(count)),
        |batch| batch.ended,
    )?;
    Ok(session.stack.unregister(agent)?)
}

impl<G: FnMut(usize) -> Get, T: FnMut(usize, &Mad)> Service for Batch<'_, G, T> {
    fn owns(&self, origin: Origin) -> bool {
        origin.agent == self.agent
    }

    fn handle_event(&mut self, _: &mut Stack<'_>, event: Event) {
        if let Event::Ended(ended) = event {
            self.ended += 1;
            if let Ok(reply) = ended.success() {
                (self.take)(ended.context as usize, reply);
            }
        }
    }

    fn work(&mut self, stack: &mut Stack<'_>, _: Now) -> Option<Instant> {
        while self.sent < self.count && self.sent - self.ended < self.options.window.into() {
            let Get {
                route,
                attribute,
                modifier,
            } = (self.get)(self.sent);
            let mut smp = Smp::directed(Method::GET, attribute, modifier, &route);
            smp.set_m_key(self.options.m_key());
            let mad = smp.into_inner();
            let request = Request::new(Address::DIRECTED, &mad).timeout(self.options.timeout());
            stack
                .send(
                    self.agent,
                    request.retries(self.retries).context(self.sent as u64),
                )
                .ok()?;
            self.sent += 1;
        }
        None
    }

    fn is_finished(&self) -> bool {
        self.ended == self.count
    }
}
