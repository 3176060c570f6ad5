//! Loses, duplicates and delays packets.

use core::num::NonZeroU64;
use core::time::Duration;

use mad_core::link::{Link, Received, SendToken, Sent, TransmitError, Wrapper};
use mad_core::wire::Packet;
use mad_osal::{Instant, Now, earliest};
use oorandom::Rand32;

use crate::held::HeldQueue;
use crate::{Direction, Fault, FaultKind, HeldSlot, Probability};

const MAX_PLANNED_DROPS: usize = 8;
/// When to offer a held packet again to a link that was busy.
const BUSY_PAUSE: Duration = Duration::from_micros(100);

/// What an [`Injector`] has really done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultCounters {
    /// Packets taken from the stack, whatever became of them.
    pub sent: u64,
    /// Packets taken from the link, whatever became of them.
    pub received: u64,
    /// Packets that `loss` took, in either direction.
    pub lost: u64,
    /// Packets that `drop-nth` took.
    pub dropped_nth: u64,
    /// Extra copies made.
    pub duplicated: u64,
    /// Packets held back.
    pub delayed: u64,
    /// Delays and copies that were skipped because the storage was full.
    pub no_room: u64,
    /// Held packets that the link refused when their time came.
    pub refused: u64,
}

impl FaultCounters {
    /// What the faults did, by name, leaving out what never happened.
    pub fn effects(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let counts = [
            ("lost", self.lost.saturating_add(self.dropped_nth)),
            ("duplicated", self.duplicated),
            ("delayed", self.delayed),
            ("no_room", self.no_room),
            ("refused", self.refused),
        ];
        counts.into_iter().filter(|&(_, count)| count > 0)
    }
}

/// Why an [`Injector`] did not take a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetFaultError {
    /// The fault is for the simulated fabric or the clock.
    #[error("{0} is not a fault of the link: apply it to the simulated fabric or the clock")]
    NotOfTheLink(FaultKind),
    /// Too many `drop-nth` faults are waiting for their packets.
    #[error("at most {MAX_PLANNED_DROPS} drop-nth faults can wait at once")]
    TooManyDrops,
}

/// The faults of one link. The same seed and the same traffic give the same faults.
///
/// `S` is room for the packets that are delayed or duplicated at one time: a slice, an array or a
/// `Vec` of [`HeldSlot`]. Losses need none.
#[derive(Debug)]
pub struct Injector<S> {
    random: Rand32,
    loss: Probability,
    duplicate: Probability,
    delay: Duration,
    /// The values of `counters.sent` whose packets are to be dropped. A value that the
    /// counter has reached marks a free place.
    planned_drops: [u64; MAX_PLANNED_DROPS],
    /// A packet escaped loss and then met a busy link. It must not run the risk twice.
    spared: bool,
    held: HeldQueue<S>,
    counters: FaultCounters,
}

impl<S: AsMut<[HeldSlot]>> Injector<S> {
    /// Starts with no faults.
    pub fn new(seed: u64, storage: S) -> Self {
        Self {
            random: Rand32::new(seed),
            loss: Probability::NEVER,
            duplicate: Probability::NEVER,
            delay: Duration::ZERO,
            planned_drops: [0; MAX_PLANNED_DROPS],
            spared: false,
            held: HeldQueue::new(storage),
            counters: FaultCounters::default(),
        }
    }

    /// Applies `fault` from now on. It replaces one of its kind, except that `drop-nth` adds up.
    pub fn set(&mut self, fault: Fault<'_>) -> Result<(), SetFaultError> {
        match fault {
            Fault::Loss(chance) => self.loss = chance,
            Fault::Duplicate(chance) => self.duplicate = chance,
            Fault::Delay(limit) => self.delay = limit,
            Fault::DropNth(nth) => {
                let sent = self.counters.sent;
                let free = self.planned_drops.iter_mut().find(|at| **at <= sent);
                *free.ok_or(SetFaultError::TooManyDrops)? = sent.saturating_add(nth.get());
            }
            other => return Err(SetFaultError::NotOfTheLink(other.kind())),
        }
        Ok(())
    }

    /// Ends the faults of one kind. Packets that are held still come out at their time.
    pub fn clear(&mut self, kind: FaultKind) {
        match kind {
            FaultKind::Loss => self.loss = Probability::NEVER,
            FaultKind::Duplicate => self.duplicate = Probability::NEVER,
            FaultKind::Delay => self.delay = Duration::ZERO,
            FaultKind::DropNth => self.planned_drops.fill(0),
            _ => {}
        }
    }

    /// The faults in force. Each `drop-nth` counts from now.
    pub fn faults(&self) -> impl Iterator<Item = Fault<'static>> {
        let standing = [
            (self.loss != Probability::NEVER).then_some(Fault::Loss(self.loss)),
            (self.duplicate != Probability::NEVER).then_some(Fault::Duplicate(self.duplicate)),
            (!self.delay.is_zero()).then_some(Fault::Delay(self.delay)),
        ];
        let drops = self
            .planned_drops
            .iter()
            .filter_map(|at| NonZeroU64::new(at.saturating_sub(self.counters.sent)));
        standing
            .into_iter()
            .flatten()
            .chain(drops.map(Fault::DropNth))
    }

    /// What has been done so far.
    pub const fn counters(&self) -> &FaultCounters {
        &self.counters
    }

    /// How many packets are held now.
    pub const fn held(&self) -> usize {
        self.held.len()
    }

    /// Puts the faults in front of `link`, which may be owned or borrowed.
    pub const fn wrap<L: Link>(&mut self, link: L) -> Faulty<'_, S, L> {
        Faulty {
            injector: self,
            link,
        }
    }

    fn happens(&mut self, chance: Probability) -> bool {
        chance != Probability::NEVER && chance.admits(self.random.rand_u32())
    }

    fn loses(&mut self) -> bool {
        let lost = self.happens(self.loss);
        self.counters.lost += u64::from(lost);
        lost
    }

    fn drops_next(&mut self) -> bool {
        let dropped = self.planned_drops.contains(&(self.counters.sent + 1));
        self.counters.dropped_nth += u64::from(dropped);
        dropped
    }

    /// Returns whether `packet` is now held.
    fn delays(&mut self, now: Now, direction: Direction, packet: &Packet) -> bool {
        let delayed = !self.delay.is_zero() && self.hold(now, direction, packet);
        self.counters.delayed += u64::from(delayed);
        delayed
    }

    fn maybe_duplicate(&mut self, now: Now, direction: Direction, packet: &Packet) {
        if self.happens(self.duplicate) && self.hold(now, direction, packet) {
            self.counters.duplicated += 1;
        }
    }

    fn hold(&mut self, now: Now, direction: Direction, packet: &Packet) -> bool {
        let nanos = self
            .delay
            .as_nanos()
            .saturating_mul(self.random.rand_u32().into())
            >> 32;
        let delay = Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX));
        let due = now.instant().saturating_add(delay);
        let held = self.held.push(due, direction, packet);
        self.counters.no_room += u64::from(!held);
        held
    }
}

/// A link behind an [`Injector`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Faulty<'a, S, L> {
    /// The faults, which may be changed at any time.
    pub injector: &'a mut Injector<S>,
    /// The link beneath.
    pub link: L,
}

impl<S: AsMut<[HeldSlot]>, L: Link> Faulty<'_, S, L> {
    /// Lets go of one held packet, if one is due.
    fn release(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        let Injector { held, counters, .. } = &mut *self.injector;
        let first = held.first().filter(|first| now.has_reached(first.due))?;
        if first.direction == Direction::In {
            packet.clone_from(&first.packet);
            held.remove_first();
            return Some(Received::Packet);
        }
        match self.link.transmit(now, &first.packet, SendToken::UNTRACKED) {
            Err(TransmitError::Busy) => held.postpone_first(now.deadline(BUSY_PAUSE)),
            result => {
                counters.refused += u64::from(result.is_err());
                held.remove_first();
            }
        }
        Some(Received::Other)
    }
}

impl<S: AsMut<[HeldSlot]>, L: Link> Wrapper for Faulty<'_, S, L> {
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
        let injector = &mut *self.injector;
        let spared = core::mem::take(&mut injector.spared);
        let mut sent = Sent::Done;
        if !(injector.drops_next() || (!spared && injector.loses())) {
            if !injector.delays(now, Direction::Out, packet) {
                sent = self
                    .link
                    .transmit(now, packet, token)
                    .inspect_err(|error| injector.spared = *error == TransmitError::Busy)?;
            }
            injector.maybe_duplicate(now, Direction::Out, packet);
        }
        injector.counters.sent += 1;
        Ok(sent)
    }

    fn on_receive(&mut self, now: Now, packet: &mut Packet) -> Option<Received> {
        if let Some(released) = self.release(now, packet) {
            return Some(released);
        }
        let received = self.link.receive(now, packet)?;
        if received != Received::Packet {
            return Some(received);
        }
        let injector = &mut *self.injector;
        injector.counters.received += 1;
        if injector.loses() {
            return Some(Received::Other);
        }
        let delayed = injector.delays(now, Direction::In, packet);
        injector.maybe_duplicate(now, Direction::In, packet);
        Some(if delayed { Received::Other } else { received })
    }

    fn on_deadline(&mut self, now: Now) -> Option<Instant> {
        let held = self.injector.held.first().map(|first| first.due);
        earliest(held, self.link.deadline(now))
    }
}
