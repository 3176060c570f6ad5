//! One request's place at a desk. Each method is one critical section.

use core::mem;

use mad_osal::{Instant, Wake};

use super::guarded::Guarded;
use crate::stack::Detached;
use crate::{Ended, RequestId, SendError};

/// What a task gets for its request.
pub(super) type Answer = Result<Ended, SendError>;

/// Room for one request at a [`Desk`](super::Desk), and then for its outcome.
#[derive(Debug)]
pub struct Seat<W>(Guarded<State<W>>);

struct State<W> {
    stage: Stage,
    waker: Option<W>,
    wants_cancel: bool,
    /// The ticket has been dropped.
    abandoned: bool,
}

/// A task moves a seat out of `Free` and `Ended`; only the clerk moves it out of the others.
enum Stage {
    Free,
    Submitted(Detached),
    Sent { id: RequestId, context: u64 },
    Ended(Answer),
}

impl<W: Wake> Seat<W> {
    /// A free seat.
    pub const fn new() -> Self {
        Self(Guarded::new(State {
            stage: Stage::Free,
            waker: None,
            wants_cancel: false,
            abandoned: false,
        }))
    }

    /// Takes the seat, and with it `waker`, if it is free.
    pub(super) fn occupy(&self, request: &Detached, waker: &mut Option<W>) -> bool {
        let occupied = self.0.with(|state| {
            matches!(state.stage, Stage::Free).then(|| {
                *state = State {
                    stage: Stage::Submitted(request.clone()),
                    waker: waker.take(),
                    wants_cancel: false,
                    abandoned: false,
                };
            })
        });
        occupied.is_some()
    }

    pub(super) fn ask_to_cancel(&self) {
        self.0.with(|state| {
            state.wants_cancel = true;
            Some(())
        });
    }

    /// Takes the answer, if it has come, and frees the seat.
    pub(super) fn collect(&self) -> Option<Answer> {
        self.0.with(|state| state.collect())
    }

    /// Frees the seat, now or when its request has been cancelled.
    pub(super) fn abandon(&self) {
        self.0.with(|state| {
            (state.wants_cancel, state.abandoned) = (true, true);
            state.collect().map(drop)
        });
    }

    /// The deadline of a request that waits for a slot, and whether its task has asked to cancel it.
    pub(super) fn waiting(&self) -> Option<(Instant, bool)> {
        self.0.with(|state| match &state.stage {
            Stage::Submitted(request) => Some((request.deadline(), state.wants_cancel)),
            _ => None,
        })
    }

    pub(super) fn submitted(&self) -> Option<Detached> {
        self.0.with(|state| match &state.stage {
            Stage::Submitted(request) => Some(request.clone()),
            _ => None,
        })
    }

    pub(super) fn mark_sent(&self, id: RequestId, context: u64) {
        self.0.with(|state| {
            state.stage = Stage::Sent { id, context };
            Some(())
        });
    }

    /// Gives the send's id once, after its task has asked to cancel it.
    pub(super) fn take_cancel(&self) -> Option<RequestId> {
        self.0.with(|state| match state.stage {
            Stage::Sent { id, .. } => mem::take(&mut state.wants_cancel).then_some(id),
            _ => None,
        })
    }

    /// The task's own context, if this seat waits for the send `wanted`.
    pub(super) fn context_of(&self, wanted: RequestId) -> Option<u64> {
        self.0.with(|state| match state.stage {
            Stage::Sent { id, context } if id == wanted => Some(context),
            _ => None,
        })
    }

    /// Leaves the answer, and then wakes the task.
    pub(super) fn finish(&self, answer: Answer) {
        let waker = self.0.with(|state| {
            state.stage = if state.abandoned {
                Stage::Free
            } else {
                Stage::Ended(answer)
            };
            state.waker.take()
        });
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl<W: Wake> Default for Seat<W> {
    fn default() -> Self {
        Self::new()
    }
}

impl<W> State<W> {
    fn collect(&mut self) -> Option<Answer> {
        let Stage::Ended(answer) = &self.stage else {
            return None;
        };
        let answer = answer.clone();
        self.stage = Stage::Free;
        Some(answer)
    }
}
