//! A stack on a link that the test plays the other end of.

use std::collections::VecDeque;
use std::time::Duration;

use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::route::Role;
use mad_core::wire::{
    Address, AttributeId, Class, DirectedPath, Lid, Mad, Method, Oui, Packet, PortNumber, Qpn, Smp,
    Status,
};
use mad_core::{
    AgentConfig, AgentId, AgentSlot, Claim, Config, DropReason, Ended, Event, Failure, MethodMask,
    Outcome, Request, RequestId, Slot, Stack,
};
use mad_osal::{Instant, Now, earliest};

pub(crate) const VENDOR: Class = Class(0x30);
pub(crate) const OUI: Oui = Oui(0x02_1234);
pub(crate) const PEER: Address = Address::general_services(Lid(2));
pub(crate) const ENDPOINT: Role = Role::Endpoint {
    port: PortNumber(1),
};
pub(crate) const STALLED: Outcome = Outcome::Failed(Failure::LinkStalled);

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn at(millis: u64) -> Instant {
    Instant::ZERO.saturating_add(ms(millis))
}

pub(crate) fn vendor_mad(method: Method) -> Mad {
    let mut mad = Mad::new(VENDOR, 1, method, AttributeId(0x10));
    mad.set_oui(OUI);
    mad
}

pub(crate) fn vendor_claim(methods: &[Method]) -> Claim {
    Claim::new(VENDOR, 1, MethodMask::of(methods)).oui(OUI)
}

pub(crate) fn directed(method: Method, attribute: AttributeId, ports: &[u8]) -> Mad {
    Smp::directed(method, attribute, 0, &DirectedPath::new(ports).unwrap()).into_inner()
}

pub(crate) fn from_peer(mad: Mad) -> Packet {
    Packet { peer: PEER, mad }
}

pub(crate) fn reply_to(request: &Packet) -> Packet {
    let mut reply = request.clone();
    reply.mad.make_response(Status::OK);
    reply
}

pub(crate) fn new_stack(config: Config, slots: usize) -> Stack<'static> {
    let agents = vec![AgentSlot::EMPTY; 4].leak();
    Stack::new(config, vec![Slot::EMPTY; slots].leak(), agents).unwrap()
}

pub(crate) struct Transmission {
    pub(crate) packet: Packet,
    pub(crate) token: SendToken,
    pub(crate) time: Instant,
}

pub(crate) struct TestLink {
    pub(crate) routing: Routing,
    /// What `transmit` answers.
    pub(crate) response: Result<Sent, TransmitError>,
    /// A queue pair for which it is busy whatever the response.
    pub(crate) busy: Option<Qpn>,
    pub(crate) sent: Vec<Transmission>,
    pub(crate) arriving: VecDeque<(Received, Packet)>,
    pub(crate) hook: fn(&mut Packet) -> Verdict,
}

impl Default for TestLink {
    fn default() -> Self {
        Self {
            routing: Routing::Stack(ENDPOINT),
            response: Ok(Sent::Done),
            busy: None,
            sent: Vec::new(),
            arriving: VecDeque::new(),
            hook: |_| Verdict::NotMine,
        }
    }
}

impl Link for TestLink {
    fn routing(&self) -> Routing {
        self.routing
    }

    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        if self.busy == Some(packet.peer.qpn) {
            return Err(TransmitError::Busy);
        }
        self.response.inspect(|_| {
            self.sent.push(Transmission {
                packet: packet.clone(),
                token,
                time: now.instant(),
            });
        })
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        let received;
        (received, *packet) = self.arriving.pop_front()?;
        Some(received)
    }

    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        (self.hook)(packet)
    }
}

pub(crate) struct Host {
    pub(crate) stack: Stack<'static>,
    pub(crate) link: TestLink,
    pub(crate) agent: AgentId,
    pub(crate) time: Instant,
}

impl Host {
    pub(crate) fn new() -> Self {
        Self::with(Config::default(), 16)
    }

    pub(crate) fn with(config: Config, slots: usize) -> Self {
        let mut stack = new_stack(config, slots);
        Self {
            agent: stack.register(AgentConfig::client()).unwrap(),
            stack,
            link: TestLink::default(),
            time: Instant::ZERO,
        }
    }

    pub(crate) fn whose_link(response: Result<Sent, TransmitError>) -> Self {
        let mut host = Self::new();
        host.link.response = response;
        host
    }

    pub(crate) fn serve(&mut self, claim: Claim) -> AgentId {
        self.stack.register(AgentConfig::server(claim)).unwrap()
    }

    pub(crate) fn now(&self) -> Now {
        Now::exact(self.time)
    }

    pub(crate) fn poll(&mut self) {
        self.stack.poll(self.now(), &mut self.link);
    }

    /// Polls until nothing more can happen without time passing.
    pub(crate) fn settle(&mut self) {
        for _ in 0..100_000 {
            self.poll();
            if self.stack.deadline().is_none_or(|next| next > self.time) {
                return;
            }
        }
        panic!("the stack never settles");
    }

    /// Follows the stack's deadlines up to `end`.
    pub(crate) fn run_until(&mut self, end: Instant) {
        self.settle();
        while self.time < end {
            self.time = earliest(self.stack.deadline(), Some(end)).unwrap();
            self.settle();
        }
    }

    /// Follows the stack's deadlines until a send ends.
    pub(crate) fn run_to_end(&mut self) -> Ended {
        self.settle();
        while !self.stack.has_events() {
            self.time = self.stack.deadline().expect("the stack is stuck");
            self.settle();
        }
        self.ended()
    }

    pub(crate) fn send(&mut self, request: Request<'_>) -> RequestId {
        let id = self.stack.send(self.agent, request).unwrap();
        self.settle();
        id
    }

    /// Sends a vendor Get with whatever options `options` adds.
    pub(crate) fn get(&mut self, options: impl FnOnce(Request<'_>) -> Request<'_>) -> RequestId {
        self.send(options(Request::new(PEER, &vendor_mad(Method::GET))))
    }

    /// Sends an SMP by LID, with whatever options `options` adds.
    pub(crate) fn smp(&mut self, options: impl FnOnce(Request<'_>) -> Request<'_>) -> RequestId {
        let get = Smp::lid_routed(Method::GET, AttributeId::NODE_INFO, 0).into_inner();
        self.send(options(Request::new(
            Address::subnet_management(PEER.lid),
            &get,
        )))
    }

    /// Hands the stack a vendor Get, and does not poll.
    pub(crate) fn queue_get(&mut self) -> RequestId {
        let mad = vendor_mad(Method::GET);
        let request = Request::new(PEER, &mad);
        self.stack.send(self.agent, request).unwrap()
    }

    pub(crate) fn arrive(&mut self, packet: Packet) {
        self.link.arriving.push_back((Received::Packet, packet));
        self.settle();
    }

    pub(crate) fn report(&mut self, received: Received) {
        self.link.arriving.push_back((received, Packet::EMPTY));
        self.settle();
    }

    /// Answers the `nth` transmission.
    pub(crate) fn answer(&mut self, nth: usize) {
        self.arrive(reply_to(&self.link.sent[nth].packet));
    }

    pub(crate) fn last_sent(&self) -> &Packet {
        &self.link.sent.last().expect("nothing was sent").packet
    }

    pub(crate) fn send_times(&self) -> Vec<Instant> {
        self.link.sent.iter().map(|sent| sent.time).collect()
    }

    pub(crate) fn events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.stack.next_event()).collect()
    }

    pub(crate) fn ended(&mut self) -> Ended {
        match self.stack.next_event() {
            Some(Event::Ended(ended)) => ended,
            other => panic!("expected an outcome, got {other:?}"),
        }
    }

    pub(crate) fn outcomes(&mut self) -> Vec<Outcome> {
        std::iter::from_fn(|| self.stack.has_events().then(|| self.ended().outcome)).collect()
    }

    pub(crate) fn drops(&self) -> Vec<(DropReason, u64)> {
        self.stack.counters().drops.iter().collect()
    }
}
