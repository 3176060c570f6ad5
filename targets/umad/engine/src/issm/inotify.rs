//! Plain files, whose opens and closes Linux reports.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use tempfile::TempDir;

use super::{Issm, path_in, private_directory};
use crate::PortId;

const EVENTS: WatchFlags = WatchFlags::OPEN.union(WatchFlags::CLOSE);

#[derive(Debug)]
pub(crate) struct Watched {
    parent: PathBuf,
    watcher: Option<(TempDir, OwnedFd)>,
    files: Vec<WatchedFile>,
}

#[derive(Debug)]
struct WatchedFile {
    port: PortId,
    watch: i32,
    holders: u32,
}

impl Issm for Watched {
    fn new(parent: PathBuf) -> Self {
        Self {
            parent,
            watcher: None,
            files: Vec::new(),
        }
    }

    fn path(&mut self, port: PortId) -> io::Result<PathBuf> {
        let (directory, watcher) = match &mut self.watcher {
            Some(started) => started,
            none => none.insert(start(&self.parent)?),
        };
        let path = path_in(directory, port);
        if !self.files.iter().any(|file| file.port == port) {
            std::fs::File::create(&path)?;
            let watch = inotify::add_watch(&*watcher, &path, EVENTS)?;
            let holders = 0;
            self.files.push(WatchedFile {
                port,
                watch,
                holders,
            });
        }
        Ok(path)
    }

    fn changes(&mut self, mut report: impl FnMut(PortId, bool)) {
        let Some((_, watcher)) = &self.watcher else {
            return;
        };
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut events = inotify::Reader::new(watcher, &mut buffer);
        while let Ok(event) = events.next() {
            let Some(file) = self.files.iter_mut().find(|file| file.watch == event.wd()) else {
                continue;
            };
            let was_held = file.holders > 0;
            file.holders = if event.events().contains(ReadFlags::OPEN) {
                file.holders + 1
            } else {
                file.holders.saturating_sub(1)
            };
            if was_held != (file.holders > 0) {
                report(file.port, !was_held);
            }
        }
    }

    fn event(&self) -> Option<BorrowedFd<'_>> {
        self.watcher.as_ref().map(|(_, watcher)| watcher.as_fd())
    }
}

fn start(parent: &Path) -> io::Result<(TempDir, OwnedFd)> {
    let directory = private_directory(parent)?;
    let watcher = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    // Linux merges an event with an equal one just before it, which would spoil the count. The
    // directory's copy of each event keeps them apart.
    inotify::add_watch(&watcher, directory.path(), EVENTS)?;
    Ok((directory, watcher))
}
