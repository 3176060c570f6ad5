//! A ring of posted buffers, whose oldest entries are finished and wait to be collected.

use super::{Failure, Message, PostError, Refused};

/// Room for one posted buffer, and later for its completion.
#[derive(Debug)]
pub struct WorkSlot<B> {
    buffer: Option<B>,
    outcome: Result<Message, Failure>,
}

impl<B> WorkSlot<B> {
    /// An unused slot.
    pub const EMPTY: Self = Self {
        buffer: None,
        outcome: Err(Failure::Flushed),
    };
}

impl<B> Default for WorkSlot<B> {
    fn default() -> Self {
        Self::EMPTY
    }
}

#[derive(Debug)]
pub(super) struct WorkQueue<'a, B> {
    slots: &'a mut [WorkSlot<B>],
    head: usize,
    len: usize,
    finished: usize,
}

impl<'a, B> WorkQueue<'a, B> {
    pub(super) fn new(slots: &'a mut [WorkSlot<B>]) -> Self {
        Self {
            slots,
            head: 0,
            len: 0,
            finished: 0,
        }
    }

    pub(super) fn post(&mut self, buffer: B) -> Result<(), Refused<B>> {
        let has_room = self.len < self.slots.len();
        let Some(slot) = self.slot(self.len).filter(|_| has_room) else {
            let reason = PostError::Full;
            return Err(Refused { buffer, reason });
        };
        // Until it is finished it counts as flushed, so that `flush` need not visit it.
        *slot = WorkSlot::EMPTY;
        slot.buffer = Some(buffer);
        self.len += 1;
        Ok(())
    }

    pub(super) fn unfinished_len(&self) -> usize {
        self.len - self.finished
    }

    /// The unfinished buffer that has `place` others ahead of it.
    pub(super) fn unfinished(&mut self, place: usize) -> Option<&mut B> {
        if place >= self.unfinished_len() {
            return None;
        }
        self.slot(self.finished + place)?.buffer.as_mut()
    }

    /// Gives the oldest unfinished buffer, if there is one, its outcome.
    pub(super) fn finish(&mut self, outcome: Result<Message, Failure>) {
        if self.unfinished_len() > 0
            && let Some(slot) = self.slot(self.finished)
        {
            slot.outcome = outcome;
            self.finished += 1;
        }
    }

    pub(super) fn flush(&mut self) {
        self.finished = self.len;
    }

    pub(super) fn collect(&mut self) -> Option<(B, Result<Message, Failure>)> {
        self.finished = self.finished.checked_sub(1)?;
        self.len -= 1;
        let head = self.head;
        self.head = self.index(1);
        let slot = self.slots.get_mut(head)?;
        Some((slot.buffer.take()?, slot.outcome))
    }

    fn slot(&mut self, place: usize) -> Option<&mut WorkSlot<B>> {
        self.slots.get_mut(self.index(place))
    }

    fn index(&self, place: usize) -> usize {
        let index = self.head + place;
        index.checked_sub(self.slots.len()).unwrap_or(index)
    }
}
