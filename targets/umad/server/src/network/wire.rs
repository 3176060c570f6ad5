//! What a packet passes between a stack and its port.

use mad_core::link::{Link, Received, Routing, SendToken, Sent, TransmitError, Verdict};
use mad_core::wire::{AttributeId, Class, Mad, Method, Packet};
use mad_faults::{Faulty, HeldSlot, Injector};
use mad_osal::{Instant, Now};

type Losses<'a, L> = Faulty<'a, [HeldSlot; 0], L>;
type Delays<'a, L> = Faulty<'a, Vec<HeldSlot>, L>;

/// A link with faults that each packet meets once.
///
/// A packet from one stack to another meets them as it leaves. Only those that a node made meet
/// them as they arrive.
pub(super) struct Wire<'a>(Delays<'a, Losses<'a, Sorter<'a>>>);

/// Carries other stacks' packets past the injectors, which leave [`Received::Other`] alone.
struct Sorter<'a> {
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
        Self(delays.wrap(losses.wrap(Sorter { link, is_carrying })))
    }
}

/// Whether a node's own agents send such a MAD, and not a program on it.
fn is_made_by_a_node(mad: &Mad) -> bool {
    (mad.class().is_subnet_management() || mad.class() == Class::PERFORMANCE)
        && matches!(mad.method(), Method::GET_RESPONSE | Method::TRAP)
        && mad.attribute_id() != AttributeId::SM_INFO
}

/// Passes on every method of [`Link`] but `receive`.
macro_rules! pass_on {
    ($field:tt) => {
        fn routing(&self) -> Routing {
            self.$field.routing()
        }

        fn transmit(
            &mut self,
            now: Now,
            packet: &Packet,
            token: SendToken,
        ) -> Result<Sent, TransmitError> {
            self.$field.transmit(now, packet, token)
        }

        fn deadline(&mut self, now: Now) -> Option<Instant> {
            self.$field.deadline(now)
        }

        fn process_mad(&mut self, now: Now, packet: &mut Packet) -> Verdict {
            self.$field.process_mad(now, packet)
        }
    };
}

impl Link for Sorter<'_> {
    pass_on!(link);

    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        let received = self.link.receive(now, packet)?;
        self.is_carrying = received == Received::Packet && !is_made_by_a_node(&packet.mad);
        Some(if self.is_carrying {
            Received::Other
        } else {
            received
        })
    }
}

impl Link for Wire<'_> {
    pass_on!(0);

    fn receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        let received = self.0.receive(now, packet)?;
        let was_carried = std::mem::take(&mut self.0.link.link.is_carrying);
        Some(if was_carried {
            Received::Packet
        } else {
            received
        })
    }
}
