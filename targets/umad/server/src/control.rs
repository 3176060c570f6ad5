//! What a server can be asked about its ports, apart from carrying packets.

use std::collections::BTreeMap;
use std::os::fd::BorrowedFd;

use mad_osal::Osal;
use mad_umad_engine::{Error, Host, PortReport, Ports};
use serde::{Deserialize, Serialize};

/// Ports that a server can have, on the OS `O`.
pub trait Served<O>: Ports + Sized {
    /// What is readable when any of the links has packets.
    fn source(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    /// Adds what the stacks cannot know.
    fn add_status(&mut self, _status: &mut Status) {}

    /// Adds or clears a fault.
    fn change(_host: &mut Host<O, Self>, _change: &Change) -> Result<(), Error> {
        Err(Error::invalid(
            "this server has a driver's ports, which take no faults",
        ))
    }
}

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
    pub(crate) fn of<O: Osal>(host: &mut Host<O, impl Served<O>>) -> Self {
        let (now, health) = (host.poll(), host.wait_loop.clock_health());
        let mut status = Self {
            ports: host.engine.report(now),
            clock: health.fault.map_or("sound", |fault| fault.name()).into(),
            clock_faults: health.faults,
            ..Self::default()
        };
        host.engine.beneath().add_status(&mut status);
        status
    }
}
