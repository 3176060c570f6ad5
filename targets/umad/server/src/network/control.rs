//! Changing a network's faults, and reporting on it.

use std::collections::BTreeMap;

use mad_core::wire::PortNumber;
use mad_faults::{Fault, FaultKind};
use mad_link_sim::Fabric;
use mad_osal::{InjectedFault, Osal};
use mad_topology::End;
use mad_umad_engine::{Error, PortReport};
use serde::{Deserialize, Serialize};

use super::{Network, NetworkHost, invalid};

/// What `madstack fault` asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Change {
    /// Adds a fault, given as `KIND=VALUE`.
    Set(String),
    /// Ends the faults of one kind, or of all. Cables stay as they are.
    Clear(Option<String>),
    /// Pulls the cable at `NODE:PORT`, or at the usual port of an adapter `NODE`.
    Pull(String),
    /// Puts such a cable back.
    Restore(String),
}

/// What `madstack status` shows. Scripts rely on these names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// Each port that has a stack.
    pub ports: Vec<PortReport>,
    /// `sound`, `frozen`, `backward` or `jump`: what the stacks make of their clock now.
    pub clock: String,
    /// How many times the clock has lost their trust.
    pub clock_faults: u32,
    /// The faults in force, as `KIND=VALUE`.
    pub faults: Vec<String>,
    /// One end of each cable that is pulled, as `NODE:PORT`.
    pub pulled: Vec<String>,
    /// What the faults have done.
    pub injected: BTreeMap<String, u64>,
    /// Packets that the simulated fabric dropped, by reason.
    pub fabric_dropped: BTreeMap<String, u64>,
}

impl Status {
    pub(crate) fn of<O: Osal>(host: &mut NetworkHost<O>) -> Self {
        let (now, health) = (host.poll(), host.wait_loop.clock_health());
        let ports = host.engine.report(now);
        let network = host.engine.beneath();
        let mut status = Self {
            ports,
            clock: health.fault.map_or("sound", |fault| fault.name()).into(),
            clock_faults: health.faults,
            faults: network.faults().map(|fault| fault.to_string()).collect(),
            pulled: Vec::new(),
            injected: network.injected(),
            fabric_dropped: BTreeMap::new(),
        };
        if let Some(fabric) = network.backend.simulated() {
            status.add(fabric);
        }
        status
    }

    fn add(&mut self, fabric: &Fabric) {
        let name = |node| fabric.topology()[node].description.as_str();
        let muted = fabric.muted().map(|node| Fault::Mute(name(node)));
        let faults = muted.chain(fabric.overrun().map(Fault::Overrun));
        self.faults.extend(faults.map(|fault| fault.to_string()));
        let cable = |end: End| format!("{}:{}", name(end.node), end.port);
        self.pulled.extend(fabric.pulled_cables().map(cable));
        self.fabric_dropped
            .extend(fabric.drops().iter().map(|(why, n)| (why.name().into(), n)));
    }
}

impl Change {
    pub(crate) fn apply<O: Osal>(&self, host: &mut NetworkHost<O>) -> Result<(), Error> {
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
            Self::Pull(cable) | Self::Restore(cable) => {
                let fabric = network.fabric()?;
                let end = find_cable(fabric, cable)?;
                match self {
                    Self::Pull(_) => fabric.pull_cable(end).map_err(invalid)?,
                    _ => fabric.restore_cable(end).map_err(invalid)?,
                }
            }
        }
        if network.clock_fault != clock_fault {
            host.wait_loop.os.set_fault(network.clock_fault);
        }
        Ok(())
    }
}

fn find_cable(fabric: &Fabric, text: &str) -> Result<End, Error> {
    let topology = fabric.topology();
    let with_port = text
        .rsplit_once(':')
        .and_then(|(name, port)| Some((name, port.parse().ok()?)));
    match (topology.find(text), with_port) {
        (Ok(node), _) if topology[node].is_switch() => Err(Error::invalid(format!(
            "say which port of the switch, as in {text}:1"
        ))),
        (Ok(node), _) => Ok(node.port(topology[node].default_port().0)),
        (Err(_), Some((name, port))) => Ok(End {
            node: topology.find(name).map_err(invalid)?,
            port: PortNumber(port),
        }),
        (Err(error), None) => Err(invalid(error)),
    }
}

impl<O: Osal> Network<O> {
    pub(crate) fn set(&mut self, fault: Fault<'_>) -> Result<(), Error> {
        match fault {
            Fault::Clock(fault) => self.clock_fault = Some(fault),
            Fault::Overrun(limit) => self.fabric()?.set_overrun(Some(limit)),
            Fault::Mute(name) => {
                let fabric = self.fabric()?;
                let node = fabric.topology().find(name).map_err(invalid)?;
                fabric.set_muted(node, true).map_err(invalid)?;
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
        match (kind, self.backend.simulated()) {
            (FaultKind::Clock, _) => self.clock_fault = None,
            (FaultKind::Overrun, Some(fabric)) => fabric.set_overrun(None),
            (FaultKind::Mute, Some(fabric)) => {
                for node in fabric.muted().collect::<Vec<_>>() {
                    // The fabric has just named the node.
                    let _ = fabric.set_muted(node, false);
                }
            }
            _ => {}
        }
    }

    fn fabric(&mut self) -> Result<&mut Fabric, Error> {
        self.backend
            .simulated()
            .ok_or_else(|| Error::invalid("that acts on simulated nodes, and this is a link"))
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
