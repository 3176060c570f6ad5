//! `fault`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::ArgGroup;
use mad_topology::parse_guid;
use mad_umad_server::Change;

use super::SocketOption;
use crate::options::check_fault;

/// Add or clear faults on a served fabric, change its cables, and turn its nodes off and on
#[derive(Debug, clap::Args)]
#[command(group(ArgGroup::new("changes").required(true).multiple(true)))]
pub(crate) struct FaultArgs {
    /// Faults to add: any that --fault takes, as `madstack discover --help` lists them, but clock=wrap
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

    /// Join these two ports, and take away any cables that they had
    #[arg(long, value_name = "NODE:PORT", num_args = 2, group = "changes")]
    connect: Vec<String>,

    /// Replace this node with one that has this GUID, in hex
    #[arg(long, value_names = ["NODE", "GUID"], num_args = 2, group = "changes")]
    set_guid: Vec<String>,

    /// Turn this node off
    #[arg(long, value_name = "NODE", group = "changes")]
    power_off: Vec<String>,

    /// Turn it on, with no LID, tables or counters
    #[arg(long, value_name = "NODE", group = "changes")]
    power_on: Vec<String>,

    /// Turn it off and on
    #[arg(long, value_name = "NODE", group = "changes")]
    reboot: Vec<String>,

    #[command(flatten)]
    server: SocketOption,
}

impl FaultArgs {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let set_guid = |[node, guid]: &[String; 2]| {
            let guid =
                parse_guid(guid).with_context(|| format!("{guid:?} is not a GUID in hex"))?;
            Ok(Change::SetGuid(node.clone(), guid.0))
        };
        let guids: Vec<_> = self
            .set_guid
            .as_chunks()
            .0
            .iter()
            .map(set_guid)
            .collect::<Result<_>>()?;
        let cables = self.connect.as_chunks().0.iter().cloned();
        let mut connection = self.server.connect()?;
        let clear = |kind| Change::Clear(Some(kind).filter(|kind| kind != "all"));
        self.clear
            .into_iter()
            .map(clear)
            .chain(self.faults.into_iter().map(Change::Set))
            .chain(self.pull.into_iter().map(Change::Pull))
            .chain(self.restore.into_iter().map(Change::Restore))
            .chain(cables.map(|[a, b]| Change::Connect(a, b)))
            .chain(guids)
            .chain(self.power_off.into_iter().map(Change::PowerOff))
            .chain(self.power_on.into_iter().map(Change::PowerOn))
            .chain(self.reboot.into_iter().map(Change::Reboot))
            .try_for_each(|change| connection.change(change))?;
        Ok(ExitCode::SUCCESS)
    }
}
