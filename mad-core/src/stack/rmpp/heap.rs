//! Room on the heap for multi-packet messages.

use alloc::vec;
use alloc::vec::Vec;

use slab::Slab;

use super::{BufferId, Buffers};

/// Vectors whose lengths add up to no more than a limit.
#[derive(Debug)]
pub(super) struct HeapBuffers {
    buffers: Slab<Vec<u8>>,
    room: usize,
}

impl HeapBuffers {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            buffers: Slab::new(),
            room: limit,
        }
    }
}

impl Buffers for HeapBuffers {
    fn allocate(&mut self, len: usize) -> Option<BufferId> {
        let id = BufferId(self.buffers.vacant_key().try_into().ok()?);
        self.room = self.room.checked_sub(len)?;
        self.buffers.insert(vec![0; len]);
        Some(id)
    }

    fn grow(&mut self, id: BufferId, len: usize) -> bool {
        let Some(buffer) = self.buffers.get_mut(id.0 as usize) else {
            return false;
        };
        let more = len.saturating_sub(buffer.len());
        if more > self.room || buffer.try_reserve(more).is_err() {
            return false;
        }
        self.room -= more;
        buffer.resize(buffer.len() + more, 0);
        true
    }

    fn bytes(&self, id: BufferId) -> &[u8] {
        self.buffers.get(id.0 as usize).map_or(&[], Vec::as_slice)
    }

    fn bytes_mut(&mut self, id: BufferId) -> &mut [u8] {
        self.buffers
            .get_mut(id.0 as usize)
            .map_or(&mut [], Vec::as_mut_slice)
    }

    fn release(&mut self, id: BufferId) {
        self.room += self
            .buffers
            .try_remove(id.0 as usize)
            .map_or(0, |buffer| buffer.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_covers_all_buffers_and_comes_back_on_release() {
        let mut buffers = HeapBuffers::new(100);
        let first = buffers.allocate(40).unwrap();
        let second = buffers.allocate(40).unwrap();
        assert_eq!(buffers.allocate(21), None);
        assert!(!buffers.grow(first, 61));
        assert!(buffers.grow(first, 60));
        buffers.release(second);
        assert!(buffers.grow(first, 100));
        assert_eq!(buffers.bytes(first).len(), 100);
    }
}
