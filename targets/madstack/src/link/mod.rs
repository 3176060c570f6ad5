//! The `--fabric`, `--from` and `--link` options. A link is a module and one arm here.

pub(crate) mod ibsim;
pub(crate) mod serial;
pub(crate) mod sim;
mod socket;
mod umad;

use std::env;
use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::ValueHint;
use mad_core::link::Link;
use mad_core::wire::Lid;
use mad_faults::Fault;
use mad_link_sim::SimLink;
use mad_umad_server::{IN_PROCESS_VARIABLE, NODE_VARIABLE, SOCKET_VARIABLE, Settings};

use crate::options::FaultOptions;
use crate::os::OsChoice;

/// Which fabric to work on.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Fabric")]
pub(crate) struct FabricOptions {
    /// Simulate an ibnetdiscover dump, an ibsim file, or fat-tree:RADIX:LEVELS
    /// [default: inside `run` its fabric, else one switch with seven CAs]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) fabric: Option<OsString>,

    /// Attach at this node, by id, description or GUID
    /// [default: where a dump was initiated from, else the first CA]
    #[arg(long, value_name = "NODE")]
    pub(crate) from: Option<String>,

    #[arg(long, value_name = "LINK", conflicts_with = "fabric")]
    #[arg(help = "Use this link instead of a simulation: \
                  umad[:DEVICE[:PORT]], ibsim[:NAME], serial:PATH[@BAUD], socket:PATH")]
    pub(crate) link: Option<LinkChoice>,
}

#[derive(Clone, Debug)]
pub(crate) enum LinkChoice {
    Ibsim(Option<String>),
    Serial(String),
    Socket(PathBuf),
    Umad(Option<String>),
}

impl FromStr for LinkChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, rest) = text.split_once(':').unwrap_or((text, ""));
        let rest = (!rest.is_empty()).then(|| rest.to_owned());
        match (kind, rest) {
            ("ibsim", name) => Ok(Self::Ibsim(name)),
            ("serial", Some(device)) => Ok(Self::Serial(device)),
            ("socket", Some(path)) => Ok(Self::Socket(path.into())),
            ("umad", port) => Ok(Self::Umad(port)),
            _ => Err(
                "the links are umad[:DEVICE[:PORT]], ibsim[:NAME], serial:PATH[@BAUD] and socket:PATH",
            ),
        }
    }
}

/// A link, and what the command needs to know about it.
pub(crate) trait Connection: Link {
    /// The descriptor that is readable when packets wait.
    fn source(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// The port's own LID, for captures.
    fn local_lid(&self) -> Lid {
        Lid::UNASSIGNED
    }

    /// Says how long a request may last, to a link that cannot wait for ever.
    fn expect_replies_for(&mut self, _longest: Duration) {}

    /// Has the port show that a subnet manager runs on it, and brings that manager's requests here.
    fn serve_as_manager(&mut self) -> Result<()>;

    /// The fabric, if it is simulated in this process.
    fn simulated(&self) -> Option<&SimLink> {
        None
    }
}

impl FabricOptions {
    /// Inside `run`, takes that fabric if no other is named. Gives the faults that the fabric of
    /// `run --in-process` has.
    pub(crate) fn inherit(&mut self) -> Option<Vec<String>> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if self.fabric.is_some() || self.link.is_some() {
            return None;
        }
        let Some(settings) = variable(IN_PROCESS_VARIABLE) else {
            self.link = Some(LinkChoice::Socket(variable(SOCKET_VARIABLE)?.into()));
            return None;
        };
        let settings: Settings = serde_json::from_slice(settings.as_encoded_bytes()).ok()?;
        let node = variable(NODE_VARIABLE).and_then(|node| node.into_string().ok());
        self.fabric = settings.fabric;
        self.from = self.from.take().or(node).or(settings.from);
        Some(settings.faults)
    }

    /// Opens the link, or else builds the simulated fabric and leaves it in `state`.
    pub(crate) fn open(
        &self,
        os: OsChoice,
        faults: &FaultOptions,
        state: sim::State,
    ) -> Result<Box<dyn Connection>> {
        let Some(link) = &self.link else {
            return Ok(Box::new(sim::open(self, faults, state)?));
        };
        check_real_link(os, faults)?;
        let from = self.from.as_deref();
        Ok(match link {
            LinkChoice::Ibsim(name) => Box::new(ibsim::open(name.as_deref(), from)?),
            LinkChoice::Serial(device) => Box::new(serial::open(device, from)?),
            LinkChoice::Socket(path) => Box::new(socket::open(path, from)?),
            LinkChoice::Umad(port) => Box::new(umad::open(port.as_deref(), from)?),
        })
    }

    /// Where results come from, to head them with.
    pub(crate) fn describe(&self) -> String {
        match (&self.link, &self.fabric) {
            (Some(LinkChoice::Ibsim(_)), _) => "fabric simulated by ibsim".into(),
            (Some(LinkChoice::Serial(device)), _) => format!("fabric on serial line {device}"),
            (Some(LinkChoice::Socket(path)), _) => format!("fabric served at {}", path.display()),
            (Some(LinkChoice::Umad(_)), _) => "fabric at a umad port of this host".into(),
            (None, Some(fabric)) => format!("simulated fabric {}", fabric.display()),
            (None, None) => "simulated fabric (built in)".into(),
        }
    }
}

/// Refuses options that make sense only for a fabric in this process.
pub(crate) fn check_real_link(os: OsChoice, faults: &FaultOptions) -> Result<()> {
    if os == OsChoice::Virtual {
        bail!(
            "--os virtual cannot be used with --link or inside `run`: its waits take no real time, \
             so every request would time out before a real reply could come"
        );
    }
    let of_fabric = |fault: &Fault<'_>| fault.kind().is_of_the_fabric();
    if let Some(fault) = faults.faults().find(of_fabric) {
        bail!(
            "--fault {fault} acts on simulated nodes, so it cannot be used with --link; \
             for a served fabric, use `madstack fault`"
        );
    }
    Ok(())
}
