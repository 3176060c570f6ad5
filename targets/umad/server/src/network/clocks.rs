//! Keeps the stacks' clock, which may be broken, away from the network.
//!
//! `TrueTime::wrap` does the same, but reads its clock in every call on a link. Here one reading
//! serves a whole poll of every port.

use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::wire::Packet;
use mad_osal::{Instant, Now};

/// One moment, by the stacks' clock and by the network's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clocks {
    pub(super) stack: Now,
    pub(super) network: Now,
}

impl Clocks {
    pub(super) fn for_stack(self, deadline: Option<Instant>) -> Option<Instant> {
        deadline.map(|at| self.stack.translate(at, self.network))
    }

    pub(super) fn wrap<L>(self, link: L) -> OnNetworkTime<L> {
        OnNetworkTime { clocks: self, link }
    }
}

pub(super) struct OnNetworkTime<L> {
    clocks: Clocks,
    link: L,
}

impl<L: Link> Link for OnNetworkTime<L> {
    fn routing(&self) -> Routing {
        self.link.routing()
    }

    fn transmit(
        &mut self,
        _: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.link.transmit(self.clocks.network, packet, token)
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        self.link.receive(self.clocks.network, packet)
    }

    fn deadline(&mut self, _: Now) -> Option<Instant> {
        self.clocks
            .for_stack(self.link.deadline(self.clocks.network))
    }

    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        self.link.process_mad(self.clocks.network, packet)
    }
}
