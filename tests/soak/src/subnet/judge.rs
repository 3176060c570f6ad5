//! Judges a fabric by what its ports and switches hold. It shares no code with the manager.

use std::collections::{BTreeMap, BTreeSet};

use mad_core::attr::PortState;
use mad_core::wire::Lid;
use mad_link_sim::Fabric;
use mad_topology::End;

/// What a sound fabric's routes are like.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routes {
    /// Each switch's exit for each LID in use.
    pub exits: BTreeMap<(u32, Lid), u8>,
    /// The most routes from adapter to adapter that leave by one port toward a switch.
    pub busiest: u32,
}

/// Each switch's port 0, and each port of an adapter that has a link.
pub fn end_ports(fabric: &Fabric) -> Vec<End> {
    let mut ports = Vec::new();
    for (index, node) in fabric.topology().iter() {
        let numbers = if node.is_switch() {
            0..=0
        } else {
            1..=node.port_count()
        };
        ports.extend(numbers.map(|number| index.port(number)));
    }
    ports.retain(|&end| fabric.port_info(end).is_some_and(|info| info.is_linked()));
    ports
}

/// Every link must be Active, every end port must reach every other, and no cycle of links may wait
/// on one another.
pub fn judge(fabric: &Fabric) -> Result<Routes, String> {
    let (topology, ports) = (fabric.topology(), end_ports(fabric));
    let info = |end| fabric.port_info(end).expect("it is a port");
    let mut ends = topology
        .cables()
        .flat_map(|(end, cable)| [end, cable.peer])
        .chain(ports.iter().copied());
    let is_idle = |&end: &End| info(end).is_linked() && info(end).state() != PortState::ACTIVE;
    if let Some(end) = ends.find(is_idle) {
        return Err(format!("{end:?} is not Active"));
    }
    let lids = BTreeSet::from_iter(
        ports
            .iter()
            .map(|&end| info(end).lid())
            .filter(|lid| lid.is_unicast()),
    );
    if lids.len() != ports.len() {
        return Err("a LID is missing or shared".into());
    }
    let is_switch = |end: End| topology[end.node].is_switch();
    let (mut exits, mut loads) = (BTreeMap::new(), BTreeMap::<End, u32>::new());
    let mut waits = BTreeSet::new();
    for (&from, &to) in ports
        .iter()
        .flat_map(|from| ports.iter().map(move |to| (from, to)))
    {
        let (lid, mut at, mut last) = (info(to).lid(), from, None);
        for hops in 0.. {
            let lost = || format!("{from:?} does not reach {to:?}");
            let exit = match fabric.exit_port(at.node, lid) {
                Some(port) => at
                    .node
                    .port(*exits.entry((at.node.0, lid)).or_insert(port.0)),
                None if !is_switch(at) && (hops == 0 || at == to) => at,
                None => return Err(lost()),
            };
            if exit == to {
                break;
            }
            let is_open = hops <= topology.nodes().len() && info(exit).is_linked();
            at = topology
                .cable(exit)
                .filter(|_| is_open)
                .ok_or_else(lost)?
                .peer;
            waits.extend(last.replace(exit).map(|last| (last, exit)));
            let is_counted = is_switch(exit) && is_switch(at) && !is_switch(from) && !is_switch(to);
            *loads.entry(exit).or_default() += u32::from(is_counted);
        }
    }
    // A link that waits for no other can drain. What is left after that never can.
    loop {
        let (count, waiting) = (
            waits.len(),
            BTreeSet::from_iter(waits.iter().map(|&(link, _)| link)),
        );
        waits.retain(|(_, next)| waiting.contains(next));
        if waits.is_empty() {
            return Ok(Routes {
                exits,
                busiest: loads.into_values().max().unwrap_or(0),
            });
        } else if waits.len() == count {
            return Err(format!("there is a credit loop among {waiting:?}"));
        }
    }
}
