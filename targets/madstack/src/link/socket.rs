//! `--link socket:PATH`.

use std::env;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use anyhow::Result;
use mad_core::sm;
use mad_umad_server::{NODE_VARIABLE, Remote, SocketLink};

use super::Connection;

/// Attaches at `from`, else where the environment says, else at the server's default node.
pub(super) fn open(socket: &Path, from: Option<&str>) -> Result<SocketLink> {
    let named = env::var(NODE_VARIABLE).ok().filter(|node| !node.is_empty());
    let node = from.map(str::to_owned).or(named);
    Ok(SocketLink::open(Remote::new(socket, node))?)
}

impl Connection for SocketLink {
    fn serve_as_manager(&mut self) -> Result<()> {
        sm::claims()
            .into_iter()
            .try_for_each(|claim| self.claim(claim))?;
        Ok(self.set_is_sm()?)
    }

    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.as_fd())
    }
}
