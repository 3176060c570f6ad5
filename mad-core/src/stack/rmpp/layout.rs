//! How a message is cut into segments.

use core::num::NonZeroU32;

use crate::wire::{Class, Mad, RMPP_HEADER_END};

/// The payload length of a full segment: all that follows the RMPP header.
const FULL_PAYLOAD: u32 = (Mad::LEN - RMPP_HEADER_END) as u32;

/// The sizes of one class's segments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The data in a full segment.
    capacity: NonZeroU32,
}

impl Layout {
    pub(crate) fn of(class: Class) -> Self {
        let capacity = (Mad::LEN - class.header_len().max(RMPP_HEADER_END)) as u32;
        Self {
            capacity: NonZeroU32::new(capacity).unwrap_or(NonZeroU32::MIN),
        }
    }

    /// The length of all the headers.
    pub(crate) fn header_len(self) -> usize {
        Mad::LEN - self.capacity()
    }

    pub(crate) fn capacity(self) -> usize {
        self.capacity.get() as usize
    }

    /// An empty message still has one segment.
    pub(crate) fn segments(self, data_len: u32) -> u32 {
        data_len.saturating_sub(1) / self.capacity + 1
    }

    /// Where in the data a segment starts.
    pub(crate) fn offset(self, segment: u32) -> usize {
        (segment.saturating_sub(1) as usize).saturating_mul(self.capacity())
    }

    /// The payload length of `segments` that hold `data_len` bytes. It counts the class's own
    /// header once for each.
    pub(crate) fn payload_len(self, segments: u32, data_len: u32) -> Option<u32> {
        segments
            .checked_mul(self.class_header_len())?
            .checked_add(data_len)
    }

    /// The data in a last segment with this payload length, unless that cannot be.
    pub(crate) fn data_in_last(self, payload_len: u32) -> Option<u32> {
        payload_len
            .checked_sub(self.class_header_len())
            .filter(|_| payload_len <= FULL_PAYLOAD)
    }

    /// The payload length of all the segments before `segment`.
    pub(crate) fn payload_before(segment: u32) -> u64 {
        u64::from(segment.saturating_sub(1)) * u64::from(FULL_PAYLOAD)
    }

    fn class_header_len(self) -> u32 {
        FULL_PAYLOAD - self.capacity.get()
    }
}

/// Copies as much as fits, and gives the part of `to` that is left.
pub(crate) fn copy<'t>(from: &[u8], to: &'t mut [u8]) -> &'t mut [u8] {
    for (to, from) in to.iter_mut().zip(from) {
        *to = *from;
    }
    to.get_mut(from.len()..).unwrap_or_default()
}
