//! An open umad device, and the agents registered with it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use mad_core::wire::{Address, Class, GENERAL_SERVICES_Q_KEY, Mad, Packet};
use mad_core::{Claim, MethodMask};

use crate::Header;
use crate::relay::Relay;
use crate::sys::{self, Descriptor};

/// The length of a header that has no P_Key index.
const SHORT_HEADER: usize = 56;

/// The kernel's number for one of our agents.
pub(crate) type Agent = u32;

#[derive(Debug)]
pub(crate) struct Device {
    file: Descriptor,
    source: Source,
    header_len: usize,
    agents: Vec<(Class, Agent)>,
}

/// What is readable when the device is.
#[derive(Debug)]
enum Source {
    Direct(OwnedFd),
    Relayed(Relay),
}

/// What a read gave.
pub(crate) enum Arrival {
    Packet,
    /// A send of ours that the kernel has stopped waiting on, or that ibsim could not deliver.
    Returned,
    Damaged,
}

/// How many of one agent's requests may await replies. From Linux 6.17, any more are held back.
fn most_waits(class: Class) -> usize {
    match class {
        Class::SUBNET_ADMIN => 16,
        _ => 128,
    }
}

impl Device {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = Descriptor::open(path, libc::O_RDWR)?;
        file.enable_pkey_index()?;
        let (source, header_len) = match &file {
            Descriptor::Kernel(fd) => (Source::Direct(fd.try_clone()?), Header::LEN),
            // It agrees to the long header, and then uses whichever libibumad does.
            &Descriptor::Simulated(fd) => (
                Source::Relayed(Relay::start(Descriptor::Simulated(fd))?),
                match sys::libibumad_header_len() {
                    Some(Header::LEN) => Header::LEN,
                    _ => SHORT_HEADER,
                },
            ),
        };
        Ok(Self {
            file,
            source,
            header_len,
            agents: Vec::new(),
        })
    }

    /// A stand-in that has agent 0 for `class`.
    #[cfg(test)]
    pub(crate) fn on_socket(socket: std::os::unix::net::UnixDatagram, class: Class) -> Self {
        Self {
            source: Source::Direct(socket.try_clone().unwrap().into()),
            file: Descriptor::Kernel(socket.into()),
            header_len: Header::LEN,
            agents: vec![(class, 0)],
        }
    }

    /// An agent whose next request will go out at once, given how many `waits` each has. `None`
    /// means that all are full, and there can be no more.
    pub(crate) fn agent_for(
        &mut self,
        class: Class,
        waits: impl Fn(Agent) -> usize,
    ) -> io::Result<Option<Agent>> {
        let mut ours = self.agents.iter().filter(|(of, _)| *of == class);
        let has_some = ours.clone().next().is_some();
        if let Some(&(_, agent)) = ours.find(|&&(_, agent)| waits(agent) < most_waits(class)) {
            return Ok(Some(agent));
        }
        // With some hundreds in flight, `ibsim-run`'s library deadlocks with ibsim.
        if has_some && matches!(self.file, Descriptor::Simulated(_)) {
            return Ok(None);
        }
        match self.register(Claim::new(class, 1, MethodMask::default())) {
            Ok(agent) => Ok(Some(agent)),
            Err(error) if has_some && error.kind() == io::ErrorKind::OutOfMemory => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn register(&mut self, claim: Claim) -> io::Result<Agent> {
        let agent = self.file.register(claim)?;
        self.agents.push((claim.class().0, agent));
        Ok(agent)
    }

    pub(crate) fn send(
        &self,
        agent: Agent,
        peer: &Address,
        mad: &Mad,
        timeout_ms: u32,
    ) -> io::Result<()> {
        let header = Header {
            agent,
            timeout_ms,
            q_key: GENERAL_SERVICES_Q_KEY.to_be_bytes(),
            ..Header::for_peer(peer)
        };
        let header = &bytemuck::bytes_of(&header)[..self.header_len];
        self.file
            .write(&[header, mad.as_bytes()].concat())
            .map(drop)
    }

    pub(crate) fn receive(&self, packet: &mut Packet) -> io::Result<Arrival> {
        let mut bytes = [0; Header::LEN + Mad::LEN];
        let len = match &self.source {
            Source::Direct(_) => self.file.read(&mut bytes),
            Source::Relayed(relay) => relay.socket.recv(&mut bytes),
        };
        let record = &bytes[..len?];
        let Some(Ok(mad)) = record.get(self.header_len..).map(Mad::from_slice) else {
            return Ok(Arrival::Damaged);
        };
        let mut header = Header::default();
        bytemuck::bytes_of_mut(&mut header)[..self.header_len]
            .copy_from_slice(&record[..self.header_len]);
        (packet.peer, packet.mad) = (header.peer(), mad);
        Ok(if header.status != 0 {
            Arrival::Returned
        } else {
            Arrival::Packet
        })
    }
}

impl AsFd for Device {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match &self.source {
            Source::Direct(fd) => fd.as_fd(),
            Source::Relayed(relay) => relay.socket.as_fd(),
        }
    }
}
