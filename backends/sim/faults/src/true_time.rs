//! Keeps a broken clock away from the link.

use mad_core::link::{Link, Received, SendToken, Sent, TransmitError, Verdict, Wrapper};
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
    pub const fn wrap<L: Link>(&mut self, link: L) -> OnTrueTime<&mut Self, L> {
        OnTrueTime { time: self, link }
    }
}

/// Where an [`OnTrueTime`] gets the time.
pub trait SoundClock {
    /// The true time.
    fn read(&mut self) -> Now;
}

impl<O: Osal> SoundClock for &mut TrueTime<O> {
    fn read(&mut self) -> Now {
        self.now()
    }
}

/// One reading can serve a whole poll, of many ports.
impl SoundClock for Now {
    fn read(&mut self) -> Now {
        *self
    }
}

/// A link that runs on a sound clock, whatever time the stack gives it.
#[derive(Debug)]
pub struct OnTrueTime<T, L> {
    /// The sound clock.
    pub time: T,
    /// The link beneath.
    pub link: L,
}

impl<T: SoundClock, L: Link> Wrapper for OnTrueTime<T, L> {
    type Inner = L;

    fn inner(&self) -> &Self::Inner {
        &self.link
    }

    fn inner_mut(&mut self) -> &mut Self::Inner {
        &mut self.link
    }

    fn on_transmit(
        &mut self,
        _: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.link.transmit(self.time.read(), packet, token)
    }

    fn on_receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        self.link.receive(self.time.read(), packet)
    }

    fn on_deadline(&mut self, now: Now) -> Option<Instant> {
        let true_now = self.time.read();
        Some(now.translate(self.link.deadline(true_now)?, true_now))
    }

    fn on_process_mad(&mut self, _: Now, packet: &mut Packet) -> Verdict {
        self.link.process_mad(self.time.read(), packet)
    }
}
