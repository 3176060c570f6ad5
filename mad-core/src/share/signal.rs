//! The event of an async port.

use core::mem;
use core::task::{Context, Poll, Waker};

use mad_osal::Wake;

use super::guarded::Guarded;

/// Wakes the task that runs an async [`Interface`](crate::Interface), from anywhere. A reference to
/// it is the [`Wake`] to give to an [`Inbox`](super::Inbox) or a [`Desk`](super::Desk). It stays raised
/// until that task has seen it.
#[derive(Debug)]
pub struct Signal(Guarded<State>);

struct State {
    is_raised: bool,
    task: Option<Waker>,
}

impl Signal {
    /// One that is not raised.
    pub const fn new() -> Self {
        Self(Guarded::new(State {
            is_raised: false,
            task: None,
        }))
    }

    pub(crate) fn poll_raised(&self, task: &Context<'_>) -> Poll<()> {
        // Wakers are cloned and dropped outside the critical section, since that runs others' code.
        let mut waker = Some(task.waker().clone());
        let raised = self.0.with(|state| {
            mem::swap(&mut state.task, &mut waker);
            mem::take(&mut state.is_raised).then_some(())
        });
        raised.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Default for Signal {
    fn default() -> Self {
        Self::new()
    }
}

impl Wake for &Signal {
    fn wake(&self) {
        let task = self.0.with(|state| {
            state.is_raised = true;
            state.task.take()
        });
        if let Some(task) = task {
            task.wake();
        }
    }
}
