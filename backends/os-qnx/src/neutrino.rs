//! The kernel calls that the backend makes.

use core::fmt;

/// What `ChannelCreate` returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChannelId(pub i32);

/// What `ConnectAttach` returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConnectionId(pub i32);

/// What `TimerCreate` returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimerId(pub i32);

/// The code of a pulse. Negative ones are the system's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PulseCode(pub i8);

/// An error number, as QNX numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

impl Errno {
    /// There is no such channel.
    pub const ESRCH: Self = Self(3);
    /// A signal ended the call.
    pub const EINTR: Self = Self(4);
    /// There is no such connection.
    pub const EBADF: Self = Self(9);
    /// The kernel is out of something.
    pub const EAGAIN: Self = Self(11);
    /// There is no such timer.
    pub const EINVAL: Self = Self(22);
    /// A kernel timeout ended the call.
    pub const ETIMEDOUT: Self = Self(260);
}

impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "errno {}", self.0)
    }
}

impl core::error::Error for Errno {}

/// Neutrino, one method to a kernel call.
pub trait Neutrino: Send + Sync {
    /// `ChannelCreate`, for a private channel whose pulses leave the receiver's priority alone.
    fn channel_create(&self) -> Result<ChannelId, Errno>;

    /// `ChannelDestroy`.
    fn channel_destroy(&self, channel: ChannelId) -> Result<(), Errno>;

    /// `ConnectAttach`, to a channel of this process, as a side channel that closes on exec.
    fn connect_attach(&self, channel: ChannelId) -> Result<ConnectionId, Errno>;

    /// `ConnectDetach`.
    fn connect_detach(&self, connection: ConnectionId) -> Result<(), Errno>;

    /// `ClockTime`: nanoseconds of `CLOCK_MONOTONIC`, up to a period stale.
    fn clock_time(&self) -> Result<u64, Errno>;

    /// `ClockPeriod`: nanoseconds in a system tick.
    fn clock_period(&self) -> Result<u32, Errno>;

    /// `TimerCreate`, for a timer on `CLOCK_MONOTONIC` that notifies nobody.
    fn timer_create(&self) -> Result<TimerId, Errno>;

    /// `TimerDestroy`.
    fn timer_destroy(&self, timer: TimerId) -> Result<(), Errno>;

    /// `TimerSettime`: has the timer expire once, `nanos` from now.
    fn timer_settime(&self, timer: TimerId, nanos: u64) -> Result<(), Errno>;

    /// `TimerInfo`: the nanoseconds that the timer has left, up to a period stale.
    fn timer_info(&self, timer: TimerId) -> Result<u64, Errno>;

    /// `TimerTimeout`: bounds this thread's next kernel call, if that blocks to receive.
    /// Any other call uses the timeout up.
    fn timer_timeout(&self, nanos: u64) -> Result<(), Errno>;

    /// `MsgReceivePulse`.
    fn msg_receive_pulse(&self, channel: ChannelId) -> Result<PulseCode, Errno>;

    /// `MsgSendPulse`, at the sender's priority.
    fn msg_send_pulse(&self, connection: ConnectionId, code: PulseCode) -> Result<(), Errno>;
}
