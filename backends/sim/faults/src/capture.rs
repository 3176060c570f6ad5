//! Writes packets as a pcap file of ERF records, which Wireshark decodes with no settings.

use core::time::Duration;

use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError, Verdict, Wrapper};
use mad_core::timing::Psn;
use mad_core::wire::{
    Bth, Deth, DirectedSmp, GENERAL_SERVICES_Q_KEY, Lid, Mad, Opcode, Packet, Qpn,
};
use mad_osal::{Instant, Now};

use crate::Direction;

const PCAP_NANOSECOND_MAGIC: u32 = 0xa1b2_3c4d;
/// Version 2.4, as two little-endian halves.
const PCAP_VERSION: u32 = 0x0004_0002;
const LINK_TYPE_ERF: u32 = 197;
const ERF_INFINIBAND: u8 = 21;
const ERF_VARYING_LENGTH: u8 = 4;

/// The ICRC and the VCRC. They are left zero, which Wireshark accepts; it does need them present.
const CRCS: [u8; 6] = [0; 6];
const LRH_LEN: usize = 8;
const WIRE_LEN: u16 = (LRH_LEN + Bth::LEN + Deth::LEN + Mad::LEN + CRCS.len()) as u16;
const RECORD_LEN: u16 = 16 + WIRE_LEN;
const MANAGEMENT_LANE: u8 = 15;
const NEXT_HEADER_BTH: u8 = 2;

/// Where a [`Capture`] puts its bytes.
pub trait Sink {
    /// Why writing failed.
    type Error;

    /// Writes all of `bytes`.
    fn write(&mut self, bytes: &[u8]) -> Result<(), Self::Error>;

    /// Called after each whole record, so that a buffer can be flushed.
    fn end_record(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// A packet capture. If its sink fails it stops, traffic goes on, and
/// [`finish`](Self::finish) gives the error.
///
/// A link sees MADs and addresses, so the headers around each MAD are made up from those. They
/// have the default P_Key and no GRH.
#[derive(Debug)]
pub struct Capture<S: Sink> {
    sink: S,
    epoch: Duration,
    local_lid: Lid,
    result: Result<(), S::Error>,
}

impl<S: Sink> Capture<S> {
    /// Writes the file's header. `epoch` is the time since 1970 at [`Instant::ZERO`].
    pub fn new(mut sink: S, epoch: Duration) -> Result<Self, S::Error> {
        let (zone, accuracy, longest) = (0, 0, u16::MAX.into());
        let start = [PCAP_NANOSECOND_MAGIC, PCAP_VERSION, zone, accuracy];
        for word in start.into_iter().chain([longest, LINK_TYPE_ERF]) {
            sink.write(&word.to_le_bytes())?;
        }
        sink.end_record()?;
        Ok(Self::continuing(sink, epoch))
    }

    /// Like [`new`](Self::new), for a sink that has its header already.
    pub const fn continuing(sink: S, epoch: Duration) -> Self {
        Self {
            sink,
            epoch,
            local_lid: Lid::UNASSIGNED,
            result: Ok(()),
        }
    }

    /// The LID to show for our end of LID-routed packets. It is 0 at first.
    pub const fn set_local_lid(&mut self, lid: Lid) {
        self.local_lid = lid;
    }

    /// Captures the traffic of `link`, which may be owned or borrowed.
    pub const fn wrap<L: Link>(&mut self, link: L) -> Captured<'_, S, L> {
        Captured {
            capture: self,
            link,
        }
    }

    /// The error that stopped the capture, if one has.
    pub fn error(&self) -> Option<&S::Error> {
        self.result.as_ref().err()
    }

    /// Gives back the sink, unless it failed.
    pub fn finish(self) -> Result<S, S::Error> {
        self.result.map(|()| self.sink)
    }

    fn record(&mut self, now: Now, direction: Direction, packet: &Packet) {
        if self.result.is_ok() {
            let time = self.epoch.saturating_add(now.since(Instant::ZERO));
            self.result = self
                .write_record_headers(time)
                .and_then(|()| self.write_packet(direction, packet))
                .and_then(|()| self.sink.end_record());
        }
    }

    fn write_record_headers(&mut self, time: Duration) -> Result<(), S::Error> {
        let (seconds, nanos) = (time.as_secs() as u32, time.subsec_nanos());
        let fraction = ((u64::from(nanos) << 32) / 1_000_000_000) as u32;
        let len = RECORD_LEN.into();
        // The pcap record's header, and then ERF's, which starts with the time again.
        for word in [seconds, nanos, len, len, fraction, seconds] {
            self.sink.write(&word.to_le_bytes())?;
        }
        self.write_parts(&[
            &[ERF_INFINIBAND, ERF_VARYING_LENGTH],
            &RECORD_LEN.to_be_bytes(),
            &[0; 2],
            &WIRE_LEN.to_be_bytes(),
        ])
    }

    fn write_packet(&mut self, direction: Direction, packet: &Packet) -> Result<(), S::Error> {
        let (lane, qpn, q_key) = if packet.mad.class().is_subnet_management() {
            (MANAGEMENT_LANE, Qpn::SUBNET_MANAGEMENT, 0)
        } else {
            (0, Qpn::GENERAL_SERVICES, GENERAL_SERVICES_Q_KEY)
        };
        let lid = match packet.peer.lid {
            Lid::PERMISSIVE => Lid::PERMISSIVE,
            _ => self.local_lid,
        };
        let (ours, theirs) = ((lid, qpn), (packet.peer.lid, packet.peer.qpn));
        let ((from_lid, from_qpn), (to_lid, to_qpn)) = match direction {
            Direction::Out => (ours, theirs),
            Direction::In => (theirs, ours),
        };
        let service_level = packet.peer.service_level << 4;
        let bth = Bth::new(Opcode::DATAGRAM, to_qpn, Psn::default());
        let deth = Deth::new(q_key, from_qpn);
        self.write_parts(&[
            &[lane << 4, service_level | NEXT_HEADER_BTH],
            &to_lid.0.to_be_bytes(),
            &(WIRE_LEN / 4).to_be_bytes(),
            &from_lid.0.to_be_bytes(),
            bth.as_bytes(),
            deth.as_bytes(),
            packet.mad.as_bytes(),
            &CRCS,
        ])
    }

    fn write_parts(&mut self, parts: &[&[u8]]) -> Result<(), S::Error> {
        parts.iter().try_for_each(|part| self.sink.write(part))
    }
}

/// A link whose traffic goes to a [`Capture`].
#[non_exhaustive]
pub struct Captured<'a, S: Sink, L> {
    /// Takes a copy of each packet.
    pub capture: &'a mut Capture<S>,
    /// The link beneath.
    pub link: L,
}

impl<S: Sink, L: core::fmt::Debug> core::fmt::Debug for Captured<'_, S, L> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Captured")
            .field("link", &self.link)
            .finish_non_exhaustive()
    }
}

impl<S: Sink, L: Link> Wrapper for Captured<'_, S, L> {
    type Inner = L;

    fn inner(&self) -> &Self::Inner {
        &self.link
    }

    fn inner_mut(&mut self) -> &mut Self::Inner {
        &mut self.link
    }

    fn on_transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        let sent = self.link.transmit(now, packet, token)?;
        self.capture.record(now, Direction::Out, packet);
        Ok(sent)
    }

    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        let received = self.link.receive(now, packet)?;
        if received == Received::Packet {
            self.capture.record(now, Direction::In, packet);
        }
        Some(received)
    }

    /// An SMP to the local port never reaches the wire, so it is captured here.
    fn on_process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        let is_local = matches!(self.routing(), Routing::Stack(_))
            && DirectedSmp::new(&packet.mad).is_some_and(|route| {
                route.hop_count() == 0
                    && route.source_lid() == Lid::PERMISSIVE
                    && route.destination_lid() == Lid::PERMISSIVE
            });
        if is_local {
            self.capture.record(now, Direction::Out, packet);
        }
        let verdict = self.link.process_mad(now, packet);
        if is_local && verdict == Verdict::Reply {
            self.capture.record(now, Direction::In, packet);
        }
        verdict
    }
}
