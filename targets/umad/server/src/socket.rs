//! Connecting without the risk of waiting for ever.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

/// A stream that waits no longer than `patience` to connect, read or write.
///
/// The timeouts come first, since connecting blocks too once a stopped server's queue is full.
#[cfg(target_os = "linux")]
pub(crate) fn connect(path: &Path, patience: Duration) -> io::Result<UnixStream> {
    use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

    let socket = net::socket_with(
        AddressFamily::UNIX,
        SocketType::STREAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    let (stream, address) = (limit(socket.into(), patience)?, SocketAddrUnix::new(path)?);
    rustix::io::retry_on_intr(|| net::connect(&stream, &address))?;
    Ok(stream)
}

/// The sockets of BSD, and so of QNX, refuse a connection that finds the queue full.
#[cfg(not(target_os = "linux"))]
pub(crate) fn connect(path: &Path, patience: Duration) -> io::Result<UnixStream> {
    limit(UnixStream::connect(path)?, patience)
}

fn limit(stream: UnixStream, patience: Duration) -> io::Result<UnixStream> {
    stream.set_read_timeout(Some(patience))?;
    stream.set_write_timeout(Some(patience))?;
    Ok(stream)
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;
    use std::thread;

    use super::*;
    use crate::Listener;

    #[test]
    fn a_stopped_server_holds_up_neither_a_client_nor_a_rival() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let stopped = UnixListener::bind(&path).unwrap();
        rustix::net::listen(&stopped, 0).unwrap();
        let attempts = thread::spawn(move || {
            let client = (0..10).find_map(|_| connect(&path, Duration::from_millis(1)).err());
            [client, Listener::bind(&path).err()].map(|error| error.map(|error| error.kind()))
        });
        mad_interop::wait_for("both to give up", || attempts.is_finished().then_some(()));
        let expected = [io::ErrorKind::WouldBlock, io::ErrorKind::AddrInUse];
        assert_eq!(attempts.join().unwrap(), expected.map(Some));
    }
}
