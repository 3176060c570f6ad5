//! What is written to a file and read from it: a header, then a MAD or a longer message.

use bytemuck::{Pod, Zeroable};
use mad_core::wire::Mad;
use mad_link_umad::Header;

/// A header with the first MAD of its message.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// The header. Its length may be more or less than this record holds.
    pub header: Header,
    /// The start of the message, padded with zeros.
    pub start: [u8; Mad::LEN],
}

impl Record {
    /// Copies `header`, with the length of `message`, and as much of `message` as fits.
    pub fn new(header: &Header, message: &[u8]) -> Self {
        let length = u32::try_from(Header::LEN + message.len()).unwrap_or(u32::MAX);
        let mut start = [0; Mad::LEN];
        let len = message.len().min(Mad::LEN);
        start[..len].copy_from_slice(&message[..len]);
        let header = Header { length, ..*header };
        Self { header, start }
    }

    /// The message, unless it is too long for a record.
    pub fn message(&self) -> Option<&[u8]> {
        self.start.get(..self.header.message_len())
    }
}

/// A header with all of its message. Only a message longer than one MAD uses the heap.
#[derive(Clone, Debug)]
pub struct Message {
    record: Record,
    long: Box<[u8]>,
}

impl Message {
    pub(crate) fn new(header: &Header, bytes: &[u8]) -> Self {
        let record = Record::new(header, bytes);
        let long = record
            .message()
            .map_or_else(|| bytes.into(), |_| Box::default());
        Self { record, long }
    }

    /// What a failed send comes back as: its header with a status, and the MAD's common header.
    pub(crate) fn failure(header: &Header, bytes: &[u8], errno: i32) -> Self {
        let status = errno.unsigned_abs();
        let common = bytes.get(..Mad::HEADER_LEN).unwrap_or(bytes);
        Self::new(&Header { status, ..*header }, common)
    }

    pub(crate) fn header(&self) -> &Header {
        &self.record.header
    }

    /// The header with the first MAD.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The message.
    pub fn bytes(&self) -> &[u8] {
        self.record.message().unwrap_or(&self.long)
    }

    pub(crate) fn heap_len(&self) -> usize {
        self.long.len()
    }
}
