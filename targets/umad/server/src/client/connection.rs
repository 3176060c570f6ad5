//! Calls over the socket.

use std::io::{IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use mad_umad_engine::Error;
use rustix::io::retry_on_intr;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use serde::de::DeserializeOwned;

use crate::protocol::{self, Call};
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
        let (mut input, mut descriptors) = (Vec::new(), Vec::new());
        loop {
            self.read(&mut input, &mut descriptors)?;
            if let Some(frame) = protocol::parse(&input)? {
                return Ok(Answer {
                    value: frame.head,
                    body: frame.body.into(),
                    descriptors,
                });
            }
        }
    }

    fn read(&self, input: &mut Vec<u8>, descriptors: &mut Vec<OwnedFd>) -> Result<(), Error> {
        let mut chunk = [0; 16 << 10];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut extra = RecvAncillaryBuffer::new(&mut space);
        let buffers = &mut [IoSliceMut::new(&mut chunk)];
        let read = retry_on_intr(|| recvmsg(&self.0, buffers, &mut extra, RecvFlags::CMSG_CLOEXEC));
        let len = read
            .ok()
            .map(|read| read.bytes)
            .filter(|&len| len > 0)
            .ok_or_else(server_gone)?;
        input.extend_from_slice(&chunk[..len]);
        for message in extra.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                descriptors.extend(received);
            }
        }
        Ok(())
    }
}

pub(super) fn server_gone() -> Error {
    Error::new(libc::EIO, "the server has gone, or does not answer")
}
