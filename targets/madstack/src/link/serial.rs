//! `--link serial:PATH[@BAUD]`: this host is an adapter, and the line is its cable.

use std::fs;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, ensure};
use mad_core::attr::Capabilities;
use mad_core::link::{Hooked, Routing};
use mad_core::route::Role;
use mad_core::sma::{SimpleNode, Sma};
use mad_core::wire::Guid;
use mad_link_serial::{HostPort, SerialLink};

use super::Connection;

const DEFAULT_BAUD_RATE: u32 = 115_200;
/// Locally administered, so it is no vendor's.
const GUID: Guid = Guid(0x0200_0000_0e00_0000);

type Adapter = Hooked<SerialLink<HostPort>, Sma<SimpleNode>>;

pub(super) fn open(device: &str, from: Option<&str>) -> Result<Adapter> {
    ensure!(
        from.is_none(),
        "--from cannot be used with --link serial: the line starts at this host"
    );
    let line = open_line(device)?;
    let port = SimpleNode::PORT;
    Ok(Hooked {
        link: SerialLink::new(line, Routing::Stack(Role::Endpoint { port })),
        hook: Sma::new(SimpleNode::new(GUID, "madstack serial host")),
    })
}

/// `PATH[@BAUD]`. The path may also be a Unix socket, as an emulator's UART is.
pub(crate) fn open_line(device: &str) -> Result<HostPort> {
    let (path, baud_rate) = match device.rsplit_once('@') {
        Some((path, rate)) => (path, parse_baud_rate(rate)?),
        None => (device, DEFAULT_BAUD_RATE),
    };
    let line = if fs::metadata(path).is_ok_and(|file| file.file_type().is_socket()) {
        UnixStream::connect(path).and_then(HostPort::from_stream)
    } else {
        HostPort::open(path, baud_rate)
    };
    line.with_context(|| format!("cannot use {path:?} as a serial port"))
}

fn parse_baud_rate(text: &str) -> Result<u32> {
    let rate = text.parse().ok().filter(|&rate| rate > 0);
    rate.with_context(|| format!("{text:?} is no baud rate: write serial:PATH@{DEFAULT_BAUD_RATE}"))
}

impl Connection for Adapter {
    fn serve_as_manager(&mut self) -> Result<()> {
        let Sma { agent, node, .. } = &mut self.hook;
        agent.set_capabilities(node, Capabilities::IS_SM, true);
        Ok(())
    }

    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.link.port().as_fd())
    }
}
