//! How often each fault and rare path occurred.

use std::fmt;
use std::ops::{AddAssign, Index, IndexMut};

macro_rules! marks {
    ($($mark:ident)*) => {
        /// Something that every large batch must see happen.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(missing_docs, reason = "each name is its line in the report")]
        pub enum Mark { $($mark),* }

        const MARKS: &[Mark] = &[$(Mark::$mark),*];
    };
}

marks! {
    Requests Polls Answered Sent TimedOut DeadlinePassed Cancelled Retried BackedOff Modified
    Unregistered StaleIdRefused DuplicateTidRefused SlotsFull WindowFull EventsLeftWaiting
    LocalAnswered LocalTimedOut LocalUndelivered BadRoute NoSubnetManagement Unsupported
    LateReply ReceiveQueueFull WrongResponder WrongAnswer OwnPacketNotSent
    Blocked Restarted ForeignIdRefused SlotKeptForAnother ReplyBorrowedSlot

    PacketLost PacketDuplicated PacketDelayed PacketDamaged PacketForged Partition
    LinkBusy OneQueuePairBusy LinkFailed LinkStalled CompletionLate CompletionFailed CompletionLost
    CompletionAfterEnd PollPreempted

    Clock16Bits Clock64Bits ClockWrapped ClockFroze ClockThawed ClockCaughtUp ClockFell
    ClockLeapt ClockRestarted ClockWithoutTimer ClockFaultReported TimedOutWhileFrozen
    WokenWhileFrozen PolledWhileFrozen

    RmppReceived RmppPastFirstWindow RmppSent RmppTimedOut RmppNoBuffer RmppNoRoom RmppTooSlow
    RmppPeerAborted RmppAbandoned RmppStray RmppWithFastRepair

    CmEstablished CmRejected CmDelayed CmTimedOut CmDisconnected CmDuplicate CmClosed
    RcDelivered RcTimedOut RcSequenceNak RcNotReady RcRetriesExceeded RcFlushed RcPsnWrapped

    CablePulled CableRestored NodeRebooted ManagerKilled ManagerStarted Standby
}

/// A count for each [`Mark`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally([u64; MARKS.len()]);

impl Tally {
    /// The marks that never occurred.
    pub fn missing(&self) -> impl Iterator<Item = Mark> {
        MARKS.iter().copied().filter(|&mark| self[mark] == 0)
    }

    pub(crate) fn note_if(&mut self, happened: bool, mark: Mark) {
        self[mark] += u64::from(happened);
    }
}

impl Default for Tally {
    fn default() -> Self {
        Self([0; MARKS.len()])
    }
}

impl Index<Mark> for Tally {
    type Output = u64;

    fn index(&self, mark: Mark) -> &u64 {
        &self.0[mark as usize]
    }
}

impl IndexMut<Mark> for Tally {
    fn index_mut(&mut self, mark: Mark) -> &mut u64 {
        &mut self.0[mark as usize]
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        MARKS.iter().for_each(|&mark| self[mark] += other[mark]);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        MARKS
            .iter()
            .try_for_each(|&mark| writeln!(f, "{:>12} {mark:?}", self[mark]))
    }
}
