//! `fault`.

use std::process::ExitCode;

use anyhow::Result;
use clap::ArgGroup;
use mad_umad_server::Change;

use super::SocketOption;
use crate::options::check_fault;

/// Add or clear faults on a served fabric, and pull or restore its cables
#[derive(Debug, clap::Args)]
#[command(group(ArgGroup::new("changes").required(true).multiple(true)))]
pub(crate) struct FaultArgs {
    /// Faults to add: loss=P, duplicate=P, drop-nth=N, delay=MS, mute=NODE, overrun=N,
    /// clock=frozen, clock=backward or clock=jump
    #[arg(value_name = "KIND=VALUE", group = "changes", value_parser = check_fault)]
    faults: Vec<String>,

    /// First end the faults of this kind, or of every kind
    #[arg(long, value_name = "KIND", group = "changes")]
    #[arg(num_args = 0..=1, default_missing_value = "all")]
    clear: Vec<String>,

    /// Pull the cable at this port; a CA's port may be left out
    #[arg(long, value_name = "NODE:PORT", group = "changes")]
    pull: Vec<String>,

    /// Put that cable back
    #[arg(long, value_name = "NODE:PORT", group = "changes")]
    restore: Vec<String>,

    #[command(flatten)]
    server: SocketOption,
}

impl FaultArgs {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let mut connection = self.server.connect()?;
        let clear = |kind| Change::Clear(Some(kind).filter(|kind| kind != "all"));
        self.clear
            .into_iter()
            .map(clear)
            .chain(self.faults.into_iter().map(Change::Set))
            .chain(self.pull.into_iter().map(Change::Pull))
            .chain(self.restore.into_iter().map(Change::Restore))
            .try_for_each(|change| connection.change(change))?;
        Ok(ExitCode::SUCCESS)
    }
}
