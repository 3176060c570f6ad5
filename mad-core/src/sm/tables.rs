//! Keeps the switches' forwarding tables, and their SwitchInfo, equal to the plan.

use super::plan::{LIDS_PER_BLOCK, PortFlags, SwitchId, Table, place_of};
use super::ports::LIFETIME;
use super::stage::{Order, Reply, Stage};
use super::{BlockSlot, Manager};
use crate::attr::{Attribute, Capabilities, PortInfo, SwitchInfo};
use crate::sma::Block;
use crate::wire::{AttributeId, Lid};

const TABLE: AttributeId = AttributeId::LINEAR_FORWARDING_TABLE;

impl Manager<'_> {
    /// Gives the number of blocks. If the tables have grown, they are read from the switches again.
    pub(super) fn lay_out_tables(&mut self) -> u32 {
        let blocks_per_switch = place_of(self.plan.top()).0 + 1;
        if self.plan.blocks_per_switch != blocks_per_switch {
            self.plan.blocks.clear();
            self.plan.blocks_per_switch = blocks_per_switch;
        }
        self.plan.switches.len().saturating_mul(blocks_per_switch) as u32
    }

    /// Tables are read a switch at a time, as they are stored. They are written a block at a time,
    /// so that the Sets in flight go to different switches.
    fn block_at(&self, item: u32) -> Option<(SwitchId, usize)> {
        let item = item as usize;
        let (switch, block) = if self.progress.stage == Stage::ReadTables {
            let blocks = self.plan.blocks_per_switch;
            (item.checked_div(blocks)?, item.checked_rem(blocks)?)
        } else {
            let switches = self.plan.switches.len();
            (item.checked_rem(switches)?, item.checked_div(switches)?)
        };
        Some((SwitchId::at(switch as u16), block))
    }

    /// The highest LID that the switch forwards. Some report one that cannot be.
    fn top_of(&self, id: SwitchId) -> Option<Lid> {
        let node = self.sweep.port(self.plan.switch(id)?.port_0)?.node();
        Some(node.switch_info()?.linear_top()).filter(|top| top.is_unicast())
    }

    pub(super) fn read_block(&mut self, item: u32) -> Option<Order> {
        let (id, block) = self.block_at(item)?;
        let is_new = item as usize >= self.plan.blocks.len();
        self.plan
            .blocks
            .extend_to(item as usize + 1, &BlockSlot::EMPTY)?;
        let is_on_switch = self.top_of(id).is_some_and(|top| block <= place_of(top).0);
        let is_last = block + 1 == self.plan.blocks_per_switch;
        let switch = self.plan.switches.get_mut(id.index())?;
        if is_new {
            switch.table = Table::Unknown;
        }
        let table = Some(switch.table).filter(|_| switch.is_usable)?;
        if is_last {
            switch.table = Table::Known;
        }
        let (port, slot) = (switch.port_0, self.plan.blocks.get_mut(item as usize)?);
        slot.is_dirty |= table != Table::Known;
        if table == Table::Unknown {
            self.router.note_change(false);
            slot.exits = BlockSlot::EMPTY.exits;
            if is_on_switch {
                return Some(Order::get(port, TABLE, block as u32));
            }
        }
        let is_on_trial = switch.refused_block == Some(block as u16);
        is_on_trial.then(|| Order::set(port, TABLE, block as u32, &slot.exits))
    }

    pub(super) fn write_block(&mut self, item: u32) -> Option<Order> {
        let (id, block) = self.block_at(item)?;
        if id.index() == 0 {
            self.progress.unrouted = self.unrouted(block);
        }
        let port = self
            .plan
            .switch(id)
            .filter(|switch| switch.is_usable)?
            .port_0;
        let index = self.plan.block_index(id, block);
        let (slot, mut unrouted) = (self.plan.blocks.get_mut(index)?, self.progress.unrouted);
        while unrouted != 0 {
            slot.set(unrouted.trailing_zeros() as usize, Block::NO_PORT);
            unrouted &= unrouted - 1;
        }
        slot.is_dirty
            .then(|| Order::set(port, TABLE, block as u32, &slot.exits))
    }

    fn unrouted(&self, block: usize) -> u64 {
        (0..LIDS_PER_BLOCK).fold(0, |mask, entry| {
            let owner = self
                .plan
                .owner(Lid((block * LIDS_PER_BLOCK + entry) as u16));
            let port = owner.and_then(|id| self.plan.port(id));
            mask | u64::from(port.is_none_or(|port| !port.is(PortFlags::ROUTED))) << entry
        })
    }

    pub(super) fn learn_block(&mut self, reply: Reply) -> Option<()> {
        let (id, block) = self.block_at(reply.item)?;
        let (top, index) = (self.top_of(id), self.plan.block_index(id, block));
        let switch = self.plan.switches.get_mut(id.index())?;
        let exits = match reply.answer {
            Ok(exits) => exits,
            Err(problem) => {
                if reply.is_to_set {
                    switch.refused_block = Some(block as u16);
                } else {
                    switch.table = Table::Unknown;
                }
                let port = switch.port_0;
                return self.plan.fail(port, TABLE, problem);
            }
        };
        let slot = self.plan.blocks.get_mut(index)?;
        slot.is_dirty = false;
        if reply.is_to_set {
            switch
                .refused_block
                .take_if(|refused| usize::from(*refused) == block);
            return Some(());
        }
        slot.exits = exits;
        self.router.note_old_routes();
        // What lies beyond the top was never in use.
        let (last_block, last_entry) = place_of(top?);
        if block == last_block {
            (last_entry + 1..LIDS_PER_BLOCK).for_each(|entry| slot.set(entry, Block::NO_PORT));
        }
        Some(())
    }

    /// It comes after the tables, so that a switch never forwards by a block that was not written.
    pub(super) fn set_switch(&mut self, item: u32) -> Option<Order> {
        let switch = self
            .plan
            .switches
            .get(item as usize)
            .filter(|switch| switch.is_usable)?;
        let port = self.sweep.port(switch.port_0)?;
        let read = port.node().switch_info()?;
        let mut wanted = *read;
        wanted.set_linear_top(self.plan.top());
        wanted.set_lifetime(LIFETIME);
        if port
            .info()?
            .capabilities()
            .contains(Capabilities::MULTICAST_TOP)
            && read.multicast_cap() > 0
        {
            wanted.set_multicast_top(self.groups.top());
        }
        // Writing PortStateChange clears it. A link may have changed since its port was read, and
        // then only another sweep can tell.
        self.schedule.has_work |= read.port_state_change();
        let must_write = wanted != *read || read.port_state_change();
        must_write.then(|| Order::set(port.id(), SwitchInfo::ID, 0, wanted.as_bytes()))
    }

    /// A switch that restarts loses its LID and its top, and a sweep knows it by either. Later Sets
    /// of port 0 repeat the LID, so once the top is written, the LID is checked.
    pub(super) fn learn_switch(&mut self, reply: Reply) -> Option<Order> {
        let switch = self.plan.switches.get_mut(reply.item as usize)?;
        let port = switch.port_0;
        match reply.answer {
            Ok(data) if reply.is_to_set => {
                *self.sweep.switch_info_mut(port)? = SwitchInfo::from_bytes(data);
                return Some(Order::get(port, PortInfo::ID, 0));
            }
            Ok(data)
                if PortInfo::from_bytes(data).lid() == self.sweep.port(port)?.info()?.lid() => {}
            Ok(_) => (switch.is_usable, self.schedule.wants_sweep) = (false, true),
            Err(problem) => {
                self.schedule.has_work = true;
                self.plan.fail(port, reply.attribute, problem)?;
            }
        }
        None
    }
}
