//! A query as a service.

use mad_osal::{Instant, Now};

use super::{Query, Record, SaError, State};
use crate::stack::SlotWait;
use crate::{Event, Origin, SendError, Service, Stack};

/// A [`Query`] that gives its records to a closure, so that it can run beside other services.
#[derive(Debug)]
pub struct Each<R, F> {
    query: Query<R>,
    take: F,
    slot_wait: SlotWait,
    result: Option<Result<usize, SaError>>,
}

impl<R: Record> Query<R> {
    /// Makes it a [`Service`]. `take` gets each record, once the whole reply is here and sound.
    pub fn each<F: FnMut(R)>(self, take: F) -> Each<R, F> {
        Each {
            query: self,
            take,
            slot_wait: SlotWait::NONE,
            result: None,
        }
    }
}

impl<R: Record, F: FnMut(R)> Each<R, F> {
    /// How many records there were, or why there were none.
    pub fn result(&self) -> Result<usize, SaError> {
        self.result.unwrap_or(Err(SaError::Unavailable))
    }
}

impl<R: Record, F: FnMut(R)> Service for Each<R, F> {
    fn awaits(&self, origin: Origin) -> bool {
        matches!((&self.query.state, origin.send), (State::Asked(ours), Some((id, _))) if id == *ours)
    }

    fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event) {
        if self.query.handle(&event) && self.query.is_finished() {
            let records = self.query.records(stack);
            self.result = Some(records.map(|records| {
                let count = records.len();
                records.for_each(&mut self.take);
                count
            }));
        }
    }

    fn work(&mut self, stack: &mut Stack<'_>, now: Now) -> Option<Instant> {
        if self.result.is_some() {
            return None;
        }
        // Between two runs, `next_event` may have given its outcome to someone else.
        if matches!(self.query.state, State::Asked(id) if !stack.owes_outcome(id)) {
            self.query.state = State::Due(Instant::ZERO);
        }
        match self.query.advance(stack, now) {
            Ok(()) => {
                self.slot_wait = SlotWait::NONE;
                return self.query.deadline();
            }
            Err(SendError::Full) if self.slot_wait.goes_on(stack) => {}
            Err(error) => self.result = Some(Err(error.into())),
        }
        None
    }

    fn is_finished(&self) -> bool {
        self.result.is_some()
    }
}
