//! The socket that clients connect to.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::Mode;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::socket::connect;

const BACKLOG: i32 = 1024;
/// A socket that nobody listens on refuses at once.
const GLANCE: Duration = Duration::from_millis(1);

/// A socket that only its user can connect to. Dropping it removes it.
#[derive(Debug)]
pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    /// Tells our file from one that a successor has put at the same path.
    file: Option<(u64, u64)>,
}

impl Listener {
    /// Listens at `path`. It replaces a socket that nobody listens on, and nothing else.
    pub fn bind(path: &Path) -> io::Result<Self> {
        if is_abandoned(path) {
            std::fs::remove_file(path)?;
        }
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        // The file takes the socket's mode, so it is never open to others.
        rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
        net::bind(&socket, &SocketAddrUnix::new(path)?)?;
        net::listen(&socket, BACKLOG)?;
        Ok(Self {
            socket: socket.into(),
            path: path.into(),
            file: identity(path),
        })
    }

    /// The next connection that waits, if there is a descriptor for it.
    pub(super) fn accept(&self) -> Option<UnixStream> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        net::accept_with(&self.socket, flags).ok().map(Into::into)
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
