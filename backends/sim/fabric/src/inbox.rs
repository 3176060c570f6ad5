//! The packets that wait for each attached stack.

use std::collections::VecDeque;

use mad_core::wire::Packet;

use crate::DropReason;
use crate::hardware::PortId;

/// The most packets that wait for one stack.
const CAPACITY: usize = 8192;

/// A stack's place on a [`Fabric`](crate::Fabric). It is an index, so another fabric that is
/// given it uses the wrong port, or panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Attachment(u32);

impl Attachment {
    /// For indexing a table of stacks. Attachments count from 0, in the order they were made.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug)]
struct Inbox {
    port: PortId,
    packets: VecDeque<Packet>,
    is_listed: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Inboxes {
    inboxes: Vec<Inbox>,
    /// Each inbox that got a packet since it was last taken from here, once.
    ready: VecDeque<Attachment>,
}

impl Inboxes {
    pub(crate) fn add(&mut self, port: PortId) -> Attachment {
        self.inboxes.push(Inbox {
            port,
            packets: VecDeque::new(),
            is_listed: false,
        });
        Attachment(self.inboxes.len() as u32 - 1)
    }

    pub(crate) fn port(&self, attachment: Attachment) -> PortId {
        self.inboxes[attachment.index()].port
    }

    pub(crate) fn is_empty(&self, attachment: Attachment) -> bool {
        self.inboxes[attachment.index()].packets.is_empty()
    }

    pub(crate) fn is_full(&self, attachment: Attachment) -> bool {
        self.inboxes[attachment.index()].packets.len() == CAPACITY
    }

    pub(crate) fn push(
        &mut self,
        attachment: Attachment,
        packet: &Packet,
    ) -> Result<(), DropReason> {
        if self.is_full(attachment) {
            return Err(DropReason::InboxFull);
        }
        let inbox = &mut self.inboxes[attachment.index()];
        inbox.packets.push_back(packet.clone());
        if !std::mem::replace(&mut inbox.is_listed, true) {
            self.ready.push_back(attachment);
        }
        Ok(())
    }

    pub(crate) fn pop(&mut self, attachment: Attachment, packet: &mut Packet) -> Option<()> {
        let packets = &mut self.inboxes[attachment.index()].packets;
        packet.clone_from(packets.front()?);
        packets.pop_front().map(drop)
    }

    pub(crate) fn next_ready(&mut self) -> Option<Attachment> {
        loop {
            let attachment = self.ready.pop_front()?;
            self.inboxes[attachment.index()].is_listed = false;
            if !self.is_empty(attachment) {
                return Some(attachment);
            }
        }
    }
}
