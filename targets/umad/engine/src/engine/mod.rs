//! Files over stacks.

#[cfg(test)]
mod tests;

use std::fmt;

use mad_core::Config;
use mad_osal::{Instant, Now, earliest};
use slab::Slab;

use crate::file::File;
use crate::port::Port;
use crate::{Device, Error, FileId, Header, Message, PortId, PortReport, Ports, Registration};

/// Open files, with one stack for each port that has had one.
///
/// Like a stack it reads no clock and never blocks: its [`Host`](crate::Host) polls it.
///
/// # Panics
///
/// A [`FileId`] must be of a file that is open in this engine.
pub struct Engine<P> {
    beneath: P,
    config: Config,
    /// A stack outlives its files, so that a new agent never gets an old one's late reply.
    ports: Vec<Port>,
    files: Slab<File>,
    has_backlog: bool,
}

impl<P: Ports> Engine<P> {
    /// An engine whose stacks will have this configuration.
    pub fn new(beneath: P, config: Config) -> Self {
        Self {
            beneath,
            config,
            ports: Vec::new(),
            files: Slab::new(),
            has_backlog: false,
        }
    }

    /// Programs choose the lower halves of TIDs, so only the upper ones tell two engines apart.
    pub(crate) fn seed(&mut self, seed: u32) {
        self.config = self.config.seed(seed);
    }

    /// What the engine runs on.
    pub fn beneath(&mut self) -> &mut P {
        &mut self.beneath
    }

    /// The device that `node` names, or the default one.
    pub fn device(&mut self, node: Option<&str>) -> Result<Device, Error> {
        let usual = self.beneath.find(node)?;
        let mut device = self.beneath.describe(usual.device)?;
        device.default_port = usual.number.0;
        Ok(device)
    }

    /// A port of the device that `node` names. Port 0 stands for its usual one.
    pub fn find(&mut self, node: Option<&str>, number: u8) -> Result<PortId, Error> {
        let mut port = self.beneath.find(node)?;
        if number != 0 {
            port.number.0 = number;
        }
        Ok(port)
    }

    /// Opens a file on a port.
    pub fn open(&mut self, port: PortId) -> Result<FileId, Error> {
        let port = self.attach(port)?;
        Ok(FileId(self.files.insert(File::new(port))))
    }

    /// Closes a file, which unregisters its agents.
    pub(crate) fn close(&mut self, id: FileId) {
        let file = &self.files[id.0];
        let port = &mut self.ports[file.port];
        for agent in file.agents.into_iter().flatten() {
            port.unregister(agent.id, &mut self.files);
        }
        self.files.remove(id.0);
    }

    /// Adds an agent, and gives the lowest id that the file has free.
    pub fn register(&mut self, id: FileId, registration: &Registration) -> Result<u32, Error> {
        let file = &mut self.files[id.0];
        let (place, agent) = file
            .agents
            .iter_mut()
            .zip(0..)
            .find(|(place, _)| place.is_none())
            .ok_or_else(|| Error::new(libc::ENOMEM, "a file can have only 32 agents"))?;
        *place = Some(self.ports[file.port].register((id, agent), registration)?);
        Ok(agent)
    }

    /// Removes an agent. Its unfinished sends end with no message, as under Linux.
    pub(crate) fn unregister(&mut self, id: FileId, agent: u32) -> Result<(), Error> {
        let file = &mut self.files[id.0];
        let removed = file
            .agents
            .get_mut(agent as usize)
            .and_then(Option::take)
            .ok_or_else(|| Error::invalid("the agent is not registered"))?;
        file.backlog.remove_agent(agent);
        self.ports[file.port].unregister(removed.id, &mut self.files);
        Ok(())
    }

    /// Whether the file has room for another send and its outcome. Reading makes room.
    pub fn can_send(&self, id: FileId) -> bool {
        self.files[id.0].can_send()
    }

    /// Accepts a message for sending. If it fails later, it comes back with a status.
    pub fn send(&mut self, id: FileId, header: &Header, message: &[u8]) -> Result<(), Error> {
        let file = &mut self.files[id.0];
        let outgoing = file.check(header, message)?;
        if !(file.can_send() && file.can_hold(message)) {
            return Err(Error::new(libc::ENOBUFS, "the file is full: read from it"));
        }
        let port = &mut self.ports[file.port];
        if file.backlog.len() == 0 && port.has_room_for(file, header) {
            return port.send((id, file), header, &outgoing);
        }
        file.backlog.push(Message::new(header, message));
        self.has_backlog = true;
        Ok(())
    }

    /// Like [`send`](Self::send), for a message whose sender has been told that it was accepted:
    /// a refusal comes back as a status too. Ask [`can_send`](Self::can_send) first.
    pub fn send_accepted(&mut self, id: FileId, header: &Header, message: &[u8]) {
        if let Err(error) = self.send(id, header, message) {
            self.files[id.0]
                .inbox
                .push(Message::failure(header, message, error.errno()));
        }
    }

    /// The file's oldest unread message.
    pub fn peek(&self, id: FileId) -> Option<&Message> {
        self.files[id.0].inbox.front()
    }

    /// Removes the file's oldest unread message.
    pub fn take(&mut self, id: FileId) -> Option<Message> {
        self.files[id.0].inbox.pop()
    }

    /// Polls every stack once. Read `now` afresh for each call.
    pub(crate) fn poll(&mut self, now: Now) {
        self.beneath.poll(now);
        for port in &mut self.ports {
            self.beneath.with_link(port.id, &mut |link| {
                port.stack.poll(now, link);
            });
            port.deliver(&mut self.files);
        }
        if self.has_backlog {
            self.admit_backlogs();
        }
    }

    /// When to poll next, if no packet arrives first. It is in the past if work is waiting.
    pub(crate) fn deadline(&mut self, now: Now) -> Option<Instant> {
        let mut soonest = self.beneath.deadline(now);
        for port in &self.ports {
            soonest = earliest(soonest, port.stack.deadline());
            self.beneath.with_link(port.id, &mut |link| {
                soonest = earliest(soonest, link.deadline(now));
            });
        }
        // A file that closed may have made room since the last poll.
        let can_admit = |file: &File| self.ports[file.port].has_room_for_backlog(file);
        if self.has_backlog && self.files.iter().any(|(_, file)| can_admit(file)) {
            return Some(Instant::ZERO);
        }
        soonest
    }

    /// The counters and the outstanding requests of each port that has a stack.
    pub fn report(&self, now: Now) -> Vec<PortReport> {
        let report = |(index, port)| {
            let files = self.files.iter().map(|(_, file)| file);
            PortReport::new(port, files.filter(|file| file.port == index), now)
        };
        self.ports.iter().enumerate().map(report).collect()
    }

    /// Gives the port a stack if it has none, and gives its place.
    pub(crate) fn attach(&mut self, id: PortId) -> Result<usize, Error> {
        if let Some(index) = self.ports.iter().position(|port| port.id == id) {
            return Ok(index);
        }
        let name = self.beneath.attach(id)?;
        self.ports.push(Port::new(id, name, self.config)?);
        Ok(self.ports.len() - 1)
    }

    fn admit_backlogs(&mut self) {
        self.has_backlog = false;
        for (key, file) in &mut self.files {
            let port = &mut self.ports[file.port];
            while port.has_room_for_backlog(file)
                && let Some(message) = file.backlog.pop()
            {
                let (header, bytes) = (message.header(), message.bytes());
                let sent = file
                    .check(header, bytes)
                    .and_then(|outgoing| port.send((FileId(key), file), header, &outgoing));
                if let Err(error) = sent {
                    file.inbox
                        .push(Message::failure(header, bytes, error.errno()));
                }
            }
            self.has_backlog |= file.backlog.len() > 0;
        }
    }
}

impl<P> fmt::Debug for Engine<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("ports", &self.ports.len())
            .field("files", &self.files.len())
            .finish_non_exhaustive()
    }
}
