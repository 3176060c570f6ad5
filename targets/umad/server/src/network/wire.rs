//! What a packet passes between a stack and its port.

use mad_core::link::{Link, Received, Wrapper};
use mad_core::wire::{AttributeId, Class, Mad, Method, Packet};
use mad_faults::{Faulty, HeldSlot, Injector};
use mad_osal::Now;

type Losses<'a, L> = Faulty<'a, [HeldSlot; 0], L>;
type Delays<'a, L> = Faulty<'a, Vec<HeldSlot>, L>;

/// A link with faults that each packet meets once.
///
/// A packet from one stack to another meets them as it leaves. Only those that a node made meet
/// them as they arrive.
pub(super) struct Wire<'a>(Delays<'a, Losses<'a, Bypass<'a>>>);

/// Carries other stacks' packets past the injectors, which leave [`Received::Other`] alone.
pub(super) struct Bypass<'a> {
    link: &'a mut dyn Link,
    is_carrying: bool,
}

impl<'a> Wire<'a> {
    pub(super) fn new(
        link: &'a mut dyn Link,
        losses: &'a mut Injector<[HeldSlot; 0]>,
        delays: &'a mut Injector<Vec<HeldSlot>>,
    ) -> Self {
        let is_carrying = false;
        Self(delays.wrap(losses.wrap(Bypass { link, is_carrying })))
    }
}

/// Whether a node's own agents send such a MAD, and not a program on it.
fn is_made_by_a_node(mad: &Mad) -> bool {
    (mad.class().is_subnet_management() || mad.class() == Class::PERFORMANCE)
        && matches!(mad.method(), Method::GET_RESPONSE | Method::TRAP)
        && mad.attribute_id() != AttributeId::SM_INFO
}

impl<'a> Wrapper for Bypass<'a> {
    type Inner = dyn Link + 'a;

    fn inner(&self) -> &Self::Inner {
        self.link
    }

    fn inner_mut(&mut self) -> &mut Self::Inner {
        self.link
    }

    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        let received = self.link.receive(now, packet)?;
        self.is_carrying = received == Received::Packet && !is_made_by_a_node(&packet.mad);
        Some(if self.is_carrying {
            Received::Other
        } else {
            received
        })
    }
}

impl<'a> Wrapper for Wire<'a> {
    type Inner = Delays<'a, Losses<'a, Bypass<'a>>>;

    fn inner(&self) -> &Self::Inner {
        &self.0
    }

    fn inner_mut(&mut self) -> &mut Self::Inner {
        &mut self.0
    }

    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        let received = self.0.receive(now, packet)?;
        let was_carried = std::mem::take(&mut self.0.link.link.is_carrying);
        Some(if was_carried {
            Received::Packet
        } else {
            received
        })
    }
}
