//! What to serve.

use std::ffi::OsString;

use mad_core::Config;
use mad_faults::{Fault, FileCapture};
use mad_osal::{FaultyClock, Osal};
use mad_topology::Topology;
use mad_umad_engine::{Engine, Error, Host};
use serde::{Deserialize, Serialize};

use crate::network::{Simulated, invalid};
use crate::{Backend, Network, NetworkHost, ring};

/// The options of `run` and `serve`, in a form that can be passed to another process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// A topology file or `fat-tree:RADIX:LEVELS`. The default is the built-in fabric.
    pub fabric: Option<OsString>,
    /// The node of a process that names none.
    pub from: Option<String>,
    /// How many SMPs each port may have awaiting replies. Zero is no limit.
    pub window: u16,
    /// Faults to start with, as `KIND=VALUE`.
    pub faults: Vec<String>,
    /// Decides which packets the faults hit.
    pub seed: u64,
    /// Where to write a capture.
    pub pcap: Option<OsString>,
    /// Where to keep temporary files. The default is the system's place for them.
    pub scratch: Option<OsString>,
}

impl Settings {
    /// Builds the simulated fabric, as it is at power-on.
    pub fn simulate(&self) -> Result<Box<dyn Backend>, Error> {
        let loaded = self.fabric.as_ref().map(Topology::load).transpose();
        let topology = loaded.map_err(invalid)?.unwrap_or_else(Topology::built_in);
        Ok(Box::new(Simulated::new(topology, self.from.as_deref())?))
    }

    /// Puts the faults, the capture and an engine on `backend`.
    ///
    /// The stacks run on `os`. The network reads `true_clock`, which no clock fault touches.
    pub fn host<O: Osal>(
        &self,
        backend: Box<dyn Backend>,
        os: O,
        true_clock: O,
    ) -> Result<NetworkHost<O>, Error> {
        let mut network = Network::new(backend, true_clock, self.seed, self.capture()?);
        for text in &self.faults {
            Fault::parse(text)
                .map_err(invalid)
                .and_then(|fault| network.set(fault))
                .map_err(|error| Error::invalid(format!("--fault {text}: {error}")))?;
        }
        let os = FaultyClock::new(os, network.clock_fault());
        // One poll can then take all that one client has sent.
        let config = Config::default()
            .window(self.window)
            .poll_budget(ring::CAPACITY as u16);
        let scratch = self
            .scratch
            .clone()
            .map_or_else(std::env::temp_dir, Into::into);
        Ok(Host::new(os, Engine::new(network, config), scratch))
    }

    fn capture(&self) -> Result<Option<FileCapture>, Error> {
        let create = |path: &OsString| {
            FileCapture::create(path).map_err(|e| {
                Error::invalid(format!("cannot write the capture {}: {e}", path.display()))
            })
        };
        self.pcap.as_ref().map(create).transpose()
    }
}
