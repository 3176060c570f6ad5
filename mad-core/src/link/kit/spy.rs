//! Watches every call of a link for a breach of its contract.

use mad_osal::Now;

use super::Failure;
use crate::link::{Link, Received, Routing, SendToken, Sent, TransmitError, Verdict, Wrapper};
use crate::wire::{Address, Gid, GlobalRoute, Lid, Mad, Packet, PortNumber, Qpn};

pub(super) const MOST_PENDING: usize = 16;
/// What an address is filled with before the link gets it. No real one has it in these fields.
const FILLER: u8 = 0xff;
const MAD_FILLER: [u8; 8] = *b"not set!";

pub(super) struct Spy<L> {
    link: L,
    routing: Routing,
    pending: [Option<SendToken>; MOST_PENDING],
    failure: Option<Failure>,
}

impl<L: Link> Spy<L> {
    pub(super) fn new(link: L) -> Self {
        Self {
            routing: link.routing(),
            link,
            pending: [None; _],
            failure: None,
        }
    }

    pub(super) fn result(&self) -> Result<(), Failure> {
        if self.link.routing() != self.routing {
            return Err(Failure::RoutingChanged);
        }
        self.failure.map_or(Ok(()), Err)
    }

    pub(super) fn awaits_completion(&self) -> bool {
        self.pending.iter().any(Option::is_some)
    }

    fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
    }
}

fn fill(packet: &mut Packet) {
    let mut peer = Address::general_services(Lid::UNASSIGNED);
    (peer.qpn, peer.port) = (Qpn(u32::MAX), PortNumber(FILLER));
    (peer.service_level, peer.path_bits, peer.p_key_index) = (FILLER, FILLER, u16::MAX);
    peer.global = Some(GlobalRoute::to(Gid([FILLER; _])));
    packet.peer = peer;
    packet.mad = Mad::ZERO;
    packet.mad.as_bytes_mut().as_chunks_mut().0.fill(MAD_FILLER);
}

fn has_filler(Packet { peer, mad }: &Packet) -> bool {
    peer.qpn == Qpn(u32::MAX)
        || [peer.port.0, peer.service_level, peer.path_bits].contains(&FILLER)
        || peer.p_key_index == u16::MAX
        || peer
            .global
            .is_some_and(|global| global.gid == Gid([FILLER; _]))
        || mad.as_bytes().as_chunks().0.contains(&MAD_FILLER)
}

impl<L: Link> Wrapper for Spy<L> {
    type Inner = L;

    fn inner(&self) -> &L {
        &self.link
    }

    fn inner_mut(&mut self) -> &mut L {
        &mut self.link
    }

    fn on_transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        let sent = self.link.transmit(now, packet, token)?;
        if sent == Sent::Pending
            && token != SendToken::UNTRACKED
            && let Some(place) = self.pending.iter_mut().find(|place| place.is_none())
        {
            *place = Some(token);
        }
        Ok(sent)
    }

    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        fill(packet);
        let received = self.link.receive(now, packet)?;
        match received {
            Received::Packet if has_filler(packet) => self.fail(Failure::PacketNotOverwritten),
            Received::Completion(token, _) if token != SendToken::UNTRACKED => {
                match self.pending.iter_mut().find(|place| **place == Some(token)) {
                    Some(place) => *place = None,
                    None => self.fail(Failure::StrayCompletion),
                }
            }
            _ => {}
        }
        Some(received)
    }

    fn on_process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        let before = packet.clone();
        let verdict = self.link.process_mad(now, packet);
        if matches!(verdict, Verdict::NotMine | Verdict::Failed) && *packet != before {
            self.fail(Failure::HookChangedPacket);
        }
        verdict
    }
}
