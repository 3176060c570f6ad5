//! Multicast groups and their members. A group's place gives its LID.

use core::num::NonZeroU32;

use super::PlanSlot;
use super::ports::LIFETIME;
use crate::attr::MtuCode;
use crate::list::List;
use crate::sa::{JoinState, MemberRecord, Selector};
use crate::wire::{DEFAULT_P_KEY, Gid, Lid};

pub(super) const GROUPS_PER_BLOCK: usize = 32;
pub(super) const MAX_GROUP_BLOCKS: usize = 32;
/// IPoIB's join has too few fields to create its broadcast group, so the manager does.
const BROADCAST: Gid = Gid(0xff12_401b_ffff_0000_0000_0000_ffff_ffff_u128.to_be_bytes());
const BROADCAST_Q_KEY: u32 = 0x0b1b;
const RATE_10_GBPS: u8 = 3;
pub(super) const LINK_LOCAL: u8 = 2;

/// Room for one multicast group.
#[derive(Clone, Debug)]
pub struct GroupSlot {
    record: Option<MemberRecord>,
    /// Tells its members from those of an earlier group in this place.
    serial: u16,
    full_members: u16,
}

impl GroupSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        record: None,
        serial: 0,
        full_members: 0,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct MemberId(NonZeroU32);

/// Room for one port's membership of one group.
#[derive(Clone, Copy, Debug)]
pub struct MemberSlot {
    /// The port's next membership, or the next free slot.
    next: Option<MemberId>,
    group: u16,
    serial: u16,
    pub(super) state: JoinState,
    /// Another port asked for it.
    pub(super) is_proxy: bool,
}

impl MemberSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self {
        next: None,
        group: 0,
        serial: 0,
        state: JoinState::empty(),
        is_proxy: false,
    };
}

#[derive(Debug)]
pub(super) struct Groups<'a> {
    groups: List<'a, GroupSlot>,
    members: List<'a, MemberSlot>,
    first_free: Option<MemberId>,
    /// The most groups that every switch can hold.
    limit: usize,
    /// A bit for each block whose trees are out of date.
    changed: u32,
    has_failed: bool,
    /// It changes with any group or member.
    pub(super) edition: u32,
}

impl<'a> Groups<'a> {
    pub(super) const fn new(groups: List<'a, GroupSlot>, members: List<'a, MemberSlot>) -> Self {
        let limit = GROUPS_PER_BLOCK * MAX_GROUP_BLOCKS;
        Self {
            groups,
            members,
            first_free: None,
            limit,
            changed: 0,
            has_failed: false,
            edition: 0,
        }
    }

    pub(super) fn clear(&mut self) {
        self.groups.clear();
        self.members.clear();
        (self.first_free, self.limit) = (None, GROUPS_PER_BLOCK * MAX_GROUP_BLOCKS);
    }

    pub(super) fn limit_to(&mut self, groups: u16) {
        self.limit = self.limit.min(groups.into());
    }

    /// Makes the broadcast group if there is none, and has trees that failed tried again.
    pub(super) fn start_sweep(&mut self) {
        if core::mem::take(&mut self.has_failed) {
            self.mark_all();
        }
        if self.groups.is_empty() {
            let mut record = MemberRecord::ZERO;
            record.set_group(BROADCAST);
            record.set_q_key(BROADCAST_Q_KEY);
            record.set_p_key(DEFAULT_P_KEY);
            record.set_mtu(MtuCode::BYTES_2048);
            record.set_rate(RATE_10_GBPS);
            record.set_packet_lifetime(LIFETIME);
            record.set_scope(LINK_LOCAL);
            self.create(record);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.groups.len()
    }

    pub(super) fn get(&self, group: usize) -> Option<&MemberRecord> {
        self.groups.get(group)?.record.as_ref()
    }

    pub(super) fn find(&self, gid: Gid) -> Option<usize> {
        (0..self.len()).find(|&group| self.get(group).is_some_and(|record| record.group() == gid))
    }

    /// The highest multicast LID in use, or the one before the first.
    pub(super) fn top(&self) -> Lid {
        let count = (0..self.len())
            .rfind(|&group| self.get(group).is_some())
            .map_or(0, |last| last + 1);
        Lid(Lid::LAST_UNICAST.0.wrapping_add(count as u16))
    }

    /// Where the next group will be, if there is room.
    pub(super) fn free_place(&self) -> Option<usize> {
        (0..self.limit.min(self.groups.capacity())).find(|&group| self.get(group).is_none())
    }

    pub(super) fn create(&mut self, mut record: MemberRecord) -> Option<usize> {
        let group = self.free_place()?;
        self.groups.extend_to(group + 1, &GroupSlot::EMPTY)?;
        record.set_lid(Lid(Lid::FIRST_MULTICAST.0.wrapping_add(group as u16)));
        record.set_mtu_selector(Selector::EXACTLY);
        record.set_rate_selector(Selector::EXACTLY);
        record.set_lifetime_selector(Selector::EXACTLY);
        self.groups.get_mut(group)?.record = Some(record);
        self.mark(group);
        Some(group)
    }

    pub(super) fn member(&self, port: &PlanSlot, group: usize) -> Option<&MemberSlot> {
        let mut members = core::iter::successors(self.slot(port.first_member), |member| {
            self.slot(member.next)
        });
        members.find(|member| usize::from(member.group) == group && self.is_current(member))
    }

    pub(super) fn has_room_for_member(&self) -> bool {
        self.first_free.is_some() || self.members.len() < self.members.capacity()
    }

    /// Gives a port this state in a group. `None` means that there is no room.
    pub(super) fn set_state(
        &mut self,
        port: &mut PlanSlot,
        group: usize,
        state: JoinState,
        is_proxy: bool,
    ) -> Option<()> {
        let old = self
            .member(port, group)
            .map_or(JoinState::empty(), |member| member.state);
        if old == state {
            return Some(());
        }
        self.retain(port, |member| usize::from(member.group) != group);
        if !state.is_empty() {
            let id = self.allocate()?;
            let (next, slot) = (port.first_member.replace(id), self.groups.get_mut(group)?);
            slot.full_members = slot.full_members.saturating_add(state.is_full().into());
            let (group, serial) = (group as u16, slot.serial);
            *self.slot_mut(id)? = MemberSlot {
                next,
                group,
                serial,
                state,
                is_proxy,
            };
        }
        self.note_leaving(group, old)
    }

    pub(super) fn leave_all(&mut self, port: &mut PlanSlot) {
        while let Some(&member) = self.slot(port.first_member) {
            if self.is_current(&member) {
                self.note_leaving(member.group.into(), member.state);
            }
            self.release(core::mem::replace(&mut port.first_member, member.next));
        }
    }

    /// A bit for each group of a block that the port is in, and one for each that it receives.
    pub(super) fn memberships(&mut self, port: &mut PlanSlot, block: usize) -> (u32, u32) {
        let (mut all, mut received) = (0, 0);
        self.retain(port, |member| {
            let group = usize::from(member.group);
            let bit = u32::from(group / GROUPS_PER_BLOCK == block) << (group % GROUPS_PER_BLOCK);
            all |= bit;
            received |= if member.state.receives() { bit } else { 0 };
            true
        });
        (all, received)
    }

    pub(super) fn has_changed(&self) -> bool {
        self.changed != 0
    }

    pub(super) fn take_changed_blocks(&mut self) -> u32 {
        core::mem::take(&mut self.changed)
    }

    pub(super) fn mark_all(&mut self) {
        let blocks = self.len().div_ceil(GROUPS_PER_BLOCK) as u32;
        self.changed |= !u32::MAX.unbounded_shl(blocks);
    }

    pub(super) fn mark_for_next_sweep(&mut self) {
        self.has_failed = true;
    }

    fn mark(&mut self, group: usize) {
        self.changed |= 1u32.unbounded_shl((group / GROUPS_PER_BLOCK) as u32);
        self.edition = self.edition.wrapping_add(1);
    }

    /// A group ends with its last full member, unless it is the broadcast group.
    fn note_leaving(&mut self, group: usize, state: JoinState) -> Option<()> {
        self.mark(group);
        let slot = self.groups.get_mut(group)?;
        slot.full_members = slot.full_members.saturating_sub(state.is_full().into());
        if slot.full_members == 0 && group > 0 {
            (slot.record, slot.serial) = (None, slot.serial.wrapping_add(1));
        }
        Some(())
    }

    fn is_current(&self, member: &MemberSlot) -> bool {
        let group = self.groups.get(usize::from(member.group));
        group.is_some_and(|group| group.serial == member.serial)
    }

    /// Frees the memberships that `keep` refuses, and those whose groups have ended.
    fn retain(&mut self, port: &mut PlanSlot, mut keep: impl FnMut(&MemberSlot) -> bool) {
        let mut next = port.first_member.take();
        while let Some((id, &member)) = next.zip(self.slot(next)) {
            next = member.next;
            let is_kept = self.is_current(&member) && keep(&member);
            match self.slot_mut(id) {
                Some(slot) if is_kept => slot.next = port.first_member.replace(id),
                _ => self.release(Some(id)),
            }
        }
    }

    fn allocate(&mut self) -> Option<MemberId> {
        if let Some(next) = self.slot(self.first_free).map(|free| free.next) {
            return core::mem::replace(&mut self.first_free, next);
        }
        self.members
            .extend_to(self.members.len() + 1, &MemberSlot::EMPTY)?;
        NonZeroU32::new(self.members.len() as u32).map(MemberId)
    }

    fn release(&mut self, id: Option<MemberId>) {
        let next = self.first_free;
        if let Some(slot) = id.and_then(|id| self.slot_mut(id)) {
            slot.next = next;
            self.first_free = id;
        }
    }

    fn slot(&self, id: Option<MemberId>) -> Option<&MemberSlot> {
        self.members.get(id?.0.get() as usize - 1)
    }

    fn slot_mut(&mut self, id: MemberId) -> Option<&mut MemberSlot> {
        self.members.get_mut(id.0.get() as usize - 1)
    }
}
