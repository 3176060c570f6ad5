//! The real calls. They are declared here because the `libc` crate does not cover both releases.

#![allow(unsafe_code, reason = "the edge to QNX's C library")]

use core::ffi::{c_int, c_uint, c_void};
use core::ptr::{null, null_mut};

use crate::{ChannelId, ConnectionId, Errno, Neutrino, PulseCode, TimerId};

const CLOCK_MONOTONIC: c_int = 2;
const NTO_CHF_FIXED_PRIORITY: c_uint = 0x1;
const NTO_CHF_PRIVATE: c_uint = 0x1000;
const NTO_SIDE_CHANNEL: c_uint = 0x4000_0000;
const NTO_COF_CLOEXEC: c_int = 0x1;
const NTO_TIMEOUT_RECEIVE: c_int = 1 << 5;
const LOCAL_NODE: u32 = 0;
const THIS_PROCESS: c_int = 0;
const SENDERS_PRIORITY: c_int = -1;

/// `struct _pulse`.
#[repr(C)]
#[derive(Default)]
struct Pulse {
    kind: u16,
    subtype: u16,
    code: i8,
    zero: [u8; 3],
    value: usize,
    scoid: i32,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Pulse>() == 24 && core::mem::offset_of!(Pulse, code) == 4);

/// `struct _clockperiod`.
#[repr(C)]
#[derive(Default)]
struct Period {
    nsec: u32,
    fract: i32,
}

/// `struct _itimer`.
#[repr(C)]
#[derive(Default)]
struct Interval {
    nsec: u64,
    interval_nsec: u64,
}

/// `struct _timer_info`. What follows its two times takes 56 bytes, and has room to grow.
#[repr(C)]
#[derive(Default)]
struct TimerState {
    itime: Interval,
    otime: Interval,
    rest: [u64; 16],
}

/// A `struct sigevent` for `SIGEV_NONE`, which is zero in every release, unlike the other kinds.
const NO_EVENT: [u64; 4] = [0; _];

// SAFETY: these match <sys/neutrino.h>, <unistd.h> and <errno.h>. Those marked safe take only
// integers.
unsafe extern "C" {
    safe fn __get_errno_ptr() -> *mut c_int;
    safe fn ChannelCreate(flags: c_uint) -> c_int;
    safe fn ChannelDestroy(chid: c_int) -> c_int;
    safe fn ConnectAttach(nd: u32, pid: c_int, chid: c_int, index: c_uint, flags: c_int) -> c_int;
    safe fn ConnectDetach(coid: c_int) -> c_int;
    safe fn getpid() -> c_int;
    safe fn TimerDestroy(id: c_int) -> c_int;
    fn TimerCreate(clock: c_int, notify: *const [u64; 4]) -> c_int;
    fn TimerSettime(id: c_int, flags: c_int, new: *const Interval, old: *mut Interval) -> c_int;
    fn TimerInfo(pid: c_int, id: c_int, flags: c_int, info: *mut TimerState) -> c_int;
    safe fn MsgSendPulse_r(coid: c_int, priority: c_int, code: c_int, value: c_int) -> c_int;
    fn ClockTime(id: c_int, new: *const u64, old: *mut u64) -> c_int;
    fn ClockPeriod(id: c_int, new: *const Period, old: *mut Period, reserved: c_int) -> c_int;
    fn TimerTimeout(
        id: c_int,
        flags: c_int,
        notify: *const c_void,
        ntime: *const u64,
        otime: *mut u64,
    ) -> c_int;
    fn MsgReceivePulse(chid: c_int, pulse: *mut Pulse, bytes: usize, info: *mut c_void) -> c_int;
}

fn checked(result: c_int) -> Result<c_int, Errno> {
    match result {
        // SAFETY: the pointer is to this thread's `errno`, which lives as long as the thread.
        -1 => Err(Errno(unsafe { *__get_errno_ptr() })),
        _ => Ok(result),
    }
}

/// The running QNX kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Kernel;

impl Neutrino for Kernel {
    fn channel_create(&self) -> Result<ChannelId, Errno> {
        checked(ChannelCreate(NTO_CHF_PRIVATE | NTO_CHF_FIXED_PRIORITY)).map(ChannelId)
    }

    fn channel_destroy(&self, channel: ChannelId) -> Result<(), Errno> {
        checked(ChannelDestroy(channel.0)).map(drop)
    }

    fn connect_attach(&self, channel: ChannelId) -> Result<ConnectionId, Errno> {
        let (index, flags) = (NTO_SIDE_CHANNEL, NTO_COF_CLOEXEC);
        let result = ConnectAttach(LOCAL_NODE, THIS_PROCESS, channel.0, index, flags);
        checked(result).map(ConnectionId)
    }

    fn connect_detach(&self, connection: ConnectionId) -> Result<(), Errno> {
        checked(ConnectDetach(connection.0)).map(drop)
    }

    fn clock_time(&self) -> Result<u64, Errno> {
        let mut nanos = 0;
        // SAFETY: with no new time the call only writes `nanos`.
        checked(unsafe { ClockTime(CLOCK_MONOTONIC, null(), &mut nanos) })?;
        Ok(nanos)
    }

    fn clock_period(&self) -> Result<u32, Errno> {
        let mut period = Period::default();
        // SAFETY: with no new period the call only writes `period`.
        checked(unsafe { ClockPeriod(CLOCK_MONOTONIC, null(), &mut period, 0) })?;
        Ok(period.nsec)
    }

    fn timer_create(&self) -> Result<TimerId, Errno> {
        // SAFETY: the call only reads the event, which has a `sigevent`'s size and alignment.
        checked(unsafe { TimerCreate(CLOCK_MONOTONIC, &NO_EVENT) }).map(TimerId)
    }

    fn timer_destroy(&self, timer: TimerId) -> Result<(), Errno> {
        checked(TimerDestroy(timer.0)).map(drop)
    }

    fn timer_settime(&self, timer: TimerId, nanos: u64) -> Result<(), Errno> {
        let once = Interval {
            nsec: nanos,
            interval_nsec: 0,
        };
        // SAFETY: with no place for the old setting, the call only reads `once`.
        checked(unsafe { TimerSettime(timer.0, 0, &once, null_mut()) }).map(drop)
    }

    fn timer_info(&self, timer: TimerId) -> Result<u64, Errno> {
        let mut state = TimerState::default();
        // SAFETY: the call writes one `_timer_info`, and `state` is larger.
        checked(unsafe { TimerInfo(getpid(), timer.0, 0, &mut state) })?;
        Ok(state.otime.nsec)
    }

    fn timer_timeout(&self, nanos: u64) -> Result<(), Errno> {
        let (clock, state) = (CLOCK_MONOTONIC, NTO_TIMEOUT_RECEIVE);
        // SAFETY: the call only reads `nanos`. A null event unblocks the thread, and avoids
        // `struct sigevent`, whose constants differ between releases.
        checked(unsafe { TimerTimeout(clock, state, null(), &nanos, null_mut()) }).map(drop)
    }

    fn msg_receive_pulse(&self, channel: ChannelId) -> Result<PulseCode, Errno> {
        let mut pulse = Pulse::default();
        // SAFETY: the call writes no more than the size that it is given, and `info` may be null.
        checked(unsafe { MsgReceivePulse(channel.0, &mut pulse, size_of::<Pulse>(), null_mut()) })?;
        Ok(PulseCode(pulse.code))
    }

    fn msg_send_pulse(&self, connection: ConnectionId, code: PulseCode) -> Result<(), Errno> {
        // A signal handler must leave `errno` alone. The sign of `_r` errors varies by release.
        match MsgSendPulse_r(connection.0, SENDERS_PRIORITY, code.0.into(), 0) {
            0 => Ok(()),
            error => Err(Errno(error.wrapping_abs())),
        }
    }
}
