//! Options that several subcommands share.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use mad_core::Retries;
use mad_faults::{Fault, FileCapture, HeldSlot, Injector, ParseFaultError};
use mad_osal::InjectedFault;
use mad_topology::Topology;
use mad_umad_server::OVERWRITES_FABRIC;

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

    /// The management key to show to nodes, in decimal or after 0x
    #[arg(long, value_name = "KEY", value_parser = parse_number::<u64>)]
    m_key: Option<u64>,
}

/// Decimal, or hexadecimal after `0x`.
pub(crate) fn parse_number<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let number = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let number = number.ok().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| format!("give a number of up to {} bits", 8 * size_of::<T>()))
}

impl RequestOptions {
    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout.into())
    }

    pub(crate) fn retries(&self) -> Retries {
        Retries(self.retries)
    }

    pub(crate) fn m_key(&self) -> u64 {
        self.m_key.unwrap_or(0)
    }

    /// What to add when an SMP has timed out.
    pub(crate) fn key_advice(&self) -> &'static str {
        match self.m_key {
            Some(_) => "a node ignores SMPs with the wrong M_Key, so check --m-key",
            None => "a node that is protected by an M_Key is silent too, unless --m-key gives it",
        }
    }
}

/// What to break, and what to record.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Faults and capture")]
pub(crate) struct FaultOptions {
    /// Break something on purpose; may be repeated
    ///
    ///   loss=P       Lose each packet, in each direction, with chance P from 0 to 1
    ///   duplicate=P  Repeat each packet likewise
    ///   drop-nth=N   Lose just the Nth packet sent
    ///   delay=MS     Hold each packet for a random time up to MS, which reorders them
    ///   mute=NODE    That simulated node answers nothing
    ///   overrun=N    Simulated nodes drop SMPs beyond N waiting
    ///   clock=HOW    The stack's clock is frozen, leaps back or forward, or is about to wrap:
    ///                frozen, backward, jump or wrap
    ///   counter=NODE:PORT:NAME:N     Set a simulated counter; with N/s, have it rise
    ///   bad-cable=NODE:PORT:P        That cable loses packets, and its ports count errors
    ///   degrade=NODE:PORT:RATE       That link runs at a rate such as 1xEDR
    ///   flap=NODE:PORT:MS            That link goes down and up with this period
    ///   drop-attribute=NODE:ID       That node ignores requests for one attribute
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

    /// Refuses a capture that would destroy the file of another topology than the fabric's.
    pub(crate) fn spare(&self, topology: Option<&Topology>) -> Result<()> {
        let clashes = |(path, topology): (&PathBuf, &Topology)| topology.is_read_from(path);
        ensure!(
            !self.pcap.as_ref().zip(topology).is_some_and(clashes),
            "--pcap: {OVERWRITES_FABRIC}"
        );
        Ok(())
    }

    /// The faults of the link, with room to hold that many packets.
    pub(crate) fn injector(&self, room: usize) -> Result<Injector<Vec<HeldSlot>>> {
        let mut injector = Injector::new(self.seed, vec![HeldSlot::EMPTY; room]);
        for fault in self.faults() {
            if !fault.kind().is_of_the_fabric() && !matches!(fault, Fault::Clock(_)) {
                injector.set(fault)?;
            }
        }
        Ok(injector)
    }
}

/// Creates a capture file, unless that would destroy `topology`'s.
pub(crate) fn create_capture(path: &Path, topology: Option<&Topology>) -> Result<FileCapture> {
    let created = if topology.is_some_and(|topology| topology.is_read_from(path)) {
        Err(io::Error::other(OVERWRITES_FABRIC))
    } else {
        FileCapture::create(path)
    };
    created.with_context(|| format!("cannot write the capture {}", path.display()))
}
