//! A node's link. It misbehaves, and tells the ledger of all that crosses it.

use std::collections::VecDeque;
use std::mem;

use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::route::Role;
use mad_core::wire::{Class, DirectedSmp, Lid, Packet, PortNumber};
use mad_osal::Now;

use crate::clock::Truth;
use crate::ledger::Ledger;
use crate::network::Cargo;
use crate::random::{Odds, Random};
use crate::record::Transmission;
use crate::world::World;
use crate::{Mark, Nanos, SECOND, payload};

pub(crate) const QP1: usize = 1;

pub(crate) fn queue_pair(class: Class) -> usize {
    usize::from(!class.is_subnet_management())
}

pub(crate) fn lid_of(node: usize) -> Lid {
    Lid(node as u16 + 1)
}

pub(crate) fn node_at(lid: Lid) -> usize {
    usize::from(lid.0) - 1
}

#[derive(Debug, Default)]
pub(crate) struct Faults {
    busy: Odds,
    failure: Odds,
    lost_completion: Odds,
    late_completion: Odds,
    /// For each queue pair.
    pub(crate) busy_until: [Nanos; 2],
}

#[derive(Default)]
pub(crate) struct Adapter {
    pub(crate) node: usize,
    pub(crate) has_qp0: bool,
    pub(crate) faults: Faults,
    pub(crate) inbox: VecDeque<Cargo>,
    completes_later: bool,
}

impl Adapter {
    pub(crate) fn new(node: usize, random: &mut Random) -> Self {
        Self {
            node,
            has_qp0: !random.one_in(10),
            faults: Faults {
                busy: random.odds(50),
                failure: random.odds(5),
                lost_completion: random.odds(2),
                late_completion: random.odds(30),
                busy_until: [0; 2],
            },
            inbox: VecDeque::new(),
            completes_later: random.one_in(3),
        }
    }

    /// Decides whether a packet is taken.
    pub(crate) fn admit(&self, world: &mut World, qp: usize) -> Result<(), TransmitError> {
        if world.now < self.faults.busy_until[qp] || world.happens(self.faults.busy, Mark::LinkBusy)
        {
            Err(TransmitError::Busy)
        } else if world.happens(self.faults.failure, Mark::LinkFailed) {
            Err(LinkError::Down.into())
        } else {
            Ok(())
        }
    }

    fn complete_later(&self, world: &mut World, token: SendToken, which: Option<Transmission>) {
        if world.happens(self.faults.lost_completion, Mark::CompletionLost) {
            return;
        }
        let delay = if world.happens(self.faults.late_completion, Mark::CompletionLate) {
            world.random.between(world.network.latency, 4 * SECOND)
        } else {
            world.network.latency / 2
        };
        let result = if world.happens(self.faults.failure, Mark::CompletionFailed) {
            Err(LinkError::Down)
        } else {
            Ok(())
        };
        let completion = Cargo::Completion(token, which, result);
        world
            .network
            .schedule(world.now + delay, self.node, completion);
    }
}

/// The link. A driver owns it, so what it works on is exchanged in for a call, and out again.
pub(crate) struct Port {
    adapter: Adapter,
    ledger: Ledger,
    world: World,
    truth: Truth,
    /// Time that passes before the next call.
    pub(crate) stall: Nanos,
}

impl Port {
    pub(crate) fn new(truth: Truth) -> Self {
        Self {
            adapter: Adapter::default(),
            ledger: Ledger::default(),
            world: World::new(0, false),
            truth,
            stall: 0,
        }
    }

    pub(crate) fn exchange(
        &mut self,
        adapter: &mut Adapter,
        ledger: &mut Ledger,
        world: &mut World,
    ) {
        mem::swap(&mut self.adapter, adapter);
        mem::swap(&mut self.ledger, ledger);
        mem::swap(&mut self.world, world);
    }

    fn catch_up(&mut self) {
        self.world.now = self.truth.get() + mem::take(&mut self.stall);
        self.truth.set(self.world.now);
    }
}

impl Link for Port {
    fn routing(&self) -> Routing {
        let port = PortNumber(1);
        if self.adapter.has_qp0 {
            Routing::Stack(Role::Endpoint { port })
        } else {
            Routing::NoSubnetManagement
        }
    }

    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.catch_up();
        let (adapter, world) = (&mut self.adapter, &mut self.world);
        let answer = adapter
            .admit(world, queue_pair(packet.mad.class()))
            .map(|()| {
                if adapter.completes_later {
                    Sent::Pending
                } else {
                    Sent::Done
                }
            });
        world.trace(format_args!("offers {}: {answer:?}", Brief(packet)));
        let is_ours = token != SendToken::UNTRACKED && packet.mad.class() != Class::CONNECTION;
        let which = self
            .ledger
            .offered(world, now, (&packet.mad, is_ours), answer);
        if answer? == Sent::Pending {
            adapter.complete_later(world, token, which);
        }
        let mut arriving = packet.clone();
        let to = if packet.peer.lid == Lid::PERMISSIVE {
            // For directed routes, the nodes are cabled in pairs.
            adapter.node ^ 1
        } else {
            arriving.peer.lid = lid_of(adapter.node);
            node_at(packet.peer.lid)
        };
        world.carry(to, Cargo::Mad(arriving));
        answer
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        self.catch_up();
        Some(match self.adapter.inbox.pop_front()? {
            Cargo::Mad(arrived) => {
                *packet = arrived;
                self.world.trace(format_args!("gets {}", Brief(packet)));
                self.ledger.arrived(self.world.now, packet);
                Received::Packet
            }
            Cargo::Completion(token, which, result) => {
                self.world.trace(format_args!("{which:?} ends: {result:?}"));
                if let Some(which) = which {
                    self.ledger
                        .completed(&mut self.world, which, result.is_ok());
                }
                Received::Completion(token, result)
            }
            Cargo::Damaged => Received::Damaged,
            Cargo::Rc(_) => Received::Other,
        })
    }

    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        self.catch_up();
        let Some(route) = DirectedSmp::new(&packet.mad) else {
            return Verdict::NotMine;
        };
        let is_local = route.hop_count() == 0;
        if is_local {
            self.world.trace(format_args!("loops {}", Brief(packet)));
            self.ledger.looped_back(&mut self.world, packet);
        }
        match self.world.random.below(8) {
            _ if packet.mad.is_response() => Verdict::NotMine,
            0 => Verdict::Consumed,
            1 => Verdict::Failed,
            2..5 => Verdict::NotMine,
            _ => {
                payload::make_response(&mut packet.mad);
                if is_local {
                    self.ledger.arrived(self.world.now, packet);
                }
                Verdict::Reply
            }
        }
    }
}

struct Brief<'a>(&'a Packet);

impl std::fmt::Display for Brief<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Packet { peer, mad } = self.0;
        let (label, rmpp) = (payload::Label::of(mad), payload::rmpp_header(mad));
        let (class, method, lid) = (mad.class(), mad.method(), peer.lid);
        write!(f, "{label:?} {class}/{method} LID {lid} {rmpp:?}")
    }
}
