//! What to serve.

use std::ffi::OsString;
use std::path::Path;

use mad_core::Config;
use mad_faults::{Capture, Fault};
use mad_osal::{FaultyClock, Osal};
use mad_topology::Topology;
use mad_umad_engine::{Engine, Error, Host};
use serde::{Deserialize, Serialize};

use super::{Backend, CaptureSink, Network, NetworkHost, Simulated, invalid};
use crate::ring;

/// Why a capture must not go to a topology file.
pub const OVERWRITES_FABRIC: &str = "the fabric is read from that file, so choose another";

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
    /// With this, the capture has been created already and is added to. If that fails, this file is made.
    pub pcap_failure: Option<OsString>,
    /// Where to keep temporary files. The default is the system's place for them.
    pub scratch: Option<OsString>,
}

impl Settings {
    /// Builds the simulated fabric, as it is at power-on.
    pub fn simulate(&self) -> Result<Box<dyn Backend>, Error> {
        let loaded = self.fabric.as_ref().map(Topology::load).transpose();
        let topology = loaded.map_err(invalid)?.unwrap_or_else(Topology::built_in);
        Ok(Box::new(Simulated::new(
            topology,
            self.from.as_deref(),
            self.seed,
        )?))
    }

    /// Puts the faults, the capture and an engine on `backend`.
    ///
    /// The stacks run on `os`. The network reads `true_clock`, which no clock fault touches.
    pub fn host<O: Osal>(
        &self,
        mut backend: Box<dyn Backend>,
        os: O,
        true_clock: O,
    ) -> Result<NetworkHost<O>, Error> {
        let capture = self
            .pcap
            .as_ref()
            .map(|path| self.capture(path.as_ref(), &mut *backend));
        let mut network = Network::new(backend, true_clock, self.seed, capture.transpose()?);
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

    fn capture(
        &self,
        path: &Path,
        backend: &mut dyn Backend,
    ) -> Result<Capture<CaptureSink>, Error> {
        let refusal = |cause| format!("cannot write the capture {}: {cause}", path.display());
        let fabric = backend.simulated();
        if fabric.is_some_and(|fabric| fabric.topology().is_read_from(path)) {
            return Err(Error::invalid(refusal(OVERWRITES_FABRIC.into())));
        }
        match &self.pcap_failure {
            Some(failure) => CaptureSink::append(path, failure.into()),
            None => CaptureSink::create(path),
        }
        .map_err(|error| Error::invalid(refusal(error.to_string())))
    }
}
