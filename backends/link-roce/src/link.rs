//! The link: sorts arriving frames into MADs, connections' packets and neighbours' questions.

use core::time::Duration;

use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::{
    Address, Deth, GENERAL_SERVICES_Q_KEY, GlobalRoute, Mad, Opcode, Packet, Qpn, TransportPacket,
};
use mad_osal::{Instant, Now, earliest};
use smoltcp::wire::{
    ETHERNET_HEADER_LEN, EthernetFrame, EthernetProtocol, IPV6_HEADER_LEN, IpProtocol,
};

use crate::discovery::Discovery;
use crate::frame::{IpPacket, malformed};
use crate::neighbour::Neighbours;
use crate::port::{Port, Wire};
use crate::{Config, ConfigError, DropReason, Drops, Ethernet, NeighbourSlot, QueuePairs, roce};

const MAD_FRAME_LEN: usize =
    ETHERNET_HEADER_LEN + IPV6_HEADER_LEN + roce::datagram_len(Deth::LEN + Mad::LEN);
/// How soon a held MAD is tried again on a busy wire.
const BUSY_PAUSE: Duration = Duration::from_millis(1);

/// A RoCEv2 port.
///
/// Peers are named by [`Address::global`]. A MAD for a neighbour whose MAC address is not known
/// yet is held, and its timeout starts when it leaves. If three questions a second apart go
/// unanswered it fails with [`LinkError::BadAddress`](mad_core::link::LinkError::BadAddress), or
/// sooner if the stack's [`link_patience`](mad_core::Config::link_patience) is under 3 s.
///
/// Polling the stack also runs the link's queue pairs.
#[derive(Debug)]
pub struct RoceLink<'a, E, Q = ()> {
    port: Port<'a, E>,
    queue_pairs: Q,
    drops: Drops,
}

enum Arrival<'a> {
    Discovery(Discovery),
    Roce(Address, TransportPacket<'a>),
}

impl<'a, E: Ethernet> RoceLink<'a, E> {
    /// A link with no queue pairs. `frame` holds one frame, usually [`FRAME_LEN`](crate::FRAME_LEN)
    /// bytes. Give a neighbour slot for each peer or gateway in use at once.
    pub fn new(
        config: Config,
        ethernet: E,
        frame: &'a mut [u8],
        neighbours: &'a mut [NeighbourSlot],
    ) -> Result<Self, ConfigError> {
        if !config.mac.is_unicast() {
            return Err(ConfigError::MulticastMac);
        }
        if frame.len() < MAD_FRAME_LEN {
            return Err(ConfigError::FrameTooSmall(MAD_FRAME_LEN));
        }
        if neighbours.is_empty() {
            return Err(ConfigError::NoNeighbourSlots);
        }
        neighbours.fill_with(NeighbourSlot::default);
        let (buffer, neighbours) = (frame, Neighbours(neighbours));
        let wire = Wire {
            config,
            ethernet,
            buffer,
        };
        Ok(Self {
            port: Port {
                wire,
                neighbours,
                sender: None,
            },
            queue_pairs: (),
            drops: Drops::default(),
        })
    }

    /// Gives it reliable connections to run.
    pub fn with_queue_pairs<Q: QueuePairs>(self, queue_pairs: Q) -> RoceLink<'a, E, Q> {
        let Self { port, drops, .. } = self;
        RoceLink {
            port,
            queue_pairs,
            drops,
        }
    }
}

impl<E: Ethernet, Q: QueuePairs> RoceLink<'_, E, Q> {
    /// Its addresses.
    pub fn config(&self) -> &Config {
        &self.port.wire.config
    }

    /// Its source of frames.
    pub fn ethernet_mut(&mut self) -> &mut E {
        &mut self.port.wire.ethernet
    }

    /// Its queue pairs, for posting work and collecting completions.
    pub fn queue_pairs_mut(&mut self) -> &mut Q {
        &mut self.queue_pairs
    }

    /// The frames that it has dropped.
    pub fn drops(&self) -> &Drops {
        &self.drops
    }

    fn handle_frame(
        &mut self,
        now: Now,
        len: usize,
        mad: &mut Packet,
    ) -> Result<Received, DropReason> {
        let Wire { config, buffer, .. } = &self.port.wire;
        match parse(config, buffer.get(..len).ok_or(DropReason::Malformed)?)? {
            Arrival::Discovery(message) => self.port.handle_discovery(now, message)?,
            Arrival::Roce(from, packet) if packet.bth.opcode().is_reliable_connection() => {
                if !self.queue_pairs.handle_packet(now, &from, packet) {
                    return Err(DropReason::UnknownQueuePair);
                }
            }
            Arrival::Roce(from, packet) => {
                *mad = parse_mad(from, packet)?;
                return Ok(Received::Packet);
            }
        }
        Ok(Received::Other)
    }
}

impl<E: Ethernet, Q: QueuePairs> Link for RoceLink<'_, E, Q> {
    fn routing(&self) -> Routing {
        Routing::NoSubnetManagement
    }

    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.port.send_mad(now, packet, token)
    }

    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        if let Some((token, outcome)) = self.port.release_mad() {
            return Some(Received::Completion(token, outcome));
        }
        let wire = &mut self.port.wire;
        // Frames come before timers: after a stall, the ACK that a timer waits for may be here.
        let received = wire.ethernet.receive(wire.buffer).map(|len| {
            self.handle_frame(now, len, packet)
                .unwrap_or_else(|reason| {
                    self.drops.count(reason);
                    match reason {
                        DropReason::Malformed | DropReason::BadIcrc => Received::Damaged,
                        _ => Received::Other,
                    }
                })
        });
        self.queue_pairs.poll(now, &mut self.port);
        self.port.ask_neighbours(now);
        received
    }

    fn deadline(&mut self, now: Now) -> Option<Instant> {
        let neighbours = &mut self.port.neighbours;
        let held = neighbours.releasable().map(|_| now.deadline(BUSY_PAUSE));
        earliest(
            earliest(held, neighbours.deadline()),
            self.queue_pairs.deadline(),
        )
    }
}

fn parse<'a>(config: &Config, frame: &'a [u8]) -> Result<Arrival<'a>, DropReason> {
    let frame = EthernetFrame::new_checked(frame).map_err(malformed)?;
    if frame.dst_addr().is_unicast() && frame.dst_addr() != config.mac {
        return Err(DropReason::NotForUs);
    }
    let ip = match frame.ethertype() {
        EthernetProtocol::Arp => {
            return Discovery::parse_arp(frame.payload()).map(Arrival::Discovery);
        }
        EthernetProtocol::Ipv4 => IpPacket::parse_v4(frame.payload())?,
        EthernetProtocol::Ipv6 => IpPacket::parse_v6(frame.payload())?,
        _ => return Err(DropReason::OtherProtocol),
    };
    match ip.header.protocol {
        IpProtocol::Icmpv6 => Discovery::parse_icmp(&ip, frame.src_addr()).map(Arrival::Discovery),
        IpProtocol::Udp => {
            let mut global = GlobalRoute::to(ip.header.source.into());
            global.gid_index = config
                .gid_index(ip.header.destination)
                .ok_or(DropReason::NotForUs)?;
            global.hop_limit = ip.header.hop_limit;
            global.traffic_class = ip.header.traffic_class;
            global.flow_label = ip.header.flow_label;
            let mut from = Address::default();
            from.global = Some(global);
            Ok(Arrival::Roce(from, roce::parse(&ip)?))
        }
        _ => Err(DropReason::OtherProtocol),
    }
}

fn parse_mad(mut peer: Address, packet: TransportPacket<'_>) -> Result<Packet, DropReason> {
    if (packet.bth.opcode(), packet.bth.destination()) != (Opcode::DATAGRAM, Qpn::GENERAL_SERVICES)
    {
        return Err(DropReason::UnknownQueuePair);
    }
    let (deth, payload) = Deth::split(packet.body).ok_or(DropReason::Malformed)?;
    if deth.q_key() != GENERAL_SERVICES_Q_KEY {
        return Err(DropReason::BadQKey);
    }
    peer.qpn = deth.source();
    let mad = Mad::from_slice(payload).map_err(malformed)?;
    Ok(Packet { peer, mad })
}
