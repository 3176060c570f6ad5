//! `--link ibsim[:NAME]`.

use std::os::fd::{AsFd, BorrowedFd};
use std::{env, process, thread};

use anyhow::Result;
use mad_core::wire::Lid;
use mad_link_ibsim::{IbsimError, IbsimLink};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::Connection;

/// Connects, and sees to it that Ctrl-C frees the slot before it ends the process.
pub(super) fn open(name: Option<&str>, from: Option<&str>) -> Result<IbsimLink> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let link = connect(name, from)?;
    let disconnector = link.disconnector();
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            disconnector.disconnect();
            // A container's first process cannot be ended by a signal of its own.
            if process::id() == 1 {
                process::exit(128 + signal);
            }
            let _ = emulate_default_handler(signal);
        }
    })?;
    Ok(link)
}

/// Attaches at `from`, else at `$SIM_HOST` as ibsim's own clients do, else at the first node.
pub(crate) fn connect(name: Option<&str>, from: Option<&str>) -> Result<IbsimLink, IbsimError> {
    let name = name.map_or_else(IbsimLink::default_name, str::to_owned);
    let host = env::var("SIM_HOST").ok();
    let node = from.or(host.as_deref());
    IbsimLink::connect(&name, node).or_else(|error| {
        // ibsim knows no node by GUID, but in a dump the GUID is part of the id.
        let digits = node.unwrap_or_default().trim_start_matches("0x");
        let by_guid = |guid| {
            let ids = ['H', 'S', 'R'].map(|kind| format!("{kind}-{guid:016x}"));
            ids.iter()
                .find_map(|id| IbsimLink::connect(&name, Some(id)).ok())
        };
        let guid = u64::from_str_radix(digits, 16).ok();
        let guid = guid.filter(|_| matches!(error, IbsimError::NotAttached(_)));
        guid.and_then(by_guid).ok_or(error)
    })
}

impl Connection for IbsimLink {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.as_fd())
    }

    fn serve_as_manager(&mut self) -> Result<()> {
        Ok(self.set_is_sm(true)?)
    }

    fn local_lid(&self) -> Lid {
        self.port_info().unwrap_or_default().lid()
    }
}
