//! Makes ACKs, STOPs and ABORTs out of the packets that they concern.

use crate::stack::{Port, Stack};
use crate::wire::{Method, Packet, Rmpp, RmppHeader};

impl Stack<'_> {
    /// Turns a received packet into the control packet that answers it, and sends that.
    pub(super) fn reply_with(
        &mut self,
        port: &mut Port<'_>,
        packet: &mut Packet,
        header: RmppHeader,
    ) {
        packet.peer = packet.peer.for_reply();
        packet
            .mad
            .set_method(Method(packet.mad.method().0 ^ Method::RESPONSE_BIT));
        make_control(packet, header);
        self.emit(port, packet);
    }
}

pub(super) fn set_header(packet: &mut Packet, header: RmppHeader) {
    if let Some(mut rmpp) = Rmpp::new(&mut packet.mad) {
        rmpp.set_header(header);
    }
}

pub(super) fn make_control(packet: &mut Packet, header: RmppHeader) {
    set_header(packet, header);
    packet.mad.data_mut().fill(0);
}
