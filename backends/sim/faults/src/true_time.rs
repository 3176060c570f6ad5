//! Keeps a broken clock away from the link.

use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::wire::Packet;
use mad_osal::{Instant, Now, Osal, Timebase};

/// A sound clock for links, apart from the stack's.
///
/// A real fabric carries on when a host's clock stops. A simulated one, a delay and a capture's
/// timestamps do too if they are wrapped in this.
#[derive(Debug)]
pub struct TrueTime<O> {
    os: O,
    timebase: Timebase,
}

impl<O: Osal> TrueTime<O> {
    /// Starts at [`Instant::ZERO`] on the counter of `os`. It never waits on `os`.
    pub fn new(mut os: O) -> Self {
        let timebase = Timebase::starting_at(os.clock(), os.ticks());
        Self { os, timebase }
    }

    /// Reads the sound clock.
    pub fn now(&mut self) -> Now {
        self.timebase.observe(self.os.ticks())
    }

    /// Has `link`, which may be owned or borrowed, run on this clock.
    pub const fn wrap<L: Link>(&mut self, link: L) -> OnTrueTime<'_, O, L> {
        OnTrueTime { time: self, link }
    }
}

/// A link that runs on a [`TrueTime`], whatever time the stack gives it.
#[derive(Debug)]
#[non_exhaustive]
pub struct OnTrueTime<'a, O, L> {
    /// The sound clock.
    pub time: &'a mut TrueTime<O>,
    /// The link beneath.
    pub link: L,
}

impl<O: Osal, L: Link> Link for OnTrueTime<'_, O, L> {
    fn routing(&self) -> Routing {
        self.link.routing()
    }

    fn transmit(
        &mut self,
        _: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.link.transmit(self.time.now(), packet, token)
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        self.link.receive(self.time.now(), packet)
    }

    fn deadline(&mut self, now: Now) -> Option<Instant> {
        let true_now = self.time.now();
        Some(now.translate(self.link.deadline(true_now)?, true_now))
    }

    fn process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        self.link.process_mad(self.time.now(), packet)
    }
}
