//! The way out: routing, the window, and a link that may be busy, slow or broken.

use core::time::Duration;

use mad_osal::Instant;

use super::slot::{Kind, State};
use super::table::SlotIndex;
use super::{DropReason, Failure, Outcome, Port, RequestId, Stack};
use crate::link::{LinkError, Routing, SendToken, Sent, TransmitError};
use crate::route::Next;
use crate::wire::{Address, Packet};

/// How soon to try a busy link again, in case it raises no event when it has room.
const BUSY_RETRY: Duration = Duration::from_millis(1);

/// The link has refused every packet for some time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Backpressure {
    pub(super) retry_at: Instant,
    /// `NEVER` until the poll after the first refusal, since that refusal came after its own poll's
    /// time was read.
    give_up_at: Instant,
}

impl Backpressure {
    const BEGUN: Self = Self {
        retry_at: Instant::ZERO,
        give_up_at: Instant::NEVER,
    };
}

impl Port<'_> {
    /// Takes the first step of the route of a packet that this port made.
    #[inline]
    pub(super) fn route(&self, packet: &mut Packet) -> Result<Next, Failure> {
        match self.link.routing() {
            Routing::Stack(role) => role.send(packet).map_err(Failure::Route),
            Routing::NoSubnetManagement if packet.mad.class().is_subnet_management() => {
                Err(Failure::NoSubnetManagement)
            }
            Routing::NoSubnetManagement | Routing::Link => Ok(Next::Wire),
        }
    }
}

impl Stack<'_> {
    /// Routes new sends, and gives each a place in the window or in the queue behind it.
    #[inline]
    pub(super) fn admit(&mut self, port: &mut Port<'_>) {
        for _ in self.budget() {
            let Some(index) = self.pool.first(State::Accepted) else {
                return;
            };
            let slot = &mut self.pool[index];
            slot.accepted = port.now.instant();
            match port.route(&mut slot.packet) {
                Ok(next) => slot.is_local = next == Next::Local,
                Err(failure) => {
                    self.finish(index, Outcome::Failed(failure));
                    continue;
                }
            }
            let state = match self.config.window {
                Some(window) if slot.wants_reply() => {
                    slot.in_window = self.in_window < window.get();
                    self.in_window += u16::from(slot.in_window);
                    if slot.in_window {
                        State::Ready
                    } else {
                        State::Queued
                    }
                }
                _ => State::Ready,
            };
            self.pool.enter_untimed(index, state);
        }
    }

    #[inline]
    pub(super) fn transmit(&mut self, port: &mut Port<'_>, scratch: &mut Packet) {
        for _ in self.budget() {
            let Some(index) = self.pool.first(State::Ready) else {
                self.backpressure = None;
                return;
            };
            if self.pool[index].is_local {
                self.loop_back(port, index, scratch);
                continue;
            }
            let failure = match self.offer(port, index, scratch) {
                Ok(()) => continue,
                Err(TransmitError::Failed(error)) => Failure::Link(error),
                Err(TransmitError::Busy) if self.link_has_stalled(port) => Failure::LinkStalled,
                Err(TransmitError::Busy) => return,
            };
            self.finish(index, Outcome::Failed(failure));
        }
    }

    /// Sends a packet of the stack's own, which is already routed and has no outcome.
    pub(super) fn emit(&mut self, port: &mut Port<'_>, packet: &Packet) {
        match port.link.transmit(port.now, packet, SendToken::UNTRACKED) {
            Ok(_) => self.count_transmission(),
            Err(TransmitError::Busy) => self.emit_later(|queued| queued.clone_from(packet)),
            Err(TransmitError::Failed(_)) => self.counters.count_drop(DropReason::NotSent),
        }
    }

    /// Queues a packet of the stack's own, if the receive queue can lend it a slot.
    pub(super) fn emit_later(&mut self, fill: impl FnOnce(&mut Packet)) {
        match self.pool.allocate(Kind::Internal, State::Ready) {
            Some(index) => fill(&mut self.pool[index].packet),
            None => self.counters.count_drop(DropReason::NotSent),
        }
    }

    /// Takes the link's report on a transmission that was pending.
    pub(super) fn complete(&mut self, token: SendToken, result: Result<(), LinkError>) {
        let serial = (token.0 >> RequestId::BITS) as u16;
        let id = RequestId::from_bits(token.0 & ((1 << RequestId::BITS) - 1));
        // If the reply came first, or the send was cancelled, there is nothing left to do.
        let Some(index) = self.pool.live(id) else {
            if token == SendToken::UNTRACKED && result.is_err() {
                self.counters.count_drop(DropReason::NotSent);
            }
            return;
        };
        let slot = &self.pool[index];
        match result {
            Err(error) => self.finish(index, Outcome::Failed(Failure::Link(error))),
            Ok(()) if slot.is_on_link() && slot.serial == serial => self.departed(index),
            Ok(()) => {}
        }
    }

    /// Offers the slot's next packet to the link, and moves the slot on if the link takes it.
    #[inline]
    fn offer(
        &mut self,
        port: &mut Port<'_>,
        index: SlotIndex,
        #[cfg_attr(
            not(feature = "rmpp"),
            expect(unused, reason = "segments are built in it")
        )]
        scratch: &mut Packet,
    ) -> Result<(), TransmitError> {
        let slot = &self.pool[index];
        let serial = slot.serial.wrapping_add(1);
        let token = match slot.kind {
            Kind::Send => {
                SendToken(u64::from(serial) << RequestId::BITS | self.pool.id(index).to_bits())
            }
            Kind::Incoming | Kind::Internal => SendToken::UNTRACKED,
        };
        #[cfg(feature = "rmpp")]
        let packet = self.outgoing_packet(index, scratch);
        #[cfg(not(feature = "rmpp"))]
        let packet = &slot.packet;
        let sent = port.link.transmit(port.now, packet, token)?;

        self.count_transmission();
        self.pool[index].serial = serial;
        #[cfg(feature = "rmpp")]
        let more = self.pool[index].count_packet();
        #[cfg(not(feature = "rmpp"))]
        let more = {
            self.pool[index].attempts += 1;
            false
        };
        if more {
            // To the back of the queue, so that a long transfer does not hold up others.
            self.pool.enter(index, State::Ready);
        } else if sent == Sent::Pending && token != SendToken::UNTRACKED {
            self.pool.enter_untimed(index, State::Handed);
        } else {
            self.departed(index);
        }
        Ok(())
    }

    /// The slot's packet has left.
    #[inline]
    fn departed(&mut self, index: SlotIndex) {
        let slot = &self.pool[index];
        // Only a slot that expects some packet is in the index.
        if slot.has_timeout || slot.is_indexed() {
            self.pool.enter_untimed(index, State::Starting);
        } else {
            self.finish(index, Outcome::Sent);
        }
    }

    /// Delivers an SMP to this port. It stays in the table like any other request, so it gets its
    /// retries and its timeout if an agent takes it and never answers.
    fn loop_back(&mut self, port: &mut Port<'_>, index: SlotIndex, scratch: &mut Packet) {
        let slot = &mut self.pool[index];
        slot.attempts += 1;
        scratch.mad.clone_from(&slot.packet.mad);
        scratch.peer = Address::DIRECTED;
        scratch.peer.p_key_index = slot.packet.peer.p_key_index;
        let is_response = scratch.mad.is_response();

        let delivery = self.deliver(port, scratch, true);
        if let Err(reason) = delivery {
            self.counters.count_drop(reason);
        }
        match delivery {
            _ if self.pool[index].state != State::Ready => {}
            Err(reason) if !is_response => {
                self.finish(index, Outcome::Failed(Failure::Undelivered(reason)));
            }
            _ => self.departed(index),
        }
    }

    fn count_transmission(&mut self) {
        self.counters.packets_sent += 1;
        self.backpressure = None;
    }

    /// Notes a refusal, and says whether they have gone on for too long.
    fn link_has_stalled(&mut self, port: &Port<'_>) -> bool {
        let give_up_at = match self.backpressure {
            Some(busy) => (busy.give_up_at).min(port.now.deadline(self.config.link_patience)),
            None => {
                self.backpressure = Some(Backpressure::BEGUN);
                return false;
            }
        };
        self.backpressure = Some(Backpressure {
            retry_at: port.now.deadline(BUSY_RETRY).min(give_up_at),
            give_up_at,
        });
        port.now.has_reached(give_up_at)
    }
}
