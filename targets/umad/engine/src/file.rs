//! One open file: its agents, and its two queues.

use std::collections::VecDeque;

use mad_core::AgentId;
use mad_core::wire::{Mad, RMPP_HEADER_END, Tid};

use crate::{Error, Header, Message};

/// The agents of one file. OpenSM relies on their ids being below this.
pub const MAX_AGENTS: usize = 32;
/// A file with this many sends unfinished or messages unread can send no more.
pub(crate) const MAX_UNFINISHED: usize = 65_536;
/// A file with this many messages unread gets no more unsolicited ones.
pub(crate) const MAX_UNSOLICITED: usize = 16_384;
/// The multi-packet messages in one file's queues add up to no more than this.
pub const MAX_QUEUED_BYTES: usize = 256 << 20;

/// A queue that has emptied keeps room for this many messages.
const IDLE_CAPACITY: usize = 1024;

/// Names an open file until it is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub(crate) usize);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Agent {
    pub(crate) id: AgentId,
    pub(crate) rmpp: bool,
    pub(crate) repeats_requests: bool,
}

/// A message that is fit to send.
pub(crate) struct Outgoing<'a> {
    pub(crate) agent: Agent,
    pub(crate) mad: Mad,
    /// What follows the headers, if it goes by RMPP.
    pub(crate) data: Option<&'a [u8]>,
}

#[derive(Debug, Default)]
pub(crate) struct Queue {
    messages: VecDeque<Message>,
    heap_len: usize,
}

impl Queue {
    pub(crate) fn len(&self) -> usize {
        self.messages.len()
    }

    pub(crate) fn front(&self) -> Option<&Message> {
        self.messages.front()
    }

    pub(crate) fn push(&mut self, message: Message) {
        self.heap_len += message.heap_len();
        self.messages.push_back(message);
    }

    pub(crate) fn pop(&mut self) -> Option<Message> {
        let message = self.messages.pop_front()?;
        self.heap_len -= message.heap_len();
        if self.messages.is_empty() {
            self.messages.shrink_to(IDLE_CAPACITY);
        }
        Some(message)
    }

    pub(crate) fn remove_agent(&mut self, agent: u32) {
        self.messages
            .retain(|message| message.header().agent != agent);
        self.heap_len = self.messages.iter().map(Message::heap_len).sum();
    }
}

#[derive(Debug)]
pub(crate) struct File {
    /// Its place among the engine's ports.
    pub(crate) port: usize,
    pub(crate) agents: [Option<Agent>; MAX_AGENTS],
    /// Sends that wait for the file's share of the stack.
    pub(crate) backlog: Queue,
    /// Sends that the stack holds.
    pub(crate) in_stack: usize,
    /// Messages to be read.
    pub(crate) inbox: Queue,
}

impl File {
    pub(crate) fn new(port: usize) -> Self {
        Self {
            port,
            agents: [None; MAX_AGENTS],
            backlog: Queue::default(),
            in_stack: 0,
            inbox: Queue::default(),
        }
    }

    /// Each send is counted from when it is accepted until its outcome is read, so there is always
    /// room for that outcome.
    pub(crate) fn can_send(&self) -> bool {
        self.backlog.len() + self.in_stack + self.inbox.len() < MAX_UNFINISHED
    }

    pub(crate) fn can_hold(&self, message: &[u8]) -> bool {
        let queued = self.backlog.heap_len + self.inbox.heap_len;
        message.len() <= Mad::LEN || queued + message.len() <= MAX_QUEUED_BYTES
    }

    pub(crate) fn can_take_unsolicited(&self, message: &[u8]) -> bool {
        self.inbox.len() < MAX_UNSOLICITED && self.can_hold(message)
    }

    /// Applies Linux's checks on a write, and gives a request its agent's half of the TID.
    pub(crate) fn check<'a>(
        &self,
        header: &Header,
        bytes: &'a [u8],
    ) -> Result<Outgoing<'a>, Error> {
        let agent = self
            .agents
            .get(header.agent as usize)
            .ok_or_else(|| Error::invalid("agent ids are below 32"))?
            .ok_or_else(|| Error::new(libc::EIO, "the agent is not registered"))?;
        let too_short = || Error::invalid("the message is shorter than its headers");
        let mut mad =
            Mad::from_slice(&bytes[..bytes.len().min(Mad::LEN)]).map_err(|_| too_short())?;
        let data = bytes
            .get(mad.class().header_len()..)
            .filter(|_| bytes.len() >= RMPP_HEADER_END)
            .ok_or_else(too_short)?;
        let by_rmpp = agent.rmpp && mad.is_rmpp();
        if !by_rmpp && bytes.len() > Mad::LEN {
            return Err(Error::invalid("only RMPP can carry more than 256 bytes"));
        }
        if !mad.is_response() {
            mad.set_tid(Tid::from_halves(agent.id.number(), mad.tid().low()));
        }
        Ok(Outgoing {
            agent,
            mad,
            data: by_rmpp.then_some(data),
        })
    }
}
