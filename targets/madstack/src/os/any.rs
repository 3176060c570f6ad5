//! One type for every backend, so that subcommands need not be generic.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{io, thread};

use mad_osal::{ClockSpec, Osal, Stamp, Wait, Wake, Wakeup};
use rustix::event::{PollFd, PollFlags, poll};

type Watch<O> = fn(&mut O, BorrowedFd<'_>) -> io::Result<()>;

pub(crate) struct AnyOs(Box<dyn Backend>);

#[derive(Clone)]
pub(crate) struct AnyWaker(Arc<dyn Fn() + Send + Sync>);

impl AnyOs {
    /// A backend that knows nothing of descriptors. A thread watches each for it.
    pub(crate) fn new(os: impl Osal + 'static) -> Self {
        Self(Box::new(Erased {
            os,
            watch: None,
            watchers: Vec::new(),
        }))
    }

    /// A backend that can `watch` descriptors itself.
    pub(crate) fn watching<O: Osal + 'static>(os: O, watch: Watch<O>) -> Self {
        Self(Box::new(Erased {
            os,
            watch: Some(watch),
            watchers: Vec::new(),
        }))
    }

    /// Ends waits while `source` is readable.
    pub(crate) fn watch(&mut self, source: BorrowedFd<'_>) -> io::Result<()> {
        self.0.watch(source)
    }
}

impl Osal for AnyOs {
    type Waker = AnyWaker;

    fn clock(&self) -> ClockSpec {
        self.0.clock()
    }

    fn ticks(&mut self) -> Stamp {
        self.0.ticks()
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        self.0.wait(limit)
    }

    fn waker(&self) -> AnyWaker {
        self.0.waker()
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.0.timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.0.timer_ticks()
    }
}

impl Wake for AnyWaker {
    fn wake(&self) {
        self.0();
    }
}

trait Backend: Osal<Waker = AnyWaker> {
    fn watch(&mut self, source: BorrowedFd<'_>) -> io::Result<()>;
}

struct Erased<O> {
    os: O,
    watch: Option<Watch<O>>,
    /// Each thread looks at its descriptor once for each wait. It would spin otherwise.
    watchers: Vec<SyncSender<()>>,
}

impl<O: Osal + 'static> Osal for Erased<O> {
    type Waker = AnyWaker;

    fn clock(&self) -> ClockSpec {
        self.os.clock()
    }

    fn ticks(&mut self) -> Stamp {
        self.os.ticks()
    }

    fn wait(&mut self, limit: Wait) -> Wakeup {
        for watcher in &self.watchers {
            // If this fails, the thread has been told already or its source has hung up.
            let _ = watcher.try_send(());
        }
        self.os.wait(limit)
    }

    fn waker(&self) -> AnyWaker {
        let waker = self.os.waker();
        AnyWaker(Arc::new(move || waker.wake()))
    }

    fn timer(&self) -> Option<ClockSpec> {
        self.os.timer()
    }

    fn timer_ticks(&mut self) -> Stamp {
        self.os.timer_ticks()
    }
}

impl<O: Osal + 'static> Backend for Erased<O> {
    fn watch(&mut self, source: BorrowedFd<'_>) -> io::Result<()> {
        if let Some(watch) = self.watch {
            return watch(&mut self.os, source);
        }
        let (source, waker) = (source.try_clone_to_owned()?, self.os.waker());
        let (watcher, waits) = sync_channel(1);
        self.watchers.push(watcher);
        let watch = move || {
            for () in waits {
                let mut sources = [PollFd::new(&source, PollFlags::IN)];
                // An interrupted poll only causes a needless wake-up.
                let _ = poll(&mut sources, None);
                waker.wake();
                if sources[0].revents().contains(PollFlags::HUP) {
                    return;
                }
            }
        };
        thread::Builder::new().spawn(watch).map(drop)
    }
}
