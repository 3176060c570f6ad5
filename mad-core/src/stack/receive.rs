//! The way in: checks, directed routes, the hook, and then a request or an agent.

use mad_osal::Instant;

use super::slot::{Flags, State};
use super::table::SlotIndex;
use super::{AgentId, DropReason, Outcome, Port, Slot, Stack};
use crate::link::{Received, Verdict};
use crate::route::Next;
use crate::wire::{AttributeId, Class, Mad, Method, Packet, Qpn, Rmpp, Status};

/// How far the stack has read what the link holds. A timer expires only once all that arrived
/// before it has been read, so a reply that came in time beats its timeout however late the poll.
#[derive(Debug)]
pub(super) struct Backlog {
    /// Everything that arrived before this has been read.
    pub(super) read_until: Instant,
    /// When the link was found with more than a poll could read, or `NEVER` if it has been emptied.
    since: Instant,
    /// The most that can be left of what it held then. A flood cannot add to this.
    unread: u32,
    /// The last MAD took its agent's last slot, so the poll ends and lets it take some.
    is_paused: bool,
}

impl Backlog {
    pub(super) const NONE: Self = Self {
        read_until: Instant::ZERO,
        since: Instant::NEVER,
        unread: 0,
        is_paused: false,
    };

    #[inline]
    pub(super) fn has_more(&self) -> bool {
        self.since != Instant::NEVER
    }
}

/// What its taker did with a MAD.
enum Taken {
    Kept,
    /// It has been turned into its response.
    Answered,
}

impl Stack<'_> {
    #[inline]
    pub(super) fn receive(&mut self, port: &mut Port<'_>, packet: &mut Packet) {
        let mut read = 0;
        while read < self.budget().end {
            read += 1;
            match port.link.receive(port.now, packet) {
                Some(Received::Packet) => {
                    self.counters.packets_received += 1;
                    if let Err(reason) = self.arrive(port, packet) {
                        self.counters.count_drop(reason);
                    }
                    if self.backlog.is_paused {
                        break;
                    }
                }
                Some(Received::Completion(token, result)) => self.complete(token, result),
                Some(Received::Damaged) => self.counters.count_drop(DropReason::Damaged),
                Some(Received::Other) => {}
                None => {
                    self.backlog.read_until = port.now.instant();
                    self.backlog.since = Instant::NEVER;
                    return;
                }
            }
        }
        self.note_backlog(port.now.instant(), read);
    }

    /// A poll has stopped reading before the link ran out.
    #[cold]
    fn note_backlog(&mut self, now: Instant, read: u16) {
        let backlog = &mut self.backlog;
        backlog.is_paused = false;
        if backlog.has_more() {
            backlog.unread = backlog.unread.saturating_sub(read.into());
            if backlog.unread > 0 {
                return;
            }
            backlog.read_until = backlog.since;
        }
        // Each send in the stack may add a completion and a reply.
        let sends = self.pool.table.len() - self.agents.free_slots();
        backlog.since = now;
        backlog.unread = u32::from(self.config.link_backlog) + 2 * u32::from(sends);
    }

    #[inline]
    fn arrive(&mut self, port: &mut Port<'_>, packet: &mut Packet) -> Result<(), DropReason> {
        check(packet)?;
        if !port.carries(&packet.mad) {
            return Err(DropReason::WrongQueuePair);
        }
        if let Some(role) = port.role {
            match role.receive(packet) {
                Ok(Next::Local) => {}
                Ok(Next::Wire) => {
                    self.emit(port, packet);
                    return Ok(());
                }
                Err(_) => return Err(DropReason::BadRoute),
            }
        }
        self.deliver(port, packet, false)
    }

    /// Finds a taker for a MAD that has reached this port, and sends any answer that it gives at once.
    #[inline(always)]
    pub(super) fn deliver(
        &mut self,
        port: &mut Port<'_>,
        packet: &mut Packet,
        is_local: bool,
    ) -> Result<(), DropReason> {
        match self.hand_over(port, packet, is_local)? {
            Taken::Kept => Ok(()),
            Taken::Answered => self.answer(port, packet),
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn hand_over(
        &mut self,
        port: &mut Port<'_>,
        packet: &mut Packet,
        is_local: bool,
    ) -> Result<Taken, DropReason> {
        let hook_failed = match port.link.process_mad(port.now, packet) {
            Verdict::Reply => return Ok(Taken::Answered),
            Verdict::Consumed => return Ok(Taken::Kept),
            Verdict::Failed if is_local => return Err(DropReason::HookFailed),
            Verdict::Failed => true,
            Verdict::NotMine => false,
        };
        let is_segment = packet.mad.is_rmpp();
        if is_segment && let Some(result) = self.receive_rmpp(port, packet) {
            return result.map(|()| Taken::Kept);
        }
        if packet.mad.is_response() {
            match self.end_request(packet) {
                // An agent that runs RMPP itself needs every segment, not just the first.
                Err(DropReason::Unmatched) if is_segment => {}
                result => return result.map(|()| Taken::Kept),
            }
        }
        self.offer_to_agents(packet, hook_failed)
    }

    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn offer_to_agents(
        &mut self,
        packet: &mut Packet,
        hook_failed: bool,
    ) -> Result<Taken, DropReason> {
        match self.agents.addressee(&packet.mad) {
            Some((agent, _)) => {
                self.enqueue(agent, packet, State::Done)?;
                self.backlog.is_paused = !self.agents.can_receive(agent);
                Ok(Taken::Kept)
            }
            None if packet.mad.is_response() => Err(DropReason::Unmatched),
            None if hook_failed => Err(DropReason::HookFailed),
            None if matches!(packet.mad.method(), Method::GET | Method::SET) => {
                self.counters.unsupported += 1;
                packet.mad.make_response(Status::UNSUPPORTED);
                if let Some(mut rmpp) = Rmpp::new(&mut packet.mad).filter(Rmpp::is_active) {
                    // An echoed segment would pass for the start of a long reply.
                    rmpp.clear();
                }
                Ok(Taken::Answered)
            }
            None => Err(DropReason::NoAgent),
        }
    }

    /// Sends back a request that has been turned into its response.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn answer(&mut self, port: &mut Port<'_>, packet: &mut Packet) -> Result<(), DropReason> {
        packet.peer = packet.peer.for_reply();
        match port.route(packet).map_err(|_| DropReason::BadRoute)? {
            Next::Local => self.end_request(packet),
            Next::Wire => {
                self.emit(port, packet);
                Ok(())
            }
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn end_request(&mut self, reply: &Packet) -> Result<(), DropReason> {
        let index = self.request_answered_by(reply)?;
        self.end_send(index, Outcome::Answered);
        if let Some(slot) = self.pool.get_mut(index) {
            slot.packet.clone_from(reply);
        }
        Ok(())
    }

    /// A reply to any attempt will do, even one whose completion is still to come.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn request_answered_by(&self, reply: &Packet) -> Result<SlotIndex, DropReason> {
        let index = self.pool.table.find(&reply.mad, Slot::awaits_reply);
        let index = index.ok_or(DropReason::Unmatched)?;
        let request = self.pool.get(index).ok_or(DropReason::Unmatched)?;
        match request.check_reply(reply) {
            Ok(()) => Ok(index),
            Err(reason) => self.other_request_answered_by(reply).ok_or(reason),
        }
    }

    /// Requests that keep their TIDs may share one.
    #[cold]
    fn other_request_answered_by(&self, reply: &Packet) -> Option<SlotIndex> {
        let is_answered = |slot: &Slot| slot.awaits_reply() && slot.check_reply(reply).is_ok();
        self.pool.table.find(&reply.mad, is_answered)
    }

    /// Keeps an unsolicited MAD for `agent`.
    pub(super) fn enqueue(
        &mut self,
        agent: AgentId,
        packet: &Packet,
        state: State,
    ) -> Result<SlotIndex, DropReason> {
        self.hold(agent, packet, Flags::INCOMING, state)
            .ok_or(DropReason::ReceiveQueueFull)
    }

    /// Copies `packet` into a slot of the receive queue, if `agent` may have one.
    pub(super) fn hold(
        &mut self,
        agent: AgentId,
        packet: &Packet,
        flags: Flags,
        state: State,
    ) -> Option<SlotIndex> {
        self.agents.take_to_receive(agent).then_some(())?;
        let (index, slot) = self.pool.allocate(flags, state)?;
        slot.agent = agent;
        slot.packet.clone_from(packet);
        Some(index)
    }
}

#[inline]
fn check(Packet { peer, mad }: &Packet) -> Result<(), DropReason> {
    if mad.base_version() != Mad::BASE_VERSION {
        Err(DropReason::BadVersion)
    } else if mad.class().is_subnet_management() != (peer.qpn == Qpn::SUBNET_MANAGEMENT) {
        Err(DropReason::WrongQueuePair)
    } else if mad.class() == Class::CONNECTION
        && mad.method() != Method::SEND
        && mad.attribute_id() != AttributeId::CLASS_PORT_INFO
    {
        Err(DropReason::BadMethod)
    } else {
        Ok(())
    }
}
