//! Joins an engine to an operating system.

use std::os::fd::BorrowedFd;
use std::path::PathBuf;

use mad_core::WaitLoop;
use mad_osal::{Instant, Now, Osal, earliest};

use crate::issm::{self, Issm as _};
use crate::{Engine, Error, FileId, PortId, Ports};

/// An [`Engine`] with a clock, and with the files by which a subnet manager claims IsSM.
#[derive(Debug)]
pub struct Host<O, P> {
    /// The files.
    pub engine: Engine<P>,
    /// The OS and its clock. Between polls, sleep as it plans for [`deadline`](Self::deadline).
    pub wait_loop: WaitLoop<O>,
    now: Now,
    issm: issm::Native,
}

impl<O: Osal, P: Ports> Host<O, P> {
    /// Starts the timebase. The issm files will be in a private directory inside `scratch`.
    pub fn new(os: O, mut engine: Engine<P>, scratch: PathBuf) -> Self {
        let mut wait_loop = WaitLoop::new(os);
        let now = wait_loop.now();
        engine.seed(now.seed());
        Self {
            engine,
            now,
            wait_loop,
            issm: issm::Native::new(scratch),
        }
    }

    /// Polls the engine once, and gives the time that it used.
    ///
    /// An issm file that was opened before a send takes effect before that send leaves.
    pub fn poll(&mut self) -> Now {
        self.issm
            .changes(|port, is_sm| self.engine.beneath().set_is_sm(port, is_sm));
        self.now = self.wait_loop.now();
        self.engine.poll(self.now);
        self.now
    }

    /// When to poll next, if nothing is sent and no packet arrives first.
    pub fn deadline(&mut self) -> Option<Instant> {
        let probe = self.issm.interval().map(|pause| self.now.deadline(pause));
        earliest(self.engine.deadline(self.now), probe)
    }

    /// Closes a file, after giving its last sends the chance to leave.
    pub fn close(&mut self, file: FileId) {
        self.poll();
        self.engine.close(file);
    }

    /// Removes an agent, after giving its last sends the chance to leave.
    pub fn unregister(&mut self, file: FileId, agent: u32) -> Result<(), Error> {
        self.poll();
        self.engine.unregister(file, agent)
    }

    /// A file that sets the port's IsSM for as long as any process has it open.
    pub fn issm_path(&mut self, port: PortId) -> Result<PathBuf, Error> {
        self.engine.attach(port)?;
        Ok(self.issm.path(port)?)
    }

    /// What becomes readable when an issm file is opened or closed, once there is such a file and
    /// if the system can tell. Poll then.
    pub fn issm_event(&self) -> Option<BorrowedFd<'_>> {
        self.issm.event()
    }
}
