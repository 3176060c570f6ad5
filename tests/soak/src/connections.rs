//! A user of the connection manager, and its model: events come in turn, no timeout is early, and
//! every connection closes once.

use mad_core::cm::{
    self, Change, Cm, Config, Connect, ConnectionId, ConnectionSlot, Failure, Offer, Path,
    ServiceId, State,
};
use mad_core::timing::{AckDelay, CmRetries, CmTimeout, PacketLifetime, Psn};
use mad_core::timing::{RetryCount, RnrRetry, RnrTimer};
use mad_core::wire::{Gid, Guid, Mtu, Qpn};
use mad_core::{Event, Outcome, Stack, rc};
use mad_osal::{Instant, Now, earliest};

use crate::link::{Adapter, lid_of};
use crate::stream::{Datagram, Queues, Stream, time_of};
use crate::world::World;
use crate::{Mark, Nanos};

const SERVICE: ServiceId = ServiceId(7);
const GREETING: &[u8] = b"private data";
const RETRIES: u8 = 2;

struct Connection {
    id: ConnectionId,
    /// Which of the node's streams it has.
    lane: Option<usize>,
    /// The number that the passive side gave to its stream, once its REP has come.
    peer_stream: u32,
    /// When its latest REQ, REP or DREQ was handed over.
    asked_at: Nanos,
}

pub(crate) struct Connections<'a> {
    pub(crate) inbox: Vec<Datagram>,
    node: usize,
    cm: Cm<'a>,
    streams: [Stream<'a>; 2],
    open: Vec<Connection>,
}

/// The same on every node, since the active side sets it for both.
fn response_timeout(world: &World) -> CmTimeout {
    CmTimeout::new(8 + (world.network.latency.ilog2() / 3) as u8).unwrap()
}

impl<'a> Connections<'a> {
    pub(crate) fn new(
        world: &mut World,
        node: usize,
        stack: &mut Stack<'_>,
        slots: &'a mut [ConnectionSlot],
        [first, second]: &'a mut [Queues; 2],
    ) -> Self {
        let mut config = Config::new(Guid(node as u64 + 1), world.random.bits() as u16);
        config.response_timeout = response_timeout(world);
        config.retries = CmRetries::new(RETRIES).unwrap();
        config.ack_delay = AckDelay::new(world.random.byte(0..13)).unwrap();
        let mut cm = Cm::new(stack, config, slots).unwrap();
        cm.listen(SERVICE).unwrap();
        Self {
            inbox: Vec::new(),
            node,
            cm,
            streams: [Stream::new(Qpn(2), first), Stream::new(Qpn(3), second)],
            open: Vec::new(),
        }
    }

    /// Takes an event, if it is the connection manager's.
    pub(crate) fn handle(
        &mut self,
        world: &mut World,
        stack: &mut Stack<'_>,
        event: &Event,
    ) -> bool {
        if let Some(event) = self.cm.handle(stack, event) {
            self.changed(world, event);
        }
        event.agent() == self.cm.agent()
    }

    pub(crate) fn step(
        &mut self,
        world: &mut World,
        now: Now,
        (stack, adapter): (&mut Stack<'_>, &Adapter),
        is_active: bool,
    ) {
        for datagram in self.inbox.drain(..) {
            self.streams
                .iter_mut()
                .for_each(|stream| stream.receive(world, now, &datagram));
        }
        self.streams
            .iter_mut()
            .for_each(|stream| stream.poll(world, now, adapter));
        if is_active && world.random.one_in(8) {
            self.connect(world, stack);
        }
        for place in 0..self.open.len() {
            if world.is_calm || is_active || world.random.one_in(8) {
                self.tend(world, stack, place, is_active);
            }
        }
        while let Some(event) = self.cm.poll(now) {
            self.changed(world, event);
        }
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        let streams = self.streams.iter().map(|stream| stream.pair.deadline());
        streams.fold(self.cm.deadline(), earliest)
    }

    pub(crate) fn finish(self, world: &mut World, stack: &mut Stack<'_>) {
        stack.unregister(self.cm.agent()).unwrap();
        assert_eq!(self.cm.connections().next(), None, "it never closed");
        assert!(self.open.is_empty(), "a connection vanished");
        world.tally[Mark::CmDuplicate] += u64::from(self.cm.drops().get(cm::DropReason::Duplicate));
        for counters in self.streams.iter().map(|stream| stream.pair.counters()) {
            world.tally[Mark::RcSequenceNak] += u64::from(counters.sequence_naks_received);
            world.tally[Mark::RcNotReady] += u64::from(counters.rnr_naks_received);
        }
    }

    fn changed(&mut self, world: &mut World, event: cm::Event<'_>) {
        world.trace(format_args!("{}: {:?}", event.id, event.change));
        let place = self.open.iter().position(|open| open.id == event.id);
        let place = match (event.change, place) {
            (Change::Requested { .. }, None) => {
                assert!(event.private_data.starts_with(GREETING));
                return self.add(event.id, None, world.now);
            }
            (Change::Requested { .. }, Some(_)) | (_, None) => panic!("out of turn: {event:?}"),
            (_, Some(place)) => place,
        };
        let connection = &mut self.open[place];
        match event.change {
            Change::Replied => {
                let number = event.private_data.first_chunk().unwrap();
                connection.peer_stream = u32::from_le_bytes(*number);
            }
            Change::Failed(Failure::Unanswered(Outcome::TimedOut)) => {
                let least = time_of(response_timeout(world).code()) * u64::from(RETRIES + 1);
                let waited = world.now - connection.asked_at;
                assert!(waited + world.slack >= least, "early: {event:?}");
                world.note(Mark::CmTimedOut);
            }
            Change::Failed(Failure::Rejected(_)) => world.note(Mark::CmRejected),
            Change::Established => world.note(Mark::CmEstablished),
            Change::Disconnected { .. } => world.note(Mark::CmDisconnected),
            Change::Closed => {
                if let Some(lane) = self.open.remove(place).lane {
                    self.streams[lane].reset(world);
                }
                world.note(Mark::CmClosed);
            }
            _ => {}
        }
    }

    fn add(&mut self, id: ConnectionId, lane: Option<usize>, asked_at: Nanos) {
        self.open.push(Connection {
            id,
            lane,
            peer_stream: 0,
            asked_at,
        });
    }

    fn connect(&mut self, world: &mut World, stack: &mut Stack<'_>) {
        let Some((lane, offer)) = self.offer(world) else {
            return;
        };
        let port = |node: usize| (lid_of(node), Gid([node as u8 + 1; 16]));
        let mut path =
            Path::infiniband(port(self.node), port(world.random.below(world.node_count)));
        path.lifetime = PacketLifetime::new(world.random.byte(6..14)).unwrap();
        path.mtu = world.random.pick(&[Mtu::Bytes256, Mtu::Bytes1024]);
        let connect = Connect::new(path, offer, SERVICE).private_data(GREETING);
        if let Ok(id) = self.cm.connect(stack, &connect) {
            self.add(id, Some(lane), world.now);
        }
    }

    fn offer(&self, world: &mut World) -> Option<(usize, Offer)> {
        let is_free = |&lane: &usize| self.open.iter().all(|open| open.lane != Some(lane));
        let (lane, random) = ((0..self.streams.len()).find(is_free)?, &mut world.random);
        let psn = Psn::MAX.minus(random.between(1, 1 << 20) as u32);
        let mut offer = Offer::new(self.streams[lane].pair.qpn(), psn);
        offer.retry_count = RetryCount::new(random.byte(0..8)).unwrap();
        offer.rnr_retry = RnrRetry::new(random.byte(0..8)).unwrap();
        offer.rnr_timer = RnrTimer::new(random.byte(12..24)).unwrap();
        Some((lane, offer))
    }

    /// Does what the connection's state asks for. A call that finds the stack full is made again.
    fn tend(&mut self, world: &mut World, stack: &mut Stack<'_>, place: usize, is_active: bool) {
        let Connection { id, lane, .. } = self.open[place];
        let state = self.cm.state(id).expect("a connection vanished");
        let whim = world.random.below(if world.is_calm { 1 } else { 32 });
        match (state, lane.map(|lane| &mut self.streams[lane])) {
            (State::RequestReceived | State::ReplyReceived, _) if whim == 1 => {
                let sent = self.cm.delay(stack, id, response_timeout(world)).is_ok();
                world.tally.note_if(sent, Mark::CmDelayed);
            }
            (State::RequestSent | State::ReplySent | State::ReplyReceived, _) if whim == 2 => {
                _ = self.cm.reject(stack, id, &[]);
            }
            (State::RequestReceived, _) => self.accept(world, stack, place),
            (State::ReplyReceived, Some(stream)) => {
                let (number, agreed) = (self.open[place].peer_stream ^ 1, self.cm.parameters(id));
                if self.cm.confirm(stack, id, &[]).is_ok() {
                    stream.open(number, agreed.unwrap());
                }
            }
            (State::Established, Some(stream)) => {
                let is_over = world.is_calm && !stream.is_sending() || is_active && whim == 3;
                if is_over || stream.pair.state() != rc::State::Connected {
                    stream.pair.close();
                    _ = self.cm.disconnect(stack, id, &[]);
                } else if is_active {
                    (0..whim % 4).for_each(|_| stream.post_send(world.now));
                }
                stream.post_receives();
            }
            (State::ReplySent, Some(stream)) => stream.post_receives(),
            (State::DisconnectReceived, Some(stream)) => {
                stream.pair.close();
                _ = self.cm.disconnect(stack, id, &[]);
            }
            (State::DisconnectSent | State::Timewait, Some(stream)) => stream.pair.close(),
            _ => {}
        }
    }

    fn accept(&mut self, world: &mut World, stack: &mut Stack<'_>, place: usize) {
        let id = self.open[place].id;
        let Some((lane, offer)) = self.offer(world) else {
            _ = self.cm.reject(stack, id, &[]);
            return;
        };
        let number = world.delivered.len() as u32;
        if let Ok(parameters) = self.cm.accept(stack, id, offer, &number.to_le_bytes()) {
            world.delivered.extend([0, 0]);
            self.streams[lane].open(number, parameters);
            (self.open[place].lane, self.open[place].asked_at) = (Some(lane), world.now);
        }
    }
}
