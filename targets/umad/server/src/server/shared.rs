//! The server's end of a client's rings.

use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use mad_umad_engine::{Engine, Error, FileId, Message, Notifier, PortId, Ports};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use crate::ring::{CAPACITY, Reader, Rings, Towards, Writer};

#[derive(Debug)]
pub(super) struct Shared {
    pub(super) id: FileId,
    pub(super) notifier: Notifier,
    sends: Reader,
    messages: Writer,
    /// A long message whose start is in the ring. No other follows it until it is fetched.
    pub(super) unfetched: Option<Message>,
}

/// What the client needs for its end.
pub(super) struct Handles {
    memory: OwnedFd,
    notifier: Notifier,
}

impl Handles {
    /// Sends them with the start of `answer`, and gives the rest of that.
    pub(super) fn send(&self, socket: &UnixStream, mut answer: Vec<u8>) -> Result<Vec<u8>, Error> {
        let descriptors = [self.memory.as_fd(), self.notifier.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        extra.push(SendAncillaryMessage::ScmRights(&descriptors));
        let sent = sendmsg(
            socket,
            &[IoSlice::new(&answer)],
            &mut extra,
            SendFlags::NOSIGNAL,
        )?;
        Ok(answer.split_off(sent))
    }
}

impl Shared {
    pub(super) fn open(
        engine: &mut Engine<impl Ports>,
        port: PortId,
    ) -> Result<(Self, Handles), Error> {
        let (memory, (ours, theirs)) = (Rings::create()?, Notifier::pair()?);
        let rings = Rings::map(&memory)?;
        let file = Self {
            id: engine.open(port)?,
            notifier: ours,
            sends: Reader::new(Arc::clone(&rings), Towards::Server),
            messages: Writer::new(rings, Towards::Client),
            unfetched: None,
        };
        file.messages.assume_reader_waits();
        Ok((
            file,
            Handles {
                memory,
                notifier: theirs,
            },
        ))
    }

    /// Gives the engine what the client has sent, and says whether there was anything.
    ///
    /// It takes one ring's worth at most, and none while the client leaves too much unread.
    pub(super) fn take_sends(&mut self, engine: &mut Engine<impl Ports>) -> Result<bool, Error> {
        let mut taken = 0;
        while taken < CAPACITY
            && engine.can_send(self.id)
            && let Some(record) = self.sends.peek()?
        {
            let message = record
                .message()
                .ok_or_else(|| Error::invalid("a record is too long"))?;
            engine.send_accepted(self.id, &record.header, message);
            self.sends.pop();
            taken += 1;
        }
        Ok(taken > 0)
    }

    /// Gives the client what the engine has for it, and says whether there was anything.
    pub(super) fn give_messages(&mut self, engine: &mut Engine<impl Ports>) -> Result<bool, Error> {
        let mut given = false;
        while self.can_give(engine)
            && let Some(message) = engine.take(self.id)
        {
            self.messages.push(message.record());
            if message.record().message().is_none() {
                self.unfetched = Some(message);
            }
            given = true;
        }
        if self.messages.must_notify() {
            self.notifier.notify()?;
        }
        Ok(given)
    }

    pub(super) fn has_work(&self, engine: &Engine<impl Ports>) -> bool {
        (!self.sends.is_empty() && engine.can_send(self.id)) || self.can_give(engine)
    }

    /// Has the client ring when it makes work. Look for work again afterwards.
    pub(super) fn ask_for_notice(&self, engine: &Engine<impl Ports>) {
        self.sends.wait_for_records();
        if engine.peek(self.id).is_some() {
            self.messages.wait_for_room();
        }
    }

    fn can_give(&self, engine: &Engine<impl Ports>) -> bool {
        engine.peek(self.id).is_some() && self.unfetched.is_none() && self.messages.has_room()
    }
}
