//! A call that another task makes through a desk.

use core::pin::Pin;
use core::task::{Context, Poll, Waker};

use mad_osal::{Osal, Wait, Wake};

use super::Seat;
use super::guarded::Notifier;
use super::seat::{Needs, Progress};
use crate::CallError;
use crate::client::{Operation, SubmitError};
use crate::stack::Detached;

/// A call through a [`Desk`](super::Desk). An async task awaits it, and any other calls
/// [`wait`](Self::wait). Nothing is sent before that, and dropping it cancels its request.
#[derive(Debug)]
#[must_use = "a call does nothing until it is awaited, or waited for"]
pub struct Call<'d, P, W: Wake, O: Wake = W> {
    seats: &'d [Seat<W>],
    owner: &'d Notifier<O>,
    /// It is kept from one request of the call to the next.
    seat: Option<&'d Seat<W>>,
    operation: P,
    needs: Needs,
    has_ended: bool,
}

impl<'d, P: Operation, W: Wake, O: Wake> Call<'d, P, W, O> {
    pub(super) fn new(seats: &'d [Seat<W>], owner: &'d Notifier<O>, operation: P) -> Self {
        Self {
            seats,
            owner,
            seat: None,
            needs: Needs {
                data: operation.wants_data(),
                is_exclusive: P::IS_EXCLUSIVE,
            },
            operation,
            has_ended: false,
        }
    }

    /// Blocks until the call has ended. `os` is this task's own port.
    pub fn wait(mut self, os: &mut impl Osal<Waker = W>) -> Result<P::Output, CallError> {
        loop {
            if let Poll::Ready(result) = self.advance(os.waker()) {
                return result;
            }
            os.wait(Wait::Forever);
        }
    }

    fn advance(&mut self, waker: W) -> Poll<Result<P::Output, CallError>> {
        if self.has_ended {
            return Poll::Pending;
        }
        let progress = match self.seat {
            None => self.take_seat(waker),
            Some(seat) => self.follow(seat, waker),
        };
        if progress.is_ready() {
            self.has_ended = true;
            self.leave();
        }
        progress
    }

    fn next_request(&self) -> Result<Detached, CallError> {
        let request = self.operation.with_request(Detached::new);
        Ok(request.ok_or(SubmitError::HasData)?)
    }

    fn take_seat(&mut self, waker: W) -> Poll<Result<P::Output, CallError>> {
        let (request, needs) = (self.next_request()?, self.needs);
        let (seats, mut waker) = (self.seats, Some(waker));
        let occupy = |waker: &mut _| {
            seats
                .iter()
                .find(|seat| seat.occupy(&request, needs, waker))
        };
        // The seat of a call that was just dropped is as good as free, and may be free by now.
        let seat = occupy(&mut waker)
            .or_else(|| seats.iter().find(|seat| seat.book(&mut waker)))
            .or_else(|| occupy(&mut waker));
        self.seat = Some(seat.ok_or(SubmitError::Full)?);
        self.owner.notify();
        Poll::Pending
    }

    fn follow(&mut self, seat: &Seat<W>, waker: W) -> Poll<Result<P::Output, CallError>> {
        match seat.progress(&mut Some(waker)) {
            None => return Poll::Pending,
            Some(Progress::Vacant) => seat.submit(&self.next_request()?, self.needs),
            Some(Progress::Part(part, len)) => self
                .operation
                .take_bytes(part.as_bytes().get(..len).unwrap_or_default()),
            Some(Progress::Ended(answer)) => match self.operation.finish(answer?) {
                Poll::Pending => seat.submit(&self.next_request()?, self.needs),
                result => return result,
            },
        }
        self.owner.notify();
        Poll::Pending
    }
}

impl<P, W: Wake, O: Wake> Call<'_, P, W, O> {
    fn leave(&mut self) {
        // The next exclusive call may be waiting for this one to end.
        if self
            .seat
            .take()
            .is_some_and(|seat| !seat.abandon() || self.needs.is_exclusive)
        {
            self.owner.notify();
        }
    }
}

impl<P: Operation, O: Wake> Future for Call<'_, P, Waker, O> {
    type Output = Result<P::Output, CallError>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        self.get_mut().advance(task.waker().clone())
    }
}

/// Nothing points into it.
impl<P, W: Wake, O: Wake> Unpin for Call<'_, P, W, O> {}

impl<P, W: Wake, O: Wake> Drop for Call<'_, P, W, O> {
    fn drop(&mut self) {
        self.leave();
    }
}
