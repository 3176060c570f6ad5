//! An engine in the program's own process.
//!
//! A thread that sends or receives polls the stacks itself, so a request and its reply need no
//! hand-off and no system call. A timer thread polls when nobody else does.

use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io, mem, thread};

use mad_osal::{Instant, Now, Osal, Wait, Wake};

use crate::turns::Turns;
use crate::{
    Device, Error, FileId, Header, Host, Look, Notifier, PortFile, Ports, Registration, Transport,
    lock,
};

/// How often the timer thread looks in while the program is polling for itself.
const TICK: Duration = Duration::from_millis(1);
/// A receiver stays awake for a deadline that is this near, and for so many polls.
const NEAR: Duration = Duration::from_micros(100);
const SPIN_POLLS: u32 = 1000;

/// A [`Transport`] with no server.
pub struct InProcess<O, P> {
    shared: Arc<Shared<O, P>>,
    node: Option<String>,
}

struct Shared<O, P> {
    state: Turns<State<O, P>>,
    /// Files that were dropped when there was no turn to close them in.
    dropped: Mutex<Vec<FileId>>,
    wake_timer: Box<dyn Fn() + Send + Sync>,
}

struct State<O, P> {
    host: Host<O, P>,
    listeners: Vec<Listener>,
    timer: Timer,
    /// The program has polled since the timer thread last did, and is not waiting.
    is_polled: bool,
}

/// The engine's end of a file's notifier.
struct Listener {
    file: FileId,
    notifier: Notifier,
    /// A thread may be waiting for the notifier.
    is_cleared: bool,
}

/// When the timer thread will poll next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Timer {
    Now,
    WithinTick,
    At(Instant),
    Stopped,
}

impl<O, P> InProcess<O, P>
where
    O: Osal + Send + 'static,
    P: Ports + Send + 'static,
{
    /// Starts the timer thread, which runs until this and all its files are dropped. The program
    /// sees the device that `node` names.
    ///
    /// The thread waits on `sleeper`, a second instance of the host's OS, so that others can read
    /// the clock meanwhile. A link that gets packets in the background raises its event.
    pub fn start(
        mut host: Host<O, P>,
        mut sleeper: impl Osal<Waker: 'static> + Send + 'static,
        node: Option<String>,
    ) -> io::Result<Self> {
        let waker = sleeper.waker();
        let patience = host.engine.beneath().patience();
        let state = State {
            host,
            listeners: Vec::new(),
            timer: Timer::Now,
            is_polled: false,
        };
        let shared = Arc::new(Shared {
            state: Turns::new(state, patience),
            dropped: Mutex::default(),
            wake_timer: Box::new(move || waker.wake()),
        });
        let weak = Arc::downgrade(&shared);
        let timer = move || {
            let mut wakeup = sleeper.wait(Wait::Poll);
            while let Some(shared) = weak.upgrade() {
                let Ok(mut state) = shared.state.take() else {
                    continue;
                };
                state.host.wait_loop.waited(wakeup);
                let dropped = mem::take(&mut *lock(&shared.dropped));
                dropped.into_iter().for_each(|file| state.close(file));
                let wait = state.keep_time();
                drop(state);
                drop(shared);
                wakeup = sleeper.wait(wait);
            }
        };
        thread::Builder::new()
            .name("madstack".into())
            .spawn(timer)?;
        Ok(Self { shared, node })
    }

    fn with_host<R>(
        &self,
        work: impl FnOnce(&mut Host<O, P>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let mut state = self.shared.state.take()?;
        state.poll();
        let result = work(&mut state.host);
        self.shared.before_sleep(&mut state);
        result
    }
}

impl<O: Osal, P: Ports> State<O, P> {
    fn poll(&mut self) -> Now {
        let now = self.host.poll();
        for listener in &mut self.listeners {
            if listener.is_cleared && self.host.engine.peek(listener.file).is_some() {
                listener.is_cleared = false;
                // If the other end has gone, its file is about to be closed.
                let _ = listener.notifier.notify();
            }
        }
        now
    }

    /// One turn of the timer thread.
    fn keep_time(&mut self) -> Wait {
        let now = self.poll();
        if let Some(fault) = self.host.wait_loop.faults.take_new_kind() {
            // libibumad has no way to tell the program.
            let _ = writeln!(io::stderr(), "libibumad (madstack): {fault}");
        }
        let deadline = if mem::take(&mut self.is_polled) {
            self.timer = Timer::WithinTick;
            Some(now.deadline(TICK))
        } else {
            let deadline = self.host.deadline();
            self.timer = deadline.map_or(Timer::Stopped, Timer::At);
            deadline
        };
        self.host.wait_loop.plan(deadline)
    }

    fn close(&mut self, file: FileId) {
        self.listeners.retain(|listener| listener.file != file);
        self.host.close(file);
    }

    fn listener(&mut self, file: FileId) -> Option<&mut Listener> {
        self.listeners
            .iter_mut()
            .find(|listener| listener.file == file)
    }
}

impl<O: Osal, P: Ports> Shared<O, P> {
    /// The program will probably poll again soon, but need not.
    fn before_return(&self, state: &mut State<O, P>) {
        state.is_polled = true;
        if matches!(state.timer, Timer::At(_) | Timer::Stopped) {
            self.wake_timer_now(state);
        }
    }

    /// The program may be asleep, so the timer thread has to meet the deadline.
    fn before_sleep(&self, state: &mut State<O, P>) {
        state.is_polled = false;
        match (state.host.deadline(), state.timer) {
            (None, _) | (_, Timer::Now) => {}
            (Some(deadline), Timer::At(planned)) if planned <= deadline => {}
            _ => self.wake_timer_now(state),
        }
    }

    fn wake_timer_now(&self, state: &mut State<O, P>) {
        state.timer = Timer::Now;
        (self.wake_timer)();
    }
}

impl<O, P> Drop for Shared<O, P> {
    fn drop(&mut self) {
        (self.wake_timer)();
    }
}

impl<O, P> Transport for InProcess<O, P>
where
    O: Osal + Send + 'static,
    P: Ports + Send + 'static,
{
    fn device(&self) -> Result<Device, Error> {
        self.with_host(|host| host.engine.device(self.node.as_deref()))
    }

    fn issm_path(&self, port: u8) -> Result<PathBuf, Error> {
        self.with_host(|host| {
            let port = host.engine.find(self.node.as_deref(), port)?;
            host.issm_path(port)
        })
    }

    fn open(&self, port: u8) -> Result<Box<dyn PortFile>, Error> {
        let (ours, theirs) = Notifier::pair()?;
        let mut state = self.shared.state.take()?;
        let port = state.host.engine.find(self.node.as_deref(), port)?;
        let id = state.host.engine.open(port)?;
        state.listeners.push(Listener {
            file: id,
            notifier: ours,
            is_cleared: true,
        });
        Ok(Box::new(LocalFile {
            shared: Arc::clone(&self.shared),
            id,
            notifier: theirs,
        }))
    }
}

impl<O, P> fmt::Debug for InProcess<O, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InProcess")
            .field("node", &self.node)
            .finish_non_exhaustive()
    }
}

struct LocalFile<O: Osal, P: Ports> {
    shared: Arc<Shared<O, P>>,
    id: FileId,
    notifier: Notifier,
}

impl<O: Osal + Send, P: Ports + Send> PortFile for LocalFile<O, P> {
    fn register(&self, registration: &Registration) -> Result<u32, Error> {
        self.shared
            .state
            .take()?
            .host
            .engine
            .register(self.id, registration)
    }

    fn unregister(&self, agent: u32) -> Result<(), Error> {
        let mut state = self.shared.state.take()?;
        self.shared.wake_timer_now(&mut state);
        state.host.unregister(self.id, agent)
    }

    fn send(&self, header: &Header, message: &[u8]) -> Result<(), Error> {
        let mut state = self.shared.state.take()?;
        state.host.engine.send(self.id, header, message)?;
        // A program with replies to read will be back, and then one poll serves many requests.
        let is_pipelined = header.timeout_ms != 0 && state.host.engine.peek(self.id).is_some();
        if !is_pipelined {
            state.poll();
        }
        match state.listener(self.id) {
            Some(listener) if listener.is_cleared => self.shared.before_sleep(&mut state),
            _ => self.shared.before_return(&mut state),
        }
        Ok(())
    }

    fn receive(&self, look: Look<'_>) -> Result<bool, Error> {
        let mut state = self.shared.state.take()?;
        if state.host.engine.peek(self.id).is_none() {
            state.poll();
            self.shared.before_return(&mut state);
        }
        let Some(message) = state.host.engine.peek(self.id) else {
            return Ok(false);
        };
        if look(message.header(), message.bytes()) {
            state.host.engine.take(self.id);
        }
        Ok(true)
    }

    fn spin_wait(&self) -> bool {
        for _ in 0..SPIN_POLLS {
            let Ok(mut state) = self.shared.state.take() else {
                break;
            };
            let now = state.poll();
            if state.host.engine.peek(self.id).is_some() {
                return true;
            }
            if state.host.deadline().is_none_or(|at| now.until(at) > NEAR) {
                break;
            }
        }
        false
    }

    fn clear_ready(&self) -> Result<bool, Error> {
        let mut state = self.shared.state.take()?;
        if state.host.engine.peek(self.id).is_some() {
            return Ok(false);
        }
        if let Some(listener) = state.listener(self.id)
            && !mem::replace(&mut listener.is_cleared, true)
        {
            self.notifier.clear()?;
        }
        self.shared.before_sleep(&mut state);
        Ok(true)
    }

    fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }
}

impl<O: Osal, P: Ports> Drop for LocalFile<O, P> {
    fn drop(&mut self) {
        match self.shared.state.take() {
            Ok(mut state) => {
                state.close(self.id);
                self.shared.wake_timer_now(&mut state);
            }
            Err(_) => {
                lock(&self.shared.dropped).push(self.id);
                (self.shared.wake_timer)();
            }
        }
    }
}
