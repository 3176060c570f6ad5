//! One connection: its calls and their answers.

use std::io::{self, ErrorKind, Read, Write};
use std::mem;
use std::os::unix::net::UnixStream;

use mad_osal::Osal;
use mad_umad_engine::{Engine, Error, Header, Host, PortId, Ports};
use serde::Serialize;

use super::open_file::{Called, OpenFile};
use crate::protocol::{self, Call};
use crate::{Served, Status};

/// The most that one connection is read at a time, so that others get their turn.
const READ_LEN: u64 = 256 << 10;

/// An error from any method ends the connection.
#[derive(Debug)]
pub(super) struct Session {
    pub(super) socket: UnixStream,
    pub(super) file: Option<OpenFile>,
    /// Names its file, if that is to have no shared memory.
    token: Option<u64>,
    /// The file that it has asked to be the notifier of.
    pub(super) notifies: Option<u64>,
    input: Vec<u8>,
    /// An answer on its way. Nothing is read until it has gone.
    output: Vec<u8>,
    written: usize,
}

impl Session {
    pub(super) fn new(socket: UnixStream, token: Option<u64>) -> Self {
        Self {
            socket,
            token,
            notifies: None,
            file: None,
            input: Vec::new(),
            output: Vec::new(),
            written: 0,
        }
    }

    /// The process that connected, if it has an id in our namespace.
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "rustix assumes that the id is never 0")]
    pub(super) fn process(&self) -> Option<u32> {
        use std::os::fd::AsRawFd;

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
    pub(super) fn serve<O: Osal, P: Served<O>>(
        &mut self,
        host: &mut Host<O, P>,
    ) -> Result<(), Error> {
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
    fn answer<O: Osal, P: Served<O>>(
        &mut self,
        call: Call,
        body: &[u8],
        host: &mut Host<O, P>,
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
                self.open(&mut host.engine, port)
            }
            Call::Notify(token) if self.file.is_none() => {
                self.notifies = Some(token);
                success(())
            }
            Call::Notify(_) => Err(Error::invalid("a file cannot be a notifier")),
            Call::Receive => {
                self.called()?.announce(&host.engine)?;
                let file = self.caught_up(&mut host.engine)?.id();
                let message = host.engine.take(file);
                let parts = message.as_ref().map(|message| {
                    [
                        bytemuck::bytes_of(&message.record().header),
                        message.bytes(),
                    ]
                });
                Ok(protocol::encode(
                    &Ok::<(), Error>(()),
                    &parts.unwrap_or_default(),
                )?)
            }
            Call::Watch => {
                let file = self.called()?;
                file.is_watched = true;
                success(file.announce(&host.engine)?)
            }
            Call::Register(registration) => {
                let file = self.caught_up(&mut host.engine)?.id();
                success(host.engine.register(file, &registration)?)
            }
            Call::Unregister(agent) => {
                let file = self.caught_up(&mut host.engine)?.id();
                success(host.unregister(file, agent)?)
            }
            Call::Send => {
                let file = self.caught_up(&mut host.engine)?.id();
                let (header, message) = body
                    .split_at_checked(Header::LEN)
                    .ok_or_else(|| Error::invalid("the header is cut short"))?;
                success(
                    host.engine
                        .send(file, &bytemuck::pod_read_unaligned(header), message)?,
                )
            }
            Call::Fetch => {
                let message: Option<mad_umad_engine::Message> =
                    match self.caught_up(&mut host.engine)? {
                        #[cfg(target_os = "linux")]
                        OpenFile::Shared(file) => file.unfetched.take(),
                        OpenFile::Called(_) => None,
                    };
                let message = message.ok_or_else(|| Error::invalid("no long message waits"))?;
                Ok(protocol::encode(&Ok::<(), Error>(()), &[message.bytes()])?)
            }
            Call::Status => success(Status::of(host)),
            Call::Change(change) => success(P::change(host, &change)?),
        }
    }

    fn open(&mut self, engine: &mut Engine<impl Ports>, port: PortId) -> Result<Vec<u8>, Error> {
        #[cfg(target_os = "linux")]
        if self.token.is_none() {
            let (file, handles) = super::shared::Shared::open(engine, port)?;
            self.file = Some(OpenFile::Shared(file.into()));
            return handles.send(&self.socket, success(())?);
        }
        self.file = Some(OpenFile::Called(Called::new(
            engine.open(port)?,
            self.token.unwrap_or(0),
        )));
        success(self.token)
    }

    /// The file, after the sends that the client made before this call.
    fn caught_up(&mut self, engine: &mut Engine<impl Ports>) -> Result<&mut OpenFile, Error> {
        let file = self
            .file
            .as_mut()
            .ok_or_else(|| Error::invalid("no file is open"))?;
        file.take_sends(engine)?;
        Ok(file)
    }

    pub(super) fn called(&mut self) -> Result<&mut Called, Error> {
        let file = self.file.as_mut().and_then(OpenFile::called);
        file.ok_or_else(|| Error::invalid("no such file is open"))
    }
}

fn success(value: impl Serialize) -> Result<Vec<u8>, Error> {
    Ok(protocol::encode(&Ok::<_, Error>(value), &[])?)
}

fn refusal(error: &Error) -> Result<Vec<u8>, Error> {
    Ok(protocol::encode(&Err::<(), _>(error), &[])?)
}
