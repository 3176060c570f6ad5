//! The `--os` option.

mod any;

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use mad_os_virtual::VirtualOs;

pub(crate) use any::AnyOs;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Backend")]
pub(crate) struct OsOption {
    /// The OS backend
    #[arg(long, value_enum, default_value_t = OsChoice::Linux)]
    pub(crate) os: OsChoice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum OsChoice {
    /// The monotonic clock, ppoll and an eventfd
    Linux,
    /// The monotonic clock and a condition variable, as on any POSIX system
    Posix,
    /// The QNX backend, on a model of Neutrino's kernel calls
    QnxModel,
    /// The bare-metal backend, on linux-embedded-hal
    BareMetal,
    /// Waits take no real time; for simulated fabrics only
    Virtual,
}

impl OsChoice {
    pub(crate) fn open(self) -> Result<AnyOs> {
        Ok(match self {
            Self::Linux => AnyOs::watching(mad_os_linux::LinuxOs::new()?, |os, fd| os.watch(fd)),
            Self::Posix => AnyOs::new(mad_os_posix::PosixOs::new(Box::leak(Box::default()))?),
            Self::QnxModel => AnyOs::new(mad_os_qnx::model::open()?),
            Self::BareMetal => AnyOs::new(mad_os_bare_metal::hosted::open()?),
            Self::Virtual => AnyOs::new(VirtualOs::default()),
        })
    }

    /// The backend, and a second one in the same time that no clock fault will touch.
    pub(crate) fn open_with_true_clock(self) -> Result<(AnyOs, AnyOs)> {
        if self == Self::Virtual {
            let os = VirtualOs::default();
            return Ok((AnyOs::new(os.clone()), AnyOs::new(os)));
        }
        Ok((self.open()?, Self::Linux.open()?))
    }

    /// A start for TIDs that no other run shares, since some backends' counters always start alike.
    /// A run in virtual time must repeat.
    pub(crate) fn seed(self) -> u32 {
        if self == Self::Virtual {
            0
        } else {
            RandomState::new().hash_one(()) as u32
        }
    }
}
