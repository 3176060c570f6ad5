//! How long a transfer waits, and whose turn it is when the wait ends.

use core::time::Duration;

use mad_osal::{Instant, Nanos, Now};

use super::{Config, Resources, Transfer};
use crate::stack::slot::Flags;
use crate::stack::table::SlotIndex;
use crate::stack::{Port, Slot, Stack};
use crate::wire::Packet;

/// The longest wait for an ACK, as in Linux. A shorter timeout of the send replaces it.
const ACK_TIMEOUT: Nanos = Nanos::of(Duration::from_secs(2));
/// The shortest wait for the next segment of a reply: longer than its sender waits for an ACK.
const SEGMENT_TIMEOUT: Nanos = Nanos::of(Duration::from_millis(2500));

impl Slot {
    /// When the wait that starts now should end.
    #[inline]
    pub(in crate::stack) fn next_expiry(&mut self, now: &Now, rmpp: &Resources<'_>) -> Instant {
        if self.has_transfer() {
            self.transfer_expiry(now, &rmpp.config)
        } else {
            now.after(self.timeout)
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn transfer_expiry(&mut self, now: &Now, config: &Config) -> Instant {
        let timeout = self.is(Flags::HAS_TIMEOUT).then_some(self.timeout);
        match &mut self.transfer {
            Transfer::Sending(sender) if !sender.is_acknowledged() => {
                let timeout = timeout.map_or(ACK_TIMEOUT, |timeout| timeout.min(ACK_TIMEOUT));
                sender.expiry(now, timeout, config.first_probe)
            }
            Transfer::Receiving(receiver) => {
                if receiver.limit == Instant::NEVER {
                    let limit = config.transfer_limit.max(timeout.unwrap_or_default());
                    receiver.limit = now.after(limit);
                }
                timeout.map_or(receiver.limit, |timeout| {
                    now.after(timeout.max(SEGMENT_TIMEOUT)).min(receiver.limit)
                })
            }
            Transfer::None | Transfer::Sending(_) => now.after(self.timeout),
        }
    }
}

impl Stack<'_> {
    /// Handles the timer of a slot that has a transfer. `false` leaves it to the plain retry.
    pub(in crate::stack) fn transfer_timer_expired(
        &mut self,
        port: &mut Port<'_>,
        index: SlotIndex,
        scratch: &mut Packet,
    ) -> bool {
        let Some(slot) = self.pool.get_mut(index) else {
            return true;
        };
        match &mut slot.transfer {
            Transfer::None => return false,
            Transfer::Sending(sender) if sender.is_acknowledged() => {
                if slot.retries_left.0 > 0 {
                    sender.restart();
                }
                return false;
            }
            Transfer::Sending(_) => self.ack_is_overdue(index),
            Transfer::Receiving(_) if slot.state.is_live() => {
                self.segment_is_overdue(port, index, scratch);
            }
            Transfer::Receiving(_) if slot.state.is_event() => self.pool.detach(index),
            Transfer::Receiving(_) => self.pool.forget_transfer(index),
        }
        true
    }
}
