//! Result codes, and the core's errors as those codes.

use core::ffi::{CStr, c_char};

use mad_core::link::LinkError;
use mad_core::share::InboxFull;
use mad_core::{Failure, Outcome, RegisterError, SendError, UnknownAgent, UnknownRequest};

use self::madstack_status::*;

/// What a call returns, and why a request failed. Errors are negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum madstack_status {
    /// There is no event. This is not an error.
    MADSTACK_NO_EVENT = 1,
    /// Success.
    MADSTACK_OK = 0,
    /// A pointer or a required callback is null.
    MADSTACK_E_NULL = -1,
    /// A pointer is misaligned.
    MADSTACK_E_ALIGN = -2,
    /// Memory or a message is too short, or a struct's `size` is wrong.
    MADSTACK_E_SIZE = -3,
    /// A value is out of range.
    MADSTACK_E_INVALID = -4,
    /// This build of the library lacks a field, a flag or an OS port that was asked for.
    MADSTACK_E_UNSUPPORTED = -5,
    /// The stack is closed, the agent or port is not registered, or the send has ended.
    MADSTACK_E_STALE = -6,
    /// The call came from a callback, or while another thread was in the stack.
    MADSTACK_E_REENTERED = -7,
    /// There is no room for another send, agent or entry in the inbox.
    MADSTACK_E_FULL = -8,
    /// The stack has unfinished sends or untaken events.
    MADSTACK_E_NOT_IDLE = -9,
    /// The description of the counter is impossible.
    MADSTACK_E_CLOCK = -10,
    /// The system refused a resource.
    MADSTACK_E_SYSTEM = -11,
    /// The OS port failed the conformance kit.
    MADSTACK_E_KIT = -12,
    /// The class is reserved, or needs an OUI.
    MADSTACK_E_CLASS = -13,
    /// Another agent receives one of the methods, or another driver has the port.
    MADSTACK_E_CLAIMED = -14,
    /// An unfinished send has the same TID and class.
    MADSTACK_E_DUPLICATE_TID = -15,
    /// The agent or the class does not use RMPP.
    MADSTACK_E_NO_RMPP = -16,
    /// No RMPP buffer can hold the message.
    MADSTACK_E_NO_BUFFER = -17,
    /// The driver failed to send it.
    MADSTACK_E_DRIVER = -18,
    /// The driver stayed busy, or never completed the send.
    MADSTACK_E_STALLED = -19,
    /// Its directed route cannot start at this port, or the port has no QP0.
    MADSTACK_E_ROUTE = -20,
    /// It was for the local port, whose hook failed or which had no taker for it.
    MADSTACK_E_UNDELIVERED = -21,
    /// This stack aborted its RMPP transfer.
    MADSTACK_E_ABORTED = -22,
    /// The peer aborted its RMPP transfer.
    MADSTACK_E_PEER_ABORTED = -23,
    /// No reply came to any attempt.
    MADSTACK_E_TIMED_OUT = -24,
    /// The reply has an error status, or makes no sense.
    MADSTACK_E_REFUSED = -25,
    /// Part of the subnet could not be read, or is not up.
    MADSTACK_E_INCOMPLETE = -26,
    /// No check of the kit failed, but it could not check the counter's rate.
    MADSTACK_E_UNPROVEN = -27,
}

/// A value, or the code for the caller.
pub type Result<T = ()> = core::result::Result<T, madstack_status>;

/// Runs the body of a call, and gives its code.
pub fn status_of(body: impl FnOnce() -> Result) -> madstack_status {
    body().err().unwrap_or(MADSTACK_OK)
}

#[rustfmt::skip]
const TEXTS: &[(madstack_status, &CStr)] = &[
    (MADSTACK_NO_EVENT, c"there is no event"),
    (MADSTACK_OK, c"success"),
    (MADSTACK_E_NULL, c"a pointer or a required callback is null"),
    (MADSTACK_E_ALIGN, c"a pointer is misaligned: declare memory as an array of uint64_t"),
    (MADSTACK_E_SIZE, c"memory or a message is too short, or a struct's size is not its sizeof"),
    (MADSTACK_E_INVALID, c"a value is out of range: see its field in the header"),
    (MADSTACK_E_UNSUPPORTED, c"this build of the library lacks that field, flag or OS port"),
    (MADSTACK_E_STALE, c"the stack is closed, the agent or port is not registered, or the send has ended"),
    (MADSTACK_E_REENTERED, c"the call came from a callback, or from a second thread"),
    (MADSTACK_E_FULL, c"no room for another send, agent or delivery: take events first, or configure more"),
    (MADSTACK_E_NOT_IDLE, c"the stack is not idle: unregister its agents and take its events"),
    (MADSTACK_E_CLOCK, c"the counter needs 16 to 64 bits, a rate below 2^62, and a step within 1/64 of its range"),
    (MADSTACK_E_SYSTEM, c"the system refused a resource: check the process's limits"),
    (MADSTACK_E_KIT, c"the OS port failed the conformance kit: its report says what to fix"),
    (MADSTACK_E_CLASS, c"claim class 0x01 to 0x4f or 0x81, with an OUI for 0x30 to 0x4f"),
    (MADSTACK_E_CLAIMED, c"another agent receives one of those methods, or another driver has that port"),
    (MADSTACK_E_DUPLICATE_TID, c"an unfinished send has the same TID and class"),
    (MADSTACK_E_NO_RMPP, c"sending data needs an agent registered for RMPP and a class that has it"),
    (MADSTACK_E_NO_BUFFER, c"no RMPP buffer can hold the message: wait for one, or configure more"),
    (MADSTACK_E_DRIVER, c"the driver failed to send it"),
    (MADSTACK_E_STALLED, c"the driver stayed busy, or never completed the send"),
    (MADSTACK_E_ROUTE, c"the directed route cannot start at this port, or the port has no QP0"),
    (MADSTACK_E_UNDELIVERED, c"the local port's hook failed, or nobody there takes it"),
    (MADSTACK_E_ABORTED, c"the RMPP transfer was aborted"),
    (MADSTACK_E_PEER_ABORTED, c"the peer aborted the RMPP transfer"),
    (MADSTACK_E_TIMED_OUT, c"no reply came"),
    (MADSTACK_E_REFUSED, c"the reply has an error status, or makes no sense"),
    (MADSTACK_E_INCOMPLETE, c"part of the subnet could not be read, or is not up: madstack_health says which"),
    (MADSTACK_E_UNPROVEN, c"the kit could not check the counter's rate: give the rig a reference_ns"),
];

/// Describes a `madstack_status`. The text is static, and never null.
///
/// Context: any.
#[unsafe(no_mangle)]
pub extern "C" fn madstack_strerror(status: i32) -> *const c_char {
    let known = TEXTS.iter().find(|(code, _)| *code as i32 == status);
    known.map_or(c"unknown status", |(_, text)| text).as_ptr()
}

/// The code for a failed send, and the number that goes with it.
pub(crate) fn explain(failure: Failure) -> (madstack_status, i32) {
    match failure {
        Failure::Link(LinkError::Driver(error)) => (MADSTACK_E_DRIVER, error),
        Failure::LinkStalled => (MADSTACK_E_STALLED, 0),
        Failure::Route(_) | Failure::NoSubnetManagement => (MADSTACK_E_ROUTE, 0),
        Failure::Undelivered(reason) => (MADSTACK_E_UNDELIVERED, reason as i32),
        Failure::Aborted(status) => (MADSTACK_E_ABORTED, status.0.into()),
        Failure::PeerAborted(status) => (MADSTACK_E_PEER_ABORTED, status.0.into()),
        _ => (MADSTACK_E_DRIVER, 0),
    }
}

impl From<Outcome> for madstack_status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Answered | Outcome::Sent => MADSTACK_OK,
            Outcome::TimedOut => MADSTACK_E_TIMED_OUT,
            Outcome::Cancelled => MADSTACK_E_STALE,
            Outcome::Failed(failure) => explain(failure).0,
        }
    }
}

impl From<RegisterError> for madstack_status {
    fn from(error: RegisterError) -> Self {
        match error {
            RegisterError::Full => MADSTACK_E_FULL,
            RegisterError::BadClass(_) | RegisterError::BadOui => MADSTACK_E_CLASS,
            RegisterError::Overlap(_) => MADSTACK_E_CLAIMED,
            _ => MADSTACK_E_INVALID,
        }
    }
}

impl From<SendError> for madstack_status {
    fn from(error: SendError) -> Self {
        match error {
            SendError::UnknownAgent => MADSTACK_E_STALE,
            SendError::Full => MADSTACK_E_FULL,
            SendError::DuplicateTid => MADSTACK_E_DUPLICATE_TID,
            SendError::NoRmpp | SendError::SinglePacketClass => MADSTACK_E_NO_RMPP,
            SendError::NoBuffer => MADSTACK_E_NO_BUFFER,
            _ => MADSTACK_E_INVALID,
        }
    }
}

impl From<UnknownAgent> for madstack_status {
    fn from(_: UnknownAgent) -> Self {
        MADSTACK_E_STALE
    }
}

impl From<UnknownRequest> for madstack_status {
    fn from(_: UnknownRequest) -> Self {
        MADSTACK_E_STALE
    }
}

impl From<InboxFull> for madstack_status {
    fn from(_: InboxFull) -> Self {
        MADSTACK_E_FULL
    }
}
