//! A node's link. It misbehaves, and tells the ledger of all that crosses it.

use std::collections::VecDeque;

use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::route::Role;
use mad_core::wire::{Class, DirectedSmp, Lid, Packet, PortNumber};
use mad_osal::Now;

use crate::dice::{Dice, Odds};
use crate::ledger::Ledger;
use crate::network::Cargo;
use crate::record::Transmission;
use crate::world::World;
use crate::{Mark, Nanos, SECOND, payload};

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
    pub(crate) busy_until: Nanos,
}

pub(crate) struct Adapter {
    pub(crate) node: usize,
    pub(crate) has_qp0: bool,
    pub(crate) faults: Faults,
    pub(crate) inbox: VecDeque<Cargo>,
    completes_later: bool,
}

impl Adapter {
    pub(crate) fn new(node: usize, dice: &mut Dice) -> Self {
        Self {
            node,
            has_qp0: !dice.one_in(10),
            faults: Faults {
                busy: dice.odds(50),
                failure: dice.odds(5),
                lost_completion: dice.odds(2),
                late_completion: dice.odds(30),
                busy_until: 0,
            },
            inbox: VecDeque::new(),
            completes_later: dice.one_in(3),
        }
    }

    /// Decides whether a packet is taken.
    pub(crate) fn admit(&self, world: &mut World) -> Result<(), TransmitError> {
        if world.now < self.faults.busy_until || world.happens(self.faults.busy, Mark::LinkBusy) {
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
        let delay = match world.happens(self.faults.late_completion, Mark::CompletionLate) {
            true => world.dice.between(world.network.latency, 4 * SECOND),
            false => world.network.latency / 2,
        };
        let result = match world.happens(self.faults.failure, Mark::CompletionFailed) {
            true => Err(LinkError::Down),
            false => Ok(()),
        };
        let completion = Cargo::Completion(token, which, result);
        (world.network).schedule(world.now + delay, self.node, completion);
    }
}

/// The link, for the length of one poll.
pub(crate) struct Port<'a> {
    pub(crate) adapter: &'a mut Adapter,
    pub(crate) ledger: &'a mut Ledger,
    pub(crate) world: &'a mut World,
}

impl Link for Port<'_> {
    fn routing(&self) -> Routing {
        let port = PortNumber(1);
        match self.adapter.has_qp0 {
            true => Routing::Stack(Role::Endpoint { port }),
            false => Routing::NoSubnetManagement,
        }
    }

    fn transmit(
        &mut self,
        _: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        let (adapter, world) = (&mut *self.adapter, &mut *self.world);
        let answer = adapter
            .admit(world)
            .map(|()| match adapter.completes_later {
                true => Sent::Pending,
                false => Sent::Done,
            });
        world.trace(format_args!("offers {}: {answer:?}", Brief(packet)));
        let is_ours = token != SendToken::UNTRACKED && packet.mad.class() != Class::CONNECTION;
        let which = (self.ledger).offered(world, is_ours.then_some(&packet.mad), answer);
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
                    self.ledger.completed(self.world, which, result.is_ok());
                }
                Received::Completion(token, result)
            }
            Cargo::Damaged => Received::Damaged,
            Cargo::Rc(_) => Received::Other,
        })
    }

    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        let Some(route) = DirectedSmp::new(&packet.mad) else {
            return Verdict::NotMine;
        };
        let is_local = route.hop_count() == 0;
        if is_local {
            self.world.trace(format_args!("loops {}", Brief(packet)));
            self.ledger.looped_back(self.world, packet);
        }
        match self.world.dice.below(8) {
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
