//! A served port as a link for another stack.

use std::fmt;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};

use mad_core::Claim;
use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::{Mad, Packet, Tid};
use mad_osal::Now;
use mad_umad_engine::{Error, Header, PortFile, Registration, Transport};

/// How long the server looks out for the reply to one transmission.
const REPLY_WINDOW_MS: u32 = 5000;

/// A link for a stack that runs its own timeouts, retries and RMPP.
///
/// It gets replies, and the requests that it has [claimed](Self::claim). Poll the stack when the
/// link's descriptor is readable.
pub struct SocketLink {
    file: Box<dyn PortFile>,
    agents: Vec<Agent>,
    sends: u64,
    transport: Box<dyn Transport>,
    issm: Option<File>,
}

/// An agent at the server.
#[derive(Clone, Copy, Debug, Default)]
struct Agent {
    /// The upper half of the TIDs that it stands for, or else `None` if it takes requests.
    high: Option<u32>,
    last_send: u64,
}

impl SocketLink {
    /// Opens the usual port of the device.
    pub fn open(transport: impl Transport + 'static) -> Result<Self, Error> {
        Ok(Self {
            file: transport.open(0)?,
            agents: Vec::new(),
            sends: 0,
            transport: Box::new(transport),
            issm: None,
        })
    }

    /// Has these requests come to this link. It fails if another program has them.
    pub fn claim(&mut self, claim: Claim) -> Result<(), Error> {
        let ((class, class_version), methods) = (claim.class(), claim.methods().0);
        self.file.register(&Registration {
            class: class.0,
            class_version,
            methods: [methods as u64, (methods >> 64) as u64],
            repeats_requests: true,
            ..Registration::default()
        })?;
        self.agents.push(Agent::default());
        Ok(())
    }

    /// Sets the port's IsSM, for as long as the link lasts.
    pub fn set_is_sm(&mut self) -> Result<(), Error> {
        self.issm = Some(
            File::options()
                .read(true)
                .write(true)
                .open(self.transport.issm_path(0)?)?,
        );
        Ok(())
    }

    /// The stack does not say when its agents end. So once the server has no more to give, the one
    /// that has been idle longest stands for the new one.
    fn agent_for(&mut self, mad: &Mad) -> Result<u32, Error> {
        let high = (!mad.is_response()).then_some(mad.tid().high());
        let known = self.agents.iter().position(|agent| agent.high == high);
        let index = match known {
            Some(index) => index,
            None => self.add_agent().or_else(|error| {
                let agents = self.agents.iter().enumerate();
                let clients = agents.filter(|(_, agent)| agent.high.is_some());
                let idlest = clients.min_by_key(|(_, agent)| agent.last_send);
                idlest.map(|(index, _)| index).ok_or(error)
            })?,
        };
        self.sends += 1;
        self.agents[index] = Agent {
            high,
            last_send: self.sends,
        };
        Ok(index as u32)
    }

    fn add_agent(&mut self) -> Result<usize, Error> {
        self.file.register(&Registration {
            repeats_requests: true,
            ..Registration::default()
        })?;
        self.agents.push(Agent::default());
        Ok(self.agents.len() - 1)
    }

    fn send(&mut self, Packet { peer, mad }: &Packet) -> Result<(), Error> {
        // The segments of a reply find their agent with no request waiting, and ACKs get none.
        let is_segment = mad.is_rmpp();
        let header = Header {
            agent: self.agent_for(mad)?,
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
                && let Some(&Agent { high, .. }) = self.agents.get(header.agent as usize)
                && let Ok(mut mad) = Mad::from_slice(message)
            {
                let (ours, low) = (high.filter(|_| mad.is_response()), mad.tid().low());
                mad.set_tid(ours.map_or(mad.tid(), |high| Tid::from_halves(high, low)));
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
