//! Links that are made of another link.

use mad_osal::{Instant, Now};

use super::{Hook, Link, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use crate::wire::Packet;

/// A link that changes some of what another does. Implement this in place of [`Link`], and whatever
/// you leave out is passed on, so the inner link keeps its deadline and its hook.
///
/// ```
/// use mad_core::link::{Link, Received, Wrapper};
/// use mad_core::wire::Packet;
/// use mad_osal::Now;
///
/// struct Counted<L> {
///     link: L,
///     packets: u64,
/// }
///
/// impl<L: Link> Wrapper for Counted<L> {
///     type Inner = L;
///
///     fn inner(&self) -> &L {
///         &self.link
///     }
///
///     fn inner_mut(&mut self) -> &mut L {
///         &mut self.link
///     }
///
///     fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
///         let received = self.link.receive(now, packet)?;
///         self.packets += u64::from(received == Received::Packet);
///         Some(received)
///     }
/// }
/// ```
pub trait Wrapper {
    /// The link beneath.
    type Inner: Link + ?Sized;

    /// The link beneath.
    fn inner(&self) -> &Self::Inner;

    /// The link beneath.
    fn inner_mut(&mut self) -> &mut Self::Inner;

    /// Stands for [`Link::transmit`].
    #[inline]
    fn on_transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.inner_mut().transmit(now, packet, token)
    }

    /// Stands for [`Link::receive`].
    #[inline]
    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        self.inner_mut().receive(now, packet)
    }

    /// Stands for [`Link::deadline`]. A wrapper with timers gives the earlier of its own and the
    /// inner link's.
    #[inline]
    fn on_deadline(&mut self, now: Now) -> Option<Instant> {
        self.inner_mut().deadline(now)
    }

    /// Stands for [`Link::process_mad`].
    #[inline]
    fn on_process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.inner_mut().process_mad(now, packet)
    }
}

#[diagnostic::do_not_recommend]
#[deny(clippy::missing_trait_methods)]
impl<W: Wrapper> Link for W {
    #[inline]
    fn routing(&self) -> Routing {
        self.inner().routing()
    }

    #[inline]
    fn transmit(
        &mut self,
        now: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        self.on_transmit(now, packet, token)
    }

    #[inline]
    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        self.on_receive(now, packet)
    }

    #[inline]
    fn deadline(&mut self, now: Now) -> Option<Instant> {
        self.on_deadline(now)
    }

    #[inline]
    fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        self.on_process_mad(now, packet)
    }
}

impl<L: Link + ?Sized> Wrapper for &mut L {
    type Inner = L;

    fn inner(&self) -> &L {
        self
    }

    fn inner_mut(&mut self) -> &mut L {
        self
    }
}

/// A link with a hook in front of its own.
#[derive(Debug)]
pub struct Hooked<L, H> {
    /// Moves the packets, and sees the MADs that `hook` declines.
    pub link: L,
    /// Sees every MAD first.
    pub hook: H,
}

impl<L: Link, H: Hook> Wrapper for Hooked<L, H> {
    type Inner = L;

    fn inner(&self) -> &L {
        &self.link
    }

    fn inner_mut(&mut self) -> &mut L {
        &mut self.link
    }

    fn on_process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
        match self.hook.process_mad(now, packet) {
            Verdict::NotMine => self.link.process_mad(now, packet),
            verdict => verdict,
        }
    }
}
