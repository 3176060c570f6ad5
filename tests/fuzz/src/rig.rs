//! A stack on a link that the script controls, and the promises that hold whatever arrives.

use std::collections::VecDeque;
use std::time::Duration;

use mad_core::link::{
    Hook, Link, LinkError, Received, Routing, SendToken, Sent, TransmitError, Verdict,
};
use mad_core::rmpp::{self, Buffers, SliceBuffers};
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::{Guid, Packet};
use mad_core::{AgentConfig, AgentId, AgentSlot, Config, Event, Request, RequestId, Slot, Stack};
use mad_osal::{Instant, Now};

use crate::input::Input;

const AGENTS: usize = 4;
const SLOTS: usize = 8;
const BUFFERS: usize = 2;
/// Enough to go past the first window of 64 segments.
const BUFFER_LEN: usize = 16 << 10;
/// More polls than any backlog that a script can leave.
pub(crate) const PATIENCE: usize = 100_000;

pub(crate) struct Wire {
    routing: Routing,
    sma: Sma<SimpleNode>,
    answer: Result<Sent, TransmitError>,
    pending: Vec<SendToken>,
    inbox: VecDeque<(Received, Packet)>,
    pub(crate) sent: Vec<Packet>,
}

impl Link for Wire {
    fn routing(&self) -> Routing {
        self.routing
    }

    fn transmit(
        &mut self,
        _: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        if self.answer? == Sent::Pending {
            self.pending.push(token);
        }
        self.sent.push(packet.clone());
        self.answer
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        let received;
        (received, *packet) = self.inbox.pop_front()?;
        Some(received)
    }

    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.sma.process_mad(now, packet)
    }
}

pub(crate) struct Rig<'a> {
    pub(crate) stack: Stack<'a>,
    pub(crate) wire: Wire,
    pub(crate) now: Now,
    unfinished: Vec<RequestId>,
}

/// Runs `script`, then checks that every send ends and that every slot and buffer comes back.
pub(crate) fn with_rig(
    input: &mut Input<'_>,
    routing: Routing,
    script: impl FnOnce(&mut Rig<'_>, &mut Input<'_>) -> bool,
) -> bool {
    let (mut slots, mut agents) = ([Slot::EMPTY; SLOTS], [AgentSlot::EMPTY; AGENTS]);
    let mut memory = vec![0; BUFFERS * BUFFER_LEN];
    let mut buffers = SliceBuffers::new(&mut memory, BUFFERS);
    let config = Config::new().window(input.below(3).into());
    let config = config.poll_budget(input.pick(&[64, 2]));
    let mut stack = Stack::new(config, &mut slots, &mut agents).unwrap();
    let rmpp = rmpp::Config::default();
    let rmpp = input.pick(&[
        rmpp.without_fast_repair(),
        rmpp.fast_repair(Duration::from_millis(100)),
    ]);
    stack.set_rmpp(rmpp, &mut buffers).unwrap();
    let capacity = stack.send_capacity();
    let wire = Wire {
        routing,
        sma: Sma::new(SimpleNode::new(Guid(1), "fuzzed")),
        answer: Ok(Sent::Done),
        pending: Vec::new(),
        inbox: VecDeque::new(),
        sent: Vec::new(),
    };
    let mut rig = Rig {
        stack,
        wire,
        now: Now::exact(Instant::ZERO),
        unfinished: Vec::new(),
    };
    let deep = script(&mut rig, input);
    rig.drain();
    assert_eq!(rig.unfinished, [], "sends with no outcome");
    // A slot is kept for each other agent, so their number has to be known.
    while rig.stack.register(AgentConfig::client()).is_ok() {}
    let free = rig.stack.send_capacity() + (AGENTS - 1);
    assert_eq!(free, capacity, "slots leaked");
    assert!((0..BUFFERS).all(|_| buffers.allocate(1).is_some()));
    deep
}

impl Rig<'_> {
    pub(crate) fn send(&mut self, agent: AgentId, request: Request<'_>) {
        let request = request.context(u64::MAX);
        self.unfinished.extend(self.stack.send(agent, request));
    }

    /// One of the last few packets that the stack sent.
    pub(crate) fn recent(&self, input: &mut Input<'_>) -> Option<Packet> {
        let back = input.pick(&[0, 0, 0, 1, 2, 3, 5, 8]);
        self.wire.sent.iter().rev().nth(back).cloned()
    }

    pub(crate) fn deliver(&mut self, packet: Packet) {
        self.wire.inbox.push_back((Received::Packet, packet));
        self.poll();
    }

    pub(crate) fn poll(&mut self) {
        self.stack.poll(self.now, &mut self.wire);
    }

    pub(crate) fn wait_until(&mut self, deadline: Instant) {
        self.now = Now::exact(deadline.max(self.now.instant()));
        self.poll();
    }

    pub(crate) fn next_event(&mut self) -> Option<Event> {
        let event = self.stack.next_event()?;
        let message = match &event {
            Event::Received(incoming) => &incoming.message,
            Event::Ended(ended) => &ended.message,
        };
        let len = self.stack.bytes(message).map(<[u8]>::len);
        assert_eq!(len, Ok(message.size()));
        if let Event::Ended(ended) = &event
            && ended.context == u64::MAX
        {
            let place = self.unfinished.iter().position(|&id| id == ended.id);
            self.unfinished.remove(place.expect("a second outcome"));
        }
        Some(event)
    }

    /// Lets time pass, upsets the link, or meddles with a send.
    pub(crate) fn disturb(&mut self, input: &mut Input<'_>) {
        let victim = self.unfinished.get(usize::from(input.below(3))).copied();
        match (input.below(8), victim) {
            (0, Some(id)) => _ = self.stack.cancel(id),
            (1, Some(id)) => _ = self.stack.modify(id, input.duration()),
            (2, _) => {
                let (busy, down) = (Err(TransmitError::Busy), Err(LinkError::Down.into()));
                self.wire.answer = input.pick(&[Ok(Sent::Done), Ok(Sent::Pending), busy, down]);
            }
            (3, _) => {
                let token = self.wire.pending.pop().unwrap_or(SendToken::UNTRACKED);
                let result = input.pick(&[Ok(()), Err(LinkError::Down)]);
                let completion = Received::Completion(token, result);
                self.wire.inbox.push_back((completion, Packet::EMPTY));
            }
            (4, _) => self.wait_until(self.stack.deadline().unwrap_or(Instant::ZERO)),
            _ => self.wait_until(self.now.deadline(input.duration())),
        }
    }

    fn drain(&mut self) {
        self.wire.answer = Ok(Sent::Done);
        for _ in 0..PATIENCE {
            while self.next_event().is_some() {}
            let Some(deadline) = self.stack.deadline() else {
                return assert!(self.stack.is_idle(), "sends wait for nothing");
            };
            self.wait_until(deadline);
        }
        panic!("the stack never comes to rest");
    }
}
