//! `--link umad[:DEVICE[:PORT]]`.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use mad_core::sm;
use mad_core::wire::{Lid, PortNumber};
use mad_link_umad::UmadLink;

use super::Connection;

/// Each retry starts a little late, and on a busy host very late.
const SLACK: Duration = Duration::from_secs(5);

pub(super) fn open(choice: Option<&str>, from: Option<&str>) -> Result<UmadLink> {
    if from.is_some() {
        bail!(
            "--from does not apply to this host's ports: choose one with --link umad:DEVICE:PORT"
        );
    }
    let choice = choice.unwrap_or_default();
    let (device, port) = choice.split_once(':').unwrap_or((choice, ""));
    let number = (!port.is_empty()).then(|| port.parse().map(PortNumber));
    let number = number
        .transpose()
        .with_context(|| format!("{port:?} is not a port number"))?;
    let device = Some(device).filter(|name| !name.is_empty());
    Ok(UmadLink::open(device, number)?)
}

impl Connection for UmadLink {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.as_fd())
    }

    fn serve_as_manager(&mut self) -> Result<()> {
        sm::claims()
            .into_iter()
            .try_for_each(|claim| self.claim(claim))?;
        Ok(self.set_is_sm()?)
    }

    fn local_lid(&self) -> Lid {
        self.port().lid()
    }

    fn expect_replies_for(&mut self, longest: Duration) {
        self.set_patience(longest.saturating_add(SLACK));
    }
}
