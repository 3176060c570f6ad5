//! RMPP buffers that notice misuse.

use mad_core::rmpp::{BufferId, Buffers, SliceBuffers};

pub(crate) struct Audited<'a> {
    inner: SliceBuffers<'a>,
    lent: Vec<BufferId>,
}

impl<'a> Audited<'a> {
    pub(crate) fn new(memory: &'a mut [u8], count: usize) -> Self {
        Self {
            inner: SliceBuffers::new(memory, count),
            lent: Vec::new(),
        }
    }

    pub(crate) fn check_all_returned(&self) {
        assert_eq!(self.lent, [], "RMPP buffers leaked");
    }

    fn held(&self, buffer: BufferId) -> BufferId {
        assert!(self.lent.contains(&buffer), "{buffer:?} is not held");
        buffer
    }
}

impl Buffers for Audited<'_> {
    fn allocate(&mut self, len: usize) -> Option<BufferId> {
        let buffer = self.inner.allocate(len)?;
        assert!(!self.lent.contains(&buffer), "{buffer:?} was given twice");
        self.lent.push(buffer);
        Some(buffer)
    }

    fn grow(&mut self, buffer: BufferId, len: usize) -> bool {
        self.inner.grow(self.held(buffer), len)
    }

    fn bytes(&self, buffer: BufferId) -> &[u8] {
        self.inner.bytes(self.held(buffer))
    }

    fn bytes_mut(&mut self, buffer: BufferId) -> &mut [u8] {
        self.inner.bytes_mut(self.held(buffer))
    }

    fn release(&mut self, buffer: BufferId) {
        self.inner.release(self.held(buffer));
        self.lent.retain(|&other| other != buffer);
    }
}
