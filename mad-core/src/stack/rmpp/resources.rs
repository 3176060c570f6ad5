//! What all the transfers of a stack share: its settings and the caller's buffers.

use core::fmt;

use super::layout::copy;
use super::{BufferId, Buffers, Config};
use crate::stack::{RequestId, Stack};

/// The stack has its RMPP buffers already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the stack's RMPP buffers can be set only once: give it all that it needs then")]
pub struct BuffersAlreadySet;

impl<'a> Stack<'a> {
    /// Gives the stack its storage for messages longer than one MAD.
    pub fn set_rmpp(
        &mut self,
        config: Config,
        buffers: &'a mut dyn Buffers,
    ) -> Result<(), BuffersAlreadySet> {
        if self.rmpp.buffers.is_some() {
            return Err(BuffersAlreadySet);
        }
        (self.rmpp.config, self.rmpp.buffers) = (config, Some(buffers));
        Ok(())
    }
}

#[derive(Default)]
pub(in crate::stack) struct Resources<'a> {
    pub(in crate::stack) config: Config,
    buffers: Option<&'a mut dyn Buffers>,
    /// The buffer of the message that the caller took last.
    pub(super) lent: Option<(RequestId, BufferId)>,
}

impl Resources<'_> {
    pub(in crate::stack) fn lent(&self, origin: RequestId) -> Option<&[u8]> {
        let (_, buffer) = self.lent.filter(|&(id, _)| id == origin)?;
        Some(self.bytes(buffer))
    }

    #[inline]
    pub(in crate::stack) fn release_lent(&mut self) {
        let lent = self.lent.take();
        self.release(lent.map(|(_, buffer)| buffer));
    }

    #[inline]
    pub(super) fn release(&mut self, buffer: Option<BufferId>) {
        if let (Some(buffer), Some(buffers)) = (buffer, &mut self.buffers) {
            buffers.release(buffer);
        }
    }

    pub(super) fn bytes(&self, buffer: BufferId) -> &[u8] {
        (self.buffers.as_ref()).map_or(&[], |buffers| buffers.bytes(buffer))
    }

    /// Copies `bytes` to `offset` in a buffer, which is allocated or grown to suit.
    pub(super) fn write(
        &mut self,
        buffer: &mut Option<BufferId>,
        offset: usize,
        bytes: &[u8],
    ) -> Option<()> {
        let buffers = self.buffers.as_mut()?;
        let end = offset.checked_add(bytes.len())?;
        let id = match *buffer {
            Some(id) => buffers.grow(id, end).then_some(id)?,
            None => *buffer.insert(buffers.allocate(end)?),
        };
        copy(bytes, buffers.bytes_mut(id).get_mut(offset..end)?);
        Some(())
    }
}

impl fmt::Debug for Resources<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.config.fmt(f)
    }
}
