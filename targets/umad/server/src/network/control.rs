//! Changing a network's faults, and reporting on it.

use std::collections::BTreeMap;

use mad_core::wire::Guid;
use mad_faults::{Fault, FaultKind, PortName};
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
    /// Joins two such ports.
    Connect(String, String),
    /// Replaces a node with one that has this GUID.
    SetGuid(String, u64),
    /// Turns a node off.
    PowerOff(String),
    /// Turns it on.
    PowerOn(String),
    /// Does both.
    Reboot(String),
}

/// What `madstack status` shows. Scripts rely on these names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Each cable that has been added, as its two `NODE:PORT`s.
    pub connected: Vec<[String; 2]>,
    /// The nodes that are off.
    pub powered_off: Vec<String>,
    /// The nodes that have been replaced, each with its new GUID.
    pub replaced: BTreeMap<String, String>,
    /// The ports that a Set has disabled, as `NODE:PORT`.
    pub disabled: Vec<String>,
    /// The ports that a Set has limited, as `NODE:PORT:RATE`.
    pub slowed: Vec<String>,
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
            injected: network.injected(),
            ..Self::default()
        };
        if let Some(fabric) = network.backend.simulated() {
            status.add(fabric);
        }
        status
    }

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
    pub(crate) fn apply<O: Osal>(&self, host: &mut NetworkHost<O>) -> Result<(), Error> {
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

    pub(super) fn fabric(&mut self) -> Result<&mut Fabric, Error> {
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
