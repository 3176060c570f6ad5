//! Changing a network's faults, and reporting on it.

use std::collections::BTreeMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use mad_core::wire::Guid;
use mad_faults::{Fault, FaultKind, PortName};
use mad_link_sim::Fabric;
use mad_osal::{FaultyClock, InjectedFault, Osal};
use mad_topology::End;
use mad_umad_engine::Error;

use super::{Network, NetworkHost, invalid};
use crate::{Change, Served, Status};

impl<O: Osal> Served<FaultyClock<O>> for Network<O> {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        self.backend
            .source()
            .or(self.lines.as_ref().map(OwnedFd::as_fd))
    }

    fn add_status(&mut self, status: &mut Status) {
        status.faults = self.faults().map(|fault| fault.to_string()).collect();
        status.injected = self.injected();
        if let Some(fabric) = self.backend.simulated() {
            status.add(fabric);
        }
    }

    fn change(host: &mut NetworkHost<O>, change: &Change) -> Result<(), Error> {
        change.apply(host)
    }
}

impl Status {
    fn add(&mut self, fabric: &Fabric) {
        let topology = fabric.topology();
        let name = |node| topology.name_of(node).to_owned();
        let port = |end: End| format!("{}:{}", name(end.node), end.port);
        self.faults
            .extend(fabric.faults().iter().map(Fault::to_string));
        self.pulled.extend(fabric.pulled_cables().map(port));
        let ends = |end| Some([end, topology.cable(end)?.peer].map(port));
        self.connected
            .extend(fabric.connected_cables().filter_map(ends));
        self.powered_off.extend(fabric.powered_off().map(name));
        self.replaced.extend(
            fabric
                .replaced()
                .map(|node| (name(node), topology[node].guid.to_string())),
        );
        self.disabled.extend(fabric.disabled_ports().map(port));
        self.slowed.extend(
            fabric
                .slowed_ports()
                .map(|(end, rate)| format!("{}:{rate}", port(end))),
        );
        self.fabric_dropped
            .extend(fabric.drops().iter().map(|(why, n)| (why.name().into(), n)));
    }
}

impl Change {
    fn apply<O: Osal>(&self, host: &mut NetworkHost<O>) -> Result<(), Error> {
        // What starts now must not count from the last poll, which may be long past.
        host.poll();
        let network = host.engine.beneath();
        let clock_fault = network.clock_fault;
        match self {
            Self::Set(text) => match Fault::parse(text).map_err(invalid)? {
                Fault::Clock(InjectedFault::Wrap) => {
                    return Err(Error::invalid(
                        "a running clock cannot be moved to its wrap: start with --fault clock=wrap",
                    ));
                }
                fault => network.set(fault)?,
            },
            Self::Clear(Some(kind)) => network.clear(kind.parse().map_err(invalid)?),
            Self::Clear(None) => FaultKind::ALL.iter().for_each(|&kind| network.clear(kind)),
            _ => self.apply_to(network.fabric()?)?,
        }
        if network.clock_fault != clock_fault {
            host.wait_loop.os.set_fault(network.clock_fault);
        }
        Ok(())
    }

    fn apply_to(&self, fabric: &mut Fabric) -> Result<(), Error> {
        let node = |name| fabric.topology().find(name).map_err(invalid);
        let port = |text| find_cable(fabric, text);
        match self {
            Self::Pull(at) => fabric.pull_cable(port(at)?),
            Self::Restore(at) => fabric.restore_cable(port(at)?),
            Self::Connect(a, b) => fabric.connect(port(a)?, port(b)?),
            Self::SetGuid(name, guid) => fabric.set_guid(node(name)?, Guid(*guid)),
            Self::PowerOff(name) => fabric.power_off(node(name)?),
            Self::PowerOn(name) => fabric.power_on(node(name)?),
            Self::Reboot(name) => fabric.reboot(node(name)?),
            Self::Set(_) | Self::Clear(_) => Ok(()),
        }
        .map_err(invalid)
    }
}

fn find_cable(fabric: &Fabric, text: &str) -> Result<End, Error> {
    let topology = fabric.topology();
    let with_port = PortName::parse(text);
    match (topology.find(text), with_port) {
        (Ok(node), _) if topology[node].is_switch() => Err(Error::invalid(format!(
            "say which port of the switch, as in {text}:1"
        ))),
        (Ok(node), _) => Ok(node.port(topology[node].default_port().0)),
        (Err(_), Some(PortName { node, port })) => Ok(End {
            node: topology.find(node).map_err(invalid)?,
            port,
        }),
        (Err(error), None) => Err(invalid(error)),
    }
}

impl<O: Osal> Network<O> {
    pub(crate) fn set(&mut self, fault: Fault<'_>) -> Result<(), Error> {
        match fault {
            Fault::Clock(fault) => self.clock_fault = Some(fault),
            _ if fault.kind().is_of_the_fabric() => {
                self.fabric()?.set_fault(fault).map_err(invalid)?
            }
            Fault::Delay(_) | Fault::Duplicate(_) => {
                self.delay_settings.set(fault).map_err(invalid)?;
                for (_, delays) in &mut self.delays {
                    delays.set(fault).map_err(invalid)?;
                }
            }
            _ => self.losses.set(fault).map_err(invalid)?,
        }
        Ok(())
    }

    pub(crate) fn clock_fault(&self) -> Option<InjectedFault> {
        self.clock_fault
    }

    fn clear(&mut self, kind: FaultKind) {
        self.losses.clear(kind);
        self.delay_settings.clear(kind);
        self.delays
            .iter_mut()
            .for_each(|(_, delays)| delays.clear(kind));
        self.clock_fault.take_if(|_| kind == FaultKind::Clock);
        if let Some(fabric) = self.backend.simulated() {
            fabric.clear_faults(kind);
        }
    }

    fn faults(&self) -> impl Iterator<Item = Fault<'static>> {
        self.losses
            .faults()
            .chain(self.delay_settings.faults())
            .chain(self.clock_fault.map(Fault::Clock))
    }

    fn injected(&self) -> BTreeMap<String, u64> {
        let delays = self.delays.iter().map(|(_, delays)| delays.counters());
        let mut totals = BTreeMap::new();
        for (name, count) in delays
            .chain([self.losses.counters()])
            .flat_map(|c| c.effects())
        {
            *totals.entry(name.into()).or_default() += count;
        }
        totals
    }
}
