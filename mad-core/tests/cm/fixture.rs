//! Two connection managers, and a wire that loses what a test tells it to.

use std::collections::VecDeque;
use std::time::Duration;

use mad_core::cm::{
    Change, Cm, Config, Connect, ConnectionId, ConnectionSlot, Offer, Path, ServiceId,
};
use mad_core::connection::Parameters;
use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::timing::{CmRetries, Psn};
use mad_core::wire::{Address, Gid, Guid, Lid, Mad, Packet, Qpn};
use mad_core::{AgentSlot, Slot, Stack};
use mad_osal::{Instant, Now};

pub(crate) const SERVICE: ServiceId = ServiceId(0x1000);
pub(crate) const REQ: u16 = 0x10;
pub(crate) const MRA: u16 = 0x11;
pub(crate) const REJ: u16 = 0x12;
pub(crate) const REP: u16 = 0x13;
pub(crate) const RTU: u16 = 0x14;
pub(crate) const DREQ: u16 = 0x15;
pub(crate) const DREP: u16 = 0x16;
/// Response timeout 20, and twice lifetime 16.
pub(crate) const TIMEOUT: Duration = Duration::from_nanos((4096 << 20) + (4096 << 17));
pub(crate) const TIMEWAIT: Duration = Duration::from_nanos(4096 << 17);
pub(crate) const MOMENT: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(crate) struct Queues {
    pub(crate) sent: Vec<Packet>,
    pub(crate) arrived: VecDeque<Packet>,
}

impl Link for Queues {
    fn routing(&self) -> Routing {
        Routing::NoSubnetManagement
    }

    fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        self.sent.push(packet.clone());
        Ok(Sent::Done)
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        *packet = self.arrived.pop_front()?;
        Some(Received::Packet)
    }
}

pub(crate) struct Node {
    pub(crate) stack: Stack<'static>,
    pub(crate) cm: Cm<'static>,
    pub(crate) link: Queues,
    address: Address,
    events: Vec<(ConnectionId, Change)>,
    /// That of the last event that had any.
    pub(crate) private_data: Vec<u8>,
}

impl Node {
    pub(crate) fn new(lid: u16, seed: u16) -> Self {
        let slots = Box::leak(Box::new([Slot::EMPTY; 16]));
        let agents = Box::leak(Box::new([AgentSlot::EMPTY; 1]));
        let mut stack = Stack::new(Default::default(), slots, agents).unwrap();
        let mut config = Config::new(Guid(lid.into()), seed);
        config.retries = CmRetries::new(2).unwrap();
        let connections = Box::leak(Box::new([ConnectionSlot::EMPTY; 3]));
        Self {
            cm: Cm::new(&mut stack, config, connections).unwrap(),
            stack,
            link: Queues::default(),
            address: Address::general_services(Lid(lid)),
            events: Vec::new(),
            private_data: Vec::new(),
        }
    }

    fn poll(&mut self, now: Now) {
        self.stack.poll(now, &mut self.link);
        while let Some(event) = self.stack.next_event() {
            if let Some(event) = self.cm.handle(&mut self.stack, &event) {
                self.events.push((event.id, event.change));
                self.private_data = event.private_data.to_vec();
            }
        }
        let closed = std::iter::from_fn(|| self.cm.poll(now));
        self.events
            .extend(closed.map(|event| (event.id, event.change)));
    }

    pub(crate) fn connect(&mut self, connect: &Connect<'_>) -> ConnectionId {
        self.cm.connect(&mut self.stack, connect).unwrap()
    }

    pub(crate) fn accept(&mut self, id: ConnectionId, offer: Offer, data: &[u8]) -> Parameters {
        self.cm.accept(&mut self.stack, id, offer, data).unwrap()
    }

    pub(crate) fn confirm(&mut self, id: ConnectionId, data: &[u8]) {
        self.cm.confirm(&mut self.stack, id, data).unwrap();
    }

    pub(crate) fn reject(&mut self, id: ConnectionId, data: &[u8]) {
        self.cm.reject(&mut self.stack, id, data).unwrap();
    }

    pub(crate) fn disconnect(&mut self, id: ConnectionId) {
        self.cm.disconnect(&mut self.stack, id, b"bye").unwrap();
    }

    pub(crate) fn changes(&mut self) -> Vec<Change> {
        self.events.drain(..).map(|(_, change)| change).collect()
    }

    /// Takes the one event, and gives its connection.
    pub(crate) fn only_event(&mut self) -> (ConnectionId, Change) {
        assert_eq!(self.events.len(), 1, "{:?}", self.events);
        self.events.remove(0)
    }
}

pub(crate) struct Pair {
    pub(crate) active: Node,
    pub(crate) passive: Node,
    time: Instant,
    /// The next message of each of these attributes is lost.
    pub(crate) lose: Vec<u16>,
    /// Everything sent, lost or not.
    pub(crate) history: Vec<Mad>,
}

pub(crate) fn offer(qpn: u32) -> Offer {
    Offer::new(Qpn(qpn), Psn::truncating(qpn << 8))
}

pub(crate) fn path() -> Path {
    Path::infiniband((Lid(1), Gid([1; 16])), (Lid(2), Gid([2; 16])))
}

impl Pair {
    pub(crate) fn new() -> Self {
        let mut passive = Node::new(2, 0xffff);
        passive.cm.listen(SERVICE).unwrap();
        Self {
            active: Node::new(1, 7),
            passive,
            time: Instant::ZERO,
            lose: Vec::new(),
            history: Vec::new(),
        }
    }

    /// Lets `time` pass, and gives the attribute of each message sent.
    pub(crate) fn run(&mut self, time: Duration) -> Vec<u16> {
        let (end, start) = (self.time.saturating_add(time), self.history.len());
        loop {
            let nodes = [&mut self.active, &mut self.passive];
            let (mut next, mut in_flight) = (Instant::NEVER, Vec::new());
            for node in nodes {
                node.poll(Now::exact(self.time));
                in_flight.extend(
                    node.link
                        .sent
                        .drain(..)
                        .map(|sent| (node.address, sent.mad)),
                );
                next = [node.stack.deadline(), node.cm.deadline()]
                    .into_iter()
                    .flatten()
                    .fold(next, Instant::min);
            }
            for (from, mad) in in_flight {
                self.carry(from, mad);
                next = self.time;
            }
            self.time = self.time.max(next.min(end));
            if next > end {
                return self.history[start..]
                    .iter()
                    .map(|mad| mad.attribute_id().0)
                    .collect();
            }
        }
    }

    fn carry(&mut self, peer: Address, mad: Mad) {
        self.history.push(mad.clone());
        match self
            .lose
            .iter()
            .position(|&lost| lost == mad.attribute_id().0)
        {
            Some(at) => drop(self.lose.remove(at)),
            None if peer == self.active.address => {
                self.passive.link.arrived.push_back(Packet { peer, mad })
            }
            None => self.active.link.arrived.push_back(Packet { peer, mad }),
        }
    }

    /// Delivers a copy of the last message of this kind, after `alter`, and gives the answers.
    pub(crate) fn replay(&mut self, attribute: u16, alter: impl FnOnce(&mut [u8])) -> Vec<u16> {
        let sent = self
            .history
            .iter()
            .rfind(|mad| mad.attribute_id().0 == attribute);
        let mut mad = sent.unwrap().clone();
        alter(mad.body_mut());
        let from = if attribute == REP {
            &self.passive
        } else {
            &self.active
        };
        self.carry(from.address, mad);
        self.run(MOMENT)
    }

    pub(crate) fn connect(&mut self, qpn: u32) -> ConnectionId {
        let connect = Connect::new(path(), offer(qpn), SERVICE);
        self.active.connect(&connect)
    }

    /// The ids of a connection that the passive side has heard of.
    pub(crate) fn requested(&mut self) -> (ConnectionId, ConnectionId) {
        let active = self.connect(17);
        self.run(MOMENT);
        (active, self.passive.only_event().0)
    }

    pub(crate) fn accept(&mut self, id: ConnectionId) {
        self.passive.accept(id, offer(18), &[]);
    }

    pub(crate) fn replied(&mut self) -> (ConnectionId, ConnectionId) {
        let (active, passive) = self.requested();
        self.accept(passive);
        self.run(MOMENT);
        assert_eq!(self.active.changes(), [Change::Replied]);
        (active, passive)
    }

    pub(crate) fn established(&mut self) -> (ConnectionId, ConnectionId) {
        let (active, passive) = self.replied();
        self.active.confirm(active, &[]);
        self.run(MOMENT);
        assert_eq!(self.passive.changes(), [Change::Established]);
        (active, passive)
    }
}
