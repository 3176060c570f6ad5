//! Deciding how long to wait for a message. The wait itself is in `c/exports.c`.

use std::ffi::c_int;
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mad_osal::{Instant, Now, Rate};
use mad_umad_engine::{Error, Look};

use crate::open_port::OpenPort;
use crate::{c, diagnostics};

/// Tells the C side to wait as [`Waiting`] says, and then to call again.
const MUST_WAIT: c_int = c_int::MIN;
/// How far a wait may overrun for an outcome that is due. See [`crate::last_request`].
const GRACE: Duration = Duration::from_secs(5);
/// OpenSM receives again at once after any error, so a lasting one is slowed down.
const PAUSE_AFTER_FAILURE_MS: c_int = 100;
const MILLISECONDS: Rate = match Rate::hertz(1000) {
    Ok(rate) => rate,
    Err(_) => unreachable!(),
};

const FIRST_TRY: c_int = 0;
const TIMED: c_int = 1;
const PAUSED: c_int = 2;

/// One call's progress. The C side starts it as zeros.
#[repr(C)]
pub(crate) struct Waiting {
    started: u64,
    stage: c_int,
    fd: c_int,
    timeout_ms: c_int,
}

impl Waiting {
    /// Shows a message to `look`, or else gives what the C function must return instead:
    /// [`MUST_WAIT`], or the negative of `nothing` once the time is up.
    pub(crate) fn receive(
        &mut self,
        port: &OpenPort,
        timeout_ms: c_int,
        nothing: c_int,
        look: Look<'_>,
    ) -> Result<Option<c_int>, Error> {
        if self.stage == TIMED {
            port.sleepers.fetch_sub(1, Relaxed);
        }
        let error = match self.try_receive(port, timeout_ms, look) {
            Ok(true) => return Ok(None),
            Ok(false) if take_lost_request(port) => {
                let cause =
                    "a request from before a fork was answered in the process that kept the port";
                return Err(Error::new(libc::EIO, cause));
            }
            Ok(false) if self.timeout_ms == 0 => return Ok(Some(c::fail(nothing))),
            Ok(false) => {
                port.sleepers
                    .fetch_add((self.stage == TIMED).into(), Relaxed);
                return Ok(Some(MUST_WAIT));
            }
            Err(error) => error,
        };
        diagnostics::warn(&error);
        if port.has_failed.swap(true, Relaxed) && timeout_ms < 0 && self.stage != PAUSED {
            (self.stage, self.fd, self.timeout_ms) = (PAUSED, -1, PAUSE_AFTER_FAILURE_MS);
            return Ok(Some(MUST_WAIT));
        }
        Err(error)
    }

    /// Says whether there was a message. If not, the next wait has been planned.
    fn try_receive(
        &mut self,
        port: &OpenPort,
        timeout_ms: c_int,
        look: Look<'_>,
    ) -> Result<bool, Error> {
        while !port.file.receive(look)? {
            if self.stage == FIRST_TRY && timeout_ms != 0 {
                (self.stage, self.started) = (TIMED, now(port).instant().as_nanos());
                if port.file.spin_wait() {
                    continue;
                }
            }
            if port.file.clear_ready()? {
                self.fd = port.file.notifier().as_raw_fd();
                self.timeout_ms = self.time_left(port, timeout_ms);
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// In milliseconds, rounded up. A negative timeout is none.
    fn time_left(&self, port: &OpenPort, timeout_ms: c_int) -> c_int {
        let Ok(millis @ 1..) = u64::try_from(timeout_ms) else {
            return timeout_ms;
        };
        let mut limit = Duration::from_millis(millis);
        if port.last_request.is_due_within(limit) {
            limit += GRACE;
        }
        let started = Now::exact(Instant::from_nanos(self.started));
        let left = MILLISECONDS.ticks_covering(now(port).until(started.deadline(limit)));
        left.0.try_into().unwrap_or(c_int::MAX)
    }
}

/// A program that has no request of its own under way is waiting for one that will not come.
fn take_lost_request(port: &OpenPort) -> bool {
    let take = |lost: u32| lost.checked_sub(1);
    port.last_request.unfinished() == 0
        && port
            .lost_requests
            .fetch_update(Relaxed, Relaxed, take)
            .is_ok()
}

/// The program's own waits go by the system's clock, whatever the stack's is doing.
fn now(port: &OpenPort) -> Now {
    Now::exact(Instant::ZERO.saturating_add(port.opened.elapsed()))
}
