//! `--serial DEVICE[@BAUD]=NODE`.

use std::os::fd::{AsFd, BorrowedFd};

use anyhow::{Context, Result};
use mad_core::link::{Routing, Wrapper};
use mad_link_serial::{HostPort, SerialLink};
use mad_umad_server::{Line, Network};

use crate::link::serial::open_line;
use crate::os::AnyOs;

struct SerialLine(SerialLink<HostPort>);

pub(super) fn add(network: &mut Network<AnyOs>, option: &str) -> Result<()> {
    let parts = option.split_once('=');
    let (device, node) = parts.context("write DEVICE[@BAUD]=NODE, as in /dev/ttyUSB0=ca3")?;
    let line = SerialLine(SerialLink::new(open_line(device)?, Routing::Link));
    Ok(network.add_board(node, Box::new(line))?)
}

impl Wrapper for SerialLine {
    type Inner = SerialLink<HostPort>;

    fn inner(&self) -> &Self::Inner {
        &self.0
    }

    fn inner_mut(&mut self) -> &mut Self::Inner {
        &mut self.0
    }
}

impl AsFd for SerialLine {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.port().as_fd()
    }
}

impl Line for SerialLine {
    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}
