//! Looking after the command that `run` starts.

use std::io::{self, ErrorKind};
use std::iter;
use std::process::{Command, ExitCode};

use anyhow::{Result, anyhow};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use super::process::leads_session;
use super::{Signals, catch};
use crate::console;

// Exit statuses, as shells give them.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;
const SIGNALLED: i32 = 128;

pub(super) struct Supervisor(Signals);

impl Supervisor {
    /// Holds signals back for the command.
    pub(super) fn new() -> io::Result<Self> {
        // Orphans then stay descendants, which `is_descendant` relies on.
        process::set_child_subreaper(Some(process::getpid()))?;
        catch(&[SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2]).map(Self)
    }

    /// Runs `command` to its end. `wait` must return once a signal has come.
    pub(super) fn run(
        mut self,
        command: &mut Command,
        mut wait: impl FnMut(&Signals) -> Result<()>,
    ) -> Result<ExitCode> {
        // One that came while the fabric was being built has reached no child.
        if let Some(info) = self.0.pending().find(|info| info.si_signo != SIGCHLD) {
            return Ok(((SIGNALLED + info.si_signo) as u8).into());
        }
        let child = match command.spawn() {
            Ok(child) => Pid::from_child(&child),
            Err(error) => {
                console::report(&anyhow!(
                    "cannot run {}: {error}",
                    command.get_program().display()
                ));
                let is_missing = error.kind() == ErrorKind::NotFound;
                return Ok(if is_missing { NOT_FOUND } else { CANNOT_RUN }.into());
            }
        };
        loop {
            wait(&self.0)?;
            self.pass_signals_to(child);
            if let Some(status) = reap(child) {
                let signalled = status.terminating_signal().map(|signal| SIGNALLED + signal);
                return Ok((signalled.or(status.exit_status()).unwrap_or(1) as u8).into());
            }
        }
    }

    fn pass_signals_to(&mut self, child: Pid) {
        // Those from the kernel, such as a terminal's Ctrl-C, have reached the child already. But a
        // terminal's hang-up goes only to the leader of its session.
        let leads = leads_session();
        for info in self.0.pending() {
            if (info.si_code <= 0 || (leads && info.si_signo == SIGHUP))
                && let Some(signal) = Signal::from_named_raw(info.si_signo)
            {
                // A child that has ended will be reaped next.
                let _ = process::kill_process(child, signal);
            }
        }
    }
}

/// Collects every child that has ended, and gives the status of `child` if it is one of them.
fn reap(child: Pid) -> Option<WaitStatus> {
    iter::from_fn(|| process::wait(WaitOptions::NOHANG).ok()?).fold(None, |found, (pid, status)| {
        found.or((pid == child).then_some(status))
    })
}

pub(super) fn sleep_until(signals: &Signals) -> Result<()> {
    // An interrupted wait has had its signal too.
    let _ = poll(&mut [PollFd::new(signals.get_read(), PollFlags::IN)], None);
    Ok(())
}
