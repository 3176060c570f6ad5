//! The side of a shared stack that its owner sees.

use mad_osal::{Instant, Now, Osal, Wake, earliest};

use super::Seat;
use super::seat::Transfer;
use crate::link::Link;
use crate::stack::{Detached, SlotWait};
use crate::wire::{Address, Mad};
use crate::{AgentId, Driver, Ended, Event, Origin, Outcome, Request, SendError, Service, Stack};

/// Carries requests from a [`Desk`](super::Desk) to a stack, and outcomes back.
///
/// It is a [`Service`], and on a bare [`Driver`], [`next_event`](Self::next_event) runs it. A loop of
/// the caller's own gives every event to [`sort`](Self::sort), and calls [`admit`](Self::admit) after
/// that and before it sleeps. It sleeps no later than [`deadline`](Self::deadline).
#[derive(Debug)]
pub struct Clerk<'a, W> {
    seats: &'a [Seat<W>],
    agent: AgentId,
    /// The seat that is served first, so that none starves while the stack is short of slots.
    first: usize,
    deadline: Option<Instant>,
    slot_wait: SlotWait,
}

impl<'a, W: Wake> Clerk<'a, W> {
    pub(super) const fn new(seats: &'a [Seat<W>], agent: AgentId) -> Self {
        Self {
            seats,
            agent,
            first: 0,
            deadline: None,
            slot_wait: SlotWait::NONE,
        }
    }

    /// Runs the stack and serves the desk until there is an event that is not the desk's.
    pub fn next_event(
        &mut self,
        stack: &mut Stack<'_>,
        driver: &mut Driver<impl Osal, impl Link>,
    ) -> Event {
        loop {
            if let Some(event) = self.turn(stack, driver) {
                return event;
            }
        }
    }

    /// Gives a waiting event that is not the desk's, or else serves the desk, polls and sleeps once.
    pub fn turn(
        &mut self,
        stack: &mut Stack<'_>,
        driver: &mut Driver<impl Osal, impl Link>,
    ) -> Option<Event> {
        while let Some(event) = stack.next_event() {
            if !self.awaits(event.origin()) {
                return Some(event);
            }
            self.handle_event(stack, event);
        }
        self.admit(stack);
        driver.poll(stack);
        driver.wait(stack, self.deadline);
        None
    }

    /// The first deadline of the requests that [`admit`](Self::admit) left waiting for a slot.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Sends what has been submitted and cancels what should be. A request needs no slot to be
    /// cancelled, or to time out at its deadline. This looks at every seat.
    pub fn admit(&mut self, stack: &mut Stack<'_>) {
        self.deadline = None;
        let (seats, first) = (self.seats.iter().enumerate(), self.first);
        for (index, seat) in seats.clone().skip(first).chain(seats.take(first)) {
            if let Some((deadline, wants_cancel)) = seat.waiting() {
                if wants_cancel {
                    self.end_at_desk(seat, Outcome::Cancelled);
                } else if stack.has_passed(deadline) {
                    self.end_at_desk(seat, Outcome::TimedOut);
                } else if stack.send_capacity_for(self.agent) != Ok(0) && self.may_begin(seat) {
                    self.first = index + 1;
                    self.send(stack, seat, index);
                } else if deadline != Instant::NEVER {
                    self.deadline = earliest(self.deadline, Some(deadline));
                }
            }
            if let Some((ended, transfer)) = seat.reading() {
                pass_next_part(stack, seat, ended, transfer);
            }
            if let Some(id) = seat.take_cancel() {
                // If it has ended already, that outcome stands.
                let _ = stack.cancel(id);
            }
        }
    }

    fn may_begin(&self, seat: &Seat<W>) -> bool {
        seat.turn() != Some(false) || self.seats.iter().all(|other| other.turn() != Some(true))
    }

    fn send(&self, stack: &mut Stack<'_>, seat: &Seat<W>, index: usize) {
        let Some(request) = seat.submitted() else {
            return;
        };
        match stack.send(self.agent, request.attach().context(index as u64)) {
            Ok(id) => seat.mark_sent(id, request.context()),
            Err(error) => seat.finish(Err(error)),
        }
    }

    /// Under a dispatcher, slots may be held for good by events that nobody takes, and between two
    /// runs `next_event` may give a task's outcome to someone else.
    fn end_hopeless_waits(&mut self, stack: &Stack<'_>) {
        let is_starved = stack.send_capacity_for(self.agent) == Ok(0)
            && !stack.owes_outcomes_to(self.agent)
            && self.seats.iter().any(|seat| seat.waiting().is_some());
        let gives_up = is_starved && !self.slot_wait.goes_on(stack);
        if gives_up || !is_starved {
            self.slot_wait = SlotWait::NONE;
        }
        for seat in self.seats {
            if gives_up && seat.waiting().is_some() {
                seat.finish(Err(SendError::Full));
            } else if let Some((_, context)) =
                seat.sent().filter(|&(id, _)| !stack.owes_outcome(id))
                && let Some(lost) =
                    Detached::new(Request::new(Address::DIRECTED, &Mad::ZERO).context(context))
            {
                seat.finish(Ok(lost.end(self.agent, Outcome::Cancelled)));
            }
        }
    }

    fn end_at_desk(&self, seat: &Seat<W>, outcome: Outcome) {
        if let Some(request) = seat.submitted() {
            seat.finish(Ok(request.end(self.agent, outcome)));
        }
    }

    /// Hands the event to the task that waits for it, or else gives it back. Of a long reply, the
    /// task gets only the first packet.
    pub fn sort(&self, event: Event) -> Option<Event> {
        match (self.seat_of(event.origin()), event) {
            (Some((seat, context)), Event::Ended(mut ended)) => {
                ended.context = context;
                seat.finish(Ok(ended));
                None
            }
            (_, event) => Some(event),
        }
    }

    /// The seat that waits for an event, and its task's own context.
    fn seat_of(&self, origin: Origin) -> Option<(&'a Seat<W>, u64)> {
        let (id, index) = origin.send?;
        let seat = self.seats.get(usize::try_from(index).ok()?)?;
        let (sent, context) = seat.sent()?;
        (sent == id).then_some((seat, context))
    }
}

impl<W: Wake> Service for Clerk<'_, W> {
    fn awaits(&self, origin: Origin) -> bool {
        self.seat_of(origin).is_some()
    }

    fn handle_event(&mut self, stack: &mut Stack<'_>, event: Event) {
        if let Event::Ended(ended) = &event
            && let size = ended.message.size()
            && size > Mad::LEN
            && let Some((seat, _)) = self.seat_of(event.origin())
            && seat.wants_data()
            && let Some(held) = stack.hold_message(&ended.message)
        {
            seat.give_part(
                ended,
                Transfer {
                    held,
                    offset: Mad::LEN,
                    size,
                },
            );
        } else {
            self.sort(event);
        }
    }

    fn work(&mut self, stack: &mut Stack<'_>, _: Now) -> Option<Instant> {
        self.admit(stack);
        self.end_hopeless_waits(stack);
        self.deadline
    }
}

/// Copies at most a MAD's worth, so that no critical section grows with the reply.
fn pass_next_part(
    stack: &mut Stack<'_>,
    seat: &Seat<impl Wake>,
    mut ended: Ended,
    transfer: Transfer,
) {
    let is_done = transfer.offset >= transfer.size;
    // The outcome ends up with its own MAD again.
    let start = if is_done { 0 } else { transfer.offset };
    let part = stack.held_bytes(transfer.held).iter().skip(start);
    for (to, from) in ended.message.mad.as_bytes_mut().iter_mut().zip(part) {
        *to = *from;
    }
    if is_done {
        stack.release_held(transfer.held);
        seat.finish(Ok(ended));
    } else {
        let offset = transfer.offset.saturating_add(Mad::LEN);
        seat.give_part(&ended, Transfer { offset, ..transfer });
    }
}
