//! The link: frames in and out of a port that is never waited for.

use core::ops::Range;
use core::time::Duration;

use embedded_io::{Error, ErrorKind, Read, ReadReady, Write, WriteReady};
use mad_core::link::{Link, LinkError, Received, Routing, SendToken, Sent, TransmitError};
use mad_core::wire::Packet;
use mad_osal::{Instant, Now};

use crate::{Decoder, Frame, FrameError};

/// How soon to come back to a port that took only part of a frame.
const WRITE_RETRY: Duration = Duration::from_millis(1);
const CHUNK_LEN: usize = 64;

/// A [`Link`] over a serial port.
///
/// It reads and writes only when the port says that it is ready. Raise the OS port's event when
/// bytes arrive, or else ask for [`polling`](Self::polling).
#[derive(Debug)]
pub struct SerialLink<P> {
    port: P,
    routing: Routing,
    poll_period: Option<Duration>,
    outgoing: Option<Outgoing>,
    decoder: Decoder,
    chunk: [u8; CHUNK_LEN],
    undecoded: Range<usize>,
    read_failed: bool,
    closed: bool,
    last_error: Option<FrameError>,
}

#[derive(Debug)]
struct Outgoing {
    frame: Frame,
    written: usize,
    token: SendToken,
}

impl<P: Read + ReadReady + Write + WriteReady> SerialLink<P> {
    /// A link on `port`. With [`Routing::Stack`] the line is this node's cable.
    pub const fn new(port: P, routing: Routing) -> Self {
        Self {
            port,
            routing,
            poll_period: None,
            outgoing: None,
            decoder: Decoder::new(),
            chunk: [0; CHUNK_LEN],
            undecoded: 0..0,
            read_failed: false,
            closed: false,
            last_error: None,
        }
    }

    /// Has the port read every `period`, for one that raises no event.
    #[must_use]
    pub const fn polling(mut self, period: Duration) -> Self {
        self.poll_period = Some(period);
        self
    }

    /// The port.
    pub const fn port(&self) -> &P {
        &self.port
    }

    /// Why the last frame that was [`Received::Damaged`] was dropped.
    pub const fn last_error(&self) -> Option<FrameError> {
        self.last_error
    }

    /// Whether the port has reported the end of its stream. Nothing can be sent after that.
    pub const fn is_closed(&self) -> bool {
        self.closed
    }

    /// Writes what the port will take, and gives the frame's end once it has one.
    fn write_some(&mut self) -> Option<(SendToken, Result<(), LinkError>)> {
        let outgoing = self.outgoing.as_mut()?;
        let result = match outgoing.write_to(&mut self.port) {
            Ok(true) => Ok(()),
            Ok(false) if !self.closed => return None,
            Ok(false) | Err(_) => Err(LinkError::Down),
        };
        let token = outgoing.token;
        self.outgoing = None;
        Some((token, result))
    }

    /// Refills the chunk, and says whether it has bytes.
    fn read_some(&mut self) -> Result<bool, P::Error> {
        if self.closed || !self.port.read_ready()? {
            return Ok(false);
        }
        self.undecoded = 0..self.port.read(&mut self.chunk)?;
        self.closed = self.undecoded.is_empty();
        Ok(!self.closed)
    }

    fn decode_chunk(&mut self, packet: &mut Packet) -> Option<Received> {
        let mut bytes = self.undecoded.by_ref().filter_map(|at| self.chunk.get(at));
        match bytes.find_map(|&byte| self.decoder.push(byte, packet))? {
            Ok(()) => Some(Received::Packet),
            Err(error) => {
                self.last_error = Some(error);
                Some(Received::Damaged)
            }
        }
    }
}

impl Outgoing {
    /// Says whether all of the frame has been written.
    fn write_to<P: Write + WriteReady>(&mut self, port: &mut P) -> Result<bool, P::Error> {
        while let Some(rest @ [_, ..]) = self.frame.as_bytes().get(self.written..) {
            if !port.write_ready()? {
                return Ok(false);
            }
            match port.write(rest) {
                Ok(0) => return Ok(false),
                Ok(count) => self.written += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

impl<P: Read + ReadReady + Write + WriteReady> Link for SerialLink<P> {
    fn routing(&self) -> Routing {
        self.routing
    }

    fn transmit(
        &mut self,
        _: Now,
        packet: &Packet,
        token: SendToken,
    ) -> Result<Sent, TransmitError> {
        if self.closed {
            return Err(LinkError::Down.into());
        }
        if self.outgoing.is_some() {
            return Err(TransmitError::Busy);
        }
        self.outgoing = Some(Outgoing {
            frame: Frame::new(packet),
            written: 0,
            token,
        });
        match self.write_some() {
            None => Ok(Sent::Pending),
            Some((_, Ok(()))) => Ok(Sent::Done),
            Some((_, Err(error))) => Err(error.into()),
        }
    }

    fn receive(&mut self, _: Now, packet: &mut Packet) -> Option<Received> {
        if let Some((token, result)) = self.write_some() {
            return Some(Received::Completion(token, result));
        }
        for _ in 0..=Frame::MAX_LEN.div_ceil(CHUNK_LEN) {
            if let Some(received) = self.decode_chunk(packet) {
                return Some(received);
            }
            let read = self.read_some();
            // An overrun passes, but a port that keeps failing must not keep the stack awake.
            let failed_before = core::mem::replace(&mut self.read_failed, read.is_err());
            match read {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) if failed_before || error.kind() == ErrorKind::Interrupted => {
                    return None;
                }
                Err(_) => return Some(Received::Damaged),
            }
        }
        Some(Received::Other)
    }

    fn deadline(&mut self, now: Now) -> Option<Instant> {
        if !self.undecoded.is_empty() {
            return Some(Instant::ZERO);
        }
        let retry = self.outgoing.is_some().then_some(WRITE_RETRY);
        let poll = self.poll_period.filter(|_| !self.closed);
        let wait = retry.into_iter().chain(poll).min()?;
        Some(now.instant().saturating_add(wait))
    }
}
