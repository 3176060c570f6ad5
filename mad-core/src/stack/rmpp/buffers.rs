//! Where messages longer than one MAD are kept.

/// Names a buffer to the [`Buffers`] that gave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferId(pub u32);

/// The caller's storage for multi-packet messages. [`SliceBuffers`] needs no heap; a host can
/// implement this over vectors, up to some limit.
pub trait Buffers: Send {
    /// Takes a buffer of at least `len` bytes, if there is room.
    fn allocate(&mut self, len: usize) -> Option<BufferId>;

    /// Makes a buffer at least `len` bytes long and keeps its contents, or else returns `false`.
    /// This is called for each segment, so growth should be amortised.
    fn grow(&mut self, buffer: BufferId, len: usize) -> bool;

    /// The contents of a buffer.
    fn bytes(&self, buffer: BufferId) -> &[u8];

    /// The contents of a buffer.
    fn bytes_mut(&mut self, buffer: BufferId) -> &mut [u8];

    /// Gives a buffer back.
    fn release(&mut self, buffer: BufferId);
}

/// A slice cut into equal buffers.
pub struct SliceBuffers<'a> {
    memory: &'a mut [u8],
    size: usize,
    /// One bit for each buffer that is free.
    free: u64,
}

impl<'a> SliceBuffers<'a> {
    /// Cuts `memory` into `count` buffers, and at most 64. One must hold a whole message with its
    /// headers; each transfer in progress uses one, and so does the last message taken.
    pub fn new(memory: &'a mut [u8], count: usize) -> Self {
        let count = count.min(u64::BITS as usize);
        Self {
            size: memory.len().checked_div(count).unwrap_or(0),
            memory,
            free: u64::MAX.unbounded_shr(u64::BITS - count as u32),
        }
    }

    fn range(&self, buffer: BufferId) -> core::ops::Range<usize> {
        let start = self.size.saturating_mul(buffer.0 as usize);
        start..start.saturating_add(self.size)
    }
}

impl Buffers for SliceBuffers<'_> {
    fn allocate(&mut self, len: usize) -> Option<BufferId> {
        if self.free == 0 || len > self.size {
            return None;
        }
        let buffer = BufferId(self.free.trailing_zeros());
        self.free &= self.free - 1;
        Some(buffer)
    }

    fn grow(&mut self, _: BufferId, len: usize) -> bool {
        len <= self.size
    }

    fn bytes(&self, buffer: BufferId) -> &[u8] {
        self.memory.get(self.range(buffer)).unwrap_or_default()
    }

    fn bytes_mut(&mut self, buffer: BufferId) -> &mut [u8] {
        let range = self.range(buffer);
        self.memory.get_mut(range).unwrap_or_default()
    }

    fn release(&mut self, buffer: BufferId) {
        self.free |= 1u64.unbounded_shl(buffer.0);
    }
}

impl core::fmt::Debug for SliceBuffers<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("SliceBuffers")
            .field("size", &self.size)
            .field("free", &self.free.count_ones())
            .finish()
    }
}
