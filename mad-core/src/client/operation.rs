//! Each call as a state machine, so that blocking code, async code and other tasks share it.

use core::marker::PhantomData;
use core::mem;
use core::task::Poll;

use super::{CallError, Target};
use crate::attr::Attribute;
use crate::wire::{AttributeId, Mad, Method, SMP_DATA_LEN, Smp};
use crate::{DataError, Ended, Request};

pub(super) type Data = [u8; SMP_DATA_LEN];

/// One or more requests, each made when the last has ended. It is public only to be a bound.
pub trait Operation {
    type Output;

    /// Whether it writes back what it has read, so that two at once could undo each other.
    const IS_EXCLUSIVE: bool = false;

    /// Gives the next request to `send`.
    fn with_request<R>(&self, send: impl FnOnce(Request<'_>) -> R) -> R;

    /// Whether it reads the data of a long reply.
    fn wants_data(&self) -> bool {
        false
    }

    /// Takes the next bytes of a long reply, which starts with its headers.
    fn take_bytes(&mut self, bytes: &[u8]) {
        let _ = bytes;
    }

    /// Takes the outcome. `Pending` means that there is another request.
    fn finish(&mut self, ended: Ended) -> Poll<Result<Self::Output, CallError>>;
}

pub(super) fn smp_data(ended: &Ended, id: AttributeId) -> Result<Data, CallError> {
    let mad = ended.success()?;
    let smp = Smp::new(mad).filter(|_| mad.attribute_id() == id);
    Ok(*smp.ok_or(CallError::OtherAttribute)?.data())
}

/// A Get or a Set of one attribute.
#[derive(Debug)]
pub struct Access<A> {
    target: Target,
    method: Method,
    data: Data,
    attribute: PhantomData<fn() -> A>,
}

impl<A: Attribute> Access<A> {
    pub(crate) fn get(target: Target) -> Self {
        Self {
            target,
            method: Method::GET,
            data: [0; _],
            attribute: PhantomData,
        }
    }

    pub(crate) fn set(target: Target, value: &A) -> Self {
        Self {
            method: Method::SET,
            data: *value.as_bytes(),
            ..Self::get(target)
        }
    }
}

impl<A: Attribute> Operation for Access<A> {
    type Output = A;

    fn with_request<R>(&self, send: impl FnOnce(Request<'_>) -> R) -> R {
        send(
            self.target
                .request(&self.target.smp(self.method, A::ID, &self.data)),
        )
    }

    fn finish(&mut self, ended: Ended) -> Poll<Result<A, CallError>> {
        Poll::Ready(smp_data(&ended, A::ID).map(A::from_bytes))
    }
}

/// Any request, for its outcome.
#[derive(Debug)]
pub struct ForOutcome<'r>(pub(crate) Request<'r>);

impl Operation for ForOutcome<'_> {
    type Output = Ended;

    fn with_request<R>(&self, send: impl FnOnce(Request<'_>) -> R) -> R {
        send(self.0)
    }

    fn finish(&mut self, ended: Ended) -> Poll<Result<Ended, CallError>> {
        Poll::Ready(Ok(ended))
    }
}

/// Any request, for the data of its reply.
#[derive(Debug)]
pub struct ForData<'r, 'b> {
    request: Request<'r>,
    buffer: &'b mut [u8],
    /// How much of the reply has come, headers included.
    taken: usize,
}

impl<'r, 'b> ForData<'r, 'b> {
    pub(crate) fn new(request: Request<'r>, buffer: &'b mut [u8]) -> Self {
        Self {
            request,
            buffer,
            taken: 0,
        }
    }

    fn data(&mut self, ended: &Ended) -> Result<&'b [u8], CallError> {
        let (mad, size) = (ended.success()?, ended.message.size());
        if ended.message.is_segment() {
            return Err(DataError::NotReassembled.into());
        }
        if size <= Mad::LEN {
            self.take_bytes(mad.as_bytes().get(..size).unwrap_or_default());
        } else if self.taken < size {
            return Err(DataError::Freed.into());
        }
        let len = size.saturating_sub(self.request.header_len());
        let buffer = mem::take(&mut self.buffer);
        buffer.get(..len).ok_or(CallError::TooLong { len })
    }
}

impl<'b> Operation for ForData<'_, 'b> {
    type Output = &'b [u8];

    fn with_request<R>(&self, send: impl FnOnce(Request<'_>) -> R) -> R {
        send(self.request)
    }

    fn wants_data(&self) -> bool {
        true
    }

    fn take_bytes(&mut self, bytes: &[u8]) {
        let header_len = self.request.header_len();
        let data = bytes.iter().skip(header_len.saturating_sub(self.taken));
        let room = self
            .buffer
            .iter_mut()
            .skip(self.taken.saturating_sub(header_len));
        room.zip(data).for_each(|(to, from)| *to = *from);
        self.taken = self.taken.saturating_add(bytes.len());
    }

    fn finish(&mut self, ended: Ended) -> Poll<Result<&'b [u8], CallError>> {
        Poll::Ready(self.data(&ended))
    }
}
