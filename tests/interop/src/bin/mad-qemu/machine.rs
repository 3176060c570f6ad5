//! One boot of an image.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use defmt_decoder::{DecodeError, Table};

/// How long an image may say nothing. Only one that hangs comes near it.
const PATIENCE: Duration = Duration::from_secs(180);

/// The emulated board.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Board {
    Mps2,
    Virt,
}

/// What drives the board's timers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Time {
    /// The count of instructions, so that a busy host cannot lose the guest a tick. Sleep takes no
    /// time, so nothing outside can answer before a timeout.
    Counted,
    /// The host's clock.
    Real,
}

/// A running QEMU. Dropping it stops it.
pub(crate) struct Machine {
    qemu: Child,
    log: Receiver<String>,
}

impl Machine {
    /// Boots `image` to do one `step`, and gives the far end of its UART too.
    pub(crate) fn boot(
        board: Board,
        image: &Path,
        step: &str,
        time: Time,
    ) -> Result<(Self, UnixStream)> {
        let elf = fs::read(image).with_context(|| format!("cannot read {}", image.display()))?;
        let table = Table::parse(&elf)?.context("the image has no defmt table")?;
        let (uart, guest_end) = UnixStream::pair()?;
        let (program, machine) = match board {
            Board::Mps2 => (
                "qemu-system-arm",
                ["-M", "mps2-an386", "-nic", "user,restrict=on"],
            ),
            Board::Virt => ("qemu-system-riscv32", ["-M", "virt", "-bios", "none"]),
        };
        let counted = ["-icount", "shift=6,sleep=off"];
        let mut qemu = Command::new(program)
            .args(machine)
            .args(["-display", "none", "-monitor", "none", "-rtc", "clock=vm"])
            .args(["-chardev", "socket,id=uart,fd=0", "-serial", "chardev:uart"])
            .args(counted.iter().filter(|_| time == Time::Counted))
            .arg("-semihosting-config")
            .arg(format!("enable=on,target=native,arg=firmware,arg={step}"))
            .arg("-kernel")
            .arg(image)
            .stdin(OwnedFd::from(guest_end))
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {program}; is it installed?"))?;
        let output = qemu.stdout.take().context("QEMU has no output")?;
        let (lines, log) = mpsc::channel();
        thread::spawn(move || decode(&table, output, &lines));
        Ok((Self { qemu, log }, uart))
    }

    /// Prints and gives the next line of the log, or `None` once the image has stopped.
    pub(crate) fn next_line(&mut self) -> Result<Option<String>> {
        match self.log.recv_timeout(PATIENCE) {
            Ok(line) => {
                println!("  {line}");
                Ok(Some(line))
            }
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            Err(RecvTimeoutError::Timeout) => bail!("the image has hung"),
        }
    }

    /// Gives the rest of the log, if the image ends with success.
    pub(crate) fn finish(mut self) -> Result<Vec<String>> {
        let log = std::iter::from_fn(|| self.next_line().transpose()).collect::<Result<_>>()?;
        let status = self.qemu.wait()?;
        ensure!(status.success(), "the image failed ({status})");
        Ok(log)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.qemu.kill();
        let _ = self.qemu.wait();
    }
}

fn decode(table: &Table, mut output: impl Read, lines: &Sender<String>) -> Result<()> {
    let (mut decoder, mut bytes) = (table.new_stream_decoder(), [0; 1024]);
    while let count @ 1.. = output.read(&mut bytes)? {
        decoder.received(&bytes[..count]);
        loop {
            let message = match decoder.decode() {
                Ok(frame) => frame.display_message().to_string(),
                Err(DecodeError::Malformed) => "(a damaged log frame)".into(),
                Err(DecodeError::UnexpectedEof) => break,
            };
            message
                .lines()
                .try_for_each(|line| lines.send(line.into()))?;
        }
    }
    Ok(())
}
