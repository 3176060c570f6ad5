//! One end of a connection: a requester, a responder, and their queues.

use core::time::Duration;

use mad_osal::{Instant, Now, earliest};

use super::counters::count;
use super::queue::WorkQueue;
use super::requester::Requester;
use super::responder::{Refusal, Responder};
use super::{
    Completion, ConnectError, Counters, DropReason, Failure, PostError, Refused, Transport,
    WorkSlot,
};
use crate::connection::Parameters;
use crate::link::{LinkError, TransmitError};
use crate::timing::{Psn, Recovery};
use crate::wire::{Address, Aeth, Bth, Opcode, Qpn, Syndrome, TransportPacket};

const LONGEST_MESSAGE: usize = 1 << 31;
/// How soon a busy transport is tried again, if nothing else causes a poll.
const BUSY_PAUSE: Duration = Duration::from_millis(1);

/// Where a [`QueuePair`] is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It has no peer yet. Buffers can be posted, and wait.
    Idle,
    /// It is sending and receiving.
    Connected,
    /// The connection is over. The cause is [`Failure::Flushed`] if it was closed.
    Ended(Failure),
}

/// One end of a reliable connection.
///
/// It owns each buffer from its posting to its [`Completion`]. `S` is the type of a message to
/// send and `R` that of a receive buffer: a slice, an array, a `Vec` or a handle to a pool.
///
/// Call [`poll`](Self::poll) by [`deadline`](Self::deadline), which any other call may change.
#[derive(Debug)]
pub struct QueuePair<'a, S, R> {
    qpn: Qpn,
    state: State,
    parameters: Parameters,
    sends: WorkQueue<'a, S>,
    receives: WorkQueue<'a, R>,
    requester: Requester,
    responder: Responder,
    /// When to try again, if the last poll found the transport busy.
    paused_until: Option<Instant>,
    counters: Counters,
}

impl<'a, S: AsRef<[u8]>, R: AsMut<[u8]>> QueuePair<'a, S, R> {
    /// An idle queue pair, with room for as many messages and receive buffers as there are slots.
    pub fn new(qpn: Qpn, sends: &'a mut [WorkSlot<S>], receives: &'a mut [WorkSlot<R>]) -> Self {
        Self {
            qpn,
            state: State::Idle,
            parameters: Parameters::new(Address::default(), Psn::default(), Psn::default()),
            sends: WorkQueue::new(sends),
            receives: WorkQueue::new(receives),
            requester: Requester::default(),
            responder: Responder::default(),
            paused_until: None,
            counters: Counters::default(),
        }
    }

    /// Its number.
    pub fn qpn(&self) -> Qpn {
        self.qpn
    }

    /// Where it is in its life.
    pub fn state(&self) -> State {
        self.state
    }

    /// The settings of its connection, unless it is idle.
    pub fn parameters(&self) -> Option<&Parameters> {
        (self.state != State::Idle).then_some(&self.parameters)
    }

    /// What it has sent and dropped.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// Starts sending and receiving.
    pub fn connect(&mut self, parameters: Parameters) -> Result<(), ConnectError> {
        if self.state != State::Idle {
            return Err(ConnectError::NotIdle);
        }
        if !self.qpn.is_connectable() || !parameters.peer.qpn.is_connectable() {
            return Err(ConnectError::BadQpn);
        }
        self.requester = Requester::new(parameters.send_psn);
        self.responder = Responder::new(parameters.receive_psn);
        self.parameters = parameters;
        self.state = State::Connected;
        Ok(())
    }

    /// Changes the timers and retry counts of the present connection. A running timer keeps its
    /// deadline, and retries already made count against the new limits.
    pub fn set_recovery(&mut self, recovery: Recovery) {
        self.parameters.recovery = recovery;
    }

    /// Ends the connection. Unfinished work completes as [`Failure::Flushed`]. A reply that is
    /// already owed still goes out at the next poll.
    pub fn close(&mut self) {
        self.end(Failure::Flushed);
    }

    /// Closes the connection and makes the queue pair idle. Wait out the timewait first, or the
    /// next connection may be handed this one's packets.
    pub fn reset(&mut self) {
        self.close();
        self.responder = Responder::default();
        self.state = State::Idle;
    }

    /// Queues a message.
    pub fn post_send(&mut self, buffer: S) -> Result<(), Refused<S>> {
        let reason = match self.state {
            State::Ended(_) => PostError::Ended,
            _ if buffer.as_ref().len() > LONGEST_MESSAGE => PostError::TooLong,
            _ => return self.sends.post(buffer),
        };
        Err(Refused { buffer, reason })
    }

    /// Queues a buffer for one message from the peer.
    pub fn post_receive(&mut self, buffer: R) -> Result<(), Refused<R>> {
        let reason = match self.state {
            State::Ended(_) => PostError::Ended,
            _ => return self.receives.post(buffer),
        };
        Err(Refused { buffer, reason })
    }

    /// Gives back a buffer whose work has ended, and frees its slot.
    pub fn next_completion(&mut self) -> Option<Completion<S, R>> {
        if let Some((buffer, outcome)) = self.receives.collect() {
            return Some(Completion::Received(buffer, outcome));
        }
        let (buffer, outcome) = self.sends.collect()?;
        Some(Completion::Sent(buffer, outcome.map(drop)))
    }

    /// Takes in a packet from the port `from`. If it is dropped, the reason is counted.
    pub fn handle_packet(
        &mut self,
        now: Now,
        from: &Address,
        packet: TransportPacket<'_>,
    ) -> Result<(), DropReason> {
        self.dispatch(now, from, packet)
            .inspect_err(|&reason| self.counters.drops.count(reason))
    }

    /// Acts on timers, and sends a reply and at most one window of 64 packets.
    pub fn poll(&mut self, now: Now, transport: &mut dyn Transport) {
        let recovery = self.parameters.recovery;
        if let Err(failure) = self.requester.expire(now, recovery, &mut self.counters) {
            self.fail_send(failure);
        }
        self.paused_until = None;
        transport.set_sender(self.qpn());
        let replied = self.send_reply(now, transport);
        match replied.and_then(|()| self.send_requests(now, transport)) {
            Ok(()) => {}
            Err(TransmitError::Busy) => self.paused_until = Some(now.deadline(BUSY_PAUSE)),
            Err(TransmitError::Failed(error)) => {
                self.responder.replied();
                self.fail_send(Failure::Link(error));
            }
        }
    }

    /// When to poll next. [`Instant::ZERO`] means at once.
    pub fn deadline(&self) -> Option<Instant> {
        let has_packet = self.responder.owed().is_some()
            || self.state == State::Connected
                && self.requester.can_send(self.sends.unfinished_len());
        let send_at = has_packet.then(|| self.paused_until.unwrap_or(Instant::ZERO));
        earliest(send_at, self.requester.deadline())
    }

    fn dispatch(
        &mut self,
        now: Now,
        from: &Address,
        packet: TransportPacket<'_>,
    ) -> Result<(), DropReason> {
        if self.state != State::Connected {
            return Err(DropReason::NotConnected);
        }
        if packet.bth.destination() != self.qpn || !from.is_same_peer(&self.parameters.peer) {
            return Err(DropReason::Misdirected);
        }
        match (packet.bth.opcode(), Aeth::split(packet.body)) {
            (Opcode::ACKNOWLEDGE, Some((aeth, []))) => {
                self.handle_response(now, (packet.bth.psn(), aeth.syndrome()))
            }
            (opcode, _) if opcode.is_reliable_connection() && !opcode.is_response() => {
                self.handle_request(packet)
            }
            _ => Err(DropReason::Malformed),
        }
    }

    fn handle_response(&mut self, now: Now, response: (Psn, Syndrome)) -> Result<(), DropReason> {
        let (sends, counters) = (&mut self.sends, &mut self.counters);
        match self
            .requester
            .handle(now, &self.parameters, sends, response, counters)
        {
            Ok(()) => {}
            Err(Refusal::Dropped(reason)) => return Err(reason),
            Err(Refusal::Fatal(failure)) => self.fail_send(failure),
        }
        Ok(())
    }

    fn handle_request(&mut self, packet: TransportPacket<'_>) -> Result<(), DropReason> {
        match self
            .responder
            .handle(&self.parameters, &mut self.receives, packet)
        {
            Ok(()) => Ok(()),
            Err(Refusal::Dropped(reason)) => Err(reason),
            Err(Refusal::Fatal(failure)) => {
                self.end(failure);
                Err(DropReason::InvalidRequest)
            }
        }
    }

    fn send_reply(&mut self, now: Now, transport: &mut dyn Transport) -> Result<(), TransmitError> {
        let Some((psn, aeth)) = self.responder.owed() else {
            return Ok(());
        };
        let peer = &self.parameters.peer;
        let (bth, body) = (
            Bth::new(Opcode::ACKNOWLEDGE, peer.qpn, psn),
            aeth.as_bytes(),
        );
        let sent = transport.transmit(now, peer, TransportPacket { bth, body });
        forgive_link_down(sent, &mut self.counters)?;
        self.responder.replied();
        if aeth.syndrome() == Syndrome::SEQUENCE_ERROR {
            count(&mut self.counters.sequence_naks_sent);
        } else if aeth.syndrome().rnr_timer().is_some() {
            count(&mut self.counters.rnr_naks_sent);
        }
        Ok(())
    }

    fn send_requests(
        &mut self,
        now: Now,
        transport: &mut dyn Transport,
    ) -> Result<(), TransmitError> {
        let (parameters, counters) = (&self.parameters, &mut self.counters);
        while self.state == State::Connected
            && let Some(packet) = self.requester.next_packet(parameters, &mut self.sends)
        {
            forgive_link_down(transport.transmit(now, &parameters.peer, packet), counters)?;
            self.requester
                .sent(now, packet.bth, parameters.recovery, counters);
        }
        Ok(())
    }

    fn fail_send(&mut self, failure: Failure) {
        self.sends.finish(Err(failure));
        self.end(failure);
    }

    fn end(&mut self, cause: Failure) {
        if !matches!(self.state, State::Ended(_)) {
            self.state = State::Ended(cause);
        }
        self.requester = Requester::default();
        self.sends.flush();
        self.receives.flush();
    }
}

/// A link may come back, and the retry count says how long to wait for that.
fn forgive_link_down(
    sent: Result<(), TransmitError>,
    counters: &mut Counters,
) -> Result<(), TransmitError> {
    if sent == Err(TransmitError::Failed(LinkError::Down)) {
        count(&mut counters.link_down);
        return Ok(());
    }
    sent
}
