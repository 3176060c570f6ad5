//! A link with nothing behind it, and a stack to put on it.

use std::collections::VecDeque;

use anyhow::Result;
use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::route::Role;
use mad_core::wire::{
    Address, AttributeId, DirectedPath, Mad, Method, Packet, PortNumber, Smp, Status,
};
use mad_core::{AgentConfig, AgentId, AgentSlot, Config, Slot, Stack};
use mad_osal::{Instant, Now};

const ROLE: Role = Role::Endpoint {
    port: PortNumber(1),
};

/// Answers one-hop SMPs, oldest first, as many as it is told to.
#[derive(Debug, Default)]
pub(crate) struct Echo {
    unanswered: VecDeque<Mad>,
    pub(crate) replies_due: usize,
    /// How many more fall due during each wait of a driver.
    pub(crate) replies_per_wait: usize,
}

impl Echo {
    /// One that need not allocate, or fault pages in, until it holds `requests`.
    pub(crate) fn with_room(requests: usize) -> Self {
        let mut echo = Self::default();
        echo.unanswered
            .resize(requests, Mad::from_bytes([1; Mad::LEN]));
        echo.unanswered.clear();
        echo
    }
}

// Kept out of line so that callgrind can leave the link's own work out.
impl Link for Echo {
    fn routing(&self) -> Routing {
        Routing::Stack(ROLE)
    }

    #[inline(never)]
    fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        self.unanswered.push_back(packet.mad.clone());
        Ok(Sent::Done)
    }

    #[inline(never)]
    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        self.replies_due = self.replies_due.checked_sub(1)?;
        (packet.peer, packet.mad) = (Address::DIRECTED, self.unanswered.pop_front()?);
        ROLE.receive(packet).ok()?;
        packet.mad.make_response(Status::OK);
        ROLE.send(packet).ok()?;
        Some(Received::Packet)
    }

    fn deadline(&mut self, _: Now) -> Option<Instant> {
        self.replies_due += self.replies_per_wait;
        None
    }
}

pub(crate) fn one_hop_get() -> Result<Mad> {
    Ok(Smp::directed(
        Method::GET,
        AttributeId::NODE_INFO,
        0,
        &DirectedPath::new(&[1])?,
    )
    .into_inner())
}

/// Runs `work` on a stack with room for `sends`.
pub(crate) fn with_stack<T>(
    sends: usize,
    work: impl FnOnce(&mut Stack<'_>, AgentId) -> Result<T>,
) -> Result<T> {
    let (mut slots, mut agents) = (vec![Slot::EMPTY; sends], [AgentSlot::EMPTY]);
    let mut stack = Stack::new(Config::default().receive_queue(0), &mut slots, &mut agents)?;
    let agent = stack.register(AgentConfig::client())?;
    work(&mut stack, agent)
}
