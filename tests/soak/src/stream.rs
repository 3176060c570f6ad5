//! A queue pair and its model: messages arrive in order, once and intact, and no timer is early.

use mad_core::connection::Parameters;
use mad_core::link::TransmitError;
use mad_core::rc::{Completion, Failure, QueuePair, State, Transport, WorkSlot};
use mad_core::wire::{Address, Bth, Qpn, TransportPacket};
use mad_osal::Now;

use crate::link::{Adapter, QP1, lid_of, node_at};
use crate::network::Cargo;
use crate::world::World;
use crate::{Mark, Nanos, payload};

const LONGEST: usize = 6000;

/// InfiniBand's time for a five-bit code.
pub(crate) fn time_of(code: u8) -> Nanos {
    4096 << code
}

#[derive(Clone, Debug)]
pub(crate) struct Datagram {
    /// Which direction of which connection it is from. This stands in for a timewait that outlasts
    /// every delay of the network.
    stream: u32,
    from: Address,
    bth: Bth,
    body: Vec<u8>,
}

pub(crate) struct Queues([WorkSlot<&'static [u8]>; 3], [WorkSlot<Vec<u8>>; 2]);

impl Queues {
    pub(crate) const EMPTY: Self = Self([WorkSlot::EMPTY; 3], [WorkSlot::EMPTY; 2]);
}

pub(crate) struct Stream<'a> {
    pub(crate) pair: QueuePair<'a, &'static [u8], Vec<u8>>,
    /// The stream that it sends. The peer's differs in the last bit.
    number: u32,
    posted: u32,
    completed: u32,
    buffers_posted: u32,
    /// The ACK timer cannot have started before this.
    quiet_since: Nanos,
}

fn message(stream: u32, index: u32) -> &'static [u8] {
    let key = stream << 16 | index;
    payload::noise(key, payload::length(key) * 3 % LONGEST)
}

impl<'a> Stream<'a> {
    pub(crate) fn new(qpn: Qpn, queues: &'a mut Queues) -> Self {
        Self {
            pair: QueuePair::new(qpn, &mut queues.0, &mut queues.1),
            number: 0,
            posted: 0,
            completed: 0,
            buffers_posted: 0,
            quiet_since: 0,
        }
    }

    pub(crate) fn open(&mut self, number: u32, parameters: Parameters) {
        self.pair.connect(parameters).unwrap();
        (self.number, self.posted, self.completed) = (number, 0, 0);
    }

    pub(crate) fn reset(&mut self, world: &mut World) {
        self.pair.reset();
        self.collect(world);
        assert!(!self.is_sending() && self.buffers_posted == 0, "RC buffers");
    }

    pub(crate) fn is_sending(&self) -> bool {
        self.posted != self.completed
    }

    pub(crate) fn post_send(&mut self, now: Nanos) {
        if !self.is_sending() {
            self.quiet_since = now;
        }
        let result = self.pair.post_send(message(self.number, self.posted));
        self.posted += u32::from(result.is_ok());
    }

    pub(crate) fn post_receives(&mut self) {
        while self.buffers_posted < 2 && self.pair.post_receive(vec![0; LONGEST]).is_ok() {
            self.buffers_posted += 1;
        }
    }

    pub(crate) fn receive(&mut self, world: &mut World, now: Now, datagram: &Datagram) {
        if datagram.stream == self.number ^ 1 {
            let (bth, body) = (datagram.bth, &datagram.body);
            _ = self
                .pair
                .handle_packet(now, &datagram.from, TransportPacket { bth, body });
            self.collect(world);
        }
    }

    pub(crate) fn poll(&mut self, world: &mut World, now: Now, adapter: &Adapter) {
        let (stream, timeouts) = (self.number, self.pair.counters().timeouts);
        let mut wire = Wire {
            stream,
            adapter,
            world,
        };
        self.pair.poll(now, &mut wire);
        if self.pair.counters().timeouts != timeouts {
            let code = self.pair.parameters().unwrap().recovery.ack_timeout.code();
            let waited = world.now - std::mem::replace(&mut self.quiet_since, world.now);
            assert!(
                waited + world.slack >= time_of(code),
                "an ACK timer fired early"
            );
            world.note(Mark::RcTimedOut);
        }
        self.collect(world);
        if let State::Ended(failure) = self.pair.state() {
            use Failure::{Flushed, RetriesExceeded, RnrRetriesExceeded};
            let is_fair = matches!(failure, Flushed | RetriesExceeded | RnrRetriesExceeded);
            assert!(is_fair, "between sound peers: {failure}");
        }
    }

    fn collect(&mut self, world: &mut World) {
        while let Some(completion) = self.pair.next_completion() {
            match completion {
                Completion::Sent(sent, result) => self.sent(world, sent, result),
                Completion::Received(buffer, result) => {
                    self.buffers_posted -= 1;
                    if let Ok(got) = result {
                        let index = &mut world.delivered[self.number as usize ^ 1];
                        let is_next = buffer[..got.len] == *message(self.number ^ 1, *index);
                        assert!(is_next, "RC message {index} is damaged or out of order");
                        *index += 1;
                        world.note(Mark::RcDelivered);
                    }
                }
            }
        }
    }

    fn sent(&mut self, world: &mut World, sent: &[u8], result: Result<(), Failure>) {
        assert!(sent == message(self.number, self.completed), "RC order");
        self.completed += 1;
        match result {
            Ok(()) => {
                let delivered = world.delivered[self.number as usize];
                assert!(delivered >= self.completed, "an RC message was lost");
                self.quiet_since = world.now;
            }
            Err(Failure::Flushed) => world.note(Mark::RcFlushed),
            Err(_) => world.note(Mark::RcRetriesExceeded),
        }
    }
}

struct Wire<'a> {
    stream: u32,
    adapter: &'a Adapter,
    world: &'a mut World,
}

impl Transport for Wire<'_> {
    fn transmit(
        &mut self,
        _: Now,
        peer: &Address,
        TransportPacket { bth, body }: TransportPacket<'_>,
    ) -> Result<(), TransmitError> {
        self.adapter.admit(self.world, QP1)?;
        let (stream, psn) = (self.stream, bth.psn().value());
        let opcode = bth.opcode();
        self.world
            .trace(format_args!("stream {stream} sends {opcode} PSN {psn}"));
        self.world.tally.note_if(psn == 0, Mark::RcPsnWrapped);
        let datagram = Datagram {
            stream,
            from: Address::general_services(lid_of(self.adapter.node)),
            bth,
            body: body.to_vec(),
        };
        self.world.carry(node_at(peer.lid), Cargo::Rc(datagram));
        Ok(())
    }
}
