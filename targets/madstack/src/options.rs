//! Options that several subcommands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::value_parser;
use mad_core::Retries;
use mad_faults::{Fault, FileCapture, HeldSlot, Injector, ParseFaultError};
use mad_osal::InjectedFault;

/// How patient to be.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Requests")]
pub(crate) struct RequestOptions {
    /// How many SMPs may await replies at once
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = value_parser!(u16).range(1..=60_000))]
    pub(crate) window: u16,

    /// How long each attempt waits for its reply
    #[arg(long, value_name = "MS", default_value_t = 200)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    timeout: u32,

    /// How many times to ask again
    #[arg(long, value_name = "N", default_value_t = 3)]
    retries: u16,
}

impl RequestOptions {
    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout.into())
    }

    pub(crate) fn retries(&self) -> Retries {
        Retries(self.retries)
    }
}

/// What to break, and what to record.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Faults and capture")]
pub(crate) struct FaultOptions {
    /// Break something on purpose; may be repeated
    ///
    /// loss=P       Lose each packet, in each direction, with chance P from 0 to 1
    /// duplicate=P  Repeat each packet likewise
    /// drop-nth=N   Lose just the Nth packet sent
    /// delay=MS     Hold each packet for a random time up to MS, which reorders them
    /// mute=NODE    That simulated node answers nothing
    /// overrun=N    Simulated nodes drop SMPs beyond N waiting
    /// clock=HOW    The stack's clock is frozen, leaps back or forward, or is about to wrap:
    ///              frozen, backward, jump or wrap
    #[arg(long = "fault", value_name = "KIND=VALUE", verbatim_doc_comment)]
    #[arg(value_parser = check_fault)]
    pub(crate) faults: Vec<String>,

    /// Decides which packets the faults hit
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(crate) seed: u64,

    /// Write the stack's packets to a file that Wireshark opens
    #[arg(long, value_name = "FILE")]
    pub(crate) pcap: Option<PathBuf>,
}

pub(crate) fn check_fault(text: &str) -> Result<String, ParseFaultError> {
    Fault::parse(text).map(|_| text.into())
}

impl FaultOptions {
    pub(crate) fn faults(&self) -> impl Iterator<Item = Fault<'_>> {
        self.faults
            .iter()
            .filter_map(|text| Fault::parse(text).ok())
    }

    pub(crate) fn clock_fault(&self) -> Option<InjectedFault> {
        let of_clock = |fault| match fault {
            Fault::Clock(fault) => Some(fault),
            _ => None,
        };
        self.faults().filter_map(of_clock).last()
    }

    /// The faults of the link, with room to hold that many packets.
    pub(crate) fn injector(&self, room: usize) -> Result<Injector<Vec<HeldSlot>>> {
        let mut injector = Injector::new(self.seed, vec![HeldSlot::EMPTY; room]);
        for fault in self.faults() {
            if !matches!(fault, Fault::Mute(_) | Fault::Overrun(_) | Fault::Clock(_)) {
                injector.set(fault)?;
            }
        }
        Ok(injector)
    }

    /// Creates the capture file, if one was asked for.
    pub(crate) fn capture(&self) -> Result<Option<FileCapture>> {
        let create = |path: &PathBuf| {
            FileCapture::create(path)
                .with_context(|| format!("cannot write the capture {}", path.display()))
        };
        self.pcap.as_ref().map(create).transpose()
    }
}
