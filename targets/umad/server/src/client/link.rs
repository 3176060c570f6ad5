//! A served port as a link for another stack.

use std::fmt;
use std::os::fd::{AsFd, BorrowedFd};

use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::{Mad, Packet, Tid};
use mad_osal::Now;
use mad_umad_engine::{Error, Header, PortFile, Registration, Transport};

/// How long the server looks out for the reply to one transmission.
const REPLY_WINDOW_MS: u32 = 5000;

/// A link for a stack that makes requests, and runs its own timeouts, retries and RMPP.
///
/// It gets replies only: unsolicited MADs belong to the server's stack. Poll the stack when the
/// link's descriptor is readable.
pub struct SocketLink {
    file: Box<dyn PortFile>,
    /// For each agent at the server, the upper half of the TIDs that it stands for.
    agents: Vec<u32>,
}

impl SocketLink {
    /// Opens the usual port of the device.
    pub fn open(transport: &impl Transport) -> Result<Self, Error> {
        Ok(Self {
            file: transport.open(0)?,
            agents: Vec::new(),
        })
    }

    fn agent_for(&mut self, tid: Tid) -> Result<u32, Error> {
        if let Some(agent) = self.agents.iter().position(|&high| high == tid.high()) {
            return Ok(agent as u32);
        }
        let agent = self.file.register(&Registration {
            repeats_requests: true,
            ..Registration::default()
        })?;
        self.agents.push(tid.high());
        Ok(agent)
    }

    fn send(&mut self, Packet { peer, mad }: &Packet) -> Result<(), Error> {
        // The segments of a reply find their agent with no request waiting, and ACKs get none.
        let is_segment = mad.is_rmpp();
        let header = Header {
            agent: self.agent_for(mad.tid())?,
            timeout_ms: if is_segment || mad.is_response() {
                0
            } else {
                REPLY_WINDOW_MS
            },
            ..Header::for_peer(peer)
        };
        self.file.send(&header, mad.as_bytes())
    }
}

impl Link for SocketLink {
    fn routing(&self) -> Routing {
        Routing::Link
    }

    fn transmit(&mut self, _: Now, packet: &Packet, _: SendToken) -> Result<Sent, TransmitError> {
        match self.send(packet).map_err(|error| error.errno()) {
            Ok(()) => Ok(Sent::Done),
            Err(libc::ENOBUFS) => Err(TransmitError::Busy),
            Err(libc::EIO) => Err(LinkError::Down.into()),
            Err(errno) => Err(LinkError::Driver(errno).into()),
        }
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        // A send that failed at the server is a lost packet here, and the stack retries it.
        let mut received = Received::Other;
        let mut look = |header: &Header, message: &[u8]| {
            if header.status == 0
                && let Some(&high) = self.agents.get(header.agent as usize)
                && let Ok(mut mad) = Mad::from_slice(message)
            {
                mad.set_tid(Tid::from_halves(high, mad.tid().low()));
                *packet = Packet {
                    peer: header.peer(),
                    mad,
                };
                received = Received::Packet;
            }
            true
        };
        (self.file.receive(&mut look).ok()? || !self.file.clear_ready().ok()?).then_some(received)
    }
}

impl AsFd for SocketLink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.notifier()
    }
}

impl fmt::Debug for SocketLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SocketLink")
            .field("agents", &self.agents)
            .finish_non_exhaustive()
    }
}
