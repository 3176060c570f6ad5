//! Starting timers, and what happens when they expire.

use mad_osal::Now;

use super::slot::State;
use super::table::SlotIndex;
use super::wheel::Step;
use super::{Failure, Outcome, Port, Stack};
use crate::wire::Packet;

impl Stack<'_> {
    #[inline]
    pub(super) fn start_timers(&mut self, now: Now) {
        for _ in self.budget() {
            let Some(index) = self.pool.first(State::Handed) else {
                break;
            };
            self.pool.enter(index, State::OnLink);
            (self.pool).arm(index, now.deadline(self.config.link_patience));
        }
        for _ in self.budget() {
            let Some(index) = self.pool.first(State::Starting) else {
                return;
            };
            #[cfg(feature = "rmpp")]
            let expiry = self.pool[index].next_expiry(now, &self.rmpp.config);
            #[cfg(not(feature = "rmpp"))]
            let expiry = now.deadline(self.pool[index].timeout);
            self.pool.enter(index, State::Waiting);
            self.pool.arm(index, expiry);
        }
    }

    #[inline]
    #[cfg_attr(
        not(feature = "rmpp"),
        expect(unused, reason = "RMPP builds ACKs in `scratch`")
    )]
    pub(super) fn expire(&mut self, port: &mut Port<'_>, scratch: &mut Packet) {
        for _ in self.budget() {
            let index = match self.pool.wheel.step(&mut self.pool.table, port.now) {
                Some(Step::Expired(index)) => index,
                Some(Step::Moved) => continue,
                None => return,
            };
            let slot = &self.pool[index];
            if slot.is_live_send() && port.now.has_reached(slot.deadline) {
                self.finish(index, Outcome::TimedOut);
            } else if slot.state == State::OnLink {
                self.finish(index, Outcome::Failed(Failure::LinkStalled));
            } else {
                #[cfg(feature = "rmpp")]
                if self.transfer_timer_expired(port, index, scratch) {
                    continue;
                }
                self.retry(index);
            }
        }
    }

    /// The next wait runs from the next transmission, however late this is: there is no catching up.
    fn retry(&mut self, index: SlotIndex) {
        let slot = &mut self.pool[index];
        let Some(left) = slot.retries_left.0.checked_sub(1) else {
            return self.finish(index, Outcome::TimedOut);
        };
        slot.retries_left.0 = left;
        if let Some(doublings) = slot.doublings.checked_sub(1) {
            slot.doublings = doublings;
            slot.timeout = slot.timeout.saturating_add(slot.timeout);
        }
        self.counters.retries += 1;
        self.pool.enter_untimed(index, State::Ready);
    }
}
