//! A host that is fed the packets of one message by hand.

use mad_core::Request;

use super::*;

/// A host that is receiving, and a packet of the message.
pub(super) struct Receiving {
    pub(super) host: Host,
    pub(super) packet: Packet,
}

impl Receiving {
    pub(super) fn request(host: Host) -> Self {
        let packet = from_peer(vendor_mad(Method::SET));
        Self { host, packet }
    }

    pub(super) fn reply(mut host: Host, options: fn(Request<'_>) -> Request<'_>) -> Self {
        host.get(options);
        let packet = reply_to(&host.link.sent.remove(0).packet);
        Self { host, packet }
    }

    /// Delivers a packet whose data is its segment number, and gives what is sent because of it.
    pub(super) fn take(&mut self, header: RmppHeader) -> Vec<RmppHeader> {
        let mut packet = with_header(self.packet.clone(), header);
        let number = packet.mad.as_bytes()[31];
        packet.mad.data_mut().fill(number);
        self.host.arrive(packet);
        take_headers(&mut self.host)
    }

    pub(super) fn middle(&mut self, segment: u32) -> Vec<RmppHeader> {
        self.take(data(segment, false, 0))
    }

    pub(super) fn at(&mut self, millis: u64) -> Vec<RmppHeader> {
        self.host.run_until(at(millis));
        take_headers(&mut self.host)
    }
}
