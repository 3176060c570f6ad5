//! Stands for an adapter's driver. Its cable leads to the simulated fabric.

use std::collections::VecDeque;

use mad_core::link::{Link, Received, SendToken, Verdict};
use mad_core::wire::{Address, Lid, Mad, Packet, Qpn};
use mad_link_sim::SimLink;
use mad_osal::{Instant, Now};

const SEND_QUEUE: usize = 4;
const NOW: Now = Now::exact(Instant::ZERO);

pub(crate) struct Peer {
    pub(crate) lid: u16,
    pub(crate) qpn: u32,
    pub(crate) service_level: u8,
    pub(crate) p_key_index: u16,
}

pub(crate) enum Completion {
    Send { id: u64 },
    Receive { from: Peer, bytes: Box<[u8; 256]> },
}

pub(crate) enum PostError {
    QueueFull,
    PortDown,
}

pub(crate) struct Adapter {
    cable: SimLink,
    sent: VecDeque<u64>,
    interrupt: Box<dyn Fn()>,
}

impl Adapter {
    pub(crate) fn open(interrupt: impl Fn() + 'static) -> Self {
        Self {
            cable: SimLink::built_in(),
            sent: VecDeque::new(),
            interrupt: Box::new(interrupt),
        }
    }

    /// Copies `bytes`. The completion gives `id` back.
    pub(crate) fn post_send(
        &mut self,
        _our_qp: u32,
        to: Peer,
        bytes: &[u8; 256],
        id: u64,
    ) -> Result<(), PostError> {
        if self.sent.len() == SEND_QUEUE {
            return Err(PostError::QueueFull);
        }
        let mut peer = Address::general_services(Lid(to.lid));
        (peer.qpn, peer.service_level, peer.p_key_index) =
            (Qpn(to.qpn), to.service_level, to.p_key_index);
        if peer.lid == Lid::PERMISSIVE {
            peer.port = crate::PORT;
        }
        let packet = Packet {
            peer,
            mad: Mad::from_bytes(*bytes),
        };
        self.cable
            .transmit(NOW, &packet, SendToken::UNTRACKED)
            .or(Err(PostError::PortDown))?;
        self.sent.push_back(id);
        (self.interrupt)();
        Ok(())
    }

    pub(crate) fn poll_completion(&mut self) -> Option<Completion> {
        if let Some(id) = self.sent.pop_front() {
            return Some(Completion::Send { id });
        }
        let mut packet = Packet::EMPTY;
        while self.cable.receive(NOW, &mut packet)? != Received::Packet {}
        let Packet { peer, mad } = packet;
        let from = Peer {
            lid: peer.lid.0,
            qpn: peer.qpn.0,
            service_level: peer.service_level,
            p_key_index: peer.p_key_index,
        };
        Some(Completion::Receive {
            from,
            bytes: Box::new(*mad.as_bytes()),
        })
    }

    /// The firmware's response, if it handles such a MAD.
    pub(crate) fn ask_firmware(&mut self, bytes: &[u8; 256]) -> Option<[u8; 256]> {
        let mut packet = Packet {
            peer: Address::DIRECTED,
            mad: Mad::from_bytes(*bytes),
        };
        (self.cable.process_mad(NOW, &mut packet) == Verdict::Reply).then(|| *packet.mad.as_bytes())
    }
}
