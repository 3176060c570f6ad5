//! The way in: checks, directed routes, the hook, and then a request or an agent.

use super::slot::{Kind, State};
use super::table::SlotIndex;
use super::{AgentId, DropReason, Outcome, Port, Responder, Stack};
use crate::link::{Received, Routing, Verdict};
use crate::route::Next;
use crate::wire::{AttributeId, Class, Mad, Method, Packet, Qpn, Rmpp, Status};

impl Stack<'_> {
    #[inline]
    pub(super) fn receive(&mut self, port: &mut Port<'_>, packet: &mut Packet) {
        self.more_to_receive = true;
        for _ in self.budget() {
            match port.link.receive(port.now, packet) {
                Some(Received::Packet) => {
                    self.counters.packets_received += 1;
                    if let Err(reason) = self.arrive(port, packet) {
                        self.counters.count_drop(reason);
                    }
                }
                Some(Received::Completion(token, result)) => self.complete(token, result),
                Some(Received::Damaged) => self.counters.count_drop(DropReason::Damaged),
                Some(Received::Other) => {}
                None => {
                    self.more_to_receive = false;
                    return;
                }
            }
        }
    }

    #[inline]
    fn arrive(&mut self, port: &mut Port<'_>, packet: &mut Packet) -> Result<(), DropReason> {
        check(packet)?;
        let next = match port.link.routing() {
            Routing::Stack(role) => role.receive(packet).map_err(|_| DropReason::BadRoute)?,
            Routing::NoSubnetManagement if packet.mad.class().is_subnet_management() => {
                return Err(DropReason::WrongQueuePair);
            }
            Routing::NoSubnetManagement | Routing::Link => Next::Local,
        };
        match next {
            Next::Local => self.deliver(port, packet, false),
            Next::Wire => {
                self.emit(port, packet);
                Ok(())
            }
        }
    }

    /// Finds a taker for a MAD that has reached this port.
    pub(super) fn deliver(
        &mut self,
        port: &mut Port<'_>,
        packet: &mut Packet,
        is_local: bool,
    ) -> Result<(), DropReason> {
        let hook_failed = match port.link.process_mad(port.now, packet) {
            Verdict::Reply => return self.answer(port, packet),
            Verdict::Consumed => return Ok(()),
            Verdict::Failed if is_local => return Err(DropReason::HookFailed),
            Verdict::Failed => true,
            Verdict::NotMine => false,
        };
        let is_segment = packet.mad.is_rmpp();
        #[cfg(feature = "rmpp")]
        if is_segment && self.runs_rmpp_for(packet) {
            return self.receive_rmpp(port, packet);
        }
        if packet.mad.is_response() {
            match self.end_request(packet) {
                // An agent that runs RMPP itself needs every segment, not just the first.
                Err(DropReason::Unmatched) if is_segment => {}
                result => return result,
            }
        }
        match self.agents.addressee(&packet.mad) {
            Some((agent, _)) => self.enqueue(agent, packet, State::Done).map(|_| ()),
            None if packet.mad.is_response() => Err(DropReason::Unmatched),
            None if hook_failed => Err(DropReason::HookFailed),
            None if matches!(packet.mad.method(), Method::GET | Method::SET) => {
                self.counters.unsupported += 1;
                packet.mad.make_response(Status::UNSUPPORTED);
                if let Some(mut rmpp) = Rmpp::new(&mut packet.mad).filter(|_| is_segment) {
                    // An echoed segment would pass for the start of a long reply.
                    rmpp.clear();
                }
                self.answer(port, packet)
            }
            None => Err(DropReason::NoAgent),
        }
    }

    /// Sends back a request that has been turned into its response.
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

    #[inline]
    fn end_request(&mut self, reply: &Packet) -> Result<(), DropReason> {
        let index = self.request_answered_by(reply)?;
        self.finish(index, Outcome::Answered);
        self.pool[index].packet.clone_from(reply);
        Ok(())
    }

    /// A reply to any attempt will do, even one whose completion is still to come.
    #[inline]
    pub(super) fn request_answered_by(&self, reply: &Packet) -> Result<SlotIndex, DropReason> {
        let index = (self.pool.table)
            .find(&reply.mad, |slot| slot.wants_reply() && slot.attempts > 0)
            .ok_or(DropReason::Unmatched)?;
        let request = &self.pool[index];
        let checked = request.traits.responder == Responder::Addressed
            && reply.mad.class() != Class::SUBNET_DIRECTED;
        if checked && !request.packet.peer.is_same_peer(&reply.peer) {
            return Err(DropReason::WrongResponder);
        }
        Ok(index)
    }

    /// Keeps an unsolicited MAD for `agent`.
    pub(super) fn enqueue(
        &mut self,
        agent: AgentId,
        packet: &Packet,
        state: State,
    ) -> Result<SlotIndex, DropReason> {
        let index =
            (self.pool.allocate(Kind::Incoming, state)).ok_or(DropReason::ReceiveQueueFull)?;
        let slot = &mut self.pool[index];
        slot.agent = agent;
        slot.packet.clone_from(packet);
        Ok(index)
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
