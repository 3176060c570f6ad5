//! The records in a reply.

use core::marker::PhantomData;

use super::{Record, SaError, header};
use crate::wire::{Class, Mad, Method};

/// The records of a reply from the SA, in order.
#[derive(Clone, Debug)]
pub struct Records<'a, R> {
    rest: &'a [u8],
    stride: usize,
    record: PhantomData<R>,
}

impl<'a, R: Record> Records<'a, R> {
    /// Checks a reply: its first MAD, and the whole as [`Stack::bytes`](crate::Stack::bytes) gives
    /// it. "No records" is an empty result, not an error.
    pub fn parse(first: &Mad, whole: &'a [u8]) -> Result<Self, SaError> {
        let data = whole.get(Class::SUBNET_ADMIN.header_len()..);
        let data = data.ok_or(SaError::Malformed)?;
        let record_len = R::ZERO.wire_bytes().len();
        let (rest, stride) = match first.status() {
            header::NO_RECORDS => (Default::default(), record_len),
            status if status.is_busy() => return Err(SaError::Busy),
            status if !status.is_ok() => return Err(SaError::Refused(status)),
            _ if first.attribute_id() != R::ID => return Err(SaError::Malformed),
            _ if [Method::GET_RESPONSE, Method::DELETE.response()].contains(&first.method()) => (
                data.get(..record_len).ok_or(SaError::Malformed)?,
                record_len,
            ),
            // Without RMPP, padding cannot be told from records.
            _ if !first.is_rmpp() => {
                return Err(SaError::Malformed);
            }
            _ if data.is_empty() => (data, record_len),
            _ => (data, header::stride(first)),
        };
        // The padding after the last record may be left out.
        let tail = rest.len().checked_rem(stride).ok_or(SaError::Malformed)?;
        if stride < record_len || (1..record_len).contains(&tail) {
            return Err(SaError::Malformed);
        }
        Ok(Self {
            rest,
            stride,
            record: PhantomData,
        })
    }
}

impl<R: Record> Iterator for Records<'_, R> {
    type Item = R;

    fn next(&mut self) -> Option<R> {
        let record = R::from_prefix(self.rest)?;
        self.rest = self.rest.get(self.stride..).unwrap_or_default();
        Some(record)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.rest.len().div_ceil(self.stride.max(1));
        (len, Some(len))
    }
}

impl<R: Record> ExactSizeIterator for Records<'_, R> {}
