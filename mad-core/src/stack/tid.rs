//! The numbers that tell one request, and one stack, from another.

use core::sync::atomic::{AtomicU16, Ordering};

use mad_osal::Now;

use super::Stack;
use super::slot::Flags;
use super::table::SlotIndex;
use crate::wire::Tid;

/// Goes into every id that a stack gives out, so that other stacks refuse it. It is never sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct StackTag(pub(super) u16);

impl StackTag {
    pub(super) fn next() -> Self {
        static MADE: AtomicU16 = AtomicU16::new(0);
        #[cfg(target_has_atomic = "16")]
        let tag = MADE.fetch_add(1, Ordering::Relaxed);
        // A race can at worst give two stacks one tag.
        #[cfg(not(target_has_atomic = "16"))]
        let tag = {
            let tag = MADE.load(Ordering::Relaxed);
            MADE.store(tag.wrapping_add(1), Ordering::Relaxed);
            tag
        };
        Self(tag)
    }
}

/// The lower halves of the TIDs that the stack chooses. One count serves all agents, so the lower
/// half alone is unique. Links that rewrite the upper half rely on that.
#[derive(Debug)]
pub(super) struct Tids {
    last: u32,
    has_begun: bool,
    /// The count has wrapped or leapt, or a caller has chosen a TID, so a new one may be in use.
    pub(super) may_clash: bool,
}

impl Tids {
    pub(super) const fn new(seed: u32) -> Self {
        Self {
            last: seed,
            has_begun: false,
            may_clash: false,
        }
    }

    /// The count starts from the clock, so that a program does not repeat its last run's TIDs.
    #[inline]
    fn next(&mut self, now: &Now) -> u32 {
        if !self.has_begun {
            (self.last, self.has_begun) = (self.last.wrapping_add(now.seed()), true);
        }
        self.last = self.last.wrapping_add(1);
        self.may_clash |= self.last == 0;
        self.last
    }

    /// Moves far from the TIDs given so far, since a peer has shown that it knows one of them.
    #[cfg(feature = "rmpp")]
    pub(super) fn leap(&mut self) {
        (self.last, self.has_begun) = (self.last.wrapping_add(0x3c6e_f372), false);
        self.may_clash = true;
    }
}

impl Stack<'_> {
    /// A number that tells this stack from the last 65,535 that were made.
    pub fn tag(&self) -> u16 {
        self.agents.tag.0
    }

    /// Gives the slot a TID that no unfinished request has.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn allocate_tid(&mut self, now: &Now, index: SlotIndex) -> Option<Tid> {
        let slot = self.pool.get_mut(index)?;
        let tid = Tid::from_halves(slot.agent.number(), self.tids.next(now));
        slot.packet.mad.set_tid(tid);
        if self.tids.may_clash {
            return self.skip_tids_in_use(now, index);
        }
        Some(tid)
    }

    /// There are far more TIDs than slots, so this ends.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    fn skip_tids_in_use(&mut self, now: &Now, index: SlotIndex) -> Option<Tid> {
        loop {
            let is_duplicate = self.is_duplicate(index);
            let mad = &mut self.pool.get_mut(index)?.packet.mad;
            if !is_duplicate {
                return Some(mad.tid());
            }
            mad.set_tid(Tid::from_halves(mad.tid().high(), self.tids.next(now)));
        }
    }

    /// Requests clash whatever their destinations; responses only if they go to the same peer.
    #[cfg_attr(target_pointer_width = "64", inline(never))]
    pub(super) fn is_duplicate(&self, index: SlotIndex) -> bool {
        let Some(slot) = self.pool.get(index) else {
            return false;
        };
        let (new, is_response) = (&slot.packet, slot.is(Flags::RESPONSE));
        let clash = self.pool.table.find(&new.mad, |old| {
            old.is_live_send()
                && old.is(Flags::RESPONSE) == is_response
                && (!is_response || old.packet.peer.is_same_peer(&new.peer))
        });
        clash.is_some()
    }
}

#[cfg(test)]
mod tests {
    use mad_osal::{Instant, Now};

    use crate::wire::{Address, Mad};
    use crate::{AgentConfig, AgentSlot, Config, Request, Slot, Stack};

    #[test]
    fn a_tid_that_is_still_in_use_when_the_count_wraps_is_skipped() {
        let (mut slots, mut agents) = ([Slot::EMPTY; 4], [AgentSlot::EMPTY]);
        let mut stack = Stack::new(Config::default(), &mut slots, &mut agents).unwrap();
        let agent = stack.register(AgentConfig::client()).unwrap();
        let next = |stack: &mut Stack<'_>| {
            let request = Request::new(Address::DIRECTED, &Mad::ZERO);
            let index = stack.send(agent, request).unwrap().index;
            let tid = stack
                .allocate_tid(&Now::exact(Instant::ZERO), index)
                .unwrap();
            stack.pool.table.add_to_index(index, tid);
            tid.low()
        };
        assert_eq!(next(&mut stack), 1);
        stack.tids.last = u32::MAX;
        assert_eq!([next(&mut stack), next(&mut stack)], [0, 2]);
    }
}
