//! Divides slots among agents, so that none can take them all.

/// Some of the stack's slots. One of them is kept for each agent that holds none.
#[derive(Debug)]
pub(super) struct Share {
    free: u16,
    /// The agents that hold none.
    idle: u16,
    /// No more than this many are kept for them.
    most_kept: u16,
}

impl Share {
    pub(super) const fn new(slots: u16, most_kept: u16) -> Self {
        Self {
            free: slots,
            idle: 0,
            most_kept,
        }
    }

    pub(super) fn free(&self) -> u16 {
        self.free
    }

    pub(super) fn idle(&self) -> u16 {
        self.idle
    }

    /// How many more slots an agent that has `held` may take.
    #[inline]
    pub(super) fn room(&self, held: u16) -> u16 {
        let others = self.idle.saturating_sub((held == 0).into());
        let spare = self.free.saturating_sub(others.min(self.most_kept));
        spare.max((held == 0 && self.free > 0).into())
    }

    /// Takes a slot for an agent that has `held`, if it may have one. If it `is_owed` one, any will do.
    #[inline]
    pub(super) fn take(&mut self, held: &mut u16, is_owed: bool) -> bool {
        if *held == 0 && self.free > 0 {
            self.idle -= 1;
        } else if self.free <= self.idle.min(self.most_kept) && !(is_owed && self.free > 0) {
            return false;
        }
        (self.free, *held) = (self.free - 1, held.wrapping_add(1));
        true
    }

    /// Gives a slot back. An agent that has gone has no count to lower.
    #[inline]
    pub(super) fn give_back(&mut self, held: Option<&mut u16>) {
        self.free += 1;
        if let Some(held) = held {
            *held = held.wrapping_sub(1);
            if *held == 0 {
                self.idle += 1;
            }
        }
    }

    /// Counts an agent that has `held`.
    #[inline]
    pub(super) fn join(&mut self, held: u16) {
        self.idle += u16::from(held == 0);
    }

    /// Undoes [`join`](Self::join).
    #[inline]
    pub(super) fn leave(&mut self, held: u16) {
        self.idle -= u16::from(held == 0);
    }
}
