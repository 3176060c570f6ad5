//! The side of a shared stack that other tasks see.

use core::mem;

use mad_osal::{Osal, Wait, Wake};

use super::guarded::Bell;
use super::{Clerk, Seat};
use crate::stack::Detached;
use crate::{AgentId, Ended, Request, SendError};

/// Where any task leaves requests for the task that owns a stack.
///
/// `S` is an array or a slice of [`Seat`], one for each request that may be unfinished at once.
/// Requests and replies are single packets: RMPP is for the owner's own agents.
#[derive(Debug)]
pub struct Desk<S, W> {
    seats: S,
    owner: Bell<W>,
}

/// Why a [`Desk`] did not take a request. It will have no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SubmitError {
    /// Every seat is taken.
    #[error("every seat at the desk is taken: collect some outcomes first, or give it more seats")]
    Full,
    /// The request has RMPP data, which is too long to copy in a critical section.
    #[error("a desk takes single packets: send RMPP data from the task that owns the stack")]
    HasData,
}

impl<S: AsRef<[Seat<W>]>, W: Wake> Desk<S, W> {
    /// A desk with these seats.
    pub const fn new(seats: S) -> Self {
        Self {
            seats,
            owner: Bell::new(),
        }
    }

    /// Gives the owner its side of the desk. Call it once. Requests go out from `agent`, and
    /// `waker` is the owner's.
    pub fn open(&self, agent: AgentId, waker: W) -> Clerk<'_, W> {
        self.owner.connect(waker);
        Clerk::new(self.seats.as_ref(), agent)
    }

    /// Leaves a copy of `request`, and raises `waker` when it has ended. It never blocks, so an
    /// interrupt handler may call it.
    pub fn submit(&self, request: Request<'_>, waker: W) -> Result<Ticket<'_, W>, SubmitError> {
        let request = Detached::new(request).ok_or(SubmitError::HasData)?;
        let mut waker = Some(waker);
        let seat = self
            .seats
            .as_ref()
            .iter()
            .find(|seat| seat.occupy(&request, &mut waker))
            .ok_or(SubmitError::Full)?;
        self.owner.ring();
        Ok(Ticket {
            seat,
            owner: &self.owner,
        })
    }
}

/// The claim to one request's outcome. Dropping it cancels the request.
///
/// The outcome is an error only if the stack refused the request. A full stack does not: the
/// request waits at the desk, where it can still be cancelled or reach its deadline.
#[derive(Debug)]
#[must_use = "dropping a ticket cancels its request"]
pub struct Ticket<'a, W: Wake> {
    seat: &'a Seat<W>,
    owner: &'a Bell<W>,
}

impl<W: Wake> Ticket<'_, W> {
    /// Blocks until the request has ended. `os` is the port whose waker was submitted with it.
    pub fn wait(mut self, os: &mut impl Osal) -> Result<Ended, SendError> {
        loop {
            match self.try_take() {
                Ok(answer) => return answer,
                Err(ticket) => self = ticket,
            }
            os.wait(Wait::Forever);
        }
    }

    /// Gives the outcome if there is one, and otherwise the ticket.
    pub fn try_take(self) -> Result<Result<Ended, SendError>, Self> {
        let Some(answer) = self.seat.collect() else {
            return Err(self);
        };
        // The seat may be another task's already.
        mem::forget(self);
        Ok(answer)
    }

    /// Asks the owner to cancel the request. It may still end in another way first.
    pub fn cancel(&self) {
        self.seat.ask_to_cancel();
        self.owner.ring();
    }
}

impl<W: Wake> Drop for Ticket<'_, W> {
    fn drop(&mut self) {
        self.seat.abandon();
        self.owner.ring();
    }
}
