//! Frames: `0, COBS(header, MAD, CRC-32), 0`.
//!
//! COBS leaves no zero inside a frame, so a receiver is back in step at the next one. The leading
//! zero keeps noise on an idle line out of the frame that follows.

use core::mem;

use cobs::CobsEncoder;
use crc::{CRC_32_ISO_HDLC, Crc, NoTable};
use heapless::Vec;
use mad_core::wire::{Mad, Packet};

use crate::header;

const DELIMITER: u8 = 0;
const MAX_STUFFED: usize = cobs::max_encoding_length(header::MAX_LEN + Mad::LEN + size_of::<u32>());

// A table would cost 1 KiB of flash, and a UART is slower than the plain loop.
const CHECKSUM: Crc<u32, NoTable> = Crc::<u32, NoTable>::new(&CRC_32_ISO_HDLC);

/// A packet as it goes down the line.
#[derive(Clone, Debug)]
pub struct Frame {
    bytes: [u8; Self::MAX_LEN],
    len: usize,
}

impl Frame {
    /// The length of the longest frame, with both delimiters.
    pub const MAX_LEN: usize = MAX_STUFFED + 2;

    /// Frames `packet`.
    pub fn new(packet: &Packet) -> Self {
        let mut bytes = [DELIMITER; Self::MAX_LEN];
        let [_, stuffed @ .., _] = &mut bytes;
        let (mut encoder, mut checksum) = (CobsEncoder::new(stuffed), CHECKSUM.digest());
        // There is room for the longest frame, so no push fails.
        let mut put = |field: &[u8]| {
            checksum.update(field);
            let _ = encoder.push(field);
        };
        header::write(&packet.peer, &mut put);
        put(packet.mad.as_bytes());
        let _ = encoder.push(&checksum.finalize().to_be_bytes());
        let len = encoder.finalize() + 2;
        // After a last run of 254 bytes, the encoder writes a code just past the length it gives.
        if let Some(end) = bytes.get_mut(len - 1) {
            *end = DELIMITER;
        }
        Self { bytes, len }
    }

    /// The bytes to send.
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.get(..self.len).unwrap_or_default()
    }
}

/// Why the bytes between two delimiters were dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// They are more than any frame has.
    #[error("a frame is too long: check the baud rate, and that nothing else uses the line")]
    TooLong,
    /// Their stuffing or their checksum is wrong.
    #[error("a frame was damaged on the line")]
    Damaged,
    /// They came intact, but hold something other than a packet.
    #[error("a frame has an unknown format: use the same version of madstack at both ends")]
    UnknownFormat,
}

/// Finds frames in a stream of bytes.
#[derive(Debug, Default)]
pub struct Decoder {
    stuffed: Vec<u8, MAX_STUFFED>,
    overflowed: bool,
}

impl Decoder {
    /// A decoder that has seen nothing.
    pub const fn new() -> Self {
        Self {
            stuffed: Vec::new(),
            overflowed: false,
        }
    }

    /// Takes the next byte off the line. If it ends a frame, says whether that was sound, and if
    /// so overwrites `packet`.
    pub fn push(&mut self, byte: u8, packet: &mut Packet) -> Option<Result<(), FrameError>> {
        if byte != DELIMITER {
            // Say so at once: a line at the wrong baud rate may never bring a delimiter.
            let overflows = self.stuffed.push(byte).is_err();
            let already_told = mem::replace(&mut self.overflowed, overflows);
            return (overflows && !already_told).then_some(Err(FrameError::TooLong));
        }
        let has_frame = !mem::take(&mut self.overflowed) && !self.stuffed.is_empty();
        let result = has_frame.then(|| decode(&mut self.stuffed, packet));
        self.stuffed.clear();
        result
    }
}

fn decode(stuffed: &mut [u8], packet: &mut Packet) -> Result<(), FrameError> {
    let mut body = unstuff_and_check(stuffed).ok_or(FrameError::Damaged)?;
    let peer = header::read(&mut body).ok_or(FrameError::UnknownFormat)?;
    let mad = body.try_into().map_err(|_| FrameError::UnknownFormat)?;
    *packet = Packet {
        peer,
        mad: Mad::from_bytes(mad),
    };
    Ok(())
}

fn unstuff_and_check(stuffed: &mut [u8]) -> Option<&[u8]> {
    let len = cobs::decode_in_place(stuffed).ok()?;
    let (body, checksum) = stuffed.get(..len)?.split_last_chunk()?;
    (CHECKSUM.checksum(body) == u32::from_be_bytes(*checksum)).then_some(body)
}
