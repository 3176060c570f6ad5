//! The socket that clients connect to.

use std::fs::Permissions;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::socket::connect;

/// A socket that nobody listens on refuses at once.
const GLANCE: Duration = Duration::from_millis(1);

/// A socket that only permitted users can connect to. Dropping it removes it.
#[derive(Debug)]
pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    /// Tells our file from one that a successor has put at the same path.
    file: Option<(u64, u64)>,
}

impl Listener {
    /// Listens at `path`, for this user only. It replaces a socket that nobody listens on, and nothing else.
    pub fn bind(path: &Path) -> io::Result<Self> {
        Self::bind_for(path, 0o600)
    }

    /// The same, for those who may write to a file with this mode.
    pub fn bind_for(path: &Path, mode: u32) -> io::Result<Self> {
        if is_abandoned(path) {
            std::fs::remove_file(path)?;
        }
        let (socket, file) = (UnixListener::bind(path)?, identity(path));
        let listener = Self {
            socket,
            path: path.into(),
            file,
        };
        listener.socket.set_nonblocking(true)?;
        let first_mode = path.metadata()?.mode();
        std::fs::set_permissions(path, Permissions::from_mode(mode))?;
        // Whoever connected before that may not be permitted.
        while first_mode & !mode & 0o022 != 0 && listener.accept()?.is_some() {}
        Ok(listener)
    }

    /// The next connection that waits. It fails if there is no descriptor for it.
    pub(super) fn accept(&self) -> io::Result<Option<UnixStream>> {
        match self.socket.accept() {
            Ok((socket, _)) => socket.set_nonblocking(true).map(|()| Some(socket)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// The socket keeps its inode in use, so no other file can get that number.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let file = path.symlink_metadata().ok()?;
    Some((file.dev(), file.ino()))
}

fn is_abandoned(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|file| file.file_type().is_socket())
        && connect(path, GLANCE).is_err_and(|e| e.kind() == ErrorKind::ConnectionRefused)
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if identity(&self.path) == self.file {
            // If it has gone already, so much the better.
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
