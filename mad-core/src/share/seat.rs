//! One request's place at a desk. Each method is one critical section.

use core::mem;

use mad_osal::{Instant, Wake};

use super::guarded::Guarded;
use crate::stack::{Detached, Held};
use crate::wire::Mad;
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
    /// Another call has the seat next. The waker is that call's.
    is_booked: bool,
    needs: Needs,
    /// Its call is exclusive, and has begun.
    has_turn: bool,
}

/// What a call needs of the clerk.
#[derive(Clone, Copy, Debug)]
pub(super) struct Needs {
    /// The whole of a long reply.
    pub(super) data: bool,
    /// No other exclusive call may begin before it has ended.
    pub(super) is_exclusive: bool,
}

impl Needs {
    pub(super) const NOTHING: Self = Self {
        data: false,
        is_exclusive: false,
    };
}

/// A long reply, which goes to its task one packet's worth at a time.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) held: Held,
    /// How much of it has been put in the seat.
    pub(super) offset: usize,
    pub(super) size: usize,
}

/// What a task finds in its seat.
#[allow(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub(super) enum Progress {
    /// The seat that it booked is ready for its request.
    Vacant,
    /// So many bytes of a long reply.
    Part(Mad, usize),
    Ended(Answer),
}

/// A task moves a seat out of `Free`, `Vacant` and `Ended`; only the clerk moves it out of the others.
enum Stage {
    Free,
    /// Free, but booked.
    Vacant,
    Submitted(Detached),
    Sent {
        id: RequestId,
        context: u64,
    },
    /// While `is_unread`, the outcome's MAD is the latest part of the reply.
    Reading {
        ended: Ended,
        transfer: Transfer,
        is_unread: bool,
    },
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
            is_booked: false,
            needs: Needs::NOTHING,
            has_turn: false,
        }))
    }

    /// Takes the seat, and with it `waker`, if it is free.
    pub(super) fn occupy(&self, request: &Detached, needs: Needs, waker: &mut Option<W>) -> bool {
        let occupied = self.0.with(|state| {
            matches!(state.stage, Stage::Free).then(|| {
                state.submit(request, needs);
                mem::swap(&mut state.waker, waker);
            })
        });
        occupied.is_some()
    }

    /// Takes the seat, and with it `waker`, if its request has been abandoned and has yet to end.
    pub(super) fn book(&self, waker: &mut Option<W>) -> bool {
        let booked = self.0.with(|state| {
            let is_leaving = state.abandoned && !matches!(state.stage, Stage::Free);
            (is_leaving && !state.is_booked).then(|| {
                state.is_booked = true;
                mem::swap(&mut state.waker, waker);
            })
        });
        booked.is_some()
    }

    /// Gives what has come, and has `waker` raised for what comes next. The seat stays taken.
    pub(super) fn progress(&self, waker: &mut Option<W>) -> Option<Progress> {
        self.0.with(|state| {
            mem::swap(&mut state.waker, waker);
            match &mut state.stage {
                Stage::Vacant => Some(Progress::Vacant),
                _ if state.abandoned => None,
                Stage::Reading {
                    ended,
                    transfer,
                    is_unread,
                } => {
                    let len =
                        Mad::LEN.saturating_sub(transfer.offset.saturating_sub(transfer.size));
                    mem::take(is_unread).then(|| Progress::Part(ended.message.mad.clone(), len))
                }
                Stage::Ended(answer) => Some(Progress::Ended(answer.clone())),
                _ => None,
            }
        })
    }

    /// Puts the task's next request in the seat that it has.
    pub(super) fn submit(&self, request: &Detached, needs: Needs) {
        self.0.with(|state| {
            state.submit(request, needs);
            Some(())
        });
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

    /// Frees the seat, now or when its request has been cancelled. Says whether it is free now.
    pub(super) fn abandon(&self) -> bool {
        let mut waker = None;
        let freed = self.0.with(|state| {
            (state.wants_cancel, state.abandoned) = (true, true);
            (waker, state.is_booked) = (state.waker.take(), false);
            matches!(state.stage, Stage::Vacant | Stage::Ended(_))
                .then(|| state.stage = Stage::Free)
        });
        freed.is_some()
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

    /// Whether its call is exclusive, and has begun. `None` if it is free, or not exclusive.
    pub(super) fn turn(&self) -> Option<bool> {
        self.0.with(|state| {
            let is_taken = !matches!(state.stage, Stage::Free | Stage::Vacant);
            (is_taken && state.needs.is_exclusive).then_some(state.has_turn)
        })
    }

    pub(super) fn mark_sent(&self, id: RequestId, context: u64) {
        self.0.with(|state| {
            state.has_turn = state.needs.is_exclusive;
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

    /// The send that the seat waits for, and the task's own context.
    pub(super) fn sent(&self) -> Option<(RequestId, u64)> {
        self.0.with(|state| match state.stage {
            Stage::Sent { id, context } => Some((id, context)),
            _ => None,
        })
    }

    pub(super) fn wants_data(&self) -> bool {
        self.0
            .with(|state| state.needs.data.then_some(()))
            .is_some()
    }

    /// The long reply, if its task is ready for more. Nothing is left of one that was abandoned.
    pub(super) fn reading(&self) -> Option<(Ended, Transfer)> {
        self.0.with(|state| match &state.stage {
            Stage::Reading {
                ended,
                transfer,
                is_unread,
            } if state.abandoned || !is_unread => {
                let offset = if state.abandoned {
                    transfer.size
                } else {
                    transfer.offset
                };
                Some((
                    ended.clone(),
                    Transfer {
                        offset,
                        ..*transfer
                    },
                ))
            }
            _ => None,
        })
    }

    /// Leaves the next part of a long reply, and then wakes the task.
    pub(super) fn give_part(&self, ended: &Ended, transfer: Transfer) {
        let waker = self.0.with(|state| {
            state.stage = Stage::Reading {
                ended: ended.clone(),
                transfer,
                is_unread: true,
            };
            (!state.abandoned).then(|| state.waker.take())?
        });
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    /// Leaves the answer, and then wakes the task.
    pub(super) fn finish(&self, answer: Answer) {
        let waker = self.0.with(|state| {
            state.stage = if state.is_booked {
                Stage::Vacant
            } else if state.abandoned {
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
    fn submit(&mut self, request: &Detached, needs: Needs) {
        self.has_turn = self.holds_turn();
        (self.stage, self.needs) = (Stage::Submitted(request.clone()), needs);
        (self.wants_cancel, self.abandoned, self.is_booked) = (false, false, false);
    }

    fn holds_turn(&self) -> bool {
        self.has_turn && !matches!(self.stage, Stage::Free | Stage::Vacant)
    }

    fn collect(&mut self) -> Option<Answer> {
        let Stage::Ended(answer) = &self.stage else {
            return None;
        };
        let answer = answer.clone();
        self.stage = Stage::Free;
        Some(answer)
    }
}
