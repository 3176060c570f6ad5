//! A packet's whole trip, and what each node does with it.

use mad_core::attr::PortInfo;
use mad_core::link::Verdict;
use mad_core::perf::Counter;
use mad_core::route::Next;
use mad_core::wire::{Mad, Method, Packet, Status};

use crate::hardware::PortId;
use crate::{DropReason, Fabric};

/// Whether the trip goes on.
enum Trip {
    Continues,
    Over,
}

impl Fabric {
    /// Sends `packet` out of an end port, and sees it and any answer to their ends.
    pub(crate) fn launch(&mut self, from: PortId, packet: &mut Packet) {
        if self.hardware[from].is_board {
            self.hardware.overhear(from, packet);
        }
        if packet.peer.lid.is_multicast() && !packet.mad.class().is_subnet_management() {
            return self.launch_multicast(from, packet);
        }
        let outcome = self.travel(from, packet);
        self.finish(outcome);
    }

    /// Lets the node at `at` take an SMP that has waited in its backlog.
    pub(crate) fn resume(&mut self, at: PortId, packet: &mut Packet) {
        let outcome = self.serve(at, packet).and_then(|trip| match trip {
            Trip::Continues => self.travel(at, packet),
            Trip::Over => Ok(()),
        });
        self.finish(outcome);
    }

    /// Shows a MAD that is in a stack's hands to its own node.
    pub(crate) fn process_locally(&mut self, at: PortId, packet: &mut Packet) -> Verdict {
        let verdict = self.process(at, packet);
        self.finish(verdict.map(|_| ()));
        verdict.unwrap_or(Verdict::Consumed)
    }

    fn finish(&mut self, outcome: Result<(), DropReason>) {
        if let Err(reason) = outcome {
            self.drops.count(reason);
            self.report_link_errors();
        }
        self.restart_links();
    }

    /// It ends, because each turn moves the hop pointer on or answers a request.
    fn travel(&mut self, mut at: PortId, packet: &mut Packet) -> Result<(), DropReason> {
        loop {
            at = self.hardware.carry(at, packet)?;
            if self.hardware[at].is_board {
                return self.hand_to_stack(at, packet);
            }
            let next = self.hardware[at].role.receive(packet);
            if next.map_err(|_| DropReason::BadRoute)? == Next::Local
                && let Trip::Over = self.arrive(at, packet)?
            {
                return Ok(());
            }
        }
    }

    fn arrive(&mut self, at: PortId, packet: &mut Packet) -> Result<Trip, DropReason> {
        let mad = &packet.mad;
        if mad.base_version() != Mad::BASE_VERSION {
            return Err(DropReason::Malformed);
        }
        if self.backlog.limit.is_none()
            || !mad.class().is_subnet_management()
            || !expects_answer(mad)
        {
            return self.serve(at, packet);
        }
        let node = self.hardware[at].end.node;
        if self.backlog.push(node, at, packet) {
            return Ok(Trip::Over);
        }
        let entry = self.hardware.sibling(at, packet.peer.port).unwrap_or(at);
        self.hardware[entry].counters.count(Counter::Vl15Dropped);
        Err(DropReason::Overrun)
    }

    fn serve(&mut self, at: PortId, packet: &mut Packet) -> Result<Trip, DropReason> {
        match self.process(at, packet)? {
            Verdict::Reply => {}
            Verdict::Consumed => return Ok(Trip::Over),
            _ if self.hardware[at].attachment.is_none() && expects_answer(&packet.mad) => {
                packet.mad.make_response(Status::UNSUPPORTED);
            }
            _ => return self.hand_to_stack(at, packet).map(|()| Trip::Over),
        }
        packet.peer = packet.peer.for_reply();
        match self.hardware[at].role.send(packet) {
            Ok(Next::Wire) => Ok(Trip::Continues),
            Ok(Next::Local) => self.hand_to_stack(at, packet).map(|()| Trip::Over),
            Err(_) => Err(DropReason::BadRoute),
        }
    }

    /// The stack takes the last step of a directed route again, which changes nothing.
    pub(crate) fn hand_to_stack(&mut self, at: PortId, packet: &Packet) -> Result<(), DropReason> {
        let attachment = self.hardware[at].attachment.as_deref();
        self.inboxes
            .push(*attachment.ok_or(DropReason::NoStack)?, packet)
    }

    /// The node's own agents.
    fn process(&mut self, at: PortId, packet: &mut Packet) -> Result<Verdict, DropReason> {
        let is_repress = packet.mad.method() == Method::TRAP_REPRESS;
        if packet.mad.is_response() && !is_repress {
            return Ok(Verdict::NotMine);
        }
        let node = self.hardware.node_of(at);
        if node.is_off {
            return Err(DropReason::PoweredOff);
        } else if node.is_muted {
            return Err(DropReason::Muted);
        } else if node.dropped_attributes.contains(&packet.mad.attribute_id()) {
            return Err(DropReason::DroppedAttribute);
        }
        if !packet.mad.class().is_subnet_management() {
            return Ok(self
                .hardware
                .serve_performance(at, &mut packet.mad, self.now));
        }
        let (now, violations) = (self.now, self.hardware[at].info.m_key_violations());
        let verdict = self.with_agent(at, |agent, node| {
            node.spare = (packet.mad.method() == Method::GET).then_some(PortInfo::ZERO);
            agent.process_mad(node, now, packet)
        });
        let is_refused = !is_repress || self.hardware[at].info.m_key_violations() != violations;
        if verdict == Verdict::Consumed && is_refused {
            self.schedule_traps(at);
            return Err(DropReason::BadMKey);
        }
        Ok(verdict)
    }
}

pub(crate) fn expects_answer(mad: &Mad) -> bool {
    matches!(mad.method(), Method::GET | Method::SET) && !mad.is_response()
}
