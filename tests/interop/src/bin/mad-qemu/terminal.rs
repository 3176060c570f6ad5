//! A pseudo-terminal on the UART, which looks to other programs like a serial device.
//!
//! QEMU can make one itself, but takes up to a second to notice each program that opens it.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread;

use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};

pub(crate) struct Terminal {
    pub(crate) path: String,
    /// Keeps the terminal from hanging up between programs.
    _device: OwnedFd,
}

impl Terminal {
    pub(crate) fn on(mut uart: UnixStream) -> Result<Self> {
        let controller =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::unlockpt(&controller)?;
        let path = pty::ptsname(&controller, [])?.into_string()?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = rustix::fs::open(&path, flags, Mode::empty())?;
        let mut settings = termios::tcgetattr(&device)?;
        settings.make_raw();
        termios::tcsetattr(&device, OptionalActions::Now, &settings)?;

        let mut controller = File::from(controller);
        let (mut from, mut to) = (controller.try_clone()?, uart.try_clone()?);
        thread::spawn(move || relay(&mut from, &mut to));
        thread::spawn(move || relay(&mut uart, &mut controller));
        Ok(Self {
            path,
            _device: device,
        })
    }
}

/// Behind `dyn`, the copy cannot use `splice`, which holds bytes back.
fn relay(from: &mut dyn io::Read, to: &mut dyn io::Write) -> io::Result<u64> {
    io::copy(from, to)
}
