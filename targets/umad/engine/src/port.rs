//! One port's stack, shared among files.

use std::collections::HashMap;
use std::time::Duration;

use mad_core::{
    AgentId, Config, Ended, Event, Incoming, Outcome, Request, Retries, Stack, Storage,
};
use slab::Slab;

use crate::error::status_of;
use crate::file::{Agent, File, Outgoing};
use crate::{Error, FileId, Header, Message, PortId, Registration};

const SLOTS: u16 = 4096;
/// Slots that go only to a file with no send in the stack.
const RESERVED_SLOTS: usize = 512;
const AGENTS: u16 = 4096;
/// The multi-packet messages on their way through one port add up to no more than this.
const TRANSFER_BYTES: usize = 512 << 20;

/// A send that the stack holds.
struct Sending {
    file: FileId,
    header: Header,
}

pub(crate) struct Port {
    pub(crate) id: PortId,
    pub(crate) name: String,
    /// Unsolicited messages that were dropped because their file was full.
    pub(crate) unread: u64,
    pub(crate) stack: Stack<'static>,
    /// A send's key here is its context in the stack.
    sends: Slab<Sending>,
    owners: HashMap<AgentId, (FileId, u32)>,
}

impl Port {
    pub(crate) fn new(id: PortId, name: String, config: Config) -> Result<Self, Error> {
        let stack = Stack::with_storage(config, Storage::on_heap(SLOTS, AGENTS, TRANSFER_BYTES));
        Ok(Self {
            id,
            name,
            unread: 0,
            stack: stack.map_err(|e| Error::invalid(e.to_string()))?,
            sends: Slab::new(),
            owners: HashMap::new(),
        })
    }

    pub(crate) fn agent_count(&self) -> usize {
        self.owners.len()
    }

    pub(crate) fn register(
        &mut self,
        owner: (FileId, u32),
        registration: &Registration,
    ) -> Result<Agent, Error> {
        let config = registration.config()?;
        let id = self.stack.register(config)?;
        self.owners.insert(id, owner);
        Ok(Agent {
            id,
            rmpp: registration.stack_runs_rmpp(),
            repeats_requests: registration.repeats_requests,
        })
    }

    /// Leaves no send of the agent behind, so that its file can go.
    pub(crate) fn unregister(&mut self, agent: AgentId, files: &mut Slab<File>) {
        self.owners.remove(&agent);
        // The engine names only agents that it registered.
        let _ = self.stack.unregister(agent);
        self.deliver(files);
    }

    /// A file may hold fewer slots than it leaves free, and only one of the last few, so that
    /// floods cannot lock others out.
    pub(crate) fn has_room_for(&self, file: &File, header: &Header) -> bool {
        // A send for no agent is refused, which needs no room.
        let Some(Some(agent)) = file.agents.get(header.agent as usize) else {
            return true;
        };
        let free = self.stack.send_capacity_for(agent.id).unwrap_or_default();
        file.in_stack < free && (file.in_stack == 0 || free > RESERVED_SLOTS)
    }

    pub(crate) fn has_room_for_backlog(&self, file: &File) -> bool {
        let next = file.backlog.front();
        next.is_some_and(|message| self.has_room_for(file, message.header()))
    }

    pub(crate) fn send(
        &mut self,
        (id, file): (FileId, &mut File),
        header: &Header,
        outgoing: &Outgoing<'_>,
    ) -> Result<(), Error> {
        let request = Request::new(header.peer(), &outgoing.mad)
            .retries(Retries(header.retries.try_into().unwrap_or(u16::MAX)))
            .context(self.sends.vacant_key() as u64);
        let request = if outgoing.agent.repeats_requests {
            request.keep_tid()
        } else {
            request.keep_low_tid()
        };
        let request = match header.timeout_ms {
            0 => request.no_reply(),
            millis => request.timeout(Duration::from_millis(millis.into())),
        };
        let request = outgoing.data.map_or(request, |data| request.data(data));
        self.stack.send(outgoing.agent.id, request)?;
        let header = *header;
        self.sends.insert(Sending { file: id, header });
        file.in_stack += 1;
        Ok(())
    }

    /// Moves the stack's events to their files.
    pub(crate) fn deliver(&mut self, files: &mut Slab<File>) {
        let stack = &mut self.stack;
        while let Some(event) = stack.next_event() {
            match &event {
                Event::Ended(ended) => {
                    let Sending { file, header } = self.sends.remove(ended.context as usize);
                    end(&mut files[file.0], &header, ended, stack);
                }
                Event::Received(incoming) => {
                    let taken = self
                        .owners
                        .get(&incoming.agent)
                        .is_some_and(|&(file, agent)| {
                            offer(&mut files[file.0], agent, incoming, stack)
                        });
                    self.unread += u64::from(!taken);
                }
            }
        }
    }
}

fn end(file: &mut File, sent: &Header, ended: &Ended, stack: &Stack<'_>) {
    file.in_stack -= 1;
    let bytes = stack.bytes(&ended.message).unwrap_or_default();
    let errno = match ended.outcome {
        // Only unregistering cancels, and then nobody is left to tell.
        Outcome::Sent | Outcome::Cancelled => return,
        Outcome::Answered if file.can_hold(bytes) => {
            return file.inbox.push(received(sent.agent, &ended.message, bytes));
        }
        Outcome::Answered => libc::ENOBUFS,
        Outcome::TimedOut => libc::ETIMEDOUT,
        Outcome::Failed(failure) => status_of(failure),
    };
    file.inbox
        .push(Message::failure(sent, ended.message.mad.as_bytes(), errno));
}

fn offer(file: &mut File, agent: u32, incoming: &Incoming, stack: &Stack<'_>) -> bool {
    let bytes = stack.bytes(&incoming.message).unwrap_or_default();
    let fits = file.can_take_unsolicited(bytes);
    if fits {
        file.inbox.push(received(agent, &incoming.message, bytes));
    }
    fits
}

fn received(agent: u32, message: &mad_core::Message, bytes: &[u8]) -> Message {
    let header = Header::for_peer(&message.peer);
    Message::new(&Header { agent, ..header }, bytes)
}
