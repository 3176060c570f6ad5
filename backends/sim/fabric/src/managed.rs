//! A fabric as a subnet manager would have left it: LIDs, Active ports and routes.

use std::collections::VecDeque;

use mad_core::attr::{PortInfo, PortState};
use mad_core::sma::Block;
use mad_core::wire::{Lid, PortNumber};
use mad_topology::NodeIndex;

use crate::FabricError;
use crate::hardware::{Hardware, PortId};

impl Hardware {
    pub(crate) fn manage(&mut self) -> Result<(), FabricError> {
        self.first_lid_owners = self.assign_lids()?;
        let top = Lid(self.first_lid_owners.len().saturating_sub(1) as u16);
        for switch in self
            .nodes
            .iter_mut()
            .filter_map(|node| node.switch.as_mut())
        {
            switch.info.set_linear_top(top);
            switch.info.set_port_state_change(false);
            switch.linear = None;
        }
        for port in self.ports.iter_mut().filter(|port| port.info.is_linked()) {
            port.info.set_state(PortState::ACTIVE);
        }
        Ok(())
    }

    /// Ports keep their LIDs, but for the later of two that clash. The others get the lowest free.
    fn assign_lids(&mut self) -> Result<Vec<Option<PortId>>, FabricError> {
        let mut owners = vec![None; usize::from(Lid::LAST_UNICAST.0) + 1];
        let mut without_lid = Vec::new();
        for (id, port) in (0..).map(PortId).zip(&self.ports) {
            if port.end_port == id && port.info.is_linked() {
                match free_range(&mut owners, &port.info) {
                    Some(range) => range.fill(Some(id)),
                    None => without_lid.push(id),
                }
            }
        }
        if without_lid.len()
            > owners
                .iter()
                .skip(1)
                .filter(|owner| owner.is_none())
                .count()
        {
            return Err(FabricError::OutOfLids);
        }
        let mut free = (0..=Lid::LAST_UNICAST.0).zip(&mut owners).skip(1);
        for id in without_lid {
            let place = free.find(|(_, owner)| owner.is_none());
            let (lid, owner) = place.ok_or(FabricError::OutOfLids)?;
            *owner = Some(id);
            self[id].info.set_lid(Lid(lid));
            self[id].info.set_lmc(0);
        }
        owners.truncate(
            owners
                .iter()
                .rposition(Option::is_some)
                .map_or(0, |top| top + 1),
        );
        Ok(owners)
    }

    /// The table of `switch`, by a breadth-first search of the cabling that the fabric began with.
    /// Each entry leads one hop nearer, so tables made at different times agree.
    pub(crate) fn shortest_paths(&self, switch: NodeIndex) -> Vec<u8> {
        let Some(root) = self.find(switch.port(0)) else {
            return Vec::new();
        };
        let mut exits = vec![Block::NO_PORT; self.ports.len()];
        exits[root.0 as usize] = PortNumber::MANAGEMENT.0;
        let mut frontier = VecDeque::from([root]);
        while let Some(at) = frontier.pop_front() {
            for id in self.ports_of(self[at].end.node) {
                let number = self[id].end.port.0;
                let Some(peer) = self[id].peer else {
                    continue;
                };
                let reached = self[peer].end_port;
                if exits[reached.0 as usize] == Block::NO_PORT {
                    exits[reached.0 as usize] = if at == root {
                        number
                    } else {
                        exits[at.0 as usize]
                    };
                    frontier.extend(self[reached].is_on_switch().then_some(reached));
                }
            }
        }
        let exit = |owner: &Option<PortId>| owner.map_or(Block::NO_PORT, |id| exits[id.0 as usize]);
        self.first_lid_owners.iter().map(exit).collect()
    }
}

/// The entries for the port's LIDs, if it has a valid range that nobody owns.
fn free_range<'a>(
    owners: &'a mut [Option<PortId>],
    port: &PortInfo,
) -> Option<&'a mut [Option<PortId>]> {
    let (first, count) = (usize::from(port.lid().0), 1 << port.lmc());
    let range = owners.get_mut(first..first + count)?;
    (first != 0 && first % count == 0 && range.iter().all(Option::is_none)).then_some(range)
}
