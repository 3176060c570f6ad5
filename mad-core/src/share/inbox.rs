//! A queue from interrupt handlers to the stack.

use mad_osal::{Now, Wake};

use super::guarded::{Guarded, Notifier};
use crate::link::{Link, LinkError, Received, SendToken, Wrapper};
use crate::wire::Packet;

/// Room for one entry of an [`Inbox`].
#[derive(Clone, Debug)]
pub struct InboxSlot {
    what: Received,
    packet: Packet,
}

impl InboxSlot {
    /// Unused room.
    pub const EMPTY: Self = Self {
        what: Received::Other,
        packet: Packet::EMPTY,
    };
}

/// Takes what a driver receives, in any context, and keeps it in order for the stack.
///
/// `S` is an array or a slice of [`InboxSlot`]. Nothing here blocks.
///
/// ```
/// use mad_core::share::{InboxSlot, Inbox};
/// use mad_core::wire::Packet;
/// # #[derive(Clone)] struct Waker;
/// # impl mad_osal::Wake for Waker { fn wake(&self) {} }
///
/// static INBOX: Inbox<[InboxSlot; 1], Waker> = Inbox::new([InboxSlot::EMPTY]);
///
/// // The stack's task polls `INBOX.feed(transmitter, os.waker())`. The interrupt handler calls:
/// assert!(INBOX.deliver(&Packet::EMPTY).is_ok());
/// assert!(INBOX.deliver(&Packet::EMPTY).is_err());
/// assert_eq!(INBOX.overflows(), 1);
/// ```
#[derive(Debug)]
pub struct Inbox<S, W> {
    ring: Guarded<Ring<S>>,
    owner: Notifier<W>,
}

/// An [`Inbox`] had no room. It has counted what it dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[error("the inbox is full: give it more room, or poll the stack sooner")]
pub struct InboxFull;

impl<S: AsMut<[InboxSlot]>, W: Wake> Inbox<S, W> {
    /// An empty inbox in `storage`.
    pub const fn new(storage: S) -> Self {
        Self {
            ring: Guarded::new(Ring {
                storage,
                first: 0,
                len: 0,
                overflows: 0,
            }),
            owner: Notifier::new(),
        }
    }

    /// A link that sends through `transmitter` and receives from this inbox. From now on every
    /// delivery raises `waker`, which is that of the task that polls the stack.
    pub fn feed<L: Link>(&self, transmitter: L, waker: W) -> InboxLink<'_, L, S, W> {
        self.owner.connect(waker);
        InboxLink {
            transmitter,
            inbox: self,
        }
    }

    /// Queues a copy of a packet that has arrived.
    pub fn deliver(&self, packet: &Packet) -> Result<(), InboxFull> {
        self.push(Received::Packet, Some(packet))
    }

    /// Queues the end of a transmission that was [`Sent::Pending`](crate::link::Sent::Pending). If this is dropped, the send
    /// still ends, as [`Failure::LinkStalled`](crate::Failure::LinkStalled).
    pub fn complete(
        &self,
        token: SendToken,
        result: Result<(), LinkError>,
    ) -> Result<(), InboxFull> {
        self.push(Received::Completion(token, result), None)
    }

    /// Has the stack count something that arrived damaged.
    pub fn report_damage(&self) -> Result<(), InboxFull> {
        self.push(Received::Damaged, None)
    }

    /// Takes the oldest entry, as [`Link::receive`] does. It is for a link that holds its inbox.
    pub fn take(&self, packet: &mut Packet) -> Option<Received> {
        self.ring.with(|ring| ring.pop(packet))
    }

    /// How many entries found no room.
    pub fn overflows(&self) -> u64 {
        self.ring
            .with(|ring| Some(ring.overflows))
            .unwrap_or_default()
    }

    fn push(&self, what: Received, packet: Option<&Packet>) -> Result<(), InboxFull> {
        self.ring
            .with(|ring| ring.push(what, packet))
            .ok_or(InboxFull)?;
        self.owner.notify();
        Ok(())
    }
}

/// heapless's queues own their storage, and a C caller's has no size until run time.
struct Ring<S> {
    storage: S,
    first: usize,
    len: usize,
    overflows: u64,
}

impl<S: AsMut<[InboxSlot]>> Ring<S> {
    fn push(&mut self, what: Received, packet: Option<&Packet>) -> Option<()> {
        let entries = self.storage.as_mut();
        if self.len >= entries.len() {
            self.overflows = self.overflows.saturating_add(1);
            return None;
        }
        let entry = entries.get_mut((self.first + self.len).checked_rem(entries.len())?)?;
        entry.what = what;
        if let Some(packet) = packet {
            entry.packet.clone_from(packet);
        }
        self.len += 1;
        Some(())
    }

    fn pop(&mut self, packet: &mut Packet) -> Option<Received> {
        let entries = self.storage.as_mut();
        self.len = self.len.checked_sub(1)?;
        let entry = entries.get(self.first)?;
        self.first = (self.first + 1).checked_rem(entries.len())?;
        if entry.what == Received::Packet {
            packet.clone_from(&entry.packet);
        }
        Some(entry.what)
    }
}

/// The link that [`Inbox::feed`] gives.
#[derive(Debug)]
pub struct InboxLink<'a, L, S, W> {
    /// Sends the packets. Anything that it receives itself comes before the inbox's entries.
    pub transmitter: L,
    inbox: &'a Inbox<S, W>,
}

impl<L: Link, S: AsMut<[InboxSlot]>, W: Wake> Wrapper for InboxLink<'_, L, S, W> {
    type Inner = L;

    fn inner(&self) -> &Self::Inner {
        &self.transmitter
    }

    fn inner_mut(&mut self) -> &mut Self::Inner {
        &mut self.transmitter
    }

    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        self.transmitter
            .receive(now, packet)
            .or_else(|| self.inbox.take(packet))
    }
}
