//! The side of a shared stack that other tasks see.

use core::marker::PhantomData;
use core::mem;
use core::task::Waker;

use mad_osal::{Osal, Wait, Wake};

use super::guarded::Notifier;
use super::seat::Needs;
use super::{Call, Clerk, Seat, Signal};
use crate::attr::Attribute;
use crate::client::{Access, ForData, ForOutcome, Operation, SubmitError, Update};
use crate::stack::Detached;
use crate::{AgentId, Ended, Request, SendError, Target};

/// Where any task leaves requests for the task that owns a stack.
///
/// `S` is an array or a slice of [`Seat`], one for each request that may be unfinished at once. `W`
/// wakes the tasks that ask, and `O` the owner. A request is a single packet, and its reply may be
/// longer.
#[derive(Debug)]
pub struct Desk<S, W, O = W> {
    seats: S,
    owner: Notifier<O>,
    tasks: PhantomData<fn(W)>,
}

/// A desk for async tasks, on any executors and threads. Its owner is async too, unless `O` is the
/// waker of an [`Osal`].
pub type AsyncDesk<const SEATS: usize, O = &'static Signal> = Desk<[Seat<Waker>; SEATS], Waker, O>;

impl<const SEATS: usize, W: Wake, O: Wake> Desk<[Seat<W>; SEATS], W, O> {
    /// A desk whose seats are all free.
    pub const fn empty() -> Self {
        Self::new([const { Seat::new() }; SEATS])
    }
}

impl<S: AsRef<[Seat<W>]>, W: Wake, O: Wake> Desk<S, W, O> {
    /// A desk with these seats.
    pub const fn new(seats: S) -> Self {
        Self {
            seats,
            owner: Notifier::new(),
            tasks: PhantomData,
        }
    }

    /// Gives the owner its side of the desk. Requests go out from `agent`, and `waker` is the
    /// owner's. If it is opened again for a new stack, the calls that the old one held are cancelled.
    pub fn open(&self, agent: AgentId, waker: O) -> Clerk<'_, W> {
        self.owner.connect(waker);
        Clerk::new(self.seats.as_ref(), agent)
    }

    /// Reads an attribute, as [`Interface::get`](crate::Interface::get) does.
    pub fn get<A: Attribute>(&self, target: impl Into<Target>) -> Call<'_, Access<A>, W, O> {
        self.start(Access::get(target.into()))
    }

    /// Writes an attribute, as [`Interface::set`](crate::Interface::set) does.
    pub fn set<A: Attribute>(
        &self,
        target: impl Into<Target>,
        value: &A,
    ) -> Call<'_, Access<A>, W, O> {
        self.start(Access::set(target.into(), value))
    }

    /// Changes an attribute, as [`Interface::update`](crate::Interface::update) does. The updates of one
    /// desk run one at a time, so that none writes back what another has just changed.
    pub fn update<A: Attribute, F: FnOnce(&mut A)>(
        &self,
        target: impl Into<Target>,
        change: F,
    ) -> Call<'_, Update<A, F>, W, O> {
        self.start(Update::new(target.into(), change))
    }

    /// Copies the data of a reply to `buffer`, as [`Interface::call`](crate::Interface::call) does. For a
    /// reply of several packets, the desk's agent must run RMPP.
    pub fn call<'r, 'b>(
        &self,
        request: Request<'r>,
        buffer: &'b mut [u8],
    ) -> Call<'_, ForData<'r, 'b>, W, O> {
        self.start(ForData::new(request, buffer))
    }

    /// Gives the outcome of any request, as [`Interface::send`](crate::Interface::send) does.
    pub fn send<'r>(&self, request: Request<'r>) -> Call<'_, ForOutcome<'r>, W, O> {
        self.start(ForOutcome(request))
    }

    fn start<P: Operation>(&self, operation: P) -> Call<'_, P, W, O> {
        Call::new(self.seats.as_ref(), &self.owner, operation)
    }

    /// Leaves a copy of `request`, and raises `waker` when it has ended. It never blocks, so an
    /// interrupt handler may call it.
    pub fn submit(&self, request: Request<'_>, waker: W) -> Result<Ticket<'_, W, O>, SubmitError> {
        let request = Detached::new(request).ok_or(SubmitError::HasData)?;
        let mut waker = Some(waker);
        let seat = self
            .seats
            .as_ref()
            .iter()
            .find(|seat| seat.occupy(&request, Needs::NOTHING, &mut waker))
            .ok_or(SubmitError::Full)?;
        self.owner.notify();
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
pub struct Ticket<'a, W: Wake, O: Wake = W> {
    seat: &'a Seat<W>,
    owner: &'a Notifier<O>,
}

impl<W: Wake, O: Wake> Ticket<'_, W, O> {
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
        self.owner.notify();
    }
}

impl<W: Wake, O: Wake> Drop for Ticket<'_, W, O> {
    fn drop(&mut self) {
        self.seat.abandon();
        self.owner.notify();
    }
}
