//! FIFOs, for any POSIX system: one can be opened for writing only while it has a reader.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use rustix::fs::{CWD, Mode, OFlags};
use tempfile::TempDir;

use super::{Issm, path_in, private_directory};
use crate::PortId;

const PROBE_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) struct Probed {
    parent: PathBuf,
    directory: Option<TempDir>,
    fifos: Vec<Fifo>,
}

#[derive(Debug)]
struct Fifo {
    port: PortId,
    path: PathBuf,
    is_held: bool,
}

impl Issm for Probed {
    fn new(parent: PathBuf) -> Self {
        Self {
            parent,
            directory: None,
            fifos: Vec::new(),
        }
    }

    fn path(&mut self, port: PortId) -> io::Result<PathBuf> {
        let directory = match &mut self.directory {
            Some(directory) => directory,
            none => none.insert(private_directory(&self.parent)?),
        };
        let path = path_in(directory, port);
        if !self.fifos.iter().any(|fifo| fifo.port == port) {
            rustix::fs::mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR)?;
            self.fifos.push(Fifo {
                port,
                path: path.clone(),
                is_held: false,
            });
        }
        Ok(path)
    }

    fn changes(&mut self, mut report: impl FnMut(PortId, bool)) {
        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        for fifo in &mut self.fifos {
            let is_held = rustix::fs::open(&fifo.path, flags, Mode::empty()).is_ok();
            if std::mem::replace(&mut fifo.is_held, is_held) != is_held {
                report(fifo.port, is_held);
            }
        }
    }

    fn interval(&self) -> Option<Duration> {
        (!self.fifos.is_empty()).then_some(PROBE_INTERVAL)
    }
}
