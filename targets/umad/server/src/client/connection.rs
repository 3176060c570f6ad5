//! Calls over the socket.

use std::io::{self, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use mad_umad_engine::{Error, Notifier};
use serde::de::DeserializeOwned;

use crate::protocol::{self, Call};
use crate::server::IS_SERVING;
use crate::socket::connect;
use crate::{Change, Status};

/// A server that is silent for this long counts as dead.
const PATIENCE: Duration = Duration::from_secs(30);

/// A connection to a server. Each method waits for its answer.
#[derive(Debug)]
pub struct Connection(UnixStream);

/// An answer, with all that came with it.
pub(super) struct Answer<T> {
    pub(super) value: T,
    pub(super) body: Vec<u8>,
    pub(super) descriptors: Vec<OwnedFd>,
}

impl Connection {
    /// Connects to the server at `socket`.
    pub fn new(socket: &Path) -> Result<Self, Error> {
        let stream = connect(socket, PATIENCE).map_err(|error| {
            let cause = format!("no server answers at {}: {error}", socket.display());
            Error::new(libc::EIO, cause)
        })?;
        Ok(Self(stream))
    }

    /// What the server is doing.
    pub fn status(&mut self) -> Result<Status, Error> {
        self.call(&Call::Status)
    }

    /// Adds or clears a fault.
    pub fn change(&mut self, change: Change) -> Result<(), Error> {
        self.call(&Call::Change(change))
    }

    pub(super) fn call<T: DeserializeOwned>(&mut self, call: &Call) -> Result<T, Error> {
        Ok(self.exchange(call, &[])?.value)
    }

    pub(super) fn exchange<T: DeserializeOwned>(
        &mut self,
        call: &Call,
        body: &[&[u8]],
    ) -> Result<Answer<T>, Error> {
        if IS_SERVING.get() {
            return Err(Error::new(
                libc::EDEADLK,
                "a driver's callback must not call libibumad",
            ));
        }
        let frame = protocol::encode(call, body).map_err(|e| Error::invalid(e.to_string()))?;
        let sent = self.0.write_all(&frame).map_err(|_| server_gone());
        let answer = sent.and_then(|()| self.receive::<Result<T, Error>>());
        // A late answer must not pass for that of the next call.
        let answer = answer.inspect_err(|_| drop(self.0.shutdown(Shutdown::Both)))?;
        Ok(Answer {
            value: answer.value?,
            body: answer.body,
            descriptors: answer.descriptors,
        })
    }

    fn receive<T: DeserializeOwned>(&self) -> Result<Answer<T>, Error> {
        let (mut input, mut descriptors, mut chunk) = (Vec::new(), Vec::new(), [0; 16 << 10]);
        loop {
            match self.read(&mut chunk, &mut descriptors) {
                Ok(len @ 1..) => input.extend_from_slice(&chunk[..len]),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                _ => return Err(server_gone()),
            }
            if let Some(frame) = protocol::parse(&input)? {
                return Ok(Answer {
                    value: frame.head,
                    body: frame.body.into(),
                    descriptors,
                });
            }
        }
    }

    #[cfg(target_os = "linux")]
    fn read(&self, chunk: &mut [u8], descriptors: &mut Vec<OwnedFd>) -> io::Result<usize> {
        use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

        let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut extra = RecvAncillaryBuffer::new(&mut space);
        let read = recvmsg(
            &self.0,
            &mut [io::IoSliceMut::new(chunk)],
            &mut extra,
            RecvFlags::CMSG_CLOEXEC,
        )?;
        for message in extra.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                descriptors.extend(received);
            }
        }
        Ok(read.bytes)
    }

    #[cfg(not(target_os = "linux"))]
    fn read(&self, chunk: &mut [u8], _: &mut Vec<OwnedFd>) -> io::Result<usize> {
        io::Read::read(&mut &self.0, chunk)
    }

    /// Makes it the notifier of the file that has this token.
    pub(super) fn into_notifier(mut self, token: u64) -> Result<Notifier, Error> {
        self.call::<()>(&Call::Notify(token))?;
        self.0.set_nonblocking(true)?;
        Ok(OwnedFd::from(self.0).into())
    }
}

pub(super) fn server_gone() -> Error {
    Error::new(libc::EIO, "the server has gone, or does not answer")
}
