//! The event loop.

#[cfg(target_os = "linux")]
mod gathered;
mod listener;
mod open_file;
mod session;
#[cfg(target_os = "linux")]
mod shared;
mod sources;

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use mad_osal::{ClockFault, Instant, Osal, Wait, Wakeup};
use mad_umad_engine::{Engine, Error, Host, Notifier};
use slab::Slab;

pub use self::listener::Listener;
use self::open_file::OpenFile;
use self::session::Session;
use self::sources::{Interest, Listed, Source, Sources};
use crate::Served;

thread_local! {
    /// A driver's callback runs on the server's thread, and a call from it would wait for itself.
    pub(crate) static IS_SERVING: Cell<bool> = const { Cell::new(false) };
}

/// Owns some ports and serves them to every client of a socket, on one thread.
///
/// Nothing that a client does or fails to do can block it, and each client's memory is bounded.
#[derive(Debug)]
pub struct Server<O, P> {
    host: Host<O, P>,
    listener: Listener,
    sessions: Slab<Session>,
    sources: Box<dyn Sources>,
    ready: Vec<Source>,
    watches_issm: bool,
    /// In a portable server: what ends its sleep, and the token of its last session.
    portable: Option<(Notifier, u64)>,
    #[cfg(target_os = "linux")]
    spin: crate::spin::Spin,
}

impl<O: Osal, P: Served<O>> Server<O, P> {
    /// A server on shared memory and epoll. `watch` must have the OS end its waits while a descriptor
    /// is readable.
    #[cfg(target_os = "linux")]
    pub fn new(
        listener: Listener,
        mut host: Host<O, P>,
        watch: impl FnOnce(&mut O, BorrowedFd<'_>) -> io::Result<()>,
    ) -> io::Result<Self> {
        let sources = gathered::Gathered::new()?;
        watch(&mut host.wait_loop.os, sources.0.as_fd())?;
        Self::on(Box::new(sources), listener, host, None)
    }

    /// A server on sockets and `poll` alone. It sleeps there, and not in the OS backend, so a link that
    /// gets packets in the background must ring the other end of `bell`.
    pub fn portable(listener: Listener, host: Host<O, P>, bell: Notifier) -> io::Result<Self> {
        let mut sources = Listed::default();
        sources.add(bell.as_fd(), Source::Host)?;
        Self::on(Box::new(sources), listener, host, Some((bell, 0)))
    }

    fn on(
        mut sources: Box<dyn Sources>,
        listener: Listener,
        mut host: Host<O, P>,
        portable: Option<(Notifier, u64)>,
    ) -> io::Result<Self> {
        sources.add(listener.as_fd(), Source::Listener)?;
        if let Some(links) = host.engine.beneath().source() {
            sources.add(links, Source::Host)?;
        }
        Ok(Self {
            host,
            listener,
            sessions: Slab::new(),
            sources,
            ready: Vec::new(),
            watches_issm: false,
            portable,
            #[cfg(target_os = "linux")]
            spin: Default::default(),
        })
    }

    /// What it serves.
    pub fn ports(&mut self) -> &mut P {
        self.host.engine.beneath()
    }

    /// Serves until `stop` is readable. It can be called again, and clients notice nothing.
    pub fn run(&mut self, stop: BorrowedFd<'_>, warn: impl FnMut(ClockFault)) -> io::Result<()> {
        self.sources.add(stop, Source::Stop)?;
        IS_SERVING.set(true);
        let result = self.serve(warn);
        IS_SERVING.set(false);
        self.sources.remove(stop);
        result
    }

    fn serve(&mut self, mut warn: impl FnMut(ClockFault)) -> io::Result<()> {
        let mut was_busy = false;
        loop {
            let took = self.for_each_file(OpenFile::take_sends);
            let now = self.host.poll();
            let gave = self.for_each_file(OpenFile::give_messages);
            self.host.wait_loop.faults.take_new_kind().map(&mut warn);
            was_busy |= took || gave;

            let deadline = self.host.deadline();
            self.serve_sources()?;
            if self.ready.contains(&Source::Stop) {
                return Ok(());
            }
            let is_due = !self.ready.is_empty() || deadline.is_some_and(|at| now.has_reached(at));
            if !is_due && !self.has_shared_work(std::mem::take(&mut was_busy)) {
                self.sleep(deadline);
            }
        }
    }

    fn sleep(&mut self, deadline: Option<Instant>) {
        let time = &mut self.host.wait_loop;
        let limit = time.plan(deadline);
        let millis = match limit {
            Wait::Poll => return,
            Wait::For(ticks) => Some(
                time.os
                    .clock()
                    .rate()
                    .duration_of(ticks)
                    .as_nanos()
                    .div_ceil(1_000_000),
            ),
            Wait::Forever => None,
        };
        // After longer than `poll` can wait, the clock has not been proved to stand still.
        let is_whole = millis.is_some_and(|millis| i32::try_from(millis).is_ok());
        match self
            .sources
            .wait(millis.map(|millis| millis.try_into().unwrap_or(i32::MAX)))
        {
            Some(true) if is_whole => time.waited(Wakeup::Elapsed),
            Some(_) => {}
            None => time.sleep(limit),
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn has_shared_work(&self, _was_busy: bool) -> bool {
        false
    }

    /// If not, clients will ring when they make some.
    #[cfg(target_os = "linux")]
    fn has_shared_work(&self, was_busy: bool) -> bool {
        let files = || {
            self.sessions
                .iter()
                .filter_map(|(_, session)| match &session.file {
                    Some(OpenFile::Shared(file)) => Some(file),
                    _ => None,
                })
        };
        let has_work = || files().any(|file| file.has_work(&self.host.engine));
        // A client that has just been served usually has its next request on the way.
        if was_busy && self.spin.until(has_work) {
            return true;
        }
        files().for_each(|file| file.ask_for_notice(&self.host.engine));
        has_work()
    }

    /// The processes that have files open, once for each file. Those outside this process's PID
    /// namespace have no id here, and are left out.
    #[cfg(target_os = "linux")]
    pub fn clients(&self) -> impl Iterator<Item = u32> {
        let sessions = self.sessions.iter().map(|(_, session)| session);
        sessions
            .filter(|session| session.file.is_some())
            .filter_map(Session::process)
    }

    /// Says whether `work` did anything for any file. A client for which it fails is dropped.
    fn for_each_file(
        &mut self,
        work: impl Fn(&mut OpenFile, &mut Engine<P>) -> Result<bool, Error>,
    ) -> bool {
        let (mut did_any, mut failed) = (false, Vec::new());
        for (key, session) in &mut self.sessions {
            match session
                .file
                .as_mut()
                .map(|file| work(file, &mut self.host.engine))
            {
                Some(Ok(did)) => did_any |= did,
                Some(Err(_)) => failed.push(key),
                None => {}
            }
        }
        failed.into_iter().for_each(|key| self.drop_session(key));
        did_any
    }

    fn serve_sources(&mut self) -> io::Result<()> {
        self.ready.clear();
        self.sources.ready(&mut self.ready)?;
        // An event may be of a session that has just gone. Whoever has its key finds nothing to do.
        for index in 0..self.ready.len() {
            let source = self.ready[index];
            match source {
                Source::Socket(key) if self.serve_socket(key).is_err() => self.drop_session(key),
                Source::Notifier(key) if self.clear_notifier(key).is_err() => {
                    self.drop_session(key)
                }
                Source::Listener => self.accept(),
                Source::Host => drop(
                    self.portable
                        .as_ref()
                        .map(|(bell, _)| bell.clear())
                        .transpose()?,
                ),
                Source::Socket(_) | Source::Notifier(_) | Source::Stop => {}
            }
        }
        if !self.watches_issm
            && let Some(event) = self.host.issm_event()
        {
            self.sources.add(event, Source::Host)?;
            self.watches_issm = true;
        }
        Ok(())
    }

    fn next_connection(&mut self) -> Option<UnixStream> {
        self.listener
            .accept()
            .inspect_err(|_| self.sources.rest_listener())
            .ok()?
    }

    fn accept(&mut self) {
        while let Some(socket) = self.next_connection() {
            let token = self.portable.as_mut().map(|(_, last)| {
                *last += 1;
                *last
            });
            if self
                .sources
                .add(socket.as_fd(), Source::Socket(self.sessions.vacant_key()))
                .is_ok()
            {
                self.sessions.insert(Session::new(socket, token));
            }
        }
    }

    fn serve_socket(&mut self, key: usize) -> Result<(), Error> {
        let Some(session) = self.sessions.get_mut(key) else {
            return Ok(());
        };
        let (had_file, was_writing) = (session.file.is_some(), session.is_writing());
        session.serve(&mut self.host)?;
        if let Some(bell) = session
            .file
            .as_ref()
            .filter(|_| !had_file)
            .and_then(OpenFile::bell)
        {
            self.sources.add(bell.as_fd(), Source::Notifier(key))?;
        }
        if session.is_writing() != was_writing {
            let interest = if was_writing {
                Interest::Read
            } else {
                Interest::Write
            };
            self.sources
                .set(session.socket.as_fd(), Source::Socket(key), interest)?;
        }
        if let Some(token) = session.notifies.filter(|_| !session.is_writing()) {
            self.make_notifier(key, token);
        }
        Ok(())
    }

    /// If no file waits for it, the client finds it closed.
    fn make_notifier(&mut self, key: usize, token: u64) {
        let socket = self.sessions.remove(key).socket;
        self.sources.remove(socket.as_fd());
        let mut files = self
            .sessions
            .iter_mut()
            .filter_map(|(_, session)| session.called().ok());
        if let Some(file) = files.find(|file| file.token == token && file.notifier.is_none()) {
            file.notifier = Some(OwnedFd::from(socket).into());
        }
    }

    fn clear_notifier(&self, key: usize) -> io::Result<bool> {
        let file = self
            .sessions
            .get(key)
            .and_then(|session| session.file.as_ref());
        file.and_then(OpenFile::bell)
            .map_or(Ok(false), Notifier::clear)
    }

    fn drop_session(&mut self, key: usize) {
        if let Some(session) = self.sessions.try_remove(key) {
            self.sources.remove(session.socket.as_fd());
            if let Some(mut file) = session.file {
                if let Some(bell) = file.bell() {
                    self.sources.remove(bell.as_fd());
                }
                // What a program sent just before it left still goes out.
                let _ = file.take_sends(&mut self.host.engine);
                self.host.close(file.id());
            }
        }
        self.accept();
    }
}
