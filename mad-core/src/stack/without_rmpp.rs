//! What stands in for RMPP in a build that has none, so that the rest of the stack has no `cfg`.

use core::convert::Infallible;
use core::marker::PhantomData;

use mad_osal::{Instant, Now};

use super::pool::Pool;
use super::slot::Flags;
use super::table::SlotIndex;
use super::{DropReason, Outcome, Port, RequestId, SendError, Slot, Stack};
use crate::wire::{Mad, Packet};

pub(super) type Data<'a> = Option<(Infallible, PhantomData<&'a ()>)>;

pub(super) const FLAG: Flags = Flags::empty();

pub(crate) type Held = Infallible;

#[derive(Clone, Debug)]
pub(super) enum Transfer {
    None,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Loan;

impl Loan {
    pub(super) const NONE: Self = Self;

    pub(super) fn len(self) -> Option<usize> {
        None
    }
}

#[derive(Debug, Default)]
pub(super) struct Resources<'a>(PhantomData<&'a ()>);

impl Resources<'_> {
    pub(super) fn in_slice(_: &mut [u8], _: usize) -> Self {
        Self::default()
    }

    #[cfg(feature = "alloc")]
    pub(super) fn on_heap(_: usize) -> Self {
        Self::default()
    }

    pub(super) fn hold(&mut self, _: Loan) -> Option<Held> {
        None
    }

    pub(super) fn bytes(&self, held: Held) -> &[u8] {
        match held {}
    }

    pub(super) fn release(&mut self, _: Option<Held>) {}

    pub(super) fn lent(&self, _: Loan) -> Option<&[u8]> {
        None
    }

    pub(super) fn release_lent(&mut self) {}
}

/// A node with no RMPP is no client of the SA, and is spared the knowledge of its records.
pub(super) fn holds_record_asked_for(_: &Mad, _: &Mad) -> bool {
    true
}

impl Slot {
    pub(super) fn has_transfer(&self) -> bool {
        !matches!(self.transfer, Transfer::None)
    }

    pub(super) fn outgoing_packet(&self, _: &Resources<'_>, _: &mut Packet) -> &Packet {
        &self.packet
    }

    pub(super) fn count_packet(&mut self) -> bool {
        self.attempts += 1;
        false
    }

    pub(super) fn next_expiry(&mut self, now: &Now, _: &Resources<'_>) -> Instant {
        now.after(self.timeout)
    }

    pub(super) fn restart_ack_wait(&mut self) {}

    pub(super) fn lend_message(&mut self, _: RequestId, _: &mut Resources<'_>) -> Loan {
        Loan
    }
}

impl Pool<'_> {
    pub(super) fn forget_oldest_transfer(&mut self) {}
}

impl Stack<'_> {
    pub(super) fn begin_sending(&mut self, _: SlotIndex, _: Data<'_>) -> Result<(), SendError> {
        Ok(())
    }

    pub(super) fn receive_rmpp(
        &mut self,
        _: &mut Port<'_>,
        _: &mut Packet,
    ) -> Option<Result<(), DropReason>> {
        None
    }

    pub(super) fn transfer_timer_expired(
        &mut self,
        _: &mut Port<'_>,
        _: SlotIndex,
        _: &mut Packet,
    ) -> bool {
        false
    }

    pub(super) fn end_transfer(&mut self, _: SlotIndex, _: Outcome) {}

    pub(super) fn drop_transfer(&mut self, _: SlotIndex) {}
}
