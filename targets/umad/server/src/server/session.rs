//! One connection: its calls and their answers.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::mem::{self, MaybeUninit};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use mad_osal::Osal;
use mad_umad_engine::{Error, Header};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::Serialize;

use super::open_file::{Handles, OpenFile};
use crate::protocol::{self, Call};
use crate::{NetworkHost, Status};

/// The most that one connection is read at a time, so that others get their turn.
const READ_LEN: u64 = 256 << 10;

/// An error from any method ends the connection.
#[derive(Debug)]
pub(super) struct Session {
    pub(super) socket: UnixStream,
    pub(super) file: Option<OpenFile>,
    input: Vec<u8>,
    /// An answer on its way. Nothing is read until it has gone.
    output: Vec<u8>,
    written: usize,
}

impl Session {
    pub(super) fn new(socket: UnixStream) -> Self {
        Self {
            socket,
            file: None,
            input: Vec::new(),
            output: Vec::new(),
            written: 0,
        }
    }

    /// The process that connected, if it has an id in our namespace.
    #[expect(unsafe_code, reason = "rustix assumes that the id is never 0")]
    pub(super) fn process(&self) -> Option<u32> {
        let mut peer = libc::ucred {
            pid: 0,
            uid: 0,
            gid: 0,
        };
        let mut len = size_of_val(&peer) as libc::socklen_t;
        let (socket, place) = (self.socket.as_raw_fd(), (&raw mut peer).cast());
        // SAFETY: `place` has room for `len` bytes. A failure leaves the id at 0.
        unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut len) };
        peer.pid.try_into().ok().filter(|&pid| pid != 0)
    }

    pub(super) fn is_writing(&self) -> bool {
        !self.output.is_empty()
    }

    /// Goes on with the socket as far as it can without waiting.
    pub(super) fn serve<O: Osal>(&mut self, host: &mut NetworkHost<O>) -> Result<(), Error> {
        if self.is_writing() {
            return self.flush();
        }
        self.read()?;
        let input = mem::take(&mut self.input);
        let answer = match protocol::parse(&input) {
            Ok(None) => {
                self.input = input;
                return Ok(());
            }
            Ok(Some(frame)) if frame.len == input.len() => {
                self.answer(frame.head, frame.body, host)
            }
            Ok(Some(_)) => return Err(Error::invalid("a call came before the last one's answer")),
            Err(error) => {
                // The answer tells a client of another version what is wrong.
                let error = Error::from(error);
                self.output = refusal(&error)?;
                return self.flush().and(Err(error));
            }
        };
        self.output = answer.or_else(|error| refusal(&error))?;
        self.flush()
    }

    fn read(&mut self) -> io::Result<()> {
        match (&self.socket).take(READ_LEN).read_to_end(&mut self.input) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
            _ => Ok(()),
        }
    }

    fn flush(&mut self) -> Result<(), Error> {
        while self.written < self.output.len() {
            match self.socket.write(&self.output[self.written..]) {
                Ok(len) => self.written += len,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error.into()),
            }
        }
        (self.output, self.written) = (Vec::new(), 0);
        Ok(())
    }

    /// The frame that answers `call`, or what is left to write of it.
    fn answer<O: Osal>(
        &mut self,
        call: Call,
        body: &[u8],
        host: &mut NetworkHost<O>,
    ) -> Result<Vec<u8>, Error> {
        match call {
            Call::Device { node } => {
                host.poll();
                success(host.engine.device(node.as_deref())?)
            }
            Call::IssmPath { node, port } => {
                let port = host.engine.find(node.as_deref(), port)?;
                success(host.issm_path(port)?.into_os_string())
            }
            Call::Open { .. } if self.file.is_some() => {
                Err(Error::invalid("a file is open already"))
            }
            Call::Open { node, port } => {
                let port = host.engine.find(node.as_deref(), port)?;
                let (file, handles) = OpenFile::open(&mut host.engine, port)?;
                self.file = Some(file);
                self.hand_over(&handles)
            }
            Call::Register(registration) => {
                let file = self.caught_up(host)?.id;
                success(host.engine.register(file, &registration)?)
            }
            Call::Unregister(agent) => {
                let file = self.caught_up(host)?.id;
                success(host.unregister(file, agent)?)
            }
            Call::Send => {
                let file = self.caught_up(host)?.id;
                let (header, message) = body
                    .split_at_checked(Header::LEN)
                    .ok_or_else(|| Error::invalid("the header is cut short"))?;
                success(
                    host.engine
                        .send(file, &bytemuck::pod_read_unaligned(header), message)?,
                )
            }
            Call::Fetch => {
                let message = self
                    .caught_up(host)?
                    .unfetched
                    .take()
                    .ok_or_else(|| Error::invalid("no long message waits"))?;
                Ok(protocol::encode(&Ok::<(), Error>(()), &[message.bytes()])?)
            }
            Call::Status => success(Status::of(host)),
            Call::Change(change) => success(change.apply(host)?),
        }
    }

    /// The file, after the sends that the client made before this call.
    fn caught_up<O: Osal>(&mut self, host: &mut NetworkHost<O>) -> Result<&mut OpenFile, Error> {
        let file = self
            .file
            .as_mut()
            .ok_or_else(|| Error::invalid("no file is open"))?;
        file.take_sends(&mut host.engine)?;
        Ok(file)
    }

    fn hand_over(&self, handles: &Handles) -> Result<Vec<u8>, Error> {
        let (mut answer, descriptors) = (success(())?, handles.descriptors());
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        extra.push(SendAncillaryMessage::ScmRights(&descriptors));
        let sent = sendmsg(
            &self.socket,
            &[IoSlice::new(&answer)],
            &mut extra,
            SendFlags::NOSIGNAL,
        )?;
        Ok(answer.split_off(sent))
    }
}

fn success(value: impl Serialize) -> Result<Vec<u8>, Error> {
    Ok(protocol::encode(&Ok::<_, Error>(value), &[])?)
}

fn refusal(error: &Error) -> Result<Vec<u8>, Error> {
    Ok(protocol::encode(&Err::<(), _>(error), &[])?)
}
