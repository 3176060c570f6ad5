//! Counters, and the sends that have not ended.

use core::ffi::{c_char, c_void};
use core::ptr;

use mad_core::{DropReason, Outstanding, Phase};
use mad_osal::{ClockFault, Rate};

use self::madstack_clock_health::*;
use self::madstack_phase::*;
use crate::agent::madstack_agent_id;
use crate::argument::{Growable, GrowableOut};
use crate::handle::madstack;
use crate::owned::Owned;
use crate::packet::madstack_packet;
use crate::request::madstack_request_id;
use crate::status::madstack_status::*;
use crate::status::{madstack_status, status_of};

/// Room for every reason to drop a packet, present and future.
pub const MADSTACK_DROP_REASONS: usize = 32;

const _: () = assert!(DropReason::ALL.len() <= MADSTACK_DROP_REASONS);

/// The state of the OS's counter. Any value but the first is a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_clock_health {
    /// It runs.
    MADSTACK_CLOCK_HEALTHY = 0,
    /// It stood still, or nearly, while time passed.
    MADSTACK_CLOCK_FROZEN = 1,
    /// A reading was lower than the one before.
    MADSTACK_CLOCK_BACKWARD = 2,
    /// It rose by much more than the time that passed.
    MADSTACK_CLOCK_JUMP = 3,
    /// The port's timer stood still, so the counter is no longer checked against it. This comes
    /// only as an event.
    MADSTACK_CLOCK_TIMER_STOPPED = 4,
}

impl madstack_clock_health {
    pub(crate) fn of(fault: Option<ClockFault>) -> Self {
        match fault {
            None => MADSTACK_CLOCK_HEALTHY,
            Some(ClockFault::Frozen) => MADSTACK_CLOCK_FROZEN,
            Some(ClockFault::Backward) => MADSTACK_CLOCK_BACKWARD,
            Some(ClockFault::TimerStopped) => MADSTACK_CLOCK_TIMER_STOPPED,
            Some(_) => MADSTACK_CLOCK_JUMP,
        }
    }
}

/// Totals since a stack was opened. `requests` is the sum of the five outcomes and the sends that
/// are outstanding.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_counters {
    /// `sizeof(madstack_counters)`, which the caller sets.
    pub size: u32,
    /// A `madstack_clock_health`: the state of the counter now.
    pub clock: u32,
    /// How many times the counter has broken.
    pub clock_faults: u64,
    /// Sends accepted.
    pub requests: u64,
    /// Sends that were answered.
    pub answered: u64,
    /// Sends that left and expected no reply.
    pub sent: u64,
    /// Sends that timed out, after all their retries.
    pub timeouts: u64,
    /// Sends that were cancelled.
    pub cancelled: u64,
    /// Sends that failed.
    pub failed: u64,
    /// Times that a send was repeated.
    pub retries: u64,
    /// Packets that the driver took.
    pub packets_sent: u64,
    /// Packets taken from the inbox.
    pub packets_received: u64,
    /// Gets and Sets that nobody serves, and that the stack answered as unsupported.
    pub unsupported: u64,
    /// Packets and completions that found the inbox full.
    pub inbox_overflows: u64,
    /// Dropped packets, by the reasons that `madstack_drop_name` names.
    pub dropped: [u64; MADSTACK_DROP_REASONS],
}

// SAFETY: it has only integers.
unsafe impl Growable for madstack_counters {}

impl madstack_counters {
    fn of(handle: &madstack, owned: &Owned) -> Self {
        let (counters, clock) = (owned.ib.stack.counters(), owned.ib.driver.clock_health());
        let dropped = |at| {
            DropReason::ALL
                .get(at)
                .map_or(0, |&why| counters.drops.get(why))
        };
        Self {
            size: 0,
            clock: madstack_clock_health::of(clock.fault) as u32,
            clock_faults: clock.faults.into(),
            requests: counters.requests,
            answered: counters.answered,
            sent: counters.sent,
            timeouts: counters.timeouts,
            cancelled: counters.cancelled,
            failed: counters.failed,
            retries: counters.retries,
            packets_sent: counters.packets_sent,
            packets_received: counters.packets_received,
            unsupported: counters.unsupported,
            inbox_overflows: handle.inbox.overflows(),
            dropped: core::array::from_fn(dropped),
        }
    }
}

/// Reads the counters.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_get_counters(
    stack: *mut madstack,
    counters: *mut madstack_counters,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null or a handle, and the result goes to null or to a place of its stated size.
        let (handle, out) = unsafe { (madstack::get(stack)?, GrowableOut::new(counters)?) };
        out.write(&handle.enter(|owned| Ok(madstack_counters::of(handle, owned)))?);
        Ok(())
    })
}

/// The core's names, each ended by a zero.
#[expect(clippy::indexing_slicing, reason = "a bad index fails the build")]
static DROP_NAMES: [[u8; 24]; DropReason::ALL.len()] = {
    let (mut names, mut at) = ([[0; _]; _], 0);
    while at < DropReason::ALL.len() {
        let name = DropReason::ALL[at].name().as_bytes();
        let (start, rest) = names[at].split_at_mut(name.len());
        assert!(!rest.is_empty());
        start.copy_from_slice(name);
        at += 1;
    }
    names
};

/// The static name of a reason to drop a packet, such as "unmatched". It is null after the last.
///
/// Context: any.
#[unsafe(no_mangle)]
pub extern "C" fn madstack_drop_name(reason: u32) -> *const c_char {
    DROP_NAMES
        .get(reason as usize)
        .map_or(ptr::null(), |name| name.as_ptr().cast())
}

/// What a send is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum madstack_phase {
    /// A poll, or a place in the window.
    MADSTACK_PHASE_QUEUED = 0,
    /// The driver.
    MADSTACK_PHASE_SENDING = 1,
    /// The peer.
    MADSTACK_PHASE_WAITING = 2,
}

/// A send that has not ended.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madstack_outstanding {
    /// The size of this struct in the library's release.
    pub size: u32,
    /// A `madstack_phase`.
    pub phase: u32,
    /// Who sent it.
    pub agent: madstack_agent_id,
    /// What `madstack_send` gave.
    pub id: madstack_request_id,
    /// Its `context`.
    pub context: u64,
    /// The time since a poll first saw it.
    pub age_ns: u64,
    /// How many times it has been transmitted.
    pub attempts: u32,
    /// How many more times it may be.
    pub retries_left: u32,
    /// What is sent, and where.
    pub packet: madstack_packet,
}

impl From<Outstanding<'_>> for madstack_outstanding {
    fn from(send: Outstanding<'_>) -> Self {
        Self {
            size: size_of::<Self>() as u32,
            phase: match send.phase {
                Phase::Queued => MADSTACK_PHASE_QUEUED,
                Phase::Sending => MADSTACK_PHASE_SENDING,
                _ => MADSTACK_PHASE_WAITING,
            } as u32,
            agent: send.agent.to_bits(),
            id: send.id.to_bits(),
            context: send.context,
            age_ns: Rate::NANOSECONDS.ticks_within(send.age).0,
            attempts: send.attempts,
            retries_left: send.retries_left.0.into(),
            packet: madstack_packet::new(&send.packet.peer, &send.packet.mad),
        }
    }
}

/// Shows each send that has not ended to `visit`, in no particular order.
///
/// Context: owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madstack_list_outstanding(
    stack: *mut madstack,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, send: *const madstack_outstanding)>,
    context: *mut c_void,
) -> madstack_status {
    status_of(|| {
        // SAFETY: `stack` is null, or a handle whose memory is still in place.
        let handle = unsafe { madstack::get(stack) }?;
        let visit = visit.ok_or(MADSTACK_E_NULL)?;
        handle.enter(|Owned { ib, .. }| {
            for send in ib.stack.outstanding(ib.driver.now()) {
                // SAFETY: a callback, with its own context.
                unsafe { visit(context, &send.into()) };
            }
            Ok(())
        })
    })
}
