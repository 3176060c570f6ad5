//! The way out: routing, the window, and a link that may be busy, slow or broken.
//!
//! QP0, QP1 and the local port each have a queue of their own, so none holds up another.

use mad_osal::{Instant, Nanos, Now};

use super::slot::{Flags, State};
use super::table::SlotIndex;
use super::{DropReason, Failure, Outcome, Port, RequestId, Slot, Stack};
use crate::link::{LinkError, SendToken, Sent, TransmitError};
use crate::route::{Next, RouteError};
use crate::wire::{DirectedSmp, Packet};

const QUEUE_PAIRS: [State; 2] = [State::ForQp0, State::ForQp1];
/// How soon to try a busy link again, in case it raises no event when it has room.
const BUSY_RETRY: Nanos = Nanos::of(core::time::Duration::from_millis(1));

/// For how long the link has refused every packet for one queue pair.
#[derive(Clone, Copy, Debug)]
pub(super) struct Backpressure {
    /// `NEVER` unless it has refused one.
    retry_at: Instant,
    /// `NEVER` until the poll after the first refusal, since that refusal came after its own poll's
    /// time was read.
    give_up_at: Instant,
}

impl Backpressure {
    pub(super) const NONE: Self = Self {
        retry_at: Instant::NEVER,
        give_up_at: Instant::NEVER,
    };

    #[inline]
    fn has_begun(&self) -> bool {
        self.retry_at != Instant::NEVER
    }

    /// Notes a refusal, and says whether they have gone on for too long.
    fn has_stalled(&mut self, now: &Now, patience: Nanos) -> bool {
        if self.has_begun() {
            self.give_up_at = self.give_up_at.min(now.after(patience));
            self.retry_at = now.after(BUSY_RETRY).min(self.give_up_at);
        } else {
            self.retry_at = Instant::ZERO;
        }
        now.has_reached(self.give_up_at)
    }
}

impl Port<'_> {
    /// Takes the first step of the route of a packet that this port made.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn route(&self, packet: &mut Packet) -> Result<Next, RouteError> {
        match self.role {
            Some(role) => role.send(packet),
            None => Ok(Next::Wire),
        }
    }
}

impl Slot {
    /// Whether packets must be able to find this send.
    #[inline]
    pub(super) fn expects_packets(&self) -> bool {
        self.wants_reply() || self.has_transfer()
    }

    /// The window protects the fabric's nodes, so it leaves out SMPs that do not leave this one.
    fn needs_window(&self) -> bool {
        let mad = &self.packet.mad;
        self.wants_reply()
            && self.ready_state() == State::ForQp0
            && DirectedSmp::new(mad).is_none_or(|route| !route.stays_here())
    }
}

impl Stack<'_> {
    /// Sends what has been waiting its turn, and then what is new.
    #[inline]
    pub(super) fn transmit(&mut self, port: &mut Port<'_>, scratch: &mut Packet) {
        if self.is_congested() {
            self.transmit_queued(port, scratch);
        }
        if !self.pool.holds(State::New) {
            return;
        }
        for _ in self.budget() {
            let Some(index) = self.pool.first(State::New) else {
                return;
            };
            let Some(queue) = self.admit(port, index) else {
                continue;
            };
            if queue == State::ForLocal
                || self.pool.holds(queue)
                || !self.send_one(port, index, queue, scratch)
            {
                self.pool.enter(index, queue);
            }
        }
    }

    /// Whether any packet waits its turn, or was waiting at the last poll.
    #[inline]
    pub(super) fn is_congested(&self) -> bool {
        QUEUE_PAIRS.iter().any(|&queue| self.pool.holds(queue))
            || self.backpressure.iter().any(Backpressure::has_begun)
    }

    /// When to offer the link what waits its turn.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    pub(super) fn transmit_deadline(&self) -> Instant {
        let mut deadline = Instant::NEVER;
        for (queue, busy) in QUEUE_PAIRS.iter().zip(&self.backpressure) {
            if busy.has_begun() {
                deadline = deadline.min(busy.retry_at);
            } else if self.pool.holds(*queue) {
                return Instant::ZERO;
            }
        }
        deadline
    }

    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn transmit_queued(&mut self, port: &mut Port<'_>, scratch: &mut Packet) {
        for queue in QUEUE_PAIRS {
            for _ in self.budget() {
                let Some(index) = self.pool.first(queue) else {
                    // What the link refused has ended, and later packets are owed their own patience.
                    self.relieve(queue);
                    break;
                };
                if !self.send_one(port, index, queue, scratch) {
                    break;
                }
            }
        }
    }

    /// Gives a new send its TID, its route and a place in the window. The result is the queue for its
    /// packet, unless it has failed or must wait behind the window.
    #[inline]
    fn admit(&mut self, port: &mut Port<'_>, index: SlotIndex) -> Option<State> {
        let slot = self.pool.get_mut(index)?;
        if slot.is(Flags::OWN_TID) {
            let is_findable = slot.expects_packets();
            let tid = self.allocate_tid(&port.now, index)?;
            if is_findable {
                self.pool.table.add_to_index(index, tid);
            }
        }
        let slot = self.pool.get_mut(index)?;
        slot.accepted = port.now.instant();
        if !port.carries(&slot.packet.mad) {
            self.finish(index, Outcome::Failed(Failure::NoSubnetManagement));
            return None;
        }
        match port.route(&mut slot.packet) {
            Ok(Next::Wire) => {}
            Ok(Next::Local) => slot.flags |= Flags::LOCAL,
            Err(error) => {
                self.finish(index, Outcome::Failed(Failure::Route(error)));
                return None;
            }
        }
        if let Some(window) = self.config.window
            && slot.needs_window()
        {
            if self.in_window >= window.get() {
                self.pool.enter(index, State::Queued);
                return None;
            }
            slot.flags |= Flags::IN_WINDOW;
            self.in_window += 1;
        }
        Some(slot.ready_state())
    }

    /// Sends the slot's next packet and moves the slot on, or returns `false` if the link is busy.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn send_one(
        &mut self,
        port: &mut Port<'_>,
        index: SlotIndex,
        queue: State,
        scratch: &mut Packet,
    ) -> bool {
        let Some(slot) = self.pool.get_mut(index) else {
            return false;
        };
        if port.now.has_reached(slot.deadline) {
            // Its timer is due, and ends it unless the reply to an earlier attempt has come.
            self.pool.enter(index, State::Waiting);
            return true;
        }
        let serial = slot.serial.wrapping_add(1);
        let token = if slot.is(Flags::SEND) {
            RequestId::token(index, slot.generation, serial)
        } else {
            SendToken::UNTRACKED
        };
        let packet = slot.outgoing_packet(&self.rmpp, scratch);
        let sent = match port.link.transmit(port.now, packet, token) {
            Ok(sent) => sent,
            Err(error) => return self.refused(port, index, queue, error),
        };
        slot.serial = serial;
        let has_more = slot.count_packet();
        self.counters.packets_sent += 1;
        self.relieve(queue);
        if has_more {
            // To the back of the queue, so that a long transfer does not hold up others.
            self.pool.make_ready(index);
        } else if sent == Sent::Pending && token != SendToken::UNTRACKED {
            self.pool.enter_untimed(index, State::Handed);
        } else {
            self.departed(index);
        }
        true
    }

    /// Ends the send and returns `true`, unless the link is only busy and has not been for long.
    #[cold]
    fn refused(
        &mut self,
        port: &Port<'_>,
        index: SlotIndex,
        queue: State,
        error: TransmitError,
    ) -> bool {
        let patience = self.config.link_patience;
        let has_stalled = |busy: &mut Backpressure| busy.has_stalled(&port.now, patience);
        let failure = match error {
            TransmitError::Failed(error) => Failure::Link(error),
            TransmitError::Busy
                if self
                    .backpressure
                    .get_mut(queue as usize)
                    .is_some_and(has_stalled) =>
            {
                Failure::LinkStalled
            }
            TransmitError::Busy => return false,
        };
        self.finish(index, Outcome::Failed(failure));
        true
    }

    #[inline]
    fn relieve(&mut self, queue: State) {
        if let Some(backpressure) = self.backpressure.get_mut(queue as usize) {
            *backpressure = Backpressure::NONE;
        }
    }

    /// Sends a packet of the stack's own, which is already routed and has no outcome.
    pub(super) fn emit(&mut self, port: &mut Port<'_>, packet: &Packet) {
        match port.link.transmit(port.now, packet, SendToken::UNTRACKED) {
            Ok(_) => {
                self.counters.packets_sent += 1;
                self.relieve(State::for_wire(&packet.mad));
            }
            Err(TransmitError::Busy) => self.emit_later(packet),
            Err(TransmitError::Failed(_)) => self.counters.count_drop(DropReason::NotSent),
        }
    }

    /// Queues a packet of the stack's own, if the receive queue can lend it a slot.
    pub(super) fn emit_later(&mut self, packet: &Packet) {
        let queue = State::for_wire(&packet.mad);
        if self
            .hold(super::AgentId::NOBODY, packet, Flags::empty(), queue)
            .is_none()
        {
            self.counters.count_drop(DropReason::NotSent);
        }
    }

    /// Takes the link's report on a transmission that was pending.
    pub(super) fn complete(&mut self, token: SendToken, result: Result<(), LinkError>) {
        let (id, serial) = RequestId::from_token(token, self.agents.tag);
        // If the reply came first, or the send was cancelled, there is nothing left to do.
        let Ok(index) = self.live_send(id) else {
            if token == SendToken::UNTRACKED && result.is_err() {
                self.counters.count_drop(DropReason::NotSent);
            }
            return;
        };
        let is_awaited = |slot: &Slot| {
            matches!(slot.state, State::Handed | State::OnLink) && slot.serial == serial
        };
        match result {
            Err(error) => self.finish(index, Outcome::Failed(Failure::Link(error))),
            Ok(()) if self.pool.get(index).is_some_and(is_awaited) => self.departed(index),
            Ok(()) => {}
        }
    }

    /// The slot's packet has left.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn departed(&mut self, index: SlotIndex) {
        let waits = |slot: &Slot| slot.is(Flags::HAS_TIMEOUT) || slot.has_transfer();
        if self.pool.get(index).is_some_and(waits) {
            self.pool.enter_untimed(index, State::Starting);
        } else {
            self.finish(index, Outcome::Sent);
        }
    }
}
