//! The packets that wait for each attached stack.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use mad_core::wire::Packet;
use mad_topology::End;

use crate::DropReason;
use crate::hardware::PortId;

/// The most packets that wait for one stack.
const CAPACITY: usize = 8192;

/// A stack's place on a [`Fabric`](crate::Fabric). To any other fabric it is a link that is down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Attachment {
    fabric: u32,
    index: u32,
    pub(crate) end: End,
}

impl Attachment {
    /// For indexing a table of stacks. Attachments count from 0, in the order they were made.
    pub const fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Debug)]
struct Inbox {
    port: PortId,
    packets: VecDeque<Packet>,
    is_listed: bool,
}

#[derive(Debug)]
pub(crate) struct Inboxes {
    /// No other fabric has this number.
    fabric: u32,
    inboxes: Vec<Inbox>,
    /// That of the fabric's own manager, which takes no number and is never listed.
    own: Option<Inbox>,
    /// Each inbox that got a packet since it was last taken from here, once.
    ready: VecDeque<Attachment>,
}

impl Inboxes {
    pub(crate) fn new() -> Self {
        static FABRICS: AtomicU32 = AtomicU32::new(0);
        Self {
            fabric: FABRICS.fetch_add(1, Relaxed),
            inboxes: Vec::new(),
            own: None,
            ready: VecDeque::new(),
        }
    }

    pub(crate) fn add(&mut self, port: PortId, end: End) -> Attachment {
        self.inboxes.push(Inbox {
            port,
            packets: VecDeque::new(),
            is_listed: false,
        });
        Attachment {
            fabric: self.fabric,
            index: self.inboxes.len() as u32 - 1,
            end,
        }
    }

    /// Replaces any that there was.
    pub(crate) fn add_own(&mut self, port: PortId, end: End) -> Attachment {
        self.own = Some(Inbox {
            port,
            packets: VecDeque::new(),
            is_listed: true,
        });
        Attachment {
            fabric: self.fabric,
            index: u32::MAX,
            end,
        }
    }

    #[inline]
    fn get(&self, attachment: Attachment) -> &Inbox {
        let inbox = self.inboxes.get(attachment.index()).or(self.own.as_ref());
        inbox.expect("only this fabric's attachments come here")
    }

    #[inline]
    fn get_mut(&mut self, attachment: Attachment) -> &mut Inbox {
        let inbox = self
            .inboxes
            .get_mut(attachment.index())
            .or(self.own.as_mut());
        inbox.expect("only this fabric's attachments come here")
    }

    /// `None` for another fabric's attachment, which no other method takes.
    pub(crate) fn port(&self, attachment: Attachment) -> Option<PortId> {
        (attachment.fabric == self.fabric).then(|| self.get(attachment).port)
    }

    pub(crate) fn is_empty(&self, attachment: Attachment) -> bool {
        self.get(attachment).packets.is_empty()
    }

    pub(crate) fn is_full(&self, attachment: Attachment) -> bool {
        self.get(attachment).packets.len() == CAPACITY
    }

    pub(crate) fn push(
        &mut self,
        attachment: Attachment,
        packet: &Packet,
    ) -> Result<(), DropReason> {
        if self.is_full(attachment) {
            return Err(DropReason::InboxFull);
        }
        let inbox = self.get_mut(attachment);
        inbox.packets.push_back(packet.clone());
        if !std::mem::replace(&mut inbox.is_listed, true) {
            self.ready.push_back(attachment);
        }
        Ok(())
    }

    pub(crate) fn pop(&mut self, attachment: Attachment, packet: &mut Packet) -> Option<()> {
        let packets = &mut self.get_mut(attachment).packets;
        packet.clone_from(packets.front()?);
        packets.pop_front().map(drop)
    }

    pub(crate) fn next_ready(&mut self) -> Option<Attachment> {
        loop {
            let attachment = self.ready.pop_front()?;
            self.get_mut(attachment).is_listed = false;
            if !self.is_empty(attachment) {
                return Some(attachment);
            }
        }
    }
}
