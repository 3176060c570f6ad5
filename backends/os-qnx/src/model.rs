//! A model of the Neutrino calls, awkward parts included, written from QNX's manuals.
//!
//! - Time moves a whole tick at a time, so a reading is up to a tick stale.
//! - A timeout is rounded up to a tick, belongs to one thread, and is gone after that thread's
//!   next kernel call, whatever the call.
//! - A signal ends a receive with `EINTR`.
//! - Pulses that the backend did not send arrive on its channel.
//! - A send fails with `EAGAIN`.
//! - Ids are reused as soon as they are free.
//!
//! Priorities are not modelled.

extern crate std;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::{
    Channel, ChannelId, ConnectionId, Errno, Neutrino, OpenError, PulseCode, QnxOs, TimerId,
};

/// The nearest that a PC's interval timer comes to 1 ms.
const PC_TICK_NANOS: u32 = 999_847;
/// `_PULSE_CODE_COIDDEATH`, which the system sends when some server goes away.
const STRAY: PulseCode = PulseCode(-35);
const FIRST_SIDE_CHANNEL: i32 = 0x4000_0000;

// How often an awkward model misbehaves. Primes, so that the mishaps meet in every combination.
const RECEIVES_PER_SIGNAL: u64 = 7;
const RECEIVES_PER_STRAY: u64 = 11;
const SENDS_PER_FAILURE: u64 = 5;
const SENDS_PER_DROUGHT: u64 = 101;
const FAILURES_IN_A_DROUGHT: u32 = 3;

/// The port that [`open`] gives.
pub type ModelOs = QnxOs<Arc<Channel<Model>>>;

/// Makes a port on an [awkward](Model::awkward) model.
pub fn open() -> Result<ModelOs, OpenError> {
    Channel::open(Model::awkward()).map(|channel| QnxOs::new(Arc::new(channel)))
}

/// What has happened in a [`Model`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Calls of `MsgReceivePulse`.
    pub receives: u64,
    /// Those that had no timeout.
    pub unbounded_receives: u64,
    /// Those that ended in `EINTR`.
    pub signals: u64,
    /// Pulses that no connection sent.
    pub strays: u64,
    /// Calls of `MsgSendPulse`.
    pub sends: u64,
    /// Those that ended in `EAGAIN`.
    pub failed_sends: u64,
    /// Timeouts that some call other than a receive used up.
    pub cleared_timeouts: u64,
    /// Channels, connections and timers that exist now.
    pub open_objects: usize,
}

/// One process's view of a modelled kernel, in real time. Clones share it.
#[derive(Clone, Debug)]
pub struct Model(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    boot: Instant,
    tick_nanos: u32,
    is_awkward: bool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    channels: BTreeMap<ChannelId, VecDeque<PulseCode>>,
    connections: BTreeMap<ConnectionId, ChannelId>,
    timeouts: HashMap<ThreadId, u64>,
    /// When each timer expires.
    timers: BTreeMap<TimerId, u64>,
    signal_pending: bool,
    sends_to_fail: u32,
    tally: Tally,
}

impl State {
    fn queue_stray(&mut self, code: PulseCode) {
        self.tally.strays += 1;
        self.channels
            .values_mut()
            .for_each(|queue| queue.push_back(code));
    }
}

impl Model {
    /// A kernel with a 1 ms tick, in which signals, stray pulses and failed sends keep coming.
    pub fn awkward() -> Self {
        Self::new(PC_TICK_NANOS, true)
    }

    /// A kernel with a 1 ms tick, in which those happen only on request.
    pub fn calm() -> Self {
        Self::new(PC_TICK_NANOS, false)
    }

    /// A calm kernel with another tick.
    pub fn with_tick(nanos: u32) -> Self {
        Self::new(nanos, false)
    }

    fn new(tick_nanos: u32, is_awkward: bool) -> Self {
        Self(Arc::new(Shared {
            boot: Instant::now(),
            tick_nanos,
            is_awkward,
            state: Mutex::default(),
            changed: Condvar::new(),
        }))
    }

    /// Ends the receive that is blocked, or else the next one that would block, with `EINTR`.
    pub fn signal(&self) {
        self.state().signal_pending = true;
        self.0.changed.notify_all();
    }

    /// Queues a pulse on every channel.
    pub fn send_stray(&self, code: PulseCode) {
        self.state().queue_stray(code);
        self.0.changed.notify_all();
    }

    /// Makes the next `count` sends fail.
    pub fn fail_sends(&self, count: u32) {
        self.state().sends_to_fail = count;
    }

    /// What has happened so far.
    pub fn tally(&self) -> Tally {
        let state = self.state();
        Tally {
            open_objects: state.channels.len() + state.connections.len() + state.timers.len(),
            ..state.tally
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Enters a call that does not block to receive.
    fn enter(&self) -> MutexGuard<'_, State> {
        let mut state = self.state();
        let cleared = state.timeouts.remove(&thread::current().id());
        state.tally.cleared_timeouts += u64::from(cleared.is_some());
        state
    }

    fn true_nanos(&self) -> u64 {
        self.0.boot.elapsed().as_nanos() as u64
    }

    fn last_tick(&self) -> u64 {
        let nanos = self.true_nanos();
        nanos - nanos.checked_rem(self.0.tick_nanos.into()).unwrap_or(0)
    }

    /// The first tick that is at least `nanos` away.
    fn expiry(&self, nanos: u64) -> u64 {
        let exact = self.true_nanos().saturating_add(nanos);
        exact
            .checked_next_multiple_of(self.0.tick_nanos.into())
            .unwrap_or(exact)
    }

    fn is_due(&self, calls: u64, every: u64) -> bool {
        self.0.is_awkward && calls.is_multiple_of(every)
    }
}

impl Neutrino for Model {
    fn channel_create(&self) -> Result<ChannelId, Errno> {
        let mut state = self.enter();
        let mut ids = (1..i32::MAX).map(ChannelId);
        let id = ids
            .find(|id| !state.channels.contains_key(id))
            .ok_or(Errno::EAGAIN)?;
        state.channels.insert(id, VecDeque::new());
        Ok(id)
    }

    fn channel_destroy(&self, channel: ChannelId) -> Result<(), Errno> {
        let destroyed = self.enter().channels.remove(&channel);
        self.0.changed.notify_all();
        destroyed.map(drop).ok_or(Errno::ESRCH)
    }

    fn connect_attach(&self, channel: ChannelId) -> Result<ConnectionId, Errno> {
        let mut state = self.enter();
        state.channels.get(&channel).ok_or(Errno::ESRCH)?;
        let mut ids = (FIRST_SIDE_CHANNEL..i32::MAX).map(ConnectionId);
        let id = ids
            .find(|id| !state.connections.contains_key(id))
            .ok_or(Errno::EAGAIN)?;
        state.connections.insert(id, channel);
        Ok(id)
    }

    fn connect_detach(&self, connection: ConnectionId) -> Result<(), Errno> {
        let detached = self.enter().connections.remove(&connection);
        detached.map(drop).ok_or(Errno::EBADF)
    }

    fn clock_time(&self) -> Result<u64, Errno> {
        drop(self.enter());
        Ok(self.last_tick())
    }

    fn clock_period(&self) -> Result<u32, Errno> {
        drop(self.enter());
        Ok(self.0.tick_nanos)
    }

    fn timer_create(&self) -> Result<TimerId, Errno> {
        let mut state = self.enter();
        let mut ids = (0..i32::MAX).map(TimerId);
        let id = ids
            .find(|id| !state.timers.contains_key(id))
            .ok_or(Errno::EAGAIN)?;
        state.timers.insert(id, 0);
        Ok(id)
    }

    fn timer_destroy(&self, timer: TimerId) -> Result<(), Errno> {
        let destroyed = self.enter().timers.remove(&timer);
        destroyed.map(drop).ok_or(Errno::EINVAL)
    }

    fn timer_settime(&self, timer: TimerId, nanos: u64) -> Result<(), Errno> {
        *self.enter().timers.get_mut(&timer).ok_or(Errno::EINVAL)? = self.expiry(nanos);
        Ok(())
    }

    fn timer_info(&self, timer: TimerId) -> Result<u64, Errno> {
        let expiry = *self.enter().timers.get(&timer).ok_or(Errno::EINVAL)?;
        Ok(expiry.saturating_sub(self.last_tick()))
    }

    fn timer_timeout(&self, nanos: u64) -> Result<(), Errno> {
        self.enter().timeouts.insert(thread::current().id(), nanos);
        Ok(())
    }

    fn msg_receive_pulse(&self, channel: ChannelId) -> Result<PulseCode, Errno> {
        let mut state = self.state();
        let timeout = state.timeouts.remove(&thread::current().id());
        let expiry = timeout.map_or(u64::MAX, |nanos| self.expiry(nanos));
        state.tally.receives += 1;
        state.tally.unbounded_receives += u64::from(timeout.is_none());
        state.signal_pending |= self.is_due(state.tally.receives, RECEIVES_PER_SIGNAL);
        if self.is_due(state.tally.receives, RECEIVES_PER_STRAY) {
            state.queue_stray(STRAY);
        }
        loop {
            let queue = state.channels.get_mut(&channel).ok_or(Errno::ESRCH)?;
            if let Some(code) = queue.pop_front() {
                return Ok(code);
            }
            if std::mem::take(&mut state.signal_pending) {
                state.tally.signals += 1;
                return Err(Errno::EINTR);
            }
            let left = expiry
                .checked_sub(self.true_nanos())
                .ok_or(Errno::ETIMEDOUT)?;
            (state, _) = self
                .0
                .changed
                .wait_timeout(state, Duration::from_nanos(left))
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn msg_send_pulse(&self, connection: ConnectionId, code: PulseCode) -> Result<(), Errno> {
        let mut state = self.enter();
        state.tally.sends += 1;
        if self.is_due(state.tally.sends, SENDS_PER_DROUGHT) {
            state.sends_to_fail = state.sends_to_fail.max(FAILURES_IN_A_DROUGHT);
        }
        if state.sends_to_fail > 0 || self.is_due(state.tally.sends, SENDS_PER_FAILURE) {
            state.sends_to_fail = state.sends_to_fail.saturating_sub(1);
            state.tally.failed_sends += 1;
            return Err(Errno::EAGAIN);
        }
        let channel = *state.connections.get(&connection).ok_or(Errno::EBADF)?;
        state
            .channels
            .get_mut(&channel)
            .ok_or(Errno::ESRCH)?
            .push_back(code);
        self.0.changed.notify_all();
        Ok(())
    }
}
