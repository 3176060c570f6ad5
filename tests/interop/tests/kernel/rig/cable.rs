//! The guest's Ethernet, which records RoCE frames and loses those that a test picks.

use std::fmt;
use std::io::ErrorKind;
use std::os::unix::net::UnixDatagram;

use mad_core::link::{LinkError, TransmitError};
use mad_core::wire::{Aeth, Bth, Deth, Mad, Opcode, Rmpp, RmppHeader, Syndrome};
use mad_link_roce::Ethernet;

/// Who sent a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sender {
    /// Our stack.
    Host,
    /// The kernel.
    Guest,
}

/// A RoCE frame that was sent, whether or not it arrived.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    /// By whom.
    pub(crate) sender: Sender,
    /// Its base transport header.
    pub(crate) bth: Bth,
    /// Its verdict, if it is an ACK or a NAK.
    pub(crate) syndrome: Option<Syndrome>,
    /// Its MAD, if it has one.
    pub(crate) mad: Option<Mad>,
    /// Whether the cable lost it.
    pub(crate) lost: bool,
}

impl Frame {
    /// Its RMPP header, if it has one.
    pub(crate) fn rmpp(&self) -> Option<RmppHeader> {
        Rmpp::new(self.mad.as_ref()?)?.header().ok()
    }

    fn parse(sender: Sender, bytes: &[u8]) -> Option<Self> {
        const UDP: u8 = 17;
        let datagram = match bytes.get(12..24)? {
            [0x08, 0x00, .., UDP] => bytes.get(34..)?,
            [0x86, 0xdd, .., UDP, _, _, _] => bytes.get(54..)?,
            _ => return None,
        };
        let (bth, body) = Bth::split(datagram.get(8..)?)?;
        let aeth = Aeth::split(body).filter(|_| bth.opcode() == Opcode::ACKNOWLEDGE);
        let deth = Deth::split(body).filter(|_| bth.opcode() == Opcode::DATAGRAM);
        Some(Self {
            sender,
            bth,
            syndrome: aeth.map(|(aeth, _)| aeth.syndrome()),
            mad: deth.and_then(|(_, mad)| Some(Mad::from_bytes(*mad.first_chunk()?))),
            lost: false,
        })
    }
}

/// The host's end of the guest's only network.
pub(crate) struct Cable {
    socket: UnixDatagram,
    loses: Box<dyn FnMut(&Frame) -> bool>,
    frames: Vec<Frame>,
    /// The verdict on a frame that found the socket full, so that a test judges each only once.
    spared: Option<Vec<u8>>,
}

impl Cable {
    /// Discards what earlier tests left unread.
    pub(crate) fn new(socket: UnixDatagram) -> Self {
        while socket.recv(&mut [0; 1]).is_ok() {}
        Self {
            socket,
            loses: Box::new(|_| false),
            frames: Vec::new(),
            spared: None,
        }
    }

    /// From now on, loses the frames for which `rule` holds.
    pub(crate) fn lose(&mut self, rule: impl FnMut(&Frame) -> bool + 'static) {
        self.loses = Box::new(rule);
    }

    /// Every RoCE frame so far.
    pub(crate) fn frames(&self) -> &[Frame] {
        &self.frames
    }

    fn judge(&mut self, sender: Sender, bytes: &[u8]) -> Option<Frame> {
        let mut frame = Frame::parse(sender, bytes)?;
        frame.lost = self.spared.as_deref() != Some(bytes) && (self.loses)(&frame);
        Some(frame)
    }
}

impl Ethernet for Cable {
    fn send(&mut self, bytes: &[u8]) -> Result<(), TransmitError> {
        let frame = self.judge(Sender::Host, bytes);
        self.spared = None;
        if !frame.as_ref().is_some_and(|frame| frame.lost) {
            self.socket.send(bytes).map_err(|error| {
                self.spared = Some(bytes.to_vec());
                match error.kind() {
                    ErrorKind::WouldBlock => TransmitError::Busy,
                    _ => LinkError::Down.into(),
                }
            })?;
        }
        self.frames.extend(frame);
        Ok(())
    }

    fn receive(&mut self, bytes: &mut [u8]) -> Option<usize> {
        loop {
            let len = self.socket.recv(bytes).ok()?;
            let frame = self.judge(Sender::Guest, &bytes[..len]);
            let lost = frame.as_ref().is_some_and(|frame| frame.lost);
            self.frames.extend(frame);
            if !lost {
                return Some(len);
            }
        }
    }
}

impl fmt::Debug for Cable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let last = &self.frames[self.frames.len().saturating_sub(12)..];
        last.iter().try_for_each(|frame| writeln!(f, "{frame:?}"))
    }
}
