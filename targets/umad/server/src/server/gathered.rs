//! Linux's epoll, which gathers every descriptor into one that an OS backend can watch.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use super::sources::{Interest, Source, Sources};

const KINDS: usize = 8;

#[derive(Debug)]
pub(super) struct Gathered(pub(super) OwnedFd);

impl Gathered {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self(epoll::create(CreateFlags::CLOEXEC)?))
    }
}

fn data_of(source: Source) -> EventData {
    EventData::new_u64(match source {
        Source::Socket(key) => key * KINDS,
        Source::Notifier(key) => key * KINDS + 1,
        Source::Listener => 2,
        Source::Stop => 3,
        Source::Host => 4,
    } as u64)
}

fn source_of(data: EventData) -> Source {
    let number = data.u64() as usize;
    match number % KINDS {
        0 => Source::Socket(number / KINDS),
        1 => Source::Notifier(number / KINDS),
        2 => Source::Listener,
        3 => Source::Stop,
        _ => Source::Host,
    }
}

impl Sources for Gathered {
    fn add(&mut self, fd: BorrowedFd<'_>, source: Source) -> io::Result<()> {
        let mut wanted = EventFlags::IN;
        // With only edges, the listener needs no rest.
        wanted.set(EventFlags::ET, source == Source::Listener);
        Ok(epoll::add(&self.0, fd, data_of(source), wanted)?)
    }

    fn set(&mut self, fd: BorrowedFd<'_>, source: Source, interest: Interest) -> io::Result<()> {
        let wanted = if interest == Interest::Write {
            EventFlags::OUT
        } else {
            EventFlags::IN
        };
        Ok(epoll::modify(&self.0, fd, data_of(source), wanted)?)
    }

    /// A child that is between fork and exec has copies, so closing is not enough.
    fn remove(&mut self, fd: BorrowedFd<'_>) {
        let _ = epoll::delete(&self.0, fd);
    }

    fn ready(&mut self, found: &mut Vec<Source>) -> io::Result<()> {
        let mut events = [MaybeUninit::uninit(); 64];
        let (events, _) = epoll::wait(&self.0, &mut events, Some(&Timespec::default()))?;
        found.extend(events.iter().map(|event| source_of(event.data)));
        Ok(())
    }
}
