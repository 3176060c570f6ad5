//! What all the transfers of a stack share: its settings and the caller's buffers.

use core::fmt;
use core::num::NonZeroU32;

use super::layout::copy;
use super::{BufferId, Buffers, Config, SliceBuffers};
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
        if self.rmpp.buffers.get().is_some() {
            return Err(BuffersAlreadySet);
        }
        (self.rmpp.config, self.rmpp.buffers) = (config, Store::Given(buffers));
        Ok(())
    }
}

/// What an event knows of a message that was reassembled.
#[derive(Clone, Copy, Debug)]
pub(in crate::stack) struct Loan {
    pub(super) len: Option<NonZeroU32>,
    /// Tells this message's buffer from that of a later one.
    pub(super) origin: RequestId,
}

impl Loan {
    pub(in crate::stack) const NONE: Self = Self {
        len: None,
        origin: RequestId::from_bits(0),
    };

    #[inline]
    pub(in crate::stack) fn len(self) -> Option<usize> {
        self.len.map(|len| len.get() as usize)
    }
}

/// Where the buffers are.
#[derive(Default)]
enum Store<'a> {
    #[default]
    None,
    Given(&'a mut dyn Buffers),
    Slice(SliceBuffers<'a>),
    #[cfg(feature = "alloc")]
    Heap(alloc::boxed::Box<super::heap::HeapBuffers>),
}

impl Store<'_> {
    fn get(&self) -> Option<&dyn Buffers> {
        match self {
            Self::None => None,
            Self::Given(buffers) => Some(&**buffers),
            Self::Slice(buffers) => Some(buffers),
            #[cfg(feature = "alloc")]
            Self::Heap(buffers) => Some(&**buffers),
        }
    }

    fn get_mut(&mut self) -> Option<&mut dyn Buffers> {
        match self {
            Self::None => None,
            Self::Given(buffers) => Some(&mut **buffers),
            Self::Slice(buffers) => Some(buffers),
            #[cfg(feature = "alloc")]
            Self::Heap(buffers) => Some(&mut **buffers),
        }
    }
}

#[derive(Default)]
pub(in crate::stack) struct Resources<'a> {
    pub(super) config: Config,
    buffers: Store<'a>,
    /// The buffer of the message that the caller took last.
    pub(super) lent: Option<(RequestId, BufferId)>,
}

impl<'a> Resources<'a> {
    pub(in crate::stack) fn in_slice(memory: &'a mut [u8], count: usize) -> Self {
        let mut resources = Self::default();
        if !memory.is_empty() {
            resources.buffers = Store::Slice(SliceBuffers::new(memory, count));
        }
        resources
    }

    #[cfg(feature = "alloc")]
    pub(in crate::stack) fn on_heap(limit: usize) -> Self {
        let mut resources = Self::default();
        if limit > 0 {
            resources.buffers = Store::Heap(super::heap::HeapBuffers::new(limit).into());
        }
        resources
    }

    /// Takes over the buffer that is lent, which the caller must release.
    pub(in crate::stack) fn hold(&mut self, loan: Loan) -> Option<BufferId> {
        let (_, buffer) = self.lent.take_if(|(id, _)| *id == loan.origin)?;
        Some(buffer)
    }

    pub(in crate::stack) fn lent(&self, loan: Loan) -> Option<&[u8]> {
        let (_, buffer) = self.lent.filter(|&(id, _)| id == loan.origin)?;
        Some(self.bytes(buffer))
    }

    #[inline]
    pub(in crate::stack) fn release_lent(&mut self) {
        if let Some((_, buffer)) = self.lent {
            self.lent = None;
            self.release(Some(buffer));
        }
    }

    #[inline]
    pub(in crate::stack) fn release(&mut self, buffer: Option<BufferId>) {
        if let Some(buffer) = buffer
            && let Some(buffers) = self.buffers.get_mut()
        {
            buffers.release(buffer);
        }
    }

    pub(in crate::stack) fn bytes(&self, buffer: BufferId) -> &[u8] {
        self.buffers
            .get()
            .map_or(&[], |buffers| buffers.bytes(buffer))
    }

    /// Copies `bytes` to `offset` in a buffer, which is allocated or grown to suit.
    pub(super) fn write(
        &mut self,
        buffer: &mut Option<BufferId>,
        offset: usize,
        bytes: &[u8],
    ) -> Option<()> {
        let buffers = self.buffers.get_mut()?;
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
