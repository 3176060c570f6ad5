//! Connecting without the risk of waiting for ever.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};

/// A stream that waits no longer than `patience` to connect, read or write.
///
/// The timeouts come first, since connecting blocks too once a stopped server's queue is full.
pub(crate) fn connect(path: &Path, patience: Duration) -> io::Result<UnixStream> {
    let (socket, address) = (
        Socket::new(Domain::UNIX, Type::STREAM, None)?,
        SockAddr::unix(path)?,
    );
    socket.set_read_timeout(Some(patience))?;
    socket.set_write_timeout(Some(patience))?;
    loop {
        match socket.connect(&address) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|()| OwnedFd::from(socket).into()),
        }
    }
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
        socket2::SockRef::from(&stopped).listen(0).unwrap();
        let attempts = thread::spawn(move || {
            let client = (0..10).find_map(|_| connect(&path, Duration::from_millis(1)).err());
            [client, Listener::bind(&path).err()].map(|error| error.map(|error| error.kind()))
        });
        mad_interop::wait_for("both to give up", || attempts.is_finished().then_some(()));
        let expected = [io::ErrorKind::WouldBlock, io::ErrorKind::AddrInUse];
        assert_eq!(attempts.join().unwrap(), expected.map(Some));
    }
}
