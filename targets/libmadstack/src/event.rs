//! Runs a stack, and gives out its events.

use core::ffi::c_void;
use core::time::Duration;

use mad_core::wire::Packet;
use mad_core::{Ended, Event, Message, Outcome};
use mad_osal::{ClockFault, Instant};

use self::madstack_event_kind::*;
use crate::agent::madstack_agent_id;
use crate::argument::{self, Growable, GrowableOut, Out};
use crate::handle::madstack;
use crate::inspect::madstack_clock_health;
use crate::os::{limit_to_c, wakeup_from_c};
use crate::owned::Owned;
use crate::packet::madstack_packet;
use crate::request::madstack_request_id;
use crate::status::madstack_status::*;
use crate::status::{Result, explain, madstack_status, status_of};

/// As the timeout of `madstack_run`: none.
pub const MADSTACK_RUN_FOREVER: u32 = u32::MAX;

/// What happened. The first five end a send. Ignore a kind that you do not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_event_kind {
    /// A reply came. Its own MAD status may still be an error.
    MADSTACK_EVENT_ANSWERED = 1,
    /// It expected no reply, and has left. If it went by RMPP, the peer has all of it.
    MADSTACK_EVENT_SENT = 2,
    /// No reply came to any attempt.
    MADSTACK_EVENT_TIMED_OUT = 3,
    /// It was cancelled, or its agent was unregistered.
    MADSTACK_EVENT_CANCELLED = 4,
    /// It could not go on, and `error` says why.
    MADSTACK_EVENT_FAILED = 5,
    /// A MAD arrived that an agent claims.
    MADSTACK_EVENT_RECEIVED = 6,
    /// The counter broke, and `detail` is a `madstack_clock_health`. Requests still end. Log it.
    MADSTACK_EVENT_CLOCK_FAULT = 7,
}

/// Something that happened. Fields that do not apply are zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_event {
    /// `sizeof(madstack_event)`, which the caller sets.
    pub size: u32,
    /// A `madstack_event_kind`.
    pub kind: u32,
    /// Whom it is for.
    pub agent: madstack_agent_id,
    /// The send that ended.
    pub id: madstack_request_id,
    /// That send's `context`.
    pub context: u64,
    /// How many times it was transmitted.
    pub attempts: u32,
    /// The `madstack_status` of a send that failed.
    pub error: i32,
    /// The driver's own error with `MADSTACK_E_DRIVER`, the drop reason with
    /// `MADSTACK_E_UNDELIVERED`, and the RMPP status with an abort.
    pub detail: i32,
    /// The length of the message with one set of headers: 256, unless it came by RMPP.
    /// `madstack_read` gives what lies beyond `packet`.
    pub message_bytes: u32,
    /// What arrived. If nothing did, what was sent, with its TID.
    pub packet: madstack_packet,
}

// SAFETY: it has only integers.
unsafe impl Growable for madstack_event {}

impl madstack_event {
    fn blank(kind: madstack_event_kind) -> Self {
        Self {
            size: 0,
            kind: kind as u32,
            agent: 0,
            id: 0,
            context: 0,
            attempts: 0,
            error: 0,
            detail: 0,
            message_bytes: 0,
            packet: madstack_packet::new(&Packet::EMPTY.peer, &Packet::EMPTY.mad),
        }
    }

    fn clock_fault(fault: ClockFault) -> Self {
        Self {
            detail: madstack_clock_health::of(Some(fault)) as i32,
            ..Self::blank(MADSTACK_EVENT_CLOCK_FAULT)
        }
    }

    fn ended(ended: &Ended) -> Self {
        let fine = (MADSTACK_OK, 0);
        let (kind, (error, detail)) = match ended.outcome {
            Outcome::Answered => (MADSTACK_EVENT_ANSWERED, fine),
            Outcome::Sent => (MADSTACK_EVENT_SENT, fine),
            Outcome::TimedOut => (MADSTACK_EVENT_TIMED_OUT, fine),
            Outcome::Cancelled => (MADSTACK_EVENT_CANCELLED, fine),
            Outcome::Failed(failure) => (MADSTACK_EVENT_FAILED, explain(failure)),
        };
        Self {
            id: ended.id.to_bits(),
            context: ended.context,
            attempts: ended.attempts,
            error: error as i32,
            detail,
            ..Self::blank(kind)
        }
    }

    fn with_message(event: Event) -> (Self, Message) {
        let agent = event.agent().to_bits();
        let (rest, message) = match event {
            Event::Received(incoming) => (Self::blank(MADSTACK_EVENT_RECEIVED), incoming.message),
            Event::Ended(ended) => (Self::ended(&ended), ended.message),
        };
        let event = Self {
            agent,
            message_bytes: message.size() as u32,
            packet: madstack_packet::new(&message.peer, &message.mad),
            ..rest
        };
        (event, message)
    }
}

impl Owned {
    /// Keeps its message for `madstack_read`.
    pub(crate) fn give(&mut self, event: Event) -> madstack_event {
        let (event, message) = madstack_event::with_message(event);
        self.last = Some(message);
        event
    }

    fn take_event(&mut self) -> Option<madstack_event> {
        self.last = None;
        // This also frees the buffer of the last message, so a poll can use it.
        match self.ib.take_event() {
            Some(event) => Some(self.give(event)),
            None => self
                .ib
                .driver
                .take_clock_fault()
                .map(madstack_event::clock_fault),
        }
    }

    fn run(&mut self, handle: &madstack, timeout: Option<Duration>) -> Option<madstack_event> {
        if let Some(event) = self.take_event() {
            return Some(event);
        }
        let deadline = timeout.map(|timeout| self.ib.driver.now().deadline(timeout));
        self.run_until(deadline, |owned, is_late| {
            let event = owned.take_event();
            let is_over = is_late || timeout == Some(Duration::ZERO);
            (event.is_some() || handle.take_wake() || is_over).then_some(event)
        })
    }
}

unsafe fn give_event(
    stack: *mut madstack,
    event: *mut madstack_event,
    find: impl FnOnce(&madstack, &mut Owned) -> Option<madstack_event>,
) -> Result {
    // SAFETY: `stack` is null or a handle, and the result goes to null or to a place of its stated size.
    let (handle, out) = unsafe { (madstack::get(stack)?, GrowableOut::new(event)?) };
    out.write(&handle.enter(|owned| find(handle, owned).ok_or(MADSTACK_NO_EVENT))?);
    Ok(())
}

/// Runs the stack, sleeping in the OS's `wait`, until it has an event. It gives
/// `MADSTACK_NO_EVENT` if `timeout_ms` passes or `madstack_wake` is called first. With a timeout of
/// 0 it never sleeps, and then only a port with a timer survives a frozen counter.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_run(
    stack: *mut madstack,
    timeout_ms: u32,
    event: *mut madstack_event,
) -> madstack_status {
    let timeout =
        (timeout_ms != MADSTACK_RUN_FOREVER).then(|| Duration::from_millis(timeout_ms.into()));
    // SAFETY: `stack` is null or a handle, and `event` is null or has `size` bytes.
    status_of(|| unsafe { give_event(stack, event, |handle, owned| owned.run(handle, timeout)) })
}

/// One turn of a loop of your own: does a bounded amount of work, and never sleeps. `limit` gets
/// the ticks that you may sleep, as the OS's `wait` would. It is 0 while there are events, and
/// holds only if you make no other owner's call before you sleep. `wakeup` is the
/// `madstack_wakeup` of your last sleep, which keeps time if the counter fails and there is no timer.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_poll(
    stack: *mut madstack,
    wakeup: i32,
    limit: *mut u64,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null or a handle, and the result goes to null or to a place of its stated size.
        let (handle, out) = unsafe { (madstack::get(stack)?, Out::new(limit)?) };
        out.write(handle.enter(|owned| {
            owned.ib.driver.waited(wakeup_from_c(wakeup));
            let mut limit = owned.poll(None);
            let ib = &mut owned.ib;
            if ib.stack.has_events() || ib.driver.has_clock_fault() {
                limit = ib.driver.plan_wait(&ib.stack, Some(Instant::ZERO));
            }
            Ok(limit_to_c(limit))
        })?);
        Ok(())
    })
}

/// Takes the oldest event without running the stack, or gives `MADSTACK_NO_EVENT`.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_next_event(
    stack: *mut madstack,
    event: *mut madstack_event,
) -> madstack_status {
    // SAFETY: `stack` is null or a handle, and `event` is null or has `size` bytes.
    status_of(|| unsafe { give_event(stack, event, |_, owned| owned.take_event()) })
}

/// Copies `bytes` bytes from `offset` in the message of the last event. The message is kept until
/// the next `madstack_next_event` or call that can sleep; or, if a manager runs, the next poll.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_read(
    stack: *mut madstack,
    offset: usize,
    buffer: *mut c_void,
    bytes: usize,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null, or a handle whose memory is still in place.
        let handle = unsafe { madstack::get(stack) }?;
        let buffer = argument::checked(buffer.cast::<u8>())?.as_ptr();
        handle.enter(|Owned { ib, last, .. }| {
            let whole = last
                .as_ref()
                .and_then(|last| ib.stack.bytes(last).ok())
                .ok_or(MADSTACK_E_STALE)?;
            let part = whole
                .get(offset..)
                .and_then(|rest| rest.get(..bytes))
                .ok_or(MADSTACK_E_SIZE)?;
            // SAFETY: the caller's buffer holds `bytes`, which is the length of `part`, and is not the stack's memory.
            unsafe { buffer.copy_from_nonoverlapping(part.as_ptr(), part.len()) };
            Ok(())
        })
    })
}
