//! Starting timers, and what happens when they expire.

use mad_osal::Now;

use super::slot::State;
use super::table::SlotIndex;
use super::{Failure, Outcome, Port, Stack};
use crate::wire::Packet;

/// One unit of the work of expiring timers.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Expired(SlotIndex),
    #[cfg(feature = "large-tables")]
    Moved,
}

impl Stack<'_> {
    /// Starts the timers of packets that left before `now` was read.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn start_timers(&mut self, now: Now) {
        if self.pool.holds(State::Handed) {
            self.start_patience(&now);
        }
        if !self.pool.holds(State::Starting) {
            return;
        }
        for _ in self.budget() {
            let Some((index, slot)) = self.pool.first_mut(State::Starting) else {
                return;
            };
            let expiry = slot.next_expiry(&now, &self.rmpp);
            self.pool.wait(index, State::Waiting, expiry);
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn start_patience(&mut self, now: &Now) {
        for _ in self.budget() {
            let Some(index) = self.pool.first(State::Handed) else {
                return;
            };
            self.pool
                .wait(index, State::OnLink, now.after(self.config.link_patience));
        }
    }

    /// Expires the timers that no unread packet could have stopped.
    #[inline]
    pub(super) fn expire(&mut self, port: &mut Port<'_>, scratch: &mut Packet) {
        let until = self.backlog.read_until;
        for _ in self.budget() {
            match self.pool.timers.step(&mut self.pool.table, until) {
                Some(Step::Expired(index)) => self.timer_expired(port, index, scratch),
                #[cfg(feature = "large-tables")]
                Some(Step::Moved) => {}
                None => return,
            }
        }
    }

    /// The next wait runs from the next transmission, however late this is: there is no catching up.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn timer_expired(&mut self, port: &mut Port<'_>, index: SlotIndex, scratch: &mut Packet) {
        let Some(slot) = self.pool.get(index) else {
            return;
        };
        if slot.is_live_send() && self.has_passed(slot.deadline) {
            return self.finish(index, Outcome::TimedOut);
        } else if slot.state == State::OnLink {
            return self.finish(index, Outcome::Failed(Failure::LinkStalled));
        } else if self.transfer_timer_expired(port, index, scratch) {
            return;
        }
        let Some(slot) = self
            .pool
            .get_mut(index)
            .filter(|slot| slot.retries_left.0 > 0)
        else {
            return self.finish(index, Outcome::TimedOut);
        };
        slot.retries_left.0 -= 1;
        if let Some(doublings) = slot.doublings.checked_sub(1) {
            (slot.doublings, slot.timeout) = (doublings, slot.timeout.times(2));
        }
        self.counters.retries += 1;
        self.pool.make_ready(index);
    }
}
