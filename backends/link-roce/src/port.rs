//! The sending side: from a peer's address and a packet to a frame on the wire.

use core::net::IpAddr;

use mad_core::link::{LinkError, SendToken, Sent, TransmitError};
use mad_core::rc::Transport;
use mad_core::timing::Psn;
use mad_core::wire::{
    Address, Bth, Deth, GENERAL_SERVICES_Q_KEY, Opcode, Packet, Qpn, TransportPacket,
};
use mad_osal::Now;
use smoltcp::wire::{EthernetAddress, EthernetRepr, IpProtocol};

use crate::config::{Route, is_unicast};
use crate::discovery::Discovery;
use crate::frame::{self, IpHeader};
use crate::neighbour::Neighbours;
use crate::{Config, DropReason, Ethernet, roce};

#[derive(Debug)]
pub(crate) struct Port<'a, E> {
    pub(crate) wire: Wire<'a, E>,
    pub(crate) neighbours: Neighbours<'a>,
    /// The queue pair that is being polled.
    pub(crate) sender: Option<Qpn>,
}

#[derive(Debug)]
pub(crate) struct Wire<'a, E> {
    pub(crate) config: Config,
    pub(crate) ethernet: E,
    /// Holds one frame at a time, coming or going.
    pub(crate) buffer: &'a mut [u8],
}

impl<E: Ethernet> Port<'_, E> {
    pub(crate) fn send_mad(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        if packet.peer.qpn == Qpn::SUBNET_MANAGEMENT {
            return Err(LinkError::Unsupported.into());
        }
        let (route, _) = self.wire.route(&packet.peer)?;
        match self.resolve(now, route) {
            Ok(mac) => self.wire.send_mad(mac, packet).map(|()| Sent::Done),
            Err(_) if self.neighbours.hold(route.next_hop, packet, token) => Ok(Sent::Pending),
            Err(error) => Err(error),
        }
    }

    /// Sends or fails one MAD that waited for its neighbour, unless the wire is busy.
    pub(crate) fn release_mad(&mut self) -> Option<(SendToken, Result<(), LinkError>)> {
        let (mac, waiting) = self.neighbours.releasable()?;
        let (packet, _) = waiting.as_ref()?;
        let outcome = match mac.map(|mac| self.wire.send_mad(mac, packet)) {
            Some(Ok(())) => Ok(()),
            Some(Err(TransmitError::Busy)) => return None,
            Some(Err(TransmitError::Failed(error))) => Err(error),
            None => Err(LinkError::BadAddress),
        };
        Some((waiting.take()?.1, outcome))
    }

    pub(crate) fn ask_neighbours(&mut self, now: Now) {
        self.neighbours.ask_due(now, |route| {
            self.wire
                .send_discovery(true, route, EthernetAddress::BROADCAST);
        });
    }

    pub(crate) fn handle_discovery(
        &mut self,
        now: Now,
        message: Discovery,
    ) -> Result<(), DropReason> {
        if !message.sender_mac.is_unicast() || message.sender.is_multicast() {
            return Err(DropReason::Malformed);
        }
        let is_for_us = self.wire.config.gid_index(message.target).is_some();
        let (source, next_hop) = (message.target, message.sender);
        let route = Route { source, next_hop };
        if is_unicast(next_hop) {
            // A neighbour whose address has changed tells everyone, so listen to all of it.
            let add = is_for_us && message.is_question;
            self.neighbours.learn(now, route, message.sender_mac, add);
        }
        if is_for_us && message.is_question {
            self.wire.send_discovery(false, route, message.sender_mac);
        }
        is_for_us.then_some(()).ok_or(DropReason::NotForUs)
    }

    fn resolve(&mut self, now: Now, route: Route) -> Result<EthernetAddress, TransmitError> {
        let mac = self.neighbours.resolve(now, route);
        self.ask_neighbours(now);
        mac
    }
}

impl<E: Ethernet> Transport for Port<'_, E> {
    fn set_sender(&mut self, qpn: Qpn) {
        self.sender = Some(qpn);
    }

    fn transmit(
        &mut self,
        now: Now,
        peer: &Address,
        packet: TransportPacket<'_>,
    ) -> Result<(), TransmitError> {
        let (route, _) = self.wire.route(peer)?;
        match self.neighbours.resolve(now, route) {
            Ok(mac) => self
                .wire
                .send(mac, peer, self.sender, packet.bth, [&[], packet.body]),
            Err(TransmitError::Busy) => Err(TransmitError::Busy),
            // The neighbour may come back, and the retry count says how long to wait for that.
            Err(TransmitError::Failed(_)) => Err(LinkError::Down.into()),
        }
    }
}

impl<E: Ethernet> Wire<'_, E> {
    fn route(&self, peer: &Address) -> Result<(Route, IpHeader), LinkError> {
        let global = peer
            .global
            .filter(|_| peer.p_key_index == 0)
            .ok_or(LinkError::BadAddress)?;
        let destination = IpAddr::from(global.gid);
        let route = self
            .config
            .route(destination)
            .ok_or(LinkError::BadAddress)?;
        let header = IpHeader {
            source: route.source,
            destination,
            protocol: IpProtocol::Udp,
            hop_limit: global.hop_limit.max(1),
            traffic_class: global.traffic_class,
            flow_label: global.flow_label,
        };
        Ok((route, header))
    }

    fn send_mad(&mut self, mac: EthernetAddress, packet: &Packet) -> Result<(), TransmitError> {
        let bth = Bth::new(Opcode::DATAGRAM, packet.peer.qpn, Psn::default());
        let deth = Deth::new(GENERAL_SERVICES_Q_KEY, Qpn::GENERAL_SERVICES);
        self.send(
            mac,
            &packet.peer,
            None,
            bth,
            [deth.as_bytes(), packet.mad.as_bytes()],
        )
    }

    fn send(
        &mut self,
        dst_addr: EthernetAddress,
        peer: &Address,
        from: Option<Qpn>,
        bth: Bth,
        body: [&[u8]; 2],
    ) -> Result<(), TransmitError> {
        let (_, ip) = self.route(peer)?;
        let (src_addr, ethertype) = (self.config.mac, ip.ethertype());
        let header = EthernetRepr {
            src_addr,
            dst_addr,
            ethertype,
        };
        let len = ip.len() + roce::datagram_len(body.iter().map(|part| part.len()).sum());
        let frame = frame::build(self.buffer, header, len, |p| {
            roce::emit(p, &ip, from, bth, body)
        });
        self.ethernet.send(frame.ok_or(LinkError::Unsupported)?)
    }

    fn send_discovery(&mut self, is_question: bool, route: Route, asker: EthernetAddress) {
        let message = Discovery {
            is_question,
            sender: route.source,
            sender_mac: self.config.mac,
            target: route.next_hop,
        };
        if let Some(frame) = message.emit(self.buffer, asker) {
            // If this fails it is as good as lost, and the question is repeated.
            let _ = self.ethernet.send(frame);
        }
    }
}
