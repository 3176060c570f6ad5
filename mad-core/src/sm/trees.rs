//! Multicast tables. Each group takes the part of routing's own tree that joins its members, so it has
//! no loop, and adds no credit loop to the other routes.
//!
//! One block of 32 groups is made at a time, with a bit for each.

use super::groups::GROUPS_PER_BLOCK;
use super::plan::SwitchId;
use super::stage::{Order, Reply, Stage};
use super::{Manager, SwitchSlot};
use crate::discover::PortId;
use crate::wire::{AttributeId, PortNumber, SMP_DATA_LEN};

/// A block of a switch's table comes in up to this many parts, each for 16 ports.
pub(super) const POSITIONS: u32 = 16;
const TABLE: AttributeId = AttributeId::MULTICAST_FORWARDING_TABLE;

/// What each switch's slot keeps.
#[derive(Clone, Debug)]
pub(super) struct Scratch {
    /// The groups that have members in any of its branches, and in more than one.
    once: u32,
    twice: u32,
    is_stale: bool,
}

impl Scratch {
    pub(super) const EMPTY: Self = Self {
        once: 0,
        twice: 0,
        is_stale: false,
    };
}

impl Manager<'_> {
    /// Groups that change from now on wait for the next round, so that joins cannot hold a sweep up.
    pub(super) fn start_trees(&mut self) -> Stage {
        self.progress.group_blocks = self.groups.take_changed_blocks();
        if self.progress.group_blocks == 0 {
            Stage::SetSwitches
        } else {
            Stage::Climb
        }
    }

    pub(super) fn next_trees(&mut self) -> Stage {
        let blocks = &mut self.progress.group_blocks;
        *blocks &= blocks.wrapping_sub(1);
        if *blocks == 0 {
            Stage::SetSwitches
        } else {
            Stage::Climb
        }
    }

    fn group_block(&self) -> usize {
        self.progress.group_blocks.trailing_zeros() as usize
    }

    fn with_rank(&self, rank: u32) -> Option<(SwitchId, &SwitchSlot)> {
        let id = SwitchId::at(self.plan.switches.get(rank as usize)?.route.with_rank);
        Some((id, self.plan.switch(id)?))
    }

    /// The switch beyond `port`, if that is its way toward the root.
    fn child_at(&self, port: PortId) -> Option<&SwitchSlot> {
        let child = self
            .plan
            .switch(self.plan.links.get(port.index() as usize)?.far?)?;
        (child.port(PortNumber(child.route.parent_port)) == self.plan.port(port)?.peer)
            .then_some(child)
    }

    /// From the leaves to the root, marks each port with the groups that have members beyond it.
    pub(super) fn climb(&mut self, item: u32) -> Option<()> {
        let (id, switch) =
            self.with_rank(u32::from(self.router.ranked()).checked_sub(item + 1)?)?;
        let mut tree = Scratch::EMPTY;
        for index in switch.ports() {
            let (port, block) = (PortId::at(index as u32), self.group_block());
            let member = self.plan.owner(self.plan.links.get(index)?.lid);
            let below = self.child_at(port).map_or(0, |child| child.tree.once);
            let (members, receivers) = match member.and_then(|id| self.plan.port_mut(id)) {
                Some(member) => self.groups.memberships(member, block),
                None => (below, below),
            };
            self.plan.port_mut(port)?.marks = receivers;
            tree.twice |= tree.once & members;
            tree.once |= members;
        }
        self.plan.switch_mut(id)?.tree = tree;
        Some(())
    }

    /// From the root to the leaves, unmarks each link that has all of a group's members beyond it.
    pub(super) fn descend(&mut self, item: u32) -> Option<()> {
        let (id, switch) = self.with_rank(item)?;
        let up = switch
            .port(PortNumber(switch.route.parent_port))
            .filter(|&port| port != switch.port_0);
        let from_above = up.and_then(|up| self.plan.port(self.plan.port(up)?.peer?));
        let from_above = from_above.map_or(0, |port| port.marks);
        let (passing, mut digest) = (switch.tree.twice | from_above, 1u64);
        for index in switch.ports() {
            let port = PortId::at(index as u32);
            let is_to_child = self.child_at(port).is_some();
            let marks = &mut self.plan.port_mut(port)?.marks;
            if Some(port) == up {
                *marks = from_above;
            } else if is_to_child {
                *marks &= passing;
            }
            digest =
                (digest.rotate_left(29) ^ u64::from(*marks)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
        let (block, switch) = (self.group_block(), self.plan.switch_mut(id)?);
        switch.tree.is_stale = core::mem::replace(switch.digests.get_mut(block)?, digest) != digest;
        Some(())
    }

    /// The switch, and the position.
    fn tree_part(&self, item: u32) -> Option<(SwitchId, u32)> {
        let switches = self.plan.switches.len() as u32;
        Some((
            SwitchId::at(item.checked_rem(switches)? as u16),
            item.checked_div(switches)?,
        ))
    }

    /// Each part is read first, so that only those which differ are written.
    pub(super) fn read_tree(&mut self, item: u32) -> Option<Order> {
        let ((id, position), block) = (self.tree_part(item)?, self.group_block());
        let switch = self.plan.switch_mut(id)?;
        if !switch.is_usable {
            *switch.digests.get_mut(block)? = 0;
            return None;
        }
        let capacity = self
            .sweep
            .port(switch.port_0)?
            .node()
            .switch_info()?
            .multicast_cap();
        let exists = position <= u32::from(switch.port_count) / 16
            && block * GROUPS_PER_BLOCK < capacity.into();
        (exists && switch.tree.is_stale)
            .then(|| Order::get(switch.port_0, TABLE, position << 28 | block as u32))
    }

    pub(super) fn learn_tree(&mut self, reply: Reply) -> Option<Order> {
        let ((id, position), block) = (self.tree_part(reply.item)?, self.group_block());
        let switch = self.plan.switches.get_mut(id.index())?;
        let read = match reply.answer {
            Ok(read) => Some(read).filter(|_| !reply.is_to_set)?,
            Err(problem) => {
                *switch.digests.get_mut(block)? = 0;
                let port = self.plan.ports.get_mut(switch.ports().start)?;
                // It still forwards all else, so it stays in use.
                port.failure.get_or_insert((TABLE, problem));
                self.groups.mark_for_next_sweep();
                self.schedule.has_work = true;
                return None;
            }
        };
        let ports = self
            .plan
            .ports
            .get(switch.ports())?
            .iter()
            .skip(16 * position as usize);
        let mut wanted = [0; SMP_DATA_LEN];
        for (group, entry) in wanted.as_chunks_mut().0.iter_mut().enumerate() {
            let bits = ports
                .clone()
                .zip(0..16)
                .map(|(port, bit)| (port.marks >> group & 1) << bit);
            *entry = (bits.sum::<u32>() as u16).to_be_bytes();
        }
        (wanted != read)
            .then(|| Order::set(switch.port_0, TABLE, position << 28 | block as u32, &wanted))
    }
}
