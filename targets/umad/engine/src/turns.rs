//! A lock whose holder may call other people's code, which may want the lock too.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::{Error, lock};

pub(crate) struct Turns<T> {
    value: Mutex<T>,
    /// Without it, this is a plain mutex.
    queue: Option<Queue>,
}

struct Queue {
    state: Mutex<State>,
    ended: Condvar,
    patience: Duration,
}

#[derive(Default)]
struct State {
    holder: Option<usize>,
    turns: u64,
    waiters: usize,
}

/// It drops the value's lock first.
pub(crate) struct Turn<'a, T> {
    value: MutexGuard<'a, T>,
    _place: Option<Place<'a>>,
}

struct Place<'a>(&'a Queue);

/// Unlike a `ThreadId`, it is still there while the thread ends.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl<T> Turns<T> {
    /// With `patience`, nobody waits for its own turn to end, nor for longer than that for one turn of another's.
    pub(crate) fn new(value: T, patience: Option<Duration>) -> Self {
        let queue = patience.map(|patience| Queue {
            state: Mutex::default(),
            ended: Condvar::new(),
            patience,
        });
        Self {
            value: Mutex::new(value),
            queue,
        }
    }

    #[inline]
    pub(crate) fn take(&self) -> Result<Turn<'_, T>, Error> {
        let _place = self.queue.as_ref().map(Queue::enter).transpose()?;
        Ok(Turn {
            value: lock(&self.value),
            _place,
        })
    }
}

impl Queue {
    fn enter(&self) -> Result<Place<'_>, Error> {
        let mut state = lock(&self.state);
        if state.holder == Some(this_thread()) {
            return Err(Error::new(
                libc::EDEADLK,
                "a driver's callback must not call libibumad",
            ));
        }
        while state.holder.is_some() {
            let turn = state.turns;
            state.waiters += 1;
            let waited = self
                .ended
                .wait_timeout_while(state, self.patience, |state| state.holder.is_some());
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.waiters -= 1;
            if state.holder.is_some() && state.turns == turn {
                let cause = "a driver's callback has not returned: does it wait for this thread?";
                return Err(Error::new(libc::EDEADLK, cause));
            }
        }
        (state.holder, state.turns) = (Some(this_thread()), state.turns + 1);
        Ok(Place(self))
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.holder = None;
        if state.waiters > 0 {
            self.0.ended.notify_one();
        }
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
