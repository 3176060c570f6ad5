//! What each port counts.

/// The words of four bytes in a MAD's packet, from its first header to its invariant CRC.
const WORDS_PER_PACKET: u64 = 72;

#[derive(Clone, Copy, Debug)]
pub(crate) enum ErrorKind {
    LinkDowned,
    Relay,
    SendDiscard,
    SendConstraint,
    ReceiveConstraint,
    Vl15Dropped,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Quantity {
    Errors(ErrorKind),
    SentWords,
    ReceivedWords,
    SentPackets,
    ReceivedPackets,
}

/// Names one counter of one attribute. Each is reset apart from the others.
pub(crate) type CounterId = (u16, u8);

/// Totals since power-on. A reset only notes the total, so a hop costs two additions.
#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub(crate) sent: u64,
    pub(crate) received: u64,
    rare: Option<Box<Rare>>,
}

/// What most ports never need.
#[derive(Debug, Default)]
struct Rare {
    errors: [u64; ErrorKind::Vl15Dropped as usize + 1],
    totals_at_reset: std::collections::BTreeMap<CounterId, u64>,
}

impl Counters {
    #[cold]
    pub(crate) fn count(&mut self, kind: ErrorKind) {
        self.rare.get_or_insert_default().errors[kind as usize] += 1;
    }

    pub(crate) fn read(&self, id: CounterId, quantity: Quantity) -> u64 {
        let at_reset = self
            .rare
            .as_ref()
            .and_then(|rare| rare.totals_at_reset.get(&id));
        self.total(quantity) - at_reset.unwrap_or(&0)
    }

    pub(crate) fn reset(&mut self, id: CounterId, quantity: Quantity) {
        let total = self.total(quantity);
        if total > 0 {
            self.rare
                .get_or_insert_default()
                .totals_at_reset
                .insert(id, total);
        }
    }

    fn total(&self, quantity: Quantity) -> u64 {
        match quantity {
            Quantity::Errors(kind) => self
                .rare
                .as_ref()
                .map_or(0, |rare| rare.errors[kind as usize]),
            Quantity::SentWords => self.sent * WORDS_PER_PACKET,
            Quantity::ReceivedWords => self.received * WORDS_PER_PACKET,
            Quantity::SentPackets => self.sent,
            Quantity::ReceivedPackets => self.received,
        }
    }
}
