//! The simulated fabric.

use anyhow::{Context, Result};
use mad_core::wire::Lid;
use mad_link_sim::{Fabric, SimLink};
use mad_topology::{End, Topology};

use super::{Connection, FabricOptions};
use crate::console;
use crate::options::FaultOptions;

/// How a simulated fabric starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// Exactly as its topology says. Only directed routes work.
    PoweredOn,
    /// As a subnet manager would leave it, with LIDs and routes.
    Managed,
    /// The same if there are enough LIDs, and otherwise as at power-on.
    ManagedIfPossible,
    /// That, with a manager that stays, on the next node.
    WithManager,
}

pub(super) fn open(
    options: &FabricOptions,
    faults: &FaultOptions,
    state: State,
) -> Result<SimLink> {
    let loaded = options.fabric.as_ref().map(Topology::load).transpose()?;
    let topology = loaded.unwrap_or_else(Topology::built_in);
    console::warn_of_each(topology.warnings());
    let from = topology
        .attachment_point(options.from.as_deref())
        .context("--from")?;
    let mut fabric = Fabric::new(topology);
    match state {
        State::PoweredOn => {}
        State::Managed => fabric.manage()?,
        State::WithManager | State::ManagedIfPossible => {
            let managed = match neighbour(fabric.topology(), from) {
                Some(end) if state == State::WithManager => fabric.start_manager(end),
                _ => fabric.manage(),
            };
            if managed.is_err() {
                console::note(
                    "the fabric has more ports than there are LIDs, so it is as at power-on",
                );
            }
        }
    }
    fabric.set_seed(faults.seed);
    for fault in faults
        .faults()
        .filter(|fault| fault.kind().is_of_the_fabric())
    {
        fabric
            .set_fault(fault)
            .with_context(|| format!("--fault {fault}"))?;
    }
    Ok(SimLink::new(fabric, from)?)
}

/// A port of another node that has a cable to this port, or to this switch.
fn neighbour(topology: &Topology, from: End) -> Option<End> {
    let node = &topology[from.node];
    let cables = node
        .cables()
        .filter(|&(port, _)| node.is_switch() || port == from.port);
    cables
        .map(|(_, cable)| cable.peer)
        .find(|peer| peer.node != from.node)
}

impl Connection for SimLink {
    fn serve_as_manager(&mut self) -> Result<()> {
        self.set_is_sm(true);
        Ok(())
    }

    fn local_lid(&self) -> Lid {
        let port = self
            .fabric()
            .port_info(self.fabric().end_of(self.attachment()));
        port.unwrap_or_default().lid()
    }

    fn simulated(&self) -> Option<&SimLink> {
        Some(self)
    }
}
